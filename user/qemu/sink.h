/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The streams, and their way to the daemon's writer of files, in packets like the module's. One
 * thread at a time uses a stream.
 */
#ifndef KTAPE_QEMU_SINK_H
#define KTAPE_QEMU_SINK_H

#include "daemon/output.h"
#include "qemu/instruction.h"

#define SINK_BUFFER_SIZE (256U << 10) /* which stays in the cache */
#define SINK_ROOM (32U << 10) /* for any instruction, with what goes before and after it */

enum {
	FILE_INSTRUCTIONS,
	FILE_SNAPSHOTS,
	FILE_TASKS,
	NR_FILES
};

struct stream {
	uint8_t *at;
	uint8_t *buffer; /* NULL while it is closed */
	uint64_t nr_instructions;
	uint64_t nr_user_instructions;
	uint64_t snapshot_at; /* by the count that the settings name */
	uint64_t next_pc; /* that needs no PCINST; odd if there is none */
	enum level level; /* of the latest instruction */
	uint32_t tid; /* likewise */
	bool is_broken; /* the flow, so that ALLGPR comes next */

	uint64_t tag;
	uint64_t nr_sent; /* instructions */
	uint64_t sent_size;
	struct output_file files[NR_FILES];
};

struct sink_totals {
	uint64_t nr_instructions;
	uint64_t nr_user_instructions; /* with any that a failure has cut off */
	uint64_t bytes;
};

/* Returns the streams, or NULL after saying why. */
struct stream *sink_open(uint32_t nr_streams);
/* Before any stream is begun. */
void sink_set_vector_length(uint32_t length);
struct sink_totals sink_close(void);
/* It has said why. Nothing more should be begun. */
bool sink_has_failed(void);

/* @tag is that of its packets. */
bool stream_begin(struct stream *stream, uint64_t tag);
/* Empties the buffer, which must end between instructions. */
void stream_flush(struct stream *stream);
void stream_add(struct stream *stream, unsigned int file, const void *data, size_t size);
void stream_end(struct stream *stream, enum ktape_xtrace_end end);

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->sent_size + (stream->at - stream->buffer);
}

#endif /* KTAPE_QEMU_SINK_H */
