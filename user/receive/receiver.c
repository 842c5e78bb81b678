// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "base/units.h"
#include "receive/receiver.h"

/* One that has been silent for this long gives its place to a new sender. */
#define EVICTION_NS (60LL * NSEC_PER_SEC)

static struct origin **find(const struct receiver *self, uint64_t id)
{
	for (uint32_t i = 0; i < self->nr_origins; i++) {
		if (self->origins[i]->id == id)
			return (struct origin **)&self->origins[i];
	}
	return NULL;
}

static const struct remembered *recall(const struct receiver *self, uint64_t id)
{
	for (uint64_t i = 0; i < MIN(self->nr_remembered, NR_REMEMBERED); i++) {
		if (self->remembered[i].id == id)
			return &self->remembered[i];
	}
	return NULL;
}

static void remember(struct receiver *self, uint64_t id, enum answer_status status)
{
	self->remembered[self->nr_remembered++ % NR_REMEMBERED] = (struct remembered){ id, status };
}

static enum answer_status status_of(const struct origin *origin)
{
	return origin->intake.has_failed ? ANSWER_FAILED : ANSWER_WRITTEN;
}

static void finish(struct receiver *self, struct origin **place)
{
	struct origin *origin = *place;

	origin_end(origin);
	if (origin->intake.has_ended || origin->intake.has_failed)
		remember(self, origin->id, status_of(origin));
	self->has_failed |= origin->intake.has_failed;
	self->is_incomplete |= origin->intake.is_incomplete;
	self->nr_finished++;
	*place = self->origins[--self->nr_origins];
	free(origin);
}

static bool make_room(struct receiver *self, int64_t now)
{
	struct origin **quietest = self->origins;

	if (!self->takes_many)
		return !self->nr_origins && !self->nr_finished;
	if (self->nr_origins < MAX_SENDERS)
		return true;
	for (struct origin **place = self->origins; place < self->origins + MAX_SENDERS; place++)
		quietest = (*place)->heard_at < (*quietest)->heard_at ? place : quietest;
	if (now - (*quietest)->heard_at < EVICTION_NS)
		return false;
	finish(self, quietest);
	return true;
}

static struct origin **admit(struct receiver *self, const struct frame *frame, int64_t now)
{
	struct origin *origin = make_room(self, now) ? calloc(1, sizeof(*origin)) : NULL;

	if (!origin) {
		say("turned away another sender; %s",
		    self->takes_many ? "there is no room for more" : "--many takes them all");
		remember(self, frame->sender, ANSWER_BUSY);
		self->is_incomplete = true;
		return NULL;
	}
	origin->id = frame->sender;
	/* Its very first frames may be on their way. */
	origin->sequence = frame->sequence < REORDER_FRAMES ? 0 : frame->sequence;
	intake_begin(&origin->intake, self->folder, self->takes_many, origin->id);
	origin->intake.pulse = self->pulse;
	self->origins[self->nr_origins] = origin;
	return &self->origins[self->nr_origins++];
}

static bool is_message(const struct frame *frame, const uint8_t *payload, enum message_type type)
{
	return frame->flags & FRAME_FIRST && frame->length && payload[0] == type;
}

bool receiver_take(struct receiver *self, const struct frame *frame, const uint8_t *payload,
		   int64_t now, struct answer *answer)
{
	const bool is_question = is_message(frame, payload, MESSAGE_ASK);
	struct origin **place = find(self, frame->sender);
	const struct remembered *remembered;

	/* The last words of a sender that came before this program are no trace. */
	if (!place && !recall(self, frame->sender) &&
	    (frame->sequence < REORDER_FRAMES || !is_message(frame, payload, MESSAGE_END)))
		place = admit(self, frame, now);
	if (place) {
		origin_take(*place, frame, payload, self->reorders, now);
		*answer = (struct answer){ FRAME_MAGIC, status_of(*place) };
		if ((*place)->intake.has_ended)
			finish(self, place);
	} else {
		remembered = recall(self, frame->sender);
		*answer = (struct answer){ FRAME_MAGIC,
					   remembered ? remembered->status : ANSWER_FAILED };
	}
	return is_question;
}

void receiver_tick(struct receiver *self, int64_t now)
{
	for (uint32_t i = self->nr_origins; i--;) {
		struct origin *origin = self->origins[i];

		origin_tick(origin, now);
		if (origin->intake.has_ended || origin->intake.has_failed ||
		    (self->idle_ns && now - origin->heard_at >= self->idle_ns))
			finish(self, &self->origins[i]);
	}
}

bool receiver_knows(const struct receiver *self, uint64_t id)
{
	return find(self, id) || recall(self, id);
}

void receiver_end(struct receiver *self)
{
	while (self->nr_origins)
		finish(self, self->origins);
}
