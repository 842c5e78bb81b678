// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Joins threads in one file of equal buffers, around two faults of llvm-xray. It keeps a thread's
 * buffers in order only if both fields of their wall times rise, so those are counters here. And
 * 'account' rejects any record older than the first that it happens to see, so each thread begins
 * with a custom event at the trace's start.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/export_xray.h"
#include "base/alloc.h"
#include "daemon/records.h"
#include "trace/xray.h"

#define MIN_BUFFER_SIZE 4096
#define ANCHOR_SIZE (KTAPE_XRAY_METADATA_SIZE + sizeof(XRAY_ANCHOR_TEXT) - 1)

/* The opening, the CPU and EndOfBuffer. */
#define OVERHEAD (4 * KTAPE_XRAY_METADATA_SIZE + ANCHOR_SIZE)

/* Under a million, even if each is only half full. */
#define MAX_BUFFERS 200000

struct joiner {
	FILE *to;
	uint64_t start;
	uint64_t size; /* of a buffer */
	uint8_t *buffer;
	uint8_t *at; /* NULL between buffers */

	uint32_t tid;
	uint32_t nr_buffers; /* of that thread */
	uint64_t seconds;
	uint16_t cpu;
	uint64_t tick;
};

static void end_buffer(struct joiner *joiner)
{
	uint8_t *end;

	if (!joiner->at)
		return;
	end = ktape_xray_put_value(joiner->at, KTAPE_XRAY_END_OF_BUFFER, 0);
	memset(end, 0, joiner->buffer + joiner->size - end);
	fwrite(joiner->buffer, joiner->size, 1, joiner->to);
	joiner->at = NULL;
}

static void begin_buffer(struct joiner *joiner)
{
	uint8_t *at =
		ktape_xray_put_opening(joiner->buffer, joiner->tid,
				       joiner->seconds + joiner->nr_buffers, joiner->nr_buffers);

	at = ktape_xray_put_cpu(at, joiner->cpu, joiner->tick);
	if (!joiner->nr_buffers++) {
		at = ktape_xray_put_custom(at, strlen(XRAY_ANCHOR_TEXT), joiner->start);
		at = mempcpy(at, XRAY_ANCHOR_TEXT, strlen(XRAY_ANCHOR_TEXT));
	}
	joiner->at = at;
}

static void add_file(struct joiner *joiner, const struct xray_file *file)
{
	const uint8_t *at = file->records;

	if (!joiner->nr_buffers || file->tid != joiner->tid) {
		end_buffer(joiner);
		joiner->tid = file->tid;
		joiner->seconds = file->seconds;
		joiner->nr_buffers = 0;
	}
	for (uint64_t size; at < file->end; at += size) {
		size = xray_group_size(at, file->end - at);
		if (joiner->at &&
		    joiner->at + size + KTAPE_XRAY_METADATA_SIZE > joiner->buffer + joiner->size)
			end_buffer(joiner);
		if (*at == KTAPE_XRAY_NEW_CPU) {
			joiner->cpu = load_le32(at + 1);
			joiner->tick = xray_tick_after(at, 0);
			if (!joiner->at)
				continue;
		}
		if (!joiner->at)
			begin_buffer(joiner);
		joiner->at = mempcpy(joiner->at, at, size);
		joiner->tick = xray_tick_after(at, joiner->tick);
	}
}

void export_xray(const struct xray_trace *trace, FILE *to)
{
	struct joiner joiner = { .to = to, .start = UINT64_MAX, .size = MIN_BUFFER_SIZE };
	struct ktape_xray_header header = trace->header;
	uint64_t bytes = 0, largest = 0;

	for (const struct xray_file *file = trace->files; file < trace->files + trace->count;
	     file++) {
		joiner.start = MIN(joiner.start, file->first_tick);
		largest = MAX(largest, file->largest_group);
		bytes += file->end - file->records;
	}
	while (joiner.size < largest + OVERHEAD || joiner.size < bytes / MAX_BUFFERS)
		joiner.size *= 2;
	joiner.buffer = or_exit(malloc(joiner.size));

	header.buffer_size = htole64(joiner.size);
	fwrite(&header, sizeof(header), 1, to);
	for (size_t i = 0; i < trace->count && !ferror(to); i++) {
		add_file(&joiner, &trace->files[i]);
		xray_file_forget(&trace->files[i]);
	}
	end_buffer(&joiner);
	free(joiner.buffer);
}
