/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pieces of a stream in a dump: its sealed packets, and then what can be salvaged. */
#ifndef KTAPE_RECOVER_STREAM_H
#define KTAPE_RECOVER_STREAM_H

#include "recover/session.h"

/* For the image in a struct session. */
extern const struct image_ops stream_ops;

/* What a channel's descriptors promise. The packets themselves may yet prove damaged. */
struct survey {
	uint32_t nr_streams;
	uint32_t nr_without_ring; /* streams whose unfinished packets cannot be found */
	uint64_t nr_pieces;
	uint64_t nr_gone;
	uint64_t bytes;
	uint64_t nr_events;
	uint64_t nr_lost; /* since the session began */
	uint64_t nr_torn; /* events that were half written */
};

/* Adds to @survey. Returns -1 after saying why. */
int survey_channel(struct session *session, uint32_t channel, struct survey *survey);

#endif /* KTAPE_RECOVER_STREAM_H */
