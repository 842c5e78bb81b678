/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the set offers to the formats' readers, and they to it. */
#ifndef KTAPE_TRACE_DRIVER_H
#define KTAPE_TRACE_DRIVER_H

#include <dirent.h>

#include "trace/trace.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/*
 * Each adds a trace, or reports a problem. With @only, that is the one file of @dir to read.
 * An ovni trace is the streams anywhere below @dir.
 */
void ctf_add(struct trace_set *set, const char *dir, const char *only);
void ctf_add_chunks(struct trace_set *set, const char *dir, const char *first);
void xray_add(struct trace_set *set, const char *dir, const char *only);
void ovni_add(struct trace_set *set, const char *dir);
void xtrace_add(struct trace_set *set, const char *path);
bool xray_has_header(const char *path);

void set_add_trace(struct trace_set *set, struct trace *trace, const struct trace_ops *ops,
		   const char *path);
/* @stream has its ops, name, host, clock and channel. */
void trace_add_stream(struct trace *trace, struct stream *stream);
/* Reports it, if there is none. */
bool trace_has_room(struct trace *trace);
struct channel *set_add_channel(struct trace_set *set, const char *name);
struct event_class *set_add_class(struct trace_set *set, struct channel *channel, const char *name,
				  const struct type *payload);
const struct host *set_get_host(struct trace_set *set, const char *name, const char *boot);
/* @clock has its frequency. The origins may be out of range. */
void set_place_clock(const struct trace_set *set, struct clock *clock, __int128_t wall,
		     __int128_t monotonic);

/* The first is for the caller to free, and the second is one of the pool's names. */
char *join_path(const char *dir, const char *name);
const char *set_join(struct trace_set *set, const char *dir, const char *name);
/* Reports "@path: @unit @position: ...", or without a @unit only the path. */
__attribute__((format(printf, 5, 6), cold)) void set_problem(struct trace_set *set,
							     const char *path, const char *unit,
							     uint64_t position, const char *format,
							     ...);

struct folder {
	struct dirent **entries; /* in the order of their names, and none that is hidden */
	int count;
};

/* Leaves it empty and sets errno if it cannot be read. */
struct folder folder_read(const char *path);
void folder_free(struct folder *folder);
/* Does not follow a link, so that no search can go round in circles. */
bool is_subdirectory(const char *dir, const struct dirent *entry);
bool is_ctf_chunk(const char *dir, const char *name);
bool has_entry(const char *dir, const char *name);

/* For a stream whose events have no contexts. */
static inline void set_payload(struct event *event, const struct event_class *class,
			       const struct value *fields)
{
	event->class = class;
	for (enum scope scope = 0; scope < SCOPE_PAYLOAD; scope++)
		event->scopes[scope].type = NULL;
	event->scopes[SCOPE_PAYLOAD] =
		list_value(class->payload, fields, class->payload ? class->payload->count : 0);
}

/* With a NUL after it. Returns NULL after reporting a problem, which it is to exceed @limit. */
char *read_whole_file(struct trace_set *set, const char *path, size_t limit, size_t *size);

#endif /* KTAPE_TRACE_DRIVER_H */
