// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints a trace's figures. */
#include <inttypes.h>
#include <sys/param.h>

#include "timeline/print.h"
#include "timeline/statistics.h"

static const char *const call_headings[NR_CALL_KINDS] = { "System calls", "Functions",
							  "Interrupts" };
static const char *const call_keys[NR_CALL_KINDS] = { "system_calls", "functions", "interrupts" };
static const char *const percentile_keys[NR_PERCENTILES] = { "p50", "p90", "p99", "p999" };

static int64_t length_of(const struct figures *figures)
{
	return figures->walk->has_begun ? figures->walk->last - figures->walk->first : 0;
}

static double rate(uint64_t count, int64_t ns)
{
	return ns > 0 ? 1e9 * count / ns : 0;
}

static int64_t interval_length(const struct figures *figures, size_t index)
{
	return MIN(figures->interval, length_of(figures) - (int64_t)index * figures->interval);
}

static bool is_shown(const struct figures *figures, const struct stream *stream)
{
	return !stream->is_left_out &&
	       name_list_allows(&figures->walk->query->channels, stream->channel->name);
}

static size_t count_busy_tasks(const struct figures *figures)
{
	size_t count = 0;

	while (count < figures->nr_tasks && figures->tasks[count].running)
		count++;
	return count;
}

static void print_more(struct out *out, size_t count, uint64_t top)
{
	if (count > top)
		out_format(out, "%12s  and %" PRIu64 " more\n", "", count - top);
}

static void print_counts_heading(struct out *out, const char *title, const char *last)
{
	out_format(out, "\n%s\n%12s %12s %12s %12s  %s\n", title, "events", "per second",
		   "lost events", "lost packets", last);
}

static void print_counts(struct out *out, const struct counts *counts, int64_t ns)
{
	out_format(out, "%12" PRIu64 " %12.0f %12" PRIu64 " %12" PRIu64 "  ", counts->events,
		   rate(counts->events, ns), counts->lost_events, counts->lost_packets);
}

/* One that has lost something is always shown. */
static void print_streams(const struct figures *figures, struct out *out, uint64_t top)
{
	const struct trace_set *set = &figures->walk->set;
	size_t nr_shown = 0, nr_hidden = 0;

	print_counts_heading(out, "Streams", "stream");
	for_each_trace_stream(stream, set) {
		const struct counts *counts = &figures->streams[stream->index].counts;

		if (!is_shown(figures, stream))
			continue;
		if (nr_shown++ >= top && !counts->lost_events && !counts->lost_packets) {
			nr_hidden++;
			continue;
		}
		print_counts(out, counts, length_of(figures));
		if (set->nr_traces > 1) {
			out_name(out, stream->trace->path);
			out_text(out, ": ");
		}
		out_name(out, stream->name);
		out_char(out, '\n');
	}
	print_more(out, nr_hidden, 0);
}

static void print_intervals(const struct figures *figures, struct out *out)
{
	struct time_printer relative = { .style = TIME_RELATIVE };

	print_counts_heading(out, "Intervals", "from");
	for (size_t i = 0; i < figures->nr_intervals; i++) {
		print_counts(out, &figures->intervals[i], interval_length(figures, i));
		out_format(out, "+%s\n", format_time(&relative, i * figures->interval).text);
	}
}

static void print_events(const struct figures *figures, struct out *out, uint64_t top)
{
	out_text(out, "\nEvents\n");
	for (size_t i = 0; i < MIN(figures->events.count, top); i++) {
		const struct event_row *row = table_at(&figures->events, i);

		out_format(out, "%12" PRIu64 " %5.1f%%  ", row->count,
			   100.0 * row->count / figures->total.events);
		out_name(out, row->name);
		out_char(out, '\n');
	}
	print_more(out, figures->events.count, top);
}

static void print_tasks(const struct figures *figures, struct out *out, uint64_t top)
{
	const size_t count = count_busy_tasks(figures);

	if (count)
		out_format(out, "\nCPU time\n%12s %8s %12s %10s  task\n", "running", "of a CPU",
			   "waiting", "runs");
	for (size_t i = 0; i < MIN(count, top); i++) {
		const struct task_row *row = &figures->tasks[i];

		out_duration(out, 12, row->running);
		out_format(out, " %7.1f%% ", rate(row->running, length_of(figures)) / 1e7);
		out_duration(out, 12, row->waiting);
		out_format(out, " %10" PRIu64 "  ", row->nr_runs);
		print_identity(out, &row->id);
		out_char(out, '\n');
	}
	print_more(out, count, top);
}

static void print_calls(const struct table *rows, const char *heading, struct out *out,
			uint64_t top)
{
	if (rows->count)
		out_format(out, "\n%s\n%12s%10s%10s%10s%10s%10s%10s  name\n", heading, "count",
			   "total", "median", "90%", "99%", "99.9%", "longest");
	for (size_t i = 0; i < MIN(rows->count, top); i++) {
		const struct duration_row *row = table_at(rows, i);

		out_format(out, "%12" PRIu64, row->count);
		out_duration(out, 10, row->total);
		for (int each = 0; each < NR_PERCENTILES; each++)
			out_duration(out, 10, row->percentiles[each]);
		out_duration(out, 10, row->max);
		out_text(out, "  ");
		out_name(out, row->name);
		out_char(out, '\n');
	}
	print_more(out, rows->count, top);
}

