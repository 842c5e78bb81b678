/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The loop that moves a session's packets to where its trace goes. */
#ifndef KTAPE_DRAIN_H
#define KTAPE_DRAIN_H

#include "daemon/delivery.h"
#include "daemon/image.h"

#define DRAIN_MAX_WATCHES 8

/* What drain_run() returns, if not a watched file descriptor. */
enum {
	DRAIN_FAILED = -1, /* the loop itself cannot go on */
	DRAIN_FINISHED = -2, /* the session was destroyed, and every packet is dealt with */
};

struct drain_stats {
	uint64_t bytes; /* of the streams */
	uint64_t delivered_bytes; /* after compression; 0 if they were spliced */
	uint64_t nr_captures;
	uint64_t nr_lookalikes; /* words with a hint's value that were taken for data */
	bool is_full; /* the size limit ended the session */
	bool has_failed; /* a write did */
	bool is_dump_cut; /* the size limit left out some of the state dump */
	bool is_flight; /* nothing was drained, and @last is what the buffers held in the end */
	struct image_totals last;
};

struct handover;

struct drain_plan {
	const char *name; /* the session's */
	const struct delivery *delivery; /* it outlives the drain */
	uint64_t max_size; /* of the streams, or 0 */
	bool is_flight; /* leave the packets in the buffers; only then may there be no output */
	const struct handover *handover; /* it outlives the drain; NULL if none will take over */
};

struct drain;

/* Becomes the reader of @session. Returns NULL after saying why not. */
struct drain *drain_create(int session, const struct drain_plan *plan);
void drain_watch(struct drain *drain, int fd);
int drain_run(struct drain *drain);
/* Stops waiting for the other machine. What it has not taken is counted as unsaved. */
void drain_give_up(struct drain *drain);
struct drain_stats drain_get_stats(const struct drain *drain);
int drain_destroy(struct drain *drain);

#endif /* KTAPE_DRAIN_H */
