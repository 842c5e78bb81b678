// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Moves packets that cannot be spliced. Each stream lends one at a time to the courier, in the
 * ring's own memory, and releases it when the outlet has it for good:
 *
 *	wait -> acquire -> the courier puts it and commits -> release
 *
 * While the outlet is slow, the rings fill and count their losses as they always do.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "base/timer.h"
#include "daemon/lender.h"

/* An event can be written some time after its clock was read: this part of a second at most. */
#define QUIET_MARGIN 10

static void note_progress(struct drain *drain, struct stream *stream, enum loan_source source)
{
	struct progress *progress = &((struct loan *)stream->own)->progress;

	progress->source = source;
	ledger_put(drain->ledger, LEDGER_LOAN, stream->file.place, progress, sizeof(*progress));
	chunks_note(drain);
	ledger_commit(drain->ledger);
}

static void lend(struct drain *drain, struct stream *stream, enum parcel_kind kind,
		 const struct portion *portion)
{
	struct loan *loan = stream->own;
	struct parcel *parcel = &loan->errand.parcel;

	loan->errand.kind = ERRAND_PARCEL;
	*parcel = (struct parcel){ .kind = kind,
				   .stream = stream->file.place,
				   .packet = portion->packet };
	if (kind == PARCEL_PACKET) {
		parcel->number = loan->progress.nr_parcels++;
		parcel->is_cut = !drain_admit(drain, stream, portion->packet.used, 0);
		parcel->data = parcel->is_cut ? NULL : portion->data;
		loan->progress.nr_events += parcel->is_cut ? 0 : portion->packet.nr_events;
		chunks_note_parcel(&lender_of(drain)->chunks, stream);
	}
	loan->copy = portion->copy;
	loan->is_out = true;
	lender_send(drain, &loan->errand);
}

/* A killed daemon's parcel cannot be made again if it has been overwritten, but may have arrived. */
static void skip_if_overwritten(struct stream *stream)
{
	struct progress *progress = &((struct loan *)stream->own)->progress;

	if (progress->source != SOURCE_NONE && stream_has_passed(stream, progress->peek.seq))
		progress->nr_parcels++;
}

static int lend_packet(struct drain *drain, struct stream *stream)
{
	struct loan *loan = stream->own;
	struct portion portion;

	skip_if_overwritten(stream);
	loan->progress.peek.seq = stream->packet.seq;
	note_progress(drain, stream, SOURCE_SEALED);
	if (portion_of_sealed(&loan->progress.portions, stream, lender_of(drain)->info.uuid,
			      &portion) < 0)
		return -1;
	loan->holds_packet = true;
	lend(drain, stream, PARCEL_PACKET, &portion);
	return 0;
}

/* A live viewer shows nothing until it knows that no stream has anything earlier. */
static int lend_silence(struct drain *drain, struct stream *stream, const struct ktape_peek *peek)
{
	const struct ktape_session_info *info = &lender_of(drain)->info;
	const uint64_t time = peek->now - MIN(peek->now, info->clock_hz / QUIET_MARGIN);
	struct portions *portions = &((struct loan *)stream->own)->progress.portions;
	struct portion portion = { .packet = { .seq = portions->last.seq,
					       .time_end = time,
					       .total_lost = portions->last.total_lost } };

	if (drain->delivery->address.kind != ADDRESS_RELAYD || time <= portions->last.time_end)
		return 0;
	if (portions->has_begun)
		lend(drain, stream, PARCEL_QUIET, &portion);
	else if (portion_of_nothing(portions, stream, info->uuid, peek, time, &portion) > 0)
		lend(drain, stream, PARCEL_PACKET, &portion);
	else
		return -1;
	return 0;
}

/* Lends what the peek in its progress has found. */
static int lend_open(struct drain *drain, struct stream *stream)
{
	struct loan *loan = stream->own;
	struct progress *progress = &loan->progress;
	const bool is_repeat = progress->source == SOURCE_OPEN;
	struct portion portion;
	int ret;

	note_progress(drain, stream, SOURCE_OPEN);
	ret = portion_of_open(&progress->portions, stream, lender_of(drain)->info.uuid,
			      &progress->peek, &portion);
	if (ret > 0)
		lend(drain, stream, PARCEL_PACKET, &portion);
	else if (is_repeat)
		skip_if_overwritten(stream);
	ret = ret ? MIN(ret, 0) : lend_silence(drain, stream, &progress->peek);
	if (!loan->is_out)
		note_progress(drain, stream, SOURCE_NONE);
	return ret;
}