static void print_text(const struct figures *figures, struct out *out, uint64_t top)
{
	struct walk *walk = figures->walk;
	const struct counts *total = &figures->total;

	out_format(out, "%" PRIu64 " event%s", total->events, plural(total->events));
	if (walk->has_begun) {
		out_text(out, " in ");
		out_duration(out, 0, length_of(figures));
		out_format(out, ", from %s to %s", format_time(&walk->printer, walk->first).text,
			   format_time(&walk->printer, walk->last).text);
	}
	if (walk->nr_losses)
		out_format(out,
			   "\nLost: %" PRIu64 " event%s and %" PRIu64 " packet%s, in %" PRIu64
			   " place%s",
			   total->lost_events, plural(total->lost_events), total->lost_packets,
			   plural(total->lost_packets), walk->nr_losses, plural(walk->nr_losses));
	out_char(out, '\n');
	print_streams(figures, out, top);
	if (!total->events)
		return;
	print_intervals(figures, out);
	print_events(figures, out, top);
	print_tasks(figures, out, top);
	for (enum call_kind kind = 0; kind < NR_CALL_KINDS; kind++)
		print_calls(&figures->calls[kind].rows, call_headings[kind], out, top);
}

static void print_json_counts(struct out *out, const struct counts *counts, int64_t ns)
{
	out_format(out,
		   "\"events\": %" PRIu64 ", \"per_second\": %.3f, \"lost_events\": %" PRIu64
		   ", \"lost_packets\": %" PRIu64,
		   counts->events, rate(counts->events, ns), counts->lost_events,
		   counts->lost_packets);
}

static void begin_row(struct out *out, size_t index)
{
	out_text(out, index ? ",\n    {" : "\n    {");
}

static void begin_named_row(struct out *out, size_t index, const char *name)
{
	begin_row(out, index);
	out_text(out, "\"name\": ");
	out_string(out, name);
}

static void print_json_calls(const struct table *rows, struct out *out, uint64_t top)
{
	for (size_t i = 0; i < MIN(rows->count, top); i++) {
		const struct duration_row *row = table_at(rows, i);

		begin_named_row(out, i, row->name);
		out_format(out,
			   ", \"count\": %" PRIu64 ", \"total_ns\": %" PRIu64
			   ", \"min_ns\": %" PRId64,
			   row->count, row->total, row->min);
		for (int each = 0; each < NR_PERCENTILES; each++)
			out_format(out, ", \"%s_ns\": %" PRId64, percentile_keys[each],
				   row->percentiles[each]);
		out_format(out, ", \"max_ns\": %" PRId64 "}", row->max);
	}
}

static void print_json_streams(const struct figures *figures, struct out *out)
{
	size_t count = 0;

	for_each_trace_stream(stream, &figures->walk->set) {
		if (!is_shown(figures, stream))
			continue;
		begin_named_row(out, count++, stream->name);
		out_text(out, ", \"trace\": ");
		out_string(out, stream->trace->path);
		out_text(out, ", \"channel\": ");
		out_string(out, stream->channel->name);
		out_format(out, ", \"bytes\": %" PRIu64 ", ", stream->size);
		print_json_counts(out, &figures->streams[stream->index].counts, length_of(figures));
		out_char(out, '}');
	}
}

static void print_json(const struct figures *figures, struct out *out, uint64_t top)
{
	const struct walk *walk = figures->walk;
	const int64_t first = walk->has_begun ? walk->first - walk->printer.origin : 0;

	out_format(out, "{\n  \"begin_ns\": %" PRId64 ", \"duration_ns\": %" PRId64 ", ", first,
		   length_of(figures));
	print_json_counts(out, &figures->total, length_of(figures));
	out_format(out, ", \"losses\": %" PRIu64 ",\n  \"streams\": [", walk->nr_losses);
	print_json_streams(figures, out);
	out_format(out, "\n  ],\n  \"interval_ns\": %" PRId64 ",\n  \"intervals\": [",
		   figures->interval);
	for (size_t i = 0; i < figures->nr_intervals; i++) {
		begin_row(out, i);
		print_json_counts(out, &figures->intervals[i], interval_length(figures, i));
		out_char(out, '}');
	}
	out_text(out, "\n  ],\n  \"names\": [");
	for (size_t i = 0; i < MIN(figures->events.count, top); i++) {
		const struct event_row *row = table_at(&figures->events, i);

		begin_named_row(out, i, row->name);
		out_format(out, ", \"count\": %" PRIu64 "}", row->count);
	}
	out_text(out, "\n  ],\n  \"tasks\": [");
	for (size_t i = 0, count = count_busy_tasks(figures); i < MIN(count, top); i++) {
		const struct task_row *row = &figures->tasks[i];

		begin_row(out, i);
		print_identity_members(out, &row->id);
		out_format(out,
			   ", \"running_ns\": %" PRId64 ", \"waiting_ns\": %" PRId64
			   ", \"runs\": %" PRIu64 "}",
			   row->running, row->waiting, row->nr_runs);
	}
	for (enum call_kind kind = 0; kind < NR_CALL_KINDS; kind++) {
		out_format(out, "\n  ],\n  \"%s\": [", call_keys[kind]);
		print_json_calls(&figures->calls[kind].rows, out, top);
	}
	out_text(out, "\n  ]\n}\n");
}

void print_figures(const struct figures *figures, struct out *out, uint64_t top)
{
	(out->quoting == FOR_TERMINAL ? print_text : print_json)(figures, out, top);
}
