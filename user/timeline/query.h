/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which traces to read, and what of them. */
#ifndef KTAPE_TIMELINE_QUERY_H
#define KTAPE_TIMELINE_QUERY_H

#include "timeline/tasks.h"
#include "timeline/times.h"

/* An empty list allows everything. */
struct id_list {
	int32_t *ids;
	size_t count;
};

/* Globs. One that begins with ! takes away, and the last that matches decides. */
struct name_list {
	char **names;
	size_t count;
};

struct query {
	struct name_list paths;
	const char *map;
	enum time_style style;
	struct moment begin;
	struct moment end;
	bool follows;
	bool may_seek; /* to @begin, and so miss the start of what is going on then */
	bool is_quiet; /* about problems */

	struct id_list pids;
	struct id_list tids;
	struct id_list cpus;
	struct id_list streams;
	struct name_list comms;
	struct name_list channels;
	struct name_list events;
};

void id_list_add(struct id_list *list, int32_t id);
void name_list_add(struct name_list *list, const char *name, size_t length);
bool id_list_allows(const struct id_list *list, int32_t id);
bool name_list_allows(const struct name_list *list, const char *name);
bool query_allows_stream(const struct query *query, const struct stream *stream);
/* Even if its channel is not wanted, a stream may say which thread runs. */
bool query_needs_stream(const struct query *query, const struct stream *stream);
bool query_allows_event(const struct query *query, const struct event_class *class);
bool query_allows_task(const struct query *query, const struct task *task);
void query_free(struct query *query);

static inline bool query_chooses_tasks(const struct query *query)
{
	return query->pids.count || query->tids.count || query->comms.count;
}

#endif /* KTAPE_TIMELINE_QUERY_H */
