// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "base/progress.h"
#include "lib/nearest.h"
#include "timeline/walk.h"

#define LONG_JOB (32 << 20) /* bytes */
#define YEAR (365LL * 86400 * NSEC_PER_SEC)

enum verdict {
	UNDECIDED,
	WANTED,
	UNWANTED,
};

static int resolve(struct walk *walk, const char *option, struct moment moment, int64_t *time)
{
	const enum time_style style = walk->query->style;
	int64_t from = walk->printer.origin, first;

	if (moment.kind == MOMENT_NONE)
		return 0;
	if (moment.kind == MOMENT_DATE && style == TIME_MONOTONIC)
		return fail("%s has a date, which --time monotonic does not know; give seconds",
			    option);
	first = trace_set_first_time(&walk->set);
	if (moment.kind == MOMENT_AS_SHOWN && !from && moment.ns < YEAR && first > 2 * YEAR &&
	    first < TIME_MAX)
		return fail(
			"%s is long before the trace's start, %s; put a + before it to count from there",
			option, format_time(&walk->printer, first).text);
	if (moment.kind == MOMENT_AFTER_START)
		from = first;
	else if (moment.kind == MOMENT_BEFORE_END)
		from = trace_set_last_time(&walk->set);
	else if (moment.kind == MOMENT_DATE)
		from = 0;
	*time = from + (moment.kind == MOMENT_BEFORE_END ? -moment.ns : moment.ns);
	*time = MAX(MIN(*time, TIME_MAX), TIME_MIN);
	return 0;
}

static int choose_streams(struct walk *walk)
{
	const struct query *query = walk->query;
	struct nearest nearest = { .typed = query->channels.count ? query->channels.names[0] : "" };
	bool has_channel = false, has_stream = false;

	for_each_trace_stream(stream, &walk->set) {
		const struct channel *channel = stream->channel;

		has_stream |= query_allows_stream(query, stream);
		has_channel |= name_list_allows(&query->channels, channel->name);
		stream->is_left_out = !query_needs_stream(query, stream);
		ktape_nearest_offer(&nearest, channel->name);
	}
	if (!walk->set.nr_streams || query->follows)
		return 0;
	if (!has_channel) {
		char *name = escape_text(nearest.name);

		say("the trace has no such channel; did you mean '%s'? 'ktape stat' lists its streams",
		    name);
		free(name);
		return -1;
	}
	return has_stream ?
		       0 :
		       fail("the trace has no stream of that CPU or thread; 'ktape stat' lists them");
}

static void say_unserved(const struct trace_set *set)
{
	for (size_t i = 0; i < set->nr_traces; i++) {
		const struct trace *trace = set->traces[i];

		if (trace->nr_unserved)
			say("'%s' lacks %" PRIu64
			    " thread%s that found no stream; record with more --threads",
			    trace->path, trace->nr_unserved, plural(trace->nr_unserved));
	}
}

int walk_open(struct walk *walk, const struct query *query)
{
	*walk = (struct walk){ .query = query,
			       .set = { .is_monotonic = query->style == TIME_MONOTONIC,
					.follows = query->follows,
					.map = query->map,
					.problems.is_quiet = query->is_quiet },
			       .printer.style = query->style,
			       .last_loss = TIME_MIN,
			       .begin = TIME_MIN,
			       .end = TIME_MAX };
	for (size_t i = 0; i < query->paths.count; i++) {
		if (trace_set_add(&walk->set, query->paths.names[i]))
			return -1;
	}
	say_unserved(&walk->set);
	if (query->style == TIME_RELATIVE)
		walk->printer.origin = trace_set_first_time(&walk->set) % TIME_MAX;
	if (choose_streams(walk) || resolve(walk, "--begin", query->begin, &walk->begin) ||
	    resolve(walk, "--end", query->end, &walk->end))
		return -1;
	return walk->begin > walk->end ? fail("--begin is after --end; swap them") : 0;
}

void walk_close(struct walk *walk)
{
	progress_end();
	free(walk->verdicts);
	foresight_free(&walk->foresight);
	follower_free(&walk->follower);
	merge_free(&walk->merge);
	machine_free(&walk->machine);
	trace_set_close(&walk->set);
}

void walk_show_progress(struct walk *walk, const char *activity)
{
	const uint64_t size = trace_set_size(&walk->set);

	walk->bytes_shown = walk->set.bytes_read;
	if (activity && size > LONG_JOB)
		progress_begin(activity, size);
}

void walk_add_progress(struct walk *walk)
{
	progress_add(walk->set.bytes_read - walk->bytes_shown);
	walk->bytes_shown = walk->set.bytes_read;
}

static bool flush_output(void *data)
{
	struct walk *walk = data;

	if (walk->out)
		out_flush(walk->out);
	return !walk->out || !ferror(walk->out->file);
}

void walk_start(struct walk *walk, const char *activity)
{
	const struct query *query = walk->query;
	/* Only the forks tell which process a thread is of. */
	const int64_t from = query->may_seek && !query->pids.count ? walk->begin : TIME_MIN;
	struct trace_set *set = &walk->set;

	foresee(&walk->foresight, set, &walk->machine, from);
	walk_show_progress(walk, activity);
	if (set->follows) {
		follow(&walk->follower, query, set, &walk->merge, flush_output, walk);
		return;
	}
	for_each_trace_stream(stream, set) {
		if (!stream->is_left_out)
			merge_add(&walk->merge, stream);
	}
}

static void begin_at(struct walk *walk, int64_t time)
{
	walk->has_begun = true;
	walk->first = time;
	walk->last = time;
	machine_observe(&walk->machine, &walk->observer, time);
}

