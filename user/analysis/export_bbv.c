// SPDX-License-Identifier: GPL-2.0-or-later
/* SimPoint's basic-block vectors. Blocks are numbered from 1, as they first run. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/export.h"
#include "analysis/op.h"
#include "base/alloc.h"
#include "base/table.h"
#include "read/xtrace_reader.h"

/* SimPoint 3.2 reads a line into a buffer of this size. */
#define SIMPOINT_LINE_SIZE (1 << 20)

struct basic_block {
	struct table_key key; /* the first address, and the pid */
	uint64_t count; /* in this interval */
};

struct vector {
	FILE *to;
	struct table blocks;
	size_t *used; /* the indices of those with a count */
	size_t nr_used;
	uint64_t nr_lines;
	uint64_t nr_long_lines;
};

static int compare_indices(const void *a, const void *b)
{
	const size_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

static void end_interval(struct vector *vector)
{
	int64_t length = 0;

	if (!vector->nr_used)
		return;
	qsort(vector->used, vector->nr_used, sizeof(*vector->used), compare_indices);
	for (size_t i = 0; i < vector->nr_used; i++) {
		struct basic_block *block = table_at(&vector->blocks, vector->used[i]);

		length += fprintf(vector->to, "%c:%zu:%" PRIu64, i ? ' ' : 'T', vector->used[i] + 1,
				  block->count);
		block->count = 0;
	}
	fputc('\n', vector->to);
	vector->nr_used = 0;
	vector->nr_lines++;
	vector->nr_long_lines += length + 1 >= SIMPOINT_LINE_SIZE;
}

struct export_totals export_bbv(const struct xtrace_stream *stream,
				const struct export_options *options, FILE *to)
{
	struct vector vector = { .to = to, .blocks = TABLE_OF(struct basic_block) };
	uint64_t nr_instructions = 0, left = options->interval;
	struct xtrace_reader reader;
	struct basic_block *block = NULL;
	size_t index = 0;

	xtrace_reader_open(&reader, stream);
	while (!ferror_unlocked(to) && xtrace_read(&reader)) {
		const struct xtrace_record *record = &reader.record;

		if (!xtrace_is_executed(record) ||
		    (options->pid && reader.task.pid != options->pid)) {
			block = NULL;
			continue;
		}
		/* Not at every PCINST: a snapshot must not split a block. */
		if (!block) {
			index++;
			block = table_get_near(&vector.blocks, record->pc, reader.task.pid, &index);
		}
		if (!block->count++) {
			vector.used = grow(vector.used, vector.nr_used, sizeof(*vector.used));
			vector.used[vector.nr_used++] = index;
		}
		if (op_lookup(record->opcode)->flow >= FLOW_SVC)
			block = NULL;
		nr_instructions++;
		if (!--left) {
			end_interval(&vector);
			left = options->interval;
		}
	}
	end_interval(&vector);
	if (vector.nr_long_lines)
		say("%" PRIu64
		    " vectors are longer than the 1 MiB that SimPoint 3.2 reads; lower --interval",
		    vector.nr_long_lines);
	xtrace_reader_close(&reader);
	table_clear(&vector.blocks);
	free(vector.used);
	return (struct export_totals){ nr_instructions, vector.nr_lines };
}
