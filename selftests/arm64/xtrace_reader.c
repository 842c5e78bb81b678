// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guest/shell.h"
#include "arm64/xtrace_reader.h"

#define HEADER_SIZE 24
#define INTERVAL 1000000

static const char *fault(const char *what, uint64_t offset)
{
	static char text[128];

	snprintf(text, sizeof(text), "%s at offset %lu", what, offset);
	return text;
}

uint64_t get_u64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/* Returns the item's length, or 0. At least 16 bytes can be read. */
static size_t parse_item(struct item *item, const uint8_t *at, uint64_t next_pc)
{
	item->kind = (at[0] & 7) == 2 ? at[0] & 0x0f : at[0];
	item->value = get_u64(at + 1);
	item->data = at + 9;
	switch (item->kind) {
	case ITEM_INST:
		item->value = next_pc;
		item->opcode = get_u64(at + 1);
		return 5;
	case ITEM_PCINST:
		item->opcode = get_u64(at + 5) >> 32;
		return 13;
	case ITEM_LOAD:
	case ITEM_STORE:
		item->size = 1U << (at[0] >> 4);
		return 9 + item->size;
	case ITEM_ALLGPR:
		item->data = at + 1;
		item->size = 256;
		return 1 + item->size;
	case ITEM_SYSCALL_VEC:
		item->size = 16 * item->value;
		return 9 + item->size;
	case ITEM_STXR:
	case ITEM_MRS:
	case ITEM_SVCARG:
	case ITEM_SVCRET:
	case ITEM_DC:
	case ITEM_TARGET_B:
	case ITEM_FLAGS:
	case ITEM_TIME:
		return 9;
	}
	return 0;
}

static const char *parse(struct xtrace *trace, const uint8_t *data, size_t size)
{
	uint64_t next_pc = 0;

	trace->items = calloc(size / 5 + 2, sizeof(*trace->items));
	for (size_t offset = 0, length; offset < size; offset += length) {
		struct item *item = &trace->items[trace->nr_items++];

		item->offset = offset;
		length = parse_item(item, data + offset, next_pc);
		if (!length || length > size - offset)
			return fault("an unknown or torn item", offset);
		if (is_instruction(item)) {
			next_pc = item->value + 4;
			trace->nr_instructions++;
		}
	}
	return NULL;
}

static bool is_svc(uint32_t opcode)
{
	return (opcode & 0xffe0001f) == 0xd4000001;
}

static bool is_branch(uint32_t opcode)
{
	return (opcode & 0x1c000000) == 0x14000000 && (opcode & 0xfe000000) != 0xd4000000;
}

static bool is_copy_or_set_prologue(uint32_t opcode)
{
	return (opcode & 0xfbe00c00) == 0x19000400 || (opcode & 0xffe0cc00) == 0x19c00400;
}

/* Could @next run straight after @last? */
static bool may_follow(const struct item *last, const struct item *next)
{
	const int64_t step = (int64_t)(next->value - last->value) / 4;
	const int32_t opcode = (int32_t)last->opcode;

	if (!step && is_copy_or_set_prologue(opcode))
		return true;
	if (!is_branch(opcode))
		return step == 1 && !is_svc(opcode);
	if (next->kind != ITEM_PCINST)
		return false;
	if ((opcode & 0xfe000000) == 0xd6000000)
		return last[1].kind == ITEM_TARGET_B && last[1].value == next->value;
	if ((opcode & 0x7c000000) == 0x14000000)
		return step == (int32_t)(last->opcode << 6) >> 6;
	if ((opcode & 0x7e000000) == 0x36000000)
		return step == 1 || step == (int32_t)(last->opcode << 13) >> 18;
	return step == 1 || step == (int32_t)(last->opcode << 8) >> 13;
}

static const char *check_flow(const struct xtrace *trace)
{
	const struct item *last = NULL;

	for (const struct item *item = trace->items; item < trace->items + trace->nr_items;
	     item++) {
		if (item == trace->items && item->kind != ITEM_PCINST)
			return fault("no PCINST", 0);
		if (item->kind == ITEM_SVCRET && item[1].kind != ITEM_ALLGPR)
			return fault("no ALLGPR after SVCRET", item->offset);
		if (item->kind == ITEM_ALLGPR)
			last = NULL;
		if (!is_instruction(item))
			continue;
		if (last ? !may_follow(last, item) : item->kind != ITEM_PCINST)
			return fault("an unmarked break in the flow", item->offset);
		for (int i = 1; is_svc(item->opcode) && i <= 7; i++) {
			if (item[i].kind != ITEM_SVCARG)
				return fault("too few SVCARG", item->offset);
		}
		last = item;
	}
	return NULL;
}

