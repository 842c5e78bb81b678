/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the frames in a row of bytes, which may begin anywhere and have noise in it. */
#ifndef KTAPE_RECEIVE_DEFRAMER_H
#define KTAPE_RECEIVE_DEFRAMER_H

#include "wire/frame.h"

#define DEFRAMER_SIZE (2 * (sizeof(struct frame) + FRAME_MAX_LENGTH))

struct deframer {
	uint8_t *bytes; /* DEFRAMER_SIZE of them, the caller's */
	size_t start; /* of those that it has yet to look at */
	size_t end;
	uint64_t nr_skipped; /* bytes */
	uint8_t newer_version; /* if it has passed over such a frame */
};

/* Where more bytes go, after all frames have been taken. The caller adds their count to @end. */
uint8_t *deframer_room(struct deframer *deframer, size_t *size);
/* Returns the payload, or NULL if there is no whole frame. With @is_final, it waits for none. */
const uint8_t *deframer_next(struct deframer *deframer, bool is_final, struct frame *frame);

#endif /* KTAPE_RECEIVE_DEFRAMER_H */
