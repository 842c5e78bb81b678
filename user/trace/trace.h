/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The reader of every format. A set has traces, a trace has streams, and a stream gives events
 * and losses in the order of their times. Damage is reported as a problem of the set, and the
 * stream goes on from wherever it can.
 */
#ifndef KTAPE_TRACE_TRACE_H
#define KTAPE_TRACE_TRACE_H

#include <stddef.h>

#include "base/units.h"
#include "read/problems.h"
#include "trace/pool.h"
#include "trace/value.h"

/* Times are nanoseconds, and the difference of any two fits their type. */
#define TIME_MAX ((1LL << 62) - 1)
#define TIME_MIN (-TIME_MAX)

#define NO_ID (-1)

#define MAX_STREAMS (1 << 17)
#define MAX_EVENT_BYTES (16 << 20)
#define MAX_EVENT_VALUES (1 << 20)
/* What the traces' descriptions of themselves may take, once they are parsed. */
#define MAX_METADATA_MEMORY (96 << 20)

enum trace_format {
	FORMAT_CTF,
	FORMAT_XRAY,
	FORMAT_OVNI,
	FORMAT_XTRACE,
};

struct clock {
	uint64_t frequency;
	int64_t origin; /* the time of tick 0 */
	int64_t wall_origin;
	int64_t monotonic_origin;
};

/* Traces of one machine share its CPUs and threads. */
struct host {
	const char *name; /* may be empty */
	const char *boot;
	uint32_t index;
};

/* Streams that have the same classes of events. */
struct channel {
	const char *name;
	uint32_t index; /* in the set */
	bool has_switches;
	bool has_state_dump;
};

struct event_class {
	const char *name;
	const struct channel *channel;
	const struct type *context; /* these two are structs, or NULL */
	const struct type *payload;
	uint32_t index; /* in the set */
};

struct event {
	int64_t time;
	const struct event_class *class;
	struct stream *stream;
	struct value scopes[NR_SCOPES];
};

struct loss {
	uint64_t events; /* both are 0 if the trace does not know how many */
	uint64_t packets;
	int64_t begin; /* they fell between these two */
	int64_t end;
	int64_t likely_begin; /* a full buffer loses only what follows its last event */
};

enum item {
	ITEM_END,
	ITEM_EVENT,
	ITEM_LOSS,
};

struct stream {
	const struct stream_ops *ops;
	struct trace *trace;
	const struct channel *channel;
	const struct host *host;
	const struct clock *clock;
	const char *name; /* its path within the trace */
	const struct type *packet_context; /* these two are structs, or NULL */
	const struct type *context;
	uint64_t size; /* of its files */
	uint32_t index; /* in the set */
	bool is_per_thread;
	bool is_left_out;
	bool is_under_way; /* for whoever reads it */

	/* The rest is as of the latest item. */
	bool lacks_start; /* it has been overwritten, or skipped */
	int64_t time;
	uint64_t tick;
	int32_t cpu; /* any of these three can be NO_ID */
	int32_t tid;
	int32_t pid;
	struct loss loss;
	struct {
		uint64_t serial; /* another for each; 0 if the format has none */
		uint64_t begin; /* ticks */
		uint64_t end;
		const struct value *context;
	} packet;
};

struct stream_ops {
	/* Finds the next item and its time. An event must be decoded before the next call. */
	enum item (*next)(struct stream *stream);
	/* The values last until any stream of the set is used again. False if it was damaged. */
	bool (*decode)(struct stream *stream, struct event *event);
	/* Goes to somewhere before the first item at @time or later. */
	void (*seek)(struct stream *stream, int64_t time);
	/* Optional. These check the rules that reading can do without, in the order of time. */
	void (*check)(struct stream *stream, const struct event *event);
	void (*check_end)(struct stream *stream);
	void (*close)(struct stream *stream);
};

struct trace_ops {
	enum trace_format format;
	const char *name;
	/* Optional. Takes in what has been written since. */
	void (*refresh)(struct trace *trace);
	void (*close)(struct trace *trace);
};

struct setting {
	const char *key;
	const char *text; /* NULL for a number */
	int64_t number;
};

struct trace {
	const struct trace_ops *ops;
	struct trace_set *set;
	const char *path;
	struct setting *settings; /* CTF's env */
	size_t nr_settings;
	bool is_under_way; /* for whoever reads it */
	size_t nr_merging; /* of its streams */
	uint64_t nr_unserved; /* threads that the tracer had no stream for */
};

struct trace_set {
	/* The caller's choices, before anything is opened. */
	bool is_monotonic;
	bool follows; /* an unfinished end is no damage */
	const char *map; /* of XRay's functions, or NULL */

	struct trace **traces;
	size_t nr_traces;
	struct stream **streams;
	size_t nr_streams;
	struct event_class **classes;
	size_t nr_classes;
	struct host **hosts;
	size_t nr_hosts;
	size_t nr_channels;
	struct problems problems;
	bool is_peeking; /* what is read now will be read again, so nothing is reported */
	uint64_t bytes_read;
	size_t window_memory;
	struct pool pool;
	struct value *values; /* MAX_EVENT_VALUES, for the latest event */
};

static inline struct stream *trace_set_stream(const struct trace_set *set, size_t index)
{
	return index < set->nr_streams ? set->streams[index] : NULL;
}

#define for_each_trace_stream(each, set)                           \
	for (struct stream *each = trace_set_stream(set, 0); each; \
	     each = trace_set_stream(set, each->index + 1))

/* Adds the traces at or below @path. Returns -1 after saying why there are none. */
int trace_set_add(struct trace_set *set, const char *path);
void trace_set_refresh(struct trace_set *set);
void trace_set_close(struct trace_set *set);
/* The bytes of the streams that are not left out. */
uint64_t trace_set_size(const struct trace_set *set);
/* Whether @path, which need not exist, is one of the traces or is inside one. */
bool trace_set_has_path(const struct trace_set *set, const char *path);
/* Whether trace_set_add() would begin with an instruction trace. */
bool trace_is_of_instructions(const char *path);

const struct setting *trace_setting(const struct trace *trace, const char *key);
/* Whether a member of a packet's context is about the packet, and not about its events. */
bool is_packet_bookkeeping(const char *name);

/* Rounds as babeltrace2 does, so that the two show the same times. */
static inline int64_t ticks_to_ns(uint64_t frequency, uint64_t ticks)
{
	double ns;

	if (frequency == NSEC_PER_SEC)
		return ticks < TIME_MAX ? (int64_t)ticks : TIME_MAX;
	ns = 1e9 * (double)ticks / (double)frequency;
	return ns < (double)TIME_MAX ? (int64_t)ns : TIME_MAX;
}

static inline int64_t clock_time(const struct clock *clock, uint64_t tick)
{
	const int64_t time = clock->origin + ticks_to_ns(clock->frequency, tick);

	return time < TIME_MAX ? time : TIME_MAX;
}

#endif /* KTAPE_TRACE_TRACE_H */
