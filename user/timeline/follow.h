/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits for streams that are still being written. */
#ifndef KTAPE_TIMELINE_FOLLOW_H
#define KTAPE_TIMELINE_FOLLOW_H

#include "timeline/query.h"
#include "trace/merge.h"

struct follower {
	struct followed *streams;
	size_t nr_streams;
	int64_t polled_at;
	bool has_seen_writer;
};

/*
 * Begins to merge the set's streams, or goes on after the merge has given ITEM_END. It returns
 * when the merge may go on, and clears @set->follows once the writer is gone. Before it sleeps,
 * it calls @on_idle, and gives up if that returns false.
 */
void follow(struct follower *follower, const struct query *query, struct trace_set *set,
	    struct merge *merge, bool (*on_idle)(void *data), void *data);
void follower_free(struct follower *follower);

#endif /* KTAPE_TIMELINE_FOLLOW_H */
