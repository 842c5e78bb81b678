/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a sender has said of its trace, or of a snapshot. None of it is trusted. */
#ifndef KTAPE_RECEIVE_DESCRIPTION_H
#define KTAPE_RECEIVE_DESCRIPTION_H

#include "daemon/outlet.h"
#include "wire/frame.h"

#define DESCRIPTION_MAX_STREAMS 65536

/* Starts out zeroed. */
struct description {
	struct manifest manifest; /* it has channels once a description has come */
	enum snapshot_kind kind;
	uint32_t wanted[NR_TEXTS]; /* the lengths that the latest one named */
	struct {
		char *data;
		uint32_t length; /* so far, without a gap */
	} texts[NR_TEXTS];
};

/* These return NULL, or what is wrong with the message. Then they have changed nothing. */
const char *description_take(struct description *description, const struct message *head,
			     const uint8_t *data);
const char *description_take_text(struct description *description, const struct message *head,
				  const uint8_t *data);

/* If it has come, and so have texts of these lengths, gives them to the manifest and is true. */
bool description_reach(struct description *description, const uint32_t lengths[NR_TEXTS]);
/* Leaves it zeroed. */
void description_clear(struct description *description);

#endif /* KTAPE_RECEIVE_DESCRIPTION_H */
