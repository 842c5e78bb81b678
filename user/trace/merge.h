/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Interleaves streams by time. */
#ifndef KTAPE_TRACE_MERGE_H
#define KTAPE_TRACE_MERGE_H

#include "trace/trace.h"

struct merge {
	struct merge_entry *heap;
	size_t count;
	bool has_used_first;
	/* A stream that has just ended, if the set follows; merge_add() may take it again. */
	struct stream *ended;
	struct trace
		*spent; /* one whose last stream ended on the way to the latest item, or NULL */
	/* The latest item. Of a loss, only the time and the stream are set. */
	struct event event;
};

/* Returns false if the stream has nothing. */
bool merge_add(struct merge *merge, struct stream *stream);
/* If the set follows, it gives ITEM_END also each time that one stream ends. */
enum item merge_next(struct merge *merge);
void merge_free(struct merge *merge);

/* Reads one stream alone, as merge_next() does several. */
static inline enum item stream_read(struct stream *stream, struct event *event)
{
	enum item item;

	event->stream = stream;
	do {
		item = stream->ops->next(stream);
		event->time = stream->time;
	} while (item == ITEM_EVENT && !stream->ops->decode(stream, event));
	return item;
}

/* Of any event; TIME_MAX and TIME_MIN if there is none. These rewind the streams. */
int64_t trace_set_first_time(struct trace_set *set);
int64_t trace_set_last_time(struct trace_set *set);

#endif /* KTAPE_TRACE_MERGE_H */
