/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts frames by their senders, and keeps count of how their traces ended. */
#ifndef KTAPE_RECEIVE_RECEIVER_H
#define KTAPE_RECEIVE_RECEIVER_H

#include "receive/origin.h"

#define MAX_SENDERS 256
#define NR_REMEMBERED 1024

/* Starts out zeroed, but for the first five. */
struct receiver {
	const char *folder;
	bool takes_many;
	bool reorders;
	int64_t idle_ns; /* 0 to wait for ever */
	struct pulse *pulse;

	struct origin *origins[MAX_SENDERS];
	uint32_t nr_origins;
	/* Those that have ended or were turned away, whose frames may still come. */
	struct remembered {
		uint64_t id;
		enum answer_status status;
	} remembered[NR_REMEMBERED];
	uint64_t nr_remembered;
	uint64_t nr_finished;
	bool has_failed;
	bool is_incomplete;
};

/* Returns true if the frame is a question, and then @answer is for its sender. */
bool receiver_take(struct receiver *receiver, const struct frame *frame, const uint8_t *payload,
		   int64_t now, struct answer *answer);
/* Several times in REORDER_NS while @receiver has senders. */
void receiver_tick(struct receiver *receiver, int64_t now);
/* If not, the sender must describe its trace again. */
bool receiver_knows(const struct receiver *receiver, uint64_t id);
/* Finishes every trace. */
void receiver_end(struct receiver *receiver);

static inline bool receiver_is_done(const struct receiver *receiver)
{
	return !receiver->takes_many && receiver->nr_finished;
}

#endif /* KTAPE_RECEIVE_RECEIVER_H */
