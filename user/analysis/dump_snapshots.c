// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "analysis/dump.h"
#include "base/array.h"
#include "read/xtrace_snapshots.h"

#define NR_PREDICATES 16

/* As one little-endian number. Returns what follows it. */
static const uint8_t *print_register(const char *name, int number, const uint8_t *bytes,
				     size_t size, bool is_json)
{
	size_t length = size;

	while (length && !bytes[length - 1])
		length--;
	if (!length && !is_json)
		return bytes + size;
	printf(is_json ? ", \"%s" : "\t%s", name);
	if (number >= 0)
		printf("%d", number);
	printf(is_json ? "\": \"0x%x" : " 0x%x", length ? bytes[length - 1] : 0);
	while (length > 1)
		printf("%02x", bytes[--length - 1]);
	putchar(is_json ? '"' : '\n');
	return bytes + size;
}

static void print_registers(const struct xtrace_snapshots *snapshots, bool is_json)
{
	static const char *const names[] = { "fpcr",	    "fpsr",	 "nzcv",    "tpidr_el0",
					     "tpidrro_el0", "ttbr0_el1", "elr_el1", "spsr_el1",
					     "esr_el1",	    "tpidr_el1", "daif" };
	const uint8_t *at = snapshots->bytes + offsetof(struct ktape_xtrace_snapshot_head, x);
	const int vector_size = snapshots->vector_size;
	const size_t predicate_size = KTAPE_XTRACE_PREDICATE_SIZE(vector_size);

	for (int i = 0; i < 31; i++)
		at = print_register("x", i, at, sizeof(uint64_t), is_json);
	at = print_register("sp", -1, at, sizeof(uint64_t), is_json);
	for (int i = 0; i < 32; i++)
		at = print_register("z", i, at, vector_size, is_json);
	for (int i = 0; i < NR_PREDICATES; i++)
		at = print_register("p", i, at, predicate_size, is_json);
	at = print_register("ffr", -1, at, predicate_size, is_json);
	for (int i = 0; i < vector_size; i++)
		at = print_register("za", i, at, vector_size, is_json);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		at = print_register(names[i], -1, at, sizeof(uint64_t), is_json);
}

static void print_stream(const struct xtrace_stream *stream, bool is_json)
{
	struct xtrace_snapshots snapshots;
	struct xtrace_snapshot snapshot;

	xtrace_snapshots_open(&snapshots, stream);
	if (!is_json)
		printf("# %s\n", stream->label);
	for (uint64_t i = 0; xtrace_snapshots_read(&snapshots, i, &snapshot); i++) {
		if (is_json)
			printf("{\"capture\": %" PRIu64 ", \"stream\": %u, ", stream->time,
			       stream->id);
		printf(is_json ? "\"snapshot\": %" PRIu64 ", \"number\": %" PRIu64
				 ", \"user_instructions\": %" PRIu64 ", \"part\": %" PRIu64
				 ", \"part_offset\": %" PRIu64 ", \"vector_bits\": %u" :
				 "snapshot %" PRIu64 ": instruction %" PRIu64 " (%" PRIu64
				 " in user mode), part %" PRIu64 ", offset %" PRIu64
				 ", vectors of %u bits\n",
		       i, snapshot.nr_instructions, snapshot.nr_user_instructions, snapshot.part,
		       snapshot.part_offset, snapshots.vector_size * 8);
		print_registers(&snapshots, is_json);
		if (is_json)
			puts("}");
	}
	xtrace_snapshots_close(&snapshots);
}

void xtrace_dump_snapshots(struct xtrace_trace *trace, bool is_json)
{
	for_each_xtrace_stream(stream, trace) {
		if (stream->is_selected)
			print_stream(stream, is_json);
	}
}
