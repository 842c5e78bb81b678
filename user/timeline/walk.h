/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Goes through what a query asks for, in the order of time, with the machine following. */
#ifndef KTAPE_TIMELINE_WALK_H
#define KTAPE_TIMELINE_WALK_H

#include "timeline/follow.h"
#include "timeline/foresight.h"
#include "timeline/out.h"
#include "timeline/query.h"

struct walk {
	const struct query *query;
	struct trace_set set;
	struct time_printer printer;
	int64_t begin; /* both are included */
	int64_t end;

	struct observer observer; /* these two may be set before walk_start() */
	struct out *out; /* is flushed before each note */

	struct merge merge;
	struct machine machine;
	struct foresight foresight;
	struct follower follower;
	bool has_begun;
	int64_t first; /* the times of the first and the latest item so far */
	int64_t last;
	int64_t last_loss; /* when the latest ended, which can be later */
	uint64_t nr_events;
	uint64_t nr_strangers; /* calls whose thread is unknown */
	uint64_t nr_lost_events;
	uint64_t nr_lost_packets;
	uint64_t nr_losses;
	uint8_t *verdicts; /* on classes */
	size_t nr_verdicts;
	uint64_t bytes_shown; /* as progress */
	uint32_t nr_steps;
};

/* Returns -1 after saying what is wrong. Either way, walk_close() must follow. */
int walk_open(struct walk *walk, const struct query *query);
void walk_close(struct walk *walk);

/* Shows a progress bar with @activity, unless that is NULL or the job is small. */
void walk_show_progress(struct walk *walk, const char *activity);
void walk_start(struct walk *walk, const char *activity);
/* The machine has looked at an event, and applied it. A loss is in its stream. */
enum item walk_next(struct walk *walk);
/* Whether the query wants the latest event, or a span. */
bool walk_selects(struct walk *walk);
bool walk_selects_span(const struct walk *walk, const struct span *span);

void walk_say_loss(struct walk *walk, const struct stream *stream);
/* Says what the trace lacked for a full answer. */
void walk_say_gaps(const struct walk *walk);
bool walk_has_class(const struct walk *walk, const char *name);
void walk_add_progress(struct walk *walk);

/* For each event, also of a walk that reads the streams by itself. */
static inline void walk_step(struct walk *walk)
{
	if (!(++walk->nr_steps & 0xffff))
		walk_add_progress(walk);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif /* KTAPE_TIMELINE_WALK_H */
