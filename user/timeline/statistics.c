// SPDX-License-Identifier: GPL-2.0-or-later
/* Gathers a trace's figures. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "timeline/reports.h"
#include "timeline/statistics.h"

#define MAX_INTERVALS 1000000
#define FINE_INTERVALS 1000 /* that are kept while the trace's length is unknown */
#define SHOWN_INTERVALS 12
#define MAX_TASK_ROWS (1 << 18)

enum {
	ROW_IDLE,
	ROW_OTHERS,
};

static void add_counts(struct counts *sum, struct counts counts)
{
	sum->events += counts.events;
	sum->lost_events = add_saturating(sum->lost_events, counts.lost_events);
	sum->lost_packets = add_saturating(sum->lost_packets, counts.lost_packets);
}

static void widen_intervals(struct figures *figures, unsigned int factor)
{
	for (size_t i = 1; i < figures->nr_intervals; i++) {
		const struct counts counts = figures->intervals[i];

		figures->intervals[i] = (struct counts){};
		add_counts(&figures->intervals[i / factor], counts);
	}
	figures->nr_intervals = howmany(figures->nr_intervals, factor);
	figures->interval *= factor;
}

static void settle_intervals(struct figures *figures)
{
	while (figures->nr_intervals > 5 * SHOWN_INTERVALS)
		widen_intervals(figures, 10);
	if (figures->nr_intervals > SHOWN_INTERVALS)
		widen_intervals(figures, figures->nr_intervals > 2 * SHOWN_INTERVALS ? 5 : 2);
}

/* Returns NULL if there would be too many. */
static struct counts *interval_at(struct figures *figures, int64_t time, bool is_fixed)
{
	const int64_t since = MAX(time - figures->walk->first, 0);
	uint64_t index;

	while (!is_fixed && since / FINE_INTERVALS >= figures->interval)
		widen_intervals(figures, 10);
	index = since / figures->interval;
	if (index >= MAX_INTERVALS)
		return NULL;
	for (; figures->nr_intervals <= index; figures->nr_intervals++)
		figures->intervals[figures->nr_intervals] = (struct counts){};
	return &figures->intervals[index];
}

static struct task_row *add_row(struct figures *figures, const char *name)
{
	struct task_row *row;

	figures->tasks = grow(figures->tasks, figures->nr_tasks, sizeof(*row));
	row = &figures->tasks[figures->nr_tasks++];
	*row = (struct task_row){ .id = { .tid = NO_ID, .pid = NO_ID } };
	snprintf(row->id.name, sizeof(row->id.name), "%s", name);
	return row;
}

static struct task_row *row_of(struct figures *figures, struct task *task)
{
	if (!task->id.tid)
		return &figures->tasks[ROW_IDLE];
	if (!task->slot && figures->nr_tasks == MAX_TASK_ROWS)
		return &figures->tasks[ROW_OTHERS];
	if (!task->slot) {
		task->slot = figures->nr_tasks;
		add_row(figures, "");
	}
	figures->tasks[task->slot].id = task->id;
	return &figures->tasks[task->slot];
}

static void add_time(struct figures *figures, const struct span *span)
{
	const int64_t ns =
		MIN(span->end - MIN(MAX(span->begin, figures->walk->first), span->end), TIME_MAX);
	struct task_row *row = row_of(figures, span->task);
	int64_t *sum = span->kind == SPAN_RUN ? &row->running : &row->waiting;

	*sum = MIN(*sum + ns, TIME_MAX);
	row->nr_runs += span->kind == SPAN_RUN;
}

