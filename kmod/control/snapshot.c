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
	PINNED, /* somebody is using the pins */
	DEFERRED, /* the trigger is waiting for them */
	FROZEN, /* it has set them, but has no views yet */
};

static void pin_streams(struct ktape_session *session)
{
	struct ktape_channel *channel;
	struct ktape_stream *stream;
	u32 id;

	for (id = 0; (channel = ktape_session_channel(session, id)); id++) {
		ktape_for_each_stream(stream, channel)
			ktape_ring_pin(&stream->ring,
				       READ_ONCE(stream->state) == KTAPE_STREAM_LIVE);
	}
}

static void look_at(struct ktape_stream *stream)
{
	struct ktape_packet_desc *open = &stream->view.open.desc;
	int tries;

	/* It is newer than the pins. */
	if (stream->ring.pin == KTAPE_NO_PIN)
		ktape_ring_pin(&stream->ring, true);
	for (tries = 1; !ktape_ring_look(&stream->ring, &stream->view) && tries < LOOK_TRIES;
	     tries++)
		usleep_range(1000, 2000);
	open->time_end = max(open->time_end, ktape_clock_read(&stream->channel->domain->clock));
	WRITE_ONCE(stream->has_view, true);
}

static void unpin(struct ktape_stream *stream)
{
	stream->has_view = false;
	ktape_stream_move_pin(stream, KTAPE_NO_PIN);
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
	unsigned long *bits = &session->snapshot.bits;
	const bool is_free = !test_and_set_bit_lock(PINNED, bits);

	if (is_free)
		pin_streams(session);
	/* Pairs with the tests in ktape_snapshot_follow(). The pins come before the bit. */
	smp_mb__before_atomic();
	set_bit(is_free ? FROZEN : DEFERRED, bits);
}

void ktape_snapshot_follow(struct ktape_session *session)
{
	struct ktape_snapshot_state *snapshot = &session->snapshot;

	lockdep_assert_held(&session->lock);
	if (!snapshot->is_open && test_and_clear_bit(DEFERRED, &snapshot->bits))
		ktape_snapshot_freeze(session);
	if (!test_and_clear_bit(FROZEN, &snapshot->bits))
		return;
	visit_streams(session, look_at);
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
	if (!snapshot->is_held) {
		if (request->flags & KTAPE_SNAPSHOT_HELD)
			return -EAGAIN;
		if (test_and_set_bit_lock(PINNED, &snapshot->bits))
			return -EBUSY;
		pin_streams(session);
		visit_streams(session, look_at);
	}
	WRITE_ONCE(snapshot->is_open, true);
	request->flags = snapshot->is_held ? KTAPE_SNAPSHOT_HELD : 0;
	request->trigger = snapshot->is_held ? snapshot->trigger : 0;
	exempt_copier(session, current->tgid);
	return 0;
}

/* Until ktape_snapshot_end(), the streams' pins and views are the caller's. */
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
	if (snapshot->is_held && !is_saved) {
		pin_streams(session);
	} else {
		visit_streams(session, unpin);
		clear_bit_unlock(PINNED, &snapshot->bits);
		if (snapshot->is_held)
			clear_bit_unlock(REQUESTED, &snapshot->bits);
		WRITE_ONCE(snapshot->is_held, false);
		ktape_snapshot_follow(session);
	}
	mutex_unlock(&session->lock);
	wake_up_all(&session->changed);
}
