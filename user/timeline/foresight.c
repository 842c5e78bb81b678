// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/alloc.h"
#include "timeline/foresight.h"
#include "trace/merge.h"

#define REACH 1000000 /* events, in all streams together */

/* The state dump begins a little after the events. */
static void foresee_tasks(struct machine *machine, struct stream *stream, uint32_t reach)
{
	struct event event;
	enum item item;

	stream->ops->seek(stream, TIME_MIN);
	while (reach && (item = stream_read(stream, &event)) != ITEM_END) {
		const char *rest =
			item == ITEM_EVENT ? strstr(event.class->name, "statedump_") : NULL;

		if (!rest) {
			reach--;
		} else if (!strcmp(rest, "statedump_process_state")) {
			machine_look(machine, &event);
			machine_apply(machine);
		} else if (!strcmp(rest, "statedump_end")) {
			break;
		}
	}
}

/* A CPU's first switch says which thread has been running until then. */
static void foresee_switch(struct machine *machine, struct stream *stream, uint32_t reach,
			   struct identity *task)
{
	struct event event;

	while (reach-- && stream_read(stream, &event) == ITEM_EVENT) {
		if (strcmp(event.class->name, "sched_switch"))
			continue;
		machine_look(machine, &event);
		*task = machine->task->id;
		return;
	}
}

static bool has_switches(const struct stream *stream)
{
	return stream->channel->has_switches && !stream->is_left_out;
}

void foresee(struct foresight *foresight, struct trace_set *set, struct machine *machine,
	     int64_t from)
{
	const uint32_t reach = REACH / (set->nr_streams + 1);

	foresight->count = set->nr_streams;
	foresight->first_tasks = or_exit(calloc(set->nr_streams + 1, sizeof(struct identity)));
	set->is_peeking = true;
	for_each_trace_stream(stream, set) {
		foresight->first_tasks[stream->index].tid = NO_ID;
		if (stream->channel->has_state_dump)
			foresee_tasks(machine, stream, reach / 8 + 1);
		if (has_switches(stream)) {
			stream->ops->seek(stream, from);
			foresee_switch(machine, stream, reach,
				       &foresight->first_tasks[stream->index]);
		}
		stream->ops->seek(stream, from);
	}
	set->is_peeking = false;
}

static void cover(const struct foresight *foresight, struct machine *machine,
		  const struct stream *stream, int64_t since)
{
	machine_cover(machine, stream,
		      stream->index < foresight->count ? &foresight->first_tasks[stream->index] :
							 NULL,
		      since);
}

/* A stream that has its start covers the trace from the first, however late its own first event. */
void foresight_begin_stream(const struct foresight *foresight, struct machine *machine,
			    struct stream *first)
{
	struct trace *trace = first->trace;

	if (!trace->is_under_way) {
		for_each_trace_stream(stream, trace->set) {
			if (stream->trace == trace && has_switches(stream) && !stream->lacks_start)
				cover(foresight, machine, stream, first->time);
		}
	}
	if (has_switches(first))
		cover(foresight, machine, first, first->time);
	trace->is_under_way = true;
	first->is_under_way = true;
}

void foresight_end_trace(struct machine *machine, const struct trace *trace)
{
	for_each_trace_stream(stream, trace->set) {
		if (stream->trace == trace && has_switches(stream)) {
			machine_finish(machine, stream->host, machine->now);
			return;
		}
	}
}

void foresight_free(struct foresight *foresight)
{
	free(foresight->first_tasks);
}