static void on_end(void *data, const struct span *span)
{
	struct figures *figures = data;

	if (!walk_selects_span(figures->walk, span))
		return;
	if (span->kind == SPAN_RUN || span->kind == SPAN_WAIT) {
		if (!span->is_doubtful && machine_follows(&figures->walk->machine, span->task))
			add_time(figures, span);
	} else if (span->is_doubtful) {
		figures->nr_doubtful_calls += !span->is_cut;
	} else if (!span->is_cut && walk_selects(figures->walk)) {
		durations_add(&figures->calls[span->kind == SPAN_SYSCALL  ? CALLS_SYSTEM :
					      span->kind == SPAN_FUNCTION ? CALLS_FUNCTION :
									    CALLS_INTERRUPT],
			      span->frame->name, span->end - span->begin);
	}
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task_row *a = left, *b = right;

	return (a->running < b->running) - (a->running > b->running) ?:
		       (a->id.tid > b->id.tid) - (a->id.tid < b->id.tid);
}

static int compare_events(const void *left, const void *right)
{
	const struct event_row *a = left, *b = right;

	return (a->count < b->count) - (a->count > b->count) ?: strcmp(a->name, b->name);
}

static int gather(struct figures *figures, bool is_fixed)
{
	struct walk *walk = figures->walk;
	const struct event *event = &walk->merge.event;
	enum item item;

	while ((item = walk_next(walk)) != ITEM_END) {
		const struct loss *loss = &event->stream->loss;
		struct counts counts = { .events = 1 }, *interval;
		struct event_row *row;

		if (item == ITEM_LOSS) {
			counts = (struct counts){ 0, loss->events, loss->packets };
		} else if (walk_selects(walk)) {
			row = table_get(&figures->events, (uintptr_t)event->class->name, 0);
			row->name = event->class->name;
			row->count++;
		} else {
			continue;
		}
		interval = interval_at(figures, event->time, is_fixed);
		if (!interval)
			return fail("--interval would give over %d rows; make it longer",
				    MAX_INTERVALS);
		add_counts(interval, counts);
		add_counts(&figures->total, counts);
		add_counts(&figures->streams[event->stream->index].counts, counts);
	}
	if (!is_fixed)
		settle_intervals(figures);
	qsort(figures->tasks, figures->nr_tasks, sizeof(*figures->tasks), compare_tasks);
	if (figures->events.count)
		qsort(figures->events.entries, figures->events.count, sizeof(struct event_row),
		      compare_events);
	for (enum call_kind kind = 0; kind < NR_CALL_KINDS; kind++)
		durations_finish(&figures->calls[kind]);
	return 0;
}

static void say_doubts(const struct figures *figures)
{
	walk_say_gaps(figures->walk);
	if (figures->nr_doubtful_calls)
		say("left out %" PRIu64 " call%s during which events were lost",
		    figures->nr_doubtful_calls, plural(figures->nr_doubtful_calls));
	if (machine_is_partial(&figures->walk->machine))
		say("the trace follows only some tasks, so the others' CPU time is unknown");
}

int report_statistics(struct walk *walk, struct out *out, uint64_t top, int64_t interval)
{
	struct figures figures = {
		.walk = walk,
		.streams = or_exit(calloc(walk->set.nr_streams + 1, sizeof(*figures.streams))),
		.events = TABLE_OF(struct event_row),
		.intervals = or_exit(malloc((interval ? MAX_INTERVALS : FINE_INTERVALS) *
					    sizeof(struct counts))),
		.interval = interval ?: 1,
	};
	int err;

	for_each_trace_stream(stream, &walk->set)
		figures.streams[stream->index].stream = stream;
	add_row(&figures, "(idle)")->id.tid = 0;
	add_row(&figures, "(all others)");
	walk->observer = (struct observer){ .on_end = on_end, .data = &figures };
	walk_start(walk, "reading");
	err = gather(&figures, interval);
	if (!err) {
		print_figures(&figures, out, top);
		out_flush(out);
		say_doubts(&figures);
	}
	for (enum call_kind kind = 0; kind < NR_CALL_KINDS; kind++)
		durations_free(&figures.calls[kind]);
	table_clear(&figures.events);
	free(figures.streams);
	free(figures.intervals);
	free(figures.tasks);
	return err;
}