static bool take_loss(struct walk *walk, const struct stream *stream)
{
	const struct loss *loss = &stream->loss;

	machine_lose(&walk->machine, stream);
	if (loss->end < walk->begin ||
	    !name_list_allows(&walk->query->channels, stream->channel->name))
		return false;
	walk->nr_losses++;
	walk->nr_lost_events = add_saturating(walk->nr_lost_events, loss->events);
	walk->nr_lost_packets = add_saturating(walk->nr_lost_packets, loss->packets);
	walk->last_loss = MAX(walk->last_loss, MIN(loss->end, walk->end));
	return true;
}

enum item walk_next(struct walk *walk)
{
	const struct event *event = &walk->merge.event;
	bool has_skipped = false;
	enum item item;

	for (;; has_skipped = true) {
		item = merge_next(&walk->merge);
		if (item == ITEM_END && walk->set.follows) {
			follow(&walk->follower, walk->query, &walk->set, &walk->merge, flush_output,
			       walk);
			continue;
		}
		if (item == ITEM_END || event->time > walk->end)
			break;
		walk_step(walk);
		if (walk->merge.spent)
			foresight_end_trace(&walk->machine, walk->merge.spent);
		if (!event->stream->is_under_way)
			foresight_begin_stream(&walk->foresight, &walk->machine, event->stream);
		if (!walk->has_begun && event->time >= walk->begin)
			begin_at(walk,
				 has_skipped && walk->begin > TIME_MIN ? walk->begin : event->time);
		walk->last = MAX(walk->last, event->time);
		if (item == ITEM_LOSS) {
			if (take_loss(walk, event->stream))
				return item;
			continue;
		}
		machine_look(&walk->machine, event);
		walk->nr_strangers += walk->machine.task->id.tid == NO_ID &&
				      walk->machine.meaning->role == ROLE_CALL && walk->has_begun;
		machine_apply(&walk->machine);
		if (event->time >= walk->begin) {
			walk->nr_events++;
			return item;
		}
	}
	if (item != ITEM_END && !walk->has_begun && has_skipped)
		begin_at(walk, walk->begin);
	if (item != ITEM_END)
		walk->last = walk->end;
	machine_finish(&walk->machine, NULL, walk->last);
	progress_end();
	return ITEM_END;
}

bool walk_selects(struct walk *walk)
{
	const struct machine *machine = &walk->machine;
	const struct event_class *class = machine->event->class;
	const struct query *query = walk->query;

	for (; walk->nr_verdicts <= class->index; walk->nr_verdicts++) {
		walk->verdicts = grow(walk->verdicts, walk->nr_verdicts, sizeof(*walk->verdicts));
		walk->verdicts[walk->nr_verdicts] = UNDECIDED;
	}
	if (walk->verdicts[class->index] == UNDECIDED)
		walk->verdicts[class->index] = query_allows_event(query, class) ? WANTED : UNWANTED;
	if (walk->verdicts[class->index] == UNWANTED ||
	    (query->cpus.count && !id_list_allows(&query->cpus, machine->cpu->number)))
		return false;
	/* A state dump is written by the tracer, and is not about it. */
	return !query_chooses_tasks(query) ||
	       (machine->subject && query_allows_task(query, machine->subject)) ||
	       (machine->meaning->role != ROLE_TASK && query_allows_task(query, machine->task));
}

bool walk_selects_span(const struct walk *walk, const struct span *span)
{
	const struct cpu *cpu = span->cpu ?: walk->machine.event ? walk->machine.cpu : NULL;
	const struct query *query = walk->query;

	return (!query->cpus.count || (cpu && id_list_allows(&query->cpus, cpu->number))) &&
	       (!query_chooses_tasks(query) || query_allows_task(query, span->task));
}

void walk_say_loss(struct walk *walk, const struct stream *stream)
{
	const struct loss *loss = &stream->loss;
	const uint64_t count = loss->packets ?: loss->events;
	char *name = escape_text(stream->name), amount[32] = "an unknown number of";

	if (count)
		snprintf(amount, sizeof(amount), "%" PRIu64, count);
	flush_output(walk);
	say("%s: lost %s %s%s between %s and %s", name, amount, loss->packets ? "packet" : "event",
	    plural(count), format_time(&walk->printer, loss->begin).text,
	    format_time(&walk->printer, loss->end).text);
	free(name);
}

bool walk_has_class(const struct walk *walk, const char *name)
{
	for (size_t i = 0; i < walk->set.nr_classes; i++) {
		if (!strcmp(walk->set.classes[i]->name, name))
			return true;
	}
	return false;
}

void walk_say_gaps(const struct walk *walk)
{
	const struct machine *machine = &walk->machine;

	if (!walk->nr_events && walk->begin == TIME_MIN && walk->end == TIME_MAX)
		say("the trace has no events");
	else if (!walk->nr_events)
		say("the trace has no events in that time; 'ktape stat' shows when it begins and ends");
	if (walk->nr_strangers && !walk_has_class(walk, "sched_switch"))
		say("the trace does not tell whose its calls are; record with -e sched_switch, or with --context tid");
	if (machine->nr_too_deep)
		say("%" PRIu64 " call%s too deep to be followed", machine->nr_too_deep,
		    machine->nr_too_deep == 1 ? " was" : "s were");
	if (machine->tasks.nr_forgotten)
		say("the trace has over %d threads, so what was known of %" PRIu64
		    " was dropped on the way",
		    MAX_TASKS, machine->tasks.nr_forgotten);
}
