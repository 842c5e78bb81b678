// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A snapshot copies nothing. It pins each ring at its oldest packet and notes where
 * the records end, and its reader moves the pins on. A trigger only pins, which any
 * context can do. Its moment is then safe however late the reader comes.
 */
#include <linux/delay.h>

#include "control/session.h"

/* A writer that is sealing is done in microseconds, unless its CPU hangs. */
#define LOOK_TRIES 20

enum {
	REQUESTED, /* a trigger has fired, and its snapshot is not saved yet */
	FROZEN, /* it has set its pins, but has no views yet */
};

static void pin_stream(struct ktape_stream *stream, enum ktape_pin pin)
{
	ktape_ring_pin(&stream->ring, pin, READ_ONCE(stream->state) == KTAPE_STREAM_LIVE);
}

static void look_at(struct ktape_stream *stream)
{
	struct ktape_packet_desc *open = &stream->view.open.desc;
	int tries;

	for (tries = 1; !ktape_ring_look(&stream->ring, &stream->view) && tries < LOOK_TRIES;
	     tries++)
		usleep_range(1000, 2000);
	open->time_end = max(open->time_end, ktape_clock_read(&stream->channel->domain->clock));
	WRITE_ONCE(stream->has_view, true);
}

static void pin_for_copier(struct ktape_stream *stream)
{
	pin_stream(stream, KTAPE_PIN_COPIER);
}

static void look_for_copier(struct ktape_stream *stream)
{
	/* It may be newer than the pins. */
	if (stream->ring.pins[KTAPE_PIN_COPIER] != KTAPE_NO_PIN)
		look_at(stream);
}

static void look_for_trigger(struct ktape_stream *stream)
{
	if (READ_ONCE(stream->ring.pins[KTAPE_PIN_TRIGGER]) != KTAPE_NO_PIN)
		look_at(stream);
}

/* The trigger's pin stays where it is, in case the copy fails. */
static void share_with_copier(struct ktape_stream *stream)
{
	struct ktape_ring *ring = &stream->ring;

	mutex_lock(&stream->lock);
	ktape_ring_move_pin(ring, KTAPE_PIN_COPIER, ring->pins[KTAPE_PIN_TRIGGER]);
	mutex_unlock(&stream->lock);
}

static void unpin_copier(struct ktape_stream *stream)
{
	ktape_stream_move_pin(stream, KTAPE_PIN_COPIER, KTAPE_NO_PIN);
}

static void unpin_trigger(struct ktape_stream *stream)
{
	ktape_stream_move_pin(stream, KTAPE_PIN_TRIGGER, KTAPE_NO_PIN);
}

static void forget_view(struct ktape_stream *stream)
{
	stream->has_view = false;
}

static void visit_streams(struct ktape_session *session, void (*visit)(struct ktape_stream *))
{
	struct ktape_stream *stream;
	u32 id;

	lockdep_assert_held(&session->lock);
	for (id = 0; id < session->nr_channels; id++) {
		ktape_for_each_stream(stream, session->channels[id])
			visit(stream);
	}
}

/* Returns false if an earlier trigger's snapshot has yet to be saved. */
bool ktape_snapshot_request(struct ktape_session *session, u32 trigger)
{
	if (test_and_set_bit_lock(REQUESTED, &session->snapshot.bits))
		return false;
	session->snapshot.trigger = trigger;
	return true;
}

void ktape_snapshot_freeze(struct ktape_session *session)
{
	struct ktape_channel *channel;
	struct ktape_stream *stream;
	u32 id;

	for (id = 0; (channel = ktape_session_channel(session, id)); id++) {
		ktape_for_each_stream(stream, channel)
			pin_stream(stream, KTAPE_PIN_TRIGGER);
	}
	/* Pairs with the test in ktape_snapshot_follow(). The pins come before the bit. */
	smp_mb__before_atomic();
	set_bit(FROZEN, &session->snapshot.bits);
}

/* The views are an open snapshot's until it ends. */
void ktape_snapshot_follow(struct ktape_session *session)
{
	struct ktape_snapshot_state *snapshot = &session->snapshot;

	lockdep_assert_held(&session->lock);
	if (snapshot->is_owed && ktape_snapshot_request(session, 0)) {
		snapshot->is_owed = false;
		ktape_snapshot_freeze(session);
	}
	if (snapshot->is_open || !test_and_clear_bit(FROZEN, &snapshot->bits))
		return;
	visit_streams(session, look_for_trigger);
	WRITE_ONCE(snapshot->is_held, true);
	wake_up_all(&session->changed);
}

/* It would wait for room that only it can make. */
static void exempt_copier(struct ktape_session *session, pid_t tgid)
{
	if (session->hints)
		ktape_hints_exempt(session->hints, KTAPE_EXEMPT_COPIER, tgid);
}

static int begin_locked(struct ktape_session *session, struct ktape_snapshot *request)
{
	struct ktape_snapshot_state *snapshot = &session->snapshot;

	ktape_snapshot_follow(session);
	if (snapshot->is_open)
		return -EBUSY;
	if (!snapshot->is_held && request->flags & KTAPE_SNAPSHOT_HELD)
		return -EAGAIN;
	if (snapshot->is_held) {
		visit_streams(session, share_with_copier);
	} else {
		visit_streams(session, pin_for_copier);
		visit_streams(session, look_for_copier);
	}
	WRITE_ONCE(snapshot->is_open, true);
	request->flags = snapshot->is_held ? KTAPE_SNAPSHOT_HELD : 0;
	request->trigger = snapshot->is_held ? snapshot->trigger : 0;
	exempt_copier(session, current->tgid);
	return 0;
}

/* Until ktape_snapshot_end(), the streams' views and copier's pins are the caller's. */
int ktape_snapshot_begin(struct ktape_session *session, struct ktape_snapshot *request)
{
	int err;

	mutex_lock(&session->lock);
	err = begin_locked(session, request);
	mutex_unlock(&session->lock);
	return err;
}

void ktape_snapshot_end(struct ktape_session *session, bool is_saved)
{
	struct ktape_snapshot_state *snapshot = &session->snapshot;

	mutex_lock(&session->lock);
	exempt_copier(session, 0);
	WRITE_ONCE(snapshot->is_open, false);
	visit_streams(session, unpin_copier);
	if (snapshot->is_held && is_saved) {
		visit_streams(session, unpin_trigger);
		WRITE_ONCE(snapshot->is_held, false);
		clear_bit_unlock(REQUESTED, &snapshot->bits);
	}
	if (!snapshot->is_held)
		visit_streams(session, forget_view);
	ktape_snapshot_follow(session);
	mutex_unlock(&session->lock);
	wake_up_all(&session->changed);
}
