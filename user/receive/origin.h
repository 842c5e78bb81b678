/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One sender's frames: puts them in order, and joins them into messages for its intake. */
#ifndef KTAPE_RECEIVE_ORIGIN_H
#define KTAPE_RECEIVE_ORIGIN_H

#include "receive/intake.h"

/* A datagram is given up when this many later ones have come, or after this long. */
#define REORDER_FRAMES 256
#define REORDER_NS 100000000

struct held_frame {
	struct frame frame;
	uint8_t payload[];
};

struct origin {
	uint64_t id;
	int64_t heard_at;
	uint32_t sequence; /* of the frame that should come next */
	struct held_frame *held[REORDER_FRAMES];
	uint32_t nr_held;
	int64_t held_since;
	uint8_t *message; /* its frames so far */
	size_t length; /* 0 between messages */
	size_t capacity;
	struct intake intake;
};

/* Unless it @may_be_early, the frames between the last and this one are lost. */
void origin_take(struct origin *origin, const struct frame *frame, const uint8_t *payload,
		 bool may_be_early, int64_t now);
/* Stops waiting for the frames that are overdue. */
void origin_tick(struct origin *origin, int64_t now);
/* Ends its intake, and frees all but the struct. */
void origin_end(struct origin *origin);

#endif /* KTAPE_RECEIVE_ORIGIN_H */
