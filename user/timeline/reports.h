/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be made of a walk that is open. Those that can fail return -1 after saying why. */
#ifndef KTAPE_TIMELINE_REPORTS_H
#define KTAPE_TIMELINE_REPORTS_H

#include "timeline/walk.h"

struct verdict_totals {
	uint64_t nr_events;
	uint64_t nr_lost_events;
	uint64_t nr_lost_packets;
};

/* These write text or JSON, according to @out. */
void report_events(struct walk *walk, struct out *out, uint64_t count);
/* As it is at the walk's end. */
int report_state(struct walk *walk, struct out *out);
/* @interval is in nanoseconds, or 0 for one that suits the trace. */
int report_statistics(struct walk *walk, struct out *out, uint64_t top, int64_t interval);
int report_latency(struct walk *walk, struct out *out, uint64_t top);
/* The faults become the set's problems. */
struct verdict_totals verify_streams(struct walk *walk);

void write_view(struct walk *walk, FILE *file);
void write_perfetto(struct walk *walk, FILE *file);

#endif /* KTAPE_TIMELINE_REPORTS_H */
