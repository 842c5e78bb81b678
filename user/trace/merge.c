// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "trace/merge.h"

struct merge_entry {
	int64_t time;
	uint32_t order; /* at equal times */
	enum item item;
	struct stream *stream;
};

static bool precedes(const struct merge_entry *a, const struct merge_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->order < b->order);
}

static void sink_first(struct merge *merge)
{
	const struct merge_entry entry = merge->heap[0];
	size_t at = 0, child;

	while ((child = 2 * at + 1) < merge->count) {
		child += child + 1 < merge->count &&
			 precedes(&merge->heap[child + 1], &merge->heap[child]);
		if (!precedes(&merge->heap[child], &entry))
			break;
		merge->heap[at] = merge->heap[child];
		at = child;
	}
	if (at)
		merge->heap[at] = entry;
}

static void advance_first(struct merge *merge)
{
	struct merge_entry *first = merge->heap;
	struct stream *stream = first->stream;

	merge->has_used_first = false;
	first->item = stream->ops->next(stream);
	first->time = stream->time;
	if (first->item == ITEM_END) {
		merge->ended = stream->trace->set->follows ? stream : NULL;
		if (!--stream->trace->nr_merging && !merge->ended)
			merge->spent = stream->trace;
		*first = merge->heap[--merge->count];
	}
	sink_first(merge);
}

bool merge_add(struct merge *merge, struct stream *stream)
{
	const enum item item = stream->ops->next(stream);
	const struct merge_entry entry = { stream->time, stream->index, item, stream };
	size_t at = merge->count;

	if (item == ITEM_END)
		return false;
	stream->trace->nr_merging++;
	merge->heap = grow(merge->heap, merge->count++, sizeof(entry));
	for (; at && precedes(&entry, &merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap[at] = merge->heap[(at - 1) / 2];
	merge->heap[at] = entry;
	return true;
}

enum item merge_next(struct merge *merge)
{
	const struct merge_entry *first;

	merge->ended = NULL;
	merge->spent = NULL;
	do {
		if (merge->has_used_first)
			advance_first(merge);
		if (!merge->count || merge->ended)
			return ITEM_END;
		first = merge->heap;
		merge->has_used_first = true;
		merge->event.time = first->time;
		merge->event.stream = first->stream;
	} while (first->item == ITEM_EVENT &&
		 !first->stream->ops->decode(first->stream, &merge->event));
	return first->item;
}

void merge_free(struct merge *merge)
{
	free(merge->heap);
	*merge = (struct merge){};
}

/* The time of the first or the last event from about @from on, or @otherwise. */
static int64_t peek_time(struct stream *stream, int64_t from, int64_t otherwise)
{
	struct trace_set *set = stream->trace->set;
	int64_t time = otherwise;
	struct event event;
	enum item item;

	set->is_peeking = true;
	stream->ops->seek(stream, from);
	while ((item = stream_read(stream, &event)) != ITEM_END) {
		time = item == ITEM_EVENT ? event.time : time;
		if (item == ITEM_EVENT && otherwise == TIME_MAX)
			break;
	}
	stream->ops->seek(stream, TIME_MIN);
	set->is_peeking = false;
	return time;
}

int64_t trace_set_first_time(struct trace_set *set)
{
	int64_t first = TIME_MAX;

	for_each_trace_stream(stream, set) {
		const int64_t time = peek_time(stream, TIME_MIN, TIME_MAX);

		first = MIN(first, time);
	}
	return first;
}

int64_t trace_set_last_time(struct trace_set *set)
{
	int64_t last = TIME_MIN;

	for_each_trace_stream(stream, set) {
		int64_t time = peek_time(stream, TIME_MAX, TIME_MIN);

		/* Its last packet can be empty. */
		if (time == TIME_MIN)
			time = peek_time(stream, last, TIME_MIN);
		last = MAX(last, time);
	}
	return last;
}