/* Writers that leave no pause will soon have filled the packet. */
static int look(struct drain *drain, struct stream *stream)
{
	struct loan *loan = stream->own;
	const int err = stream->file.is_cut ? -ECANCELED :
					      ktape_packet_peek(stream->fd, &loan->progress.peek);

	if (err == -EAGAIN)
		return 0;
	loan->wants_look = false;
	chunks_excuse(&lender_of(drain)->chunks, loan);
	return err ? 0 : lend_open(drain, stream);
}

/* The daemon before may have delivered a packet without giving it back. */
static int acquire(struct drain *drain, struct stream *stream)
{
	const struct loan *loan = stream->own;
	const int err = ktape_packet_acquire(stream->fd, &stream->packet);

	if (err || !ledger_is_resumed(drain->ledger) ||
	    stream->packet.seq >= loan->progress.next_seq)
		return err;
	return drain_release(stream) ? -EIO : ktape_packet_acquire(stream->fd, &stream->packet);
}

static int advance(struct drain *drain, struct stream *stream)
{
	struct loan *loan = stream->own;
	int err;

	if (!loan->is_out && loan->progress.source == SOURCE_OPEN && lend_open(drain, stream))
		return -1;
	if (loan->is_out || loan->is_finished)
		return 0;
	err = acquire(drain, stream);
	if (!err)
		return lend_packet(drain, stream);
	if (err == -ENODATA) {
		chunks_excuse(&lender_of(drain)->chunks, loan);
		loan->is_finished = true;
		drain->nr_finished++;
		return 0;
	}
	if (err != -EAGAIN)
		return fail("cannot get a packet: %s", strerror(-err));
	if (!loan->is_awaited)
		drain->engine->await(drain->engine, drain_stream_tag(drain, stream, 0), stream->fd,
				     POLLIN);
	loan->is_awaited = true;
	return loan->wants_look || loan->is_due ? look(drain, stream) : 0;
}

static int advance_all(struct drain *drain, bool is_live_tick)
{
	for (uint32_t i = 0; i < drain->nr_started; i++) {
		struct stream *stream = &drain->streams.list[i];
		struct loan *loan = stream->own;

		loan->wants_look |=
			is_live_tick && stream->file.channel->format == KTAPE_FORMAT_CTF;
		if ((loan->wants_look || loan->is_due) && advance(drain, stream))
			return -1;
	}
	return 0;
}

static int go_on(struct drain *drain)
{
	while (chunks_go_on(drain)) {
		if (advance_all(drain, false))
			return -1;
	}
	return 0;
}

/* A chunk can end before the stream's next packet. */
static int take_back(struct drain *drain, struct stream *stream)
{
	struct loan *loan = stream->own;
	const struct parcel *parcel = &loan->errand.parcel;
	const bool held_packet = loan->holds_packet;

	stream->file.is_cut |= loan->errand.result < 0;
	if (!stream->file.is_cut)
		stream->file.size += parcel->packet.used;
	else if (!parcel->is_cut)
		drain->stats.bytes -= parcel->packet.used;
	free(loan->copy);
	loan->copy = NULL;
	loan->is_out = false;
	loan->holds_packet = false;
	if (held_packet)
		loan->progress.next_seq = stream->packet.seq + 1;
	if (loan->errand.kind == ERRAND_PARCEL)
		note_progress(drain, stream, SOURCE_NONE);
	return (held_packet && drain_release(stream)) || go_on(drain) ? -1 : advance(drain, stream);
}

static int settle(struct drain *drain, struct errand *errand)
{
	struct lender *self = lender_of(drain);

	drain->nr_errands--;
	if (errand->kind == ERRAND_SNAPSHOT) {
		drain_saved(drain, errand->snapshot, errand->result, &errand->totals);
		return 0;
	}
	self->delivered = errand->totals;
	if (errand->result < 0)
		drain_fail(drain);
	if (errand != &self->chunks.turn)
		return take_back(drain, &drain->streams.list[errand->parcel.stream]);
	chunks_turned(drain);
	return 0;
}