static const char *check_snapshots(struct xtrace *trace, const uint8_t *data, size_t size,
				   bool is_tail)
{
	const uint8_t *snapshot = data + HEADER_SIZE;
	uint64_t count = 0, length, predicate;

	if (size < HEADER_SIZE || memcmp(data, "XTRC\0\0\0\0\1\0\0\0\0\0\0\0\0", 17) ||
	    data[17] > 1 || data[18] > 1 || data[19])
		return "a wrong snapshot header";
	trace->is_core = data[17];
	trace->has_order = data[18];
	trace->vector_bits = get_u64(data + 16) >> 32;
	length = trace->vector_bits / 8;
	predicate = (length / 8 + 15) / 16 * 16;
	trace->snapshots = snapshot;
	trace->snapshot_size = 36 * 8 + 32 * length + 17 * predicate + length * length + 12 * 8;
	trace->nr_snapshots = (size - HEADER_SIZE) / trace->snapshot_size;
	if ((size - HEADER_SIZE) % trace->snapshot_size)
		return "a torn snapshot";

	for (const struct item *item = trace->items; item < trace->items + trace->nr_items;
	     item++) {
		const bool is_there = snapshot < data + size && get_u64(snapshot + 16) == count;

		if (!is_instruction(item))
			continue;
		if (is_tail ? !count && size > HEADER_SIZE && !is_there :
			      is_there != !(count % INTERVAL))
			return fault("a snapshot too few or too many", item->offset);
		count++;
		if (!is_there)
			continue;
		if (item->kind != ITEM_PCINST || get_u64(snapshot) ||
		    get_u64(snapshot + 8) != item->offset || get_u64(snapshot + 24) != count - 1 ||
		    get_u64(snapshot + trace->snapshot_size - 8) != trace->vector_bits)
			return fault("a wrong snapshot for the instruction", item->offset);
		snapshot += trace->snapshot_size;
	}
	return snapshot < data + size ? "a snapshot of no instruction" : NULL;
}

static uint8_t *read_one(const char *pattern, const char *suffix, size_t *size)
{
	char *data = NULL, full[256];
	glob_t paths;

	snprintf(full, sizeof(full), "%s.%s.bin", pattern, suffix);
	if (!glob(full, 0, NULL, &paths) && paths.gl_pathc == 1) {
		data = read_file(paths.gl_pathv[0], size);
		data = realloc(data, *size + 16);
	}
	globfree(&paths);
	return (uint8_t *)data;
}

static const char *load(struct xtrace *trace, const char *pattern, bool is_tail)
{
	static uint8_t *stream, *snapshots;
	static struct item *items;
	size_t stream_size, snapshots_size;
	const char *broken;

	free(stream);
	free(snapshots);
	stream = read_one(pattern, "xinsndata", &stream_size);
	snapshots = read_one(pattern, "xsnapshot", &snapshots_size);
	*trace = (struct xtrace){};
	if (!stream || !snapshots)
		return "not exactly one pair of files";
	free(items);
	broken = parse(trace, stream, stream_size);
	items = trace->items;
	broken = broken ?: check_flow(trace);
	broken = broken ?: check_snapshots(trace, snapshots, snapshots_size, is_tail);
	return broken ?: "";
}

/*
 * Reads the one pair of files whose names start as @pattern, such as
 * "t/xtrace.*.hint9". Returns the first rule of the format that they break, or "".
 * The memory lasts until the next call.
 */
const char *xtrace_load(struct xtrace *trace, const char *pattern)
{
	return load(trace, pattern, false);
}

/* The same for what was saved from a buffer, where snapshots come at any interval, or never. */
const char *xtrace_load_tail(struct xtrace *trace, const char *pattern)
{
	return load(trace, pattern, true);
}

size_t xtrace_count(const struct xtrace *trace, enum item_kind kind, uint64_t value)
{
	size_t count = 0;

	for (size_t i = 0; i < trace->nr_items; i++)
		count += trace->items[i].kind == kind && trace->items[i].value == value;
	return count;
}

size_t xtrace_count_opcode(const struct xtrace *trace, uint32_t opcode)
{
	size_t count = 0;

	for (size_t i = 0; i < trace->nr_items; i++)
		count += is_instruction(&trace->items[i]) && trace->items[i].opcode == opcode;
	return count;
}
