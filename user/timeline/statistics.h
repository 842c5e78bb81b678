/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trace in figures, between their gathering and their printing. */
#ifndef KTAPE_TIMELINE_STATISTICS_H
#define KTAPE_TIMELINE_STATISTICS_H

#include "timeline/durations.h"
#include "timeline/walk.h"

struct counts {
	uint64_t events;
	uint64_t lost_events;
	uint64_t lost_packets;
};

struct stream_row {
	const struct stream *stream;
	struct counts counts;
};

struct event_row {
	struct table_key key;
	const char *name;
	uint64_t count;
};

struct task_row {
	struct identity id;
	int64_t running;
	int64_t waiting;
	uint64_t nr_runs;
};

enum call_kind {
	CALLS_SYSTEM,
	CALLS_FUNCTION,
	CALLS_INTERRUPT,
	NR_CALL_KINDS,
};

struct figures {
	struct walk *walk;
	struct counts total;
	struct stream_row *streams; /* all of the set's, in its order */
	struct table events;
	struct task_row *tasks;
	size_t nr_tasks;
	struct counts *intervals;
	size_t nr_intervals;
	int64_t interval;
	struct durations calls[NR_CALL_KINDS];
	uint64_t nr_doubtful_calls;
};

void print_figures(const struct figures *figures, struct out *out, uint64_t top);

#endif /* KTAPE_TIMELINE_STATISTICS_H */
