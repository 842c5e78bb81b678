// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes every event, and lets its format check it. */
#include "base/progress.h"
#include "timeline/reports.h"

static inline void check(struct walk *walk, enum item item, const struct event *event,
			 struct verdict_totals *totals)
{
	struct stream *stream = event->stream;

	if (item == ITEM_LOSS) {
		totals->nr_lost_events =
			add_saturating(totals->nr_lost_events, stream->loss.events);
		totals->nr_lost_packets =
			add_saturating(totals->nr_lost_packets, stream->loss.packets);
		return;
	}
	totals->nr_events++;
	if (stream->ops->check)
		stream->ops->check(stream, event);
	walk_step(walk);
}

/* Only ovni has rules about several streams. */
static bool needs_merging(const struct stream *stream)
{
	return stream->trace->ops->format == FORMAT_OVNI;
}

static void check_end(struct stream *stream)
{
	if (stream->ops->check_end)
		stream->ops->check_end(stream);
}

struct verdict_totals verify_streams(struct walk *walk)
{
	struct verdict_totals totals = {};
	struct merge merge = {};
	struct event event;
	enum item item;

	walk_show_progress(walk, "verifying");
	for_each_trace_stream(stream, &walk->set) {
		if (stream->is_left_out)
			continue;
		if (needs_merging(stream)) {
			merge_add(&merge, stream);
			continue;
		}
		while ((item = stream_read(stream, &event)) != ITEM_END)
			check(walk, item, &event, &totals);
		check_end(stream);
	}
	while ((item = merge_next(&merge)) != ITEM_END)
		check(walk, item, &merge.event, &totals);
	for_each_trace_stream(stream, &walk->set) {
		if (!stream->is_left_out && needs_merging(stream))
			check_end(stream);
	}
	merge_free(&merge);
	progress_end();
	return totals;
}
