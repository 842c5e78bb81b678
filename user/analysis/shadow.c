// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/param.h>

#include "analysis/shadow.h"

#define LINE_SIZE 64
#define MAX_FORGOTTEN (256 << 10)

/* The masks have a bit for each byte. */
struct line {
	struct table_key key;
	uint64_t generation;
	uint64_t nr_synchronisations;
	uint64_t known;
	uint64_t written;
	uint64_t recent;
	uint64_t hearsay;
	uint8_t bytes[LINE_SIZE];
};

void shadow_init(struct shadow *shadow)
{
	*shadow = (struct shadow){ .lines = TABLE_OF(struct line) };
}

void shadow_free(struct shadow *shadow)
{
	table_clear(&shadow->lines);
}

/* @size is not 0. */
static uint64_t mask_of(unsigned int at, unsigned int size)
{
	return ~0ULL >> -size % LINE_SIZE << at;
}

static void keep_only(struct line *line, uint64_t mask)
{
	line->known &= mask;
	line->written &= mask;
	line->recent &= mask;
	line->hearsay &= mask;
}

/* What concerns all lines reaches each when it is next used. */
static struct line *get_line(struct shadow *shadow, uint64_t address)
{
	const uint64_t number = address / LINE_SIZE;
	struct line *line = table_get_near(&shadow->lines, number, 0,
					   &shadow->recent[number % SHADOW_NR_RECENT]);

	if (line->generation != shadow->generation) {
		line->generation = shadow->generation;
		keep_only(line, 0);
	}
	if (line->nr_synchronisations != shadow->nr_synchronisations) {
		line->nr_synchronisations = shadow->nr_synchronisations;
		line->recent = 0;
	}
	return line;
}

/* Returns the mask of the bytes that it changes. */
static uint64_t replace(struct line *line, unsigned int at, const uint8_t *bytes, uint32_t size,
			uint8_t *expected)
{
	uint64_t changed = 0;

	for (uint32_t i = 0; i < size; i++) {
		expected[i] = line->known >> (at + i) & 1 ? line->bytes[at + i] : bytes[i];
		changed |= (uint64_t)(expected[i] != bytes[i]) << (at + i);
		line->bytes[at + i] = bytes[i];
	}
	return changed;
}

struct shadow_comparison shadow_load(struct shadow *shadow, uint64_t address, const uint8_t *bytes,
				     uint32_t size, uint8_t *expected)
{
	struct shadow_comparison comparison = {};

	for (uint32_t done = 0, piece; done < size; done += piece) {
		struct line *line = get_line(shadow, address + done);
		const unsigned int at = (address + done) % LINE_SIZE;
		uint64_t mask, changed;

		piece = MIN(size - done, LINE_SIZE - at);
		mask = mask_of(at, piece);
		changed = replace(line, at, bytes + done, piece, expected + done);
		comparison.is_any_known |= line->known & mask;
		if (changed) {
			comparison.differs = true;
			comparison.is_written |= line->written & changed;
			comparison.is_recent |= line->recent & changed;
			comparison.is_hearsay |= line->hearsay & changed;
			keep_only(line, ~changed);
		}
		line->known |= mask;
		line->recent |= mask;
	}
	return comparison;
}

void shadow_store(struct shadow *shadow, uint64_t address, const uint8_t *bytes, uint32_t size,
		  bool is_vouched)
{
	for (uint32_t done = 0, piece; done < size; done += piece) {
		struct line *line = get_line(shadow, address + done);
		const unsigned int at = (address + done) % LINE_SIZE;
		uint64_t mask;

		piece = MIN(size - done, LINE_SIZE - at);
		mask = mask_of(at, piece);
		memcpy(line->bytes + at, bytes + done, piece);
		line->known |= mask;
		line->written |= mask;
		line->recent |= mask;
		line->hearsay = is_vouched ? line->hearsay & ~mask : line->hearsay | mask;
	}
}

void shadow_forget(struct shadow *shadow, uint64_t address, uint64_t size)
{
	if (size > MAX_FORGOTTEN)
		return shadow_forget_all(shadow);
	for (uint64_t done = 0, piece; done < size; done += piece) {
		struct line *line = table_find(&shadow->lines, (address + done) / LINE_SIZE, 0);
		const unsigned int at = (address + done) % LINE_SIZE;

		piece = MIN(size - done, LINE_SIZE - at);
		if (line)
			keep_only(line, ~mask_of(at, piece));
	}
}
