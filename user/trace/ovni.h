/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ovni's traces, by version 3 of its specification. */
#ifndef KTAPE_TRACE_OVNI_H
#define KTAPE_TRACE_OVNI_H

#include <ktape/ovni_uapi.h>

#include "trace/window.h"

#define OVNI_HEADER_SIZE 8
#define OVNI_MCV(text) ((uint32_t)((text)[0] << 16 | (text)[1] << 8 | (text)[2]))

/* The events that have a meaning here, as OVNI_MCV() gives them. */
enum ovni_mcv {
	OVNI_EXECUTE = 'O' << 16 | 'H' << 8 | 'x',
	OVNI_END = 'O' << 16 | 'H' << 8 | 'e',
	OVNI_PAUSE = 'O' << 16 | 'H' << 8 | 'p',
	OVNI_RESUME = 'O' << 16 | 'H' << 8 | 'r',
	OVNI_COOL = 'O' << 16 | 'H' << 8 | 'c',
	OVNI_WARM = 'O' << 16 | 'H' << 8 | 'w',
	OVNI_CREATE = 'O' << 16 | 'H' << 8 | 'C',
	OVNI_MOVE = 'O' << 16 | 'A' << 8 | 's',
	OVNI_MOVE_OTHER = 'O' << 16 | 'A' << 8 | 'r',
	OVNI_PUSH = 'O' << 16 | 'M' << 8 | '[',
	OVNI_POP = 'O' << 16 | 'M' << 8 | ']',
	OVNI_SET = 'O' << 16 | 'M' << 8 | '=',
	OVNI_SWITCH_OUT = 'K' << 16 | 'C' << 8 | 'O',
	OVNI_SWITCH_IN = 'K' << 16 | 'C' << 8 | 'I',
};

enum ovni_state {
	OVNI_NEW,
	OVNI_RUNNING,
	OVNI_PAUSED,
	OVNI_COOLING,
	OVNI_WARMING,
	OVNI_DEAD,
};

/* What the streams' metadata says of one thing. They must all agree. */
enum ovni_subject {
	OVNI_PHYSICAL_CPU, /* of a loom and an index */
	OVNI_THREAD, /* of a loom and a thread's id, its stream */
	OVNI_APP, /* these three of a loom and a process */
	OVNI_RANK,
	OVNI_NR_RANKS,
	OVNI_LOOM, /* of a process */
	OVNI_TITLE, /* these two of a mark's type */
	OVNI_KIND,
	OVNI_LABEL, /* of a type and a value */
	OVNI_OCCUPANT, /* of a loom and an index, the stream that runs there; for checking */
};

struct ovni_trace {
	struct trace trace;
	struct channel *channel;
	struct table facts;
	struct table classes;
	struct table folders;
	bool has_checked; /* an event, whose time this is */
	int64_t first_time;
};

struct ovni_thread {
	enum ovni_state state;
	int32_t cpu; /* an index */
	bool is_out; /* of its CPU */
};

struct ovni_stream {
	struct stream stream;
	struct ovni_trace *owner;
	const char *json_path;
	bool has_json; /* that could be read */
	bool is_finished;
	bool is_only_source; /* of something that its metadata says */
	size_t finished_at[2]; /* in the JSON: the bounds of that value, or of a place for it */

	struct file_window window;
	bool is_big_endian;
	uint64_t offset; /* of the latest event; 0 before the file's header */
	uint64_t size;
	const uint8_t *event; /* as long as its values last */
	uint32_t mcv;
	bool has_fields; /* its payload is what its kind should have */
	bool has_given_loss;
	uint64_t nr_lost;
	bool is_broken;
	struct ovni_thread thread;
	struct ovni_thread before; /* the latest event */

	uint64_t checked_tick; /* these are for checking */
	struct ktape_ovni_mark *marks; /* that are open */
	uint32_t nr_marks;
	uint32_t max_marks;
};

extern const struct stream_ops ovni_stream_ops;

/* These return NULL if no stream has said it. A fact is a number, or the address of something. */
const uint64_t *ovni_fact(const struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a,
			  uint64_t b);
void *ovni_thing(const struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a, uint64_t b);
void ovni_set_thing(struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a, uint64_t b,
		    const void *thing);

void ovni_check(struct stream *stream, const struct event *event);
void ovni_check_end(struct stream *stream);

static inline struct ovni_stream *ovni_of(struct stream *stream)
{
	return container_of(stream, struct ovni_stream, stream);
}

/* Whether marks of this type count the events that ktape has lost. */
static inline bool ovni_counts_losses(const struct ovni_trace *ovni, int64_t type)
{
	return type == KTAPE_OVNI_LOST &&
	       !strcmp(ovni_thing(ovni, OVNI_TITLE, type, 0) ?: "", "Lost events");
}

#endif /* KTAPE_TRACE_OVNI_H */
