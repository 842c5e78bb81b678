// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "receive/origin.h"

#define MAX_DATA KTAPE_MAX_PACKET_SIZE
#define MAX_MESSAGE (MAX_DATA + UINT16_MAX)

/* Returns NULL, or what is wrong with it. */
static const char *take_message(struct origin *self, const uint8_t *bytes, size_t length)
{
	static struct scratch plain;
	struct message head = {};

	memcpy(&head, bytes, MIN(length, MESSAGE_MIN_HEAD));
	if (head.head_size < MESSAGE_MIN_HEAD || head.head_size > length ||
	    head.data_size > MAX_DATA)
		return "a message has impossible sizes";
	memcpy(&head, bytes, MIN(head.head_size, sizeof(head)));
	bytes += head.head_size;
	length -= head.head_size;
	if (head.flags & MESSAGE_IS_COMPRESSED) {
		if (!scratch_get(&plain, head.data_size + 1))
			return "there is no memory for a packet";
		length = block_expand(plain.data, head.data_size, bytes, length);
		bytes = plain.data;
	}
	if (length != head.data_size)
		return "a message's data is not of the size that it states";
	intake_take(&self->intake, &head, bytes);
	return NULL;
}

static const char *gather(struct origin *self, const struct frame *frame, const uint8_t *payload)
{
	const size_t length = self->length + frame->length;

	if (length > MAX_MESSAGE)
		return "a message is too long";
	if (length > self->capacity) {
		const size_t capacity = MIN(2 * length, MAX_MESSAGE);
		uint8_t *message = realloc(self->message, capacity);

		if (!message)
			return "there is no memory for a packet";
		self->message = message;
		self->capacity = capacity;
	}
	memcpy(self->message + self->length, payload, frame->length);
	self->length = length;
	return frame->flags & FRAME_LAST ? take_message(self, self->message, length) : NULL;
}

static void take_in_order(struct origin *self, const struct frame *frame, const uint8_t *payload)
{
	const bool is_first = frame->flags & FRAME_FIRST, is_last = frame->flags & FRAME_LAST;
	const char *fault;

	if (is_first || frame->sequence != self->sequence)
		self->length = 0;
	self->sequence = frame->sequence + 1;
	if (self->intake.has_ended || !frame->length || (!is_first && !self->length))
		return;
	fault = is_first && is_last ? take_message(self, payload, frame->length) :
				      gather(self, frame, payload);
	intake_refuse(&self->intake, fault);
	if (fault || is_last)
		self->length = 0;
}

/* Takes the earliest of the held frames, and those that follow it without a gap. */
static void release(struct origin *self)
{
	struct held_frame **slot = &self->held[self->sequence % REORDER_FRAMES];

	for (uint32_t sequence = self->sequence; !*slot;)
		slot = &self->held[++sequence % REORDER_FRAMES];
	for (; *slot; slot = &self->held[self->sequence % REORDER_FRAMES]) {
		take_in_order(self, &(*slot)->frame, (*slot)->payload);
		free(*slot);
		*slot = NULL;
		self->nr_held--;
	}
}

static void hold(struct origin *self, const struct frame *frame, const uint8_t *payload)
{
	struct held_frame **slot = &self->held[frame->sequence % REORDER_FRAMES];

	if (*slot)
		return;
	*slot = malloc(sizeof(**slot) + frame->length);
	if (!*slot)
		return;
	(*slot)->frame = *frame;
	memcpy((*slot)->payload, payload, frame->length);
	self->nr_held++;
}

void origin_take(struct origin *self, const struct frame *frame, const uint8_t *payload,
		 bool may_be_early, int64_t now)
{
	const uint32_t before = self->sequence;

	if ((int32_t)(frame->sequence - self->sequence) < 0)
		return;
	self->heard_at = now;
	if (!self->nr_held)
		self->held_since = now;
	while (self->nr_held && frame->sequence - self->sequence >= REORDER_FRAMES)
		release(self);
	if (may_be_early && frame->sequence - self->sequence - 1 < REORDER_FRAMES - 1) {
		hold(self, frame, payload);
	} else {
		take_in_order(self, frame, payload);
		if (self->held[self->sequence % REORDER_FRAMES])
			release(self);
	}
	if (self->sequence != before)
		self->held_since = now;
}

void origin_tick(struct origin *self, int64_t now)
{
	if (!self->nr_held || now - self->held_since < REORDER_NS)
		return;
	do {
		release(self);
	} while (self->nr_held && now - self->heard_at >= REORDER_NS);
	self->held_since = now;
}

void origin_end(struct origin *self)
{
	while (self->nr_held)
		release(self);
	intake_end(&self->intake);
	free(self->message);
}