static int own_completed(struct drain *drain, enum lender_tag tag)
{
	struct lender *self = lender_of(drain);

	if (tag == TAG_LIVE) {
		timer_take(self->live_timer);
		lender_await(drain, tag, self->live_timer);
		return advance_all(drain, true);
	}
	if (tag != TAG_COURIER)
		return chunks_completed(drain, tag) ? advance_all(drain, false) : 0;
	for (struct errand *next = courier_collect(self->courier); next;) {
		struct errand *errand = next;

		next = errand->next;
		if (settle(drain, errand) || go_on(drain))
			return -1;
	}
	lender_await(drain, tag, courier_fd(self->courier));
	return 0;
}

static int lender_completed(struct drain *drain, struct stream *stream, uint32_t tag, int result)
{
	if (stream)
		((struct loan *)stream->own)->is_awaited = false;
	return (stream ? advance(drain, stream) : own_completed(drain, tag)) ?: go_on(drain);
}

static int lender_start_stream(struct drain *drain, struct stream *stream)
{
	struct loan *loan;

	if (stream_map(stream))
		return -1;
	loan = calloc(1, sizeof(*loan));
	if (!loan)
		return fail("out of memory");
	stream->own = loan;
	ledger_get(drain->ledger, LEDGER_LOAN, stream->file.place, &loan->progress,
		   sizeof(loan->progress));
	lender_of(drain)->chunks.nr_in_capture += loan->progress.is_in_capture;
	loan->is_out = true;
	loan->errand = (struct errand){
		.kind = ERRAND_STREAM,
		.stream = { stream->file.channel->channel, stream->file.cpu,
			    loan->progress.nr_parcels, loan->progress.nr_events },
		.parcel.stream = stream->file.place,
	};
	lender_send(drain, &loan->errand);
	return 0;
}

static int lender_begin(struct drain *drain)
{
	struct lender *self = lender_of(drain);

	if (courier_start(self->courier) || (drain->delivery->rotates && chunks_open(drain)))
		return -1;
	lender_await(drain, TAG_COURIER, courier_fd(self->courier));
	if (!drain->delivery->is_live)
		return 0;
	self->live_timer = timer_open(LIVE_INTERVAL_NS);
	if (self->live_timer < 0)
		return -1;
	lender_await(drain, TAG_LIVE, self->live_timer);
	return 0;
}

static void lender_save(struct drain *drain, enum snapshot_kind kind)
{
	struct errand *errand = &lender_of(drain)->snapshot;

	*errand = (struct errand){ .kind = ERRAND_SNAPSHOT, .snapshot = kind };
	lender_send(drain, errand);
}

static void lender_hurry(struct drain *drain, enum urgency urgency)
{
	courier_hurry(lender_of(drain)->courier, urgency);
}

static void lender_count(const struct drain *drain, struct drain_stats *stats)
{
	stats->delivered_bytes = lender_of(drain)->delivered.bytes;
	stats->nr_captures += lender_of(drain)->delivered.nr_captures;
}

static int lender_close(struct drain *drain)
{
	struct lender *self = lender_of(drain);
	const int err = self->courier ? courier_close(self->courier) : 0;

	for (uint32_t i = 0; i < drain->nr_started; i++)
		free(((struct loan *)drain->streams.list[i].own)->copy);
	chunks_close(&self->chunks);
	if (self->live_timer >= 0)
		close(self->live_timer);
	free(self);
	return err;
}

int lender_create(struct drain *drain)
{
	const struct image *image = &drain->manifest.image;
	struct lender *self;

	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (delivery_check_format(drain->delivery, image->channels[id].format))
			return -1;
	}
	self = malloc(sizeof(*self));
	if (!self)
		return fail("out of memory");
	*self = (struct lender){
		.mover = { lender_start_stream, lender_begin, lender_completed, lender_save,
			   lender_hurry, lender_count, lender_close },
		.info = image->info,
		.chunks = { .timer = -1, .listener = -1, .client = -1 },
		.live_timer = -1,
	};
	drain->mover = &self->mover;
	self->courier = courier_create(drain->session, drain->delivery, &drain->manifest);
	return self->courier ? 0 : -1;
}
