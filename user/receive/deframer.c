// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "receive/deframer.h"

uint8_t *deframer_room(struct deframer *self, size_t *size)
{
	if (self->start == self->end || self->start >= DEFRAMER_SIZE / 2) {
		self->end -= self->start;
		memmove(self->bytes, self->bytes + self->start, self->end);
		self->start = 0;
	}
	*size = DEFRAMER_SIZE - self->end;
	return self->bytes + self->end;
}

static bool is_header(struct deframer *self, const struct frame *frame)
{
	if (frame->magic != FRAME_MAGIC || frame->own_crc != frame_own_crc(frame))
		return false;
	if (frame->version > FRAME_VERSION)
		self->newer_version = frame->version;
	return frame->version == FRAME_VERSION && frame->length <= FRAME_MAX_LENGTH;
}

/* A line can drop bytes, so the next frame may begin inside a damaged one. */
const uint8_t *deframer_next(struct deframer *self, bool is_final, struct frame *frame)
{
	for (; self->end - self->start >= sizeof(*frame); self->start++, self->nr_skipped++) {
		const uint8_t *payload = self->bytes + self->start + sizeof(*frame);

		memcpy(frame, self->bytes + self->start, sizeof(*frame));
		if (!is_header(self, frame))
			continue;
		if (frame->length > self->end - self->start - sizeof(*frame)) {
			if (!is_final)
				return NULL;
		} else if (crc32c(0, payload, frame->length) == frame->payload_crc) {
			self->start += sizeof(*frame) + frame->length;
			return payload;
		}
	}
	if (is_final) {
		self->nr_skipped += self->end - self->start;
		self->start = self->end;
	}
	return NULL;
}
