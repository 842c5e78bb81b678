// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Decides where a chunk ends. Each stream first hands over what it has up to then, so that chunks
 * hardly overlap in time. The writers are not involved: the cut is a place in the courier's queue.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/timer.h"
#include "daemon/lender.h"
#include "daemon/rotation.h"

struct chunks_note {
	uint64_t number;
	uint64_t bytes;
};

void chunks_note(const struct drain *drain)
{
	const struct chunks *chunks = &lender_of(drain)->chunks;
	const struct chunks_note note = { chunks->number, chunks->bytes };

	ledger_put(drain->ledger, LEDGER_CHUNKS, 0, &note, sizeof(note));
}

/* A backlog would make a chunk that is full larger still. */
static void begin_to_end(struct drain *drain, bool takes_backlog)
{
	struct chunks *chunks = &lender_of(drain)->chunks;

	chunks->is_ending = true;
	chunks->is_overdue = false;
	for (uint32_t i = 0; i < drain->nr_started; i++) {
		const struct stream *stream = &drain->streams.list[i];
		struct loan *loan = stream->own;

		if (loan->is_finished || (loan->holds_packet && !takes_backlog))
			continue;
		loan->due_until = __atomic_load_n(&stream->ring->sealed, __ATOMIC_ACQUIRE) + 1;
		loan->is_due = true;
		chunks->nr_due++;
	}
}

void chunks_excuse(struct chunks *chunks, struct loan *loan)
{
	chunks->nr_due -= loan->is_due;
	loan->is_due = false;
}

void chunks_note_parcel(struct chunks *chunks, struct stream *stream)
{
	struct loan *loan = stream->own;
	struct parcel *parcel = &loan->errand.parcel;

	parcel->chunk = chunks->number;
	chunks->bytes += parcel->packet.used;
	if (!loan->holds_packet || stream->packet.seq + 1 >= loan->due_until)
		chunks_excuse(chunks, loan);
	if (!format_is_xtrace(stream->file.channel->format))
		return;
	parcel->begins_capture = !loan->progress.is_in_capture;
	chunks->nr_in_capture -= loan->progress.is_in_capture;
	loan->progress.is_in_capture =
		KTAPE_XTRACE_TAG_END(parcel->packet.tag) == KTAPE_XTRACE_GOES_ON;
	loan->progress.nr_captures += !loan->progress.is_in_capture;
	chunks->nr_in_capture += loan->progress.is_in_capture;
}

/*
 * A capture's streams belong together: all of them in core mode, and otherwise a thread's three.
 * Its last packets must have arrived, since the next daemon would repeat them in the next chunk.
 */
static bool is_between_captures(const struct drain *drain)
{
	uint64_t ended[KTAPE_MAX_THREADS] = {}; /* one more than the count */

	for (uint32_t i = 0; i < drain->nr_started; i++) {
		const struct stream *stream = &drain->streams.list[i];
		const struct ktape_channel_info *channel = stream->file.channel;
		const struct loan *loan = stream->own;
		const uint64_t own = loan->progress.nr_captures + 1;
		uint64_t *others;

		if (!format_is_xtrace(channel->format))
			continue;
		others = &ended[channel->flags & KTAPE_CHANNEL_PER_THREAD ? stream->file.cpu : 0];
		if (loan->is_out || (*others && *others != own))
			return false;
		*others = own;
	}
	return true;
}

static void send_turn(struct drain *drain)
{
	struct chunks *chunks = &lender_of(drain)->chunks;

	chunks->turn =
		(struct errand){ .kind = ERRAND_PARCEL,
				 .parcel = { .kind = PARCEL_TURN, .chunk = chunks->number } };
	chunks->is_ending = true;
	chunks->is_turning = true;
	lender_send(drain, &chunks->turn);
}

static void turn(struct drain *drain)
{
	struct chunks *chunks = &lender_of(drain)->chunks;

	chunks->number++;
	chunks->bytes = 0;
	chunks_note(drain);
	ledger_commit(drain->ledger);
	if (chunks->timer >= 0)
		timer_restart(chunks->timer, drain->delivery->rotate_ns);
	send_turn(drain);
}

bool chunks_go_on(struct drain *drain)
{
	struct chunks *chunks = &lender_of(drain)->chunks;
	const uint64_t size = drain->delivery->rotate_size;

	if (!chunks->is_ending && (chunks->is_overdue || (size && chunks->bytes >= size))) {
		begin_to_end(drain, chunks->is_overdue);
		return true;
	}
	if (!chunks->is_ending && chunks->listener >= 0 && !chunks->is_listening) {
		chunks->is_listening = true;
		lender_await(drain, TAG_CHUNK_COMMAND, chunks->listener);
	}
	if (chunks->is_ending && !chunks->is_turning && !chunks->nr_due && !chunks->nr_in_capture &&
	    is_between_captures(drain))
		turn(drain);
	return false;
}

void chunks_turned(struct drain *drain)
{
	struct chunks *chunks = &lender_of(drain)->chunks;

	chunks->is_ending = false;
	chunks->is_turning = false;
	if (chunks->client < 0)
		return;
	if (!chunks->turn.result)
		dprintf(chunks->client, "%s%s" CHUNK_NAME "\n", chunks->path ?: "",
			chunks->path ? "/" : "", chunks->number);
	close(chunks->client);
	chunks->client = -1;
}

/* A command that comes while a chunk is ending stays in the socket's queue, and gets the next. */
bool chunks_completed(struct drain *drain, enum lender_tag tag)
{
	struct chunks *chunks = &lender_of(drain)->chunks;

	if (tag == TAG_CHUNK_TIME) {
		chunks->is_overdue |=
			timer_take(chunks->timer) && (!chunks->is_ending || chunks->is_turning);
		lender_await(drain, tag, chunks->timer);
		return false;
	}
	chunks->is_listening = false;
	if (chunks->is_ending)
		return false;
	chunks->client = rotation_accept(chunks->listener);
	if (chunks->client >= 0)
		begin_to_end(drain, true);
	return chunks->client >= 0;
}

/* The outlet may not have heard of the latest turn. */
static void resume_chunks(struct drain *drain)
{
	struct chunks *chunks = &lender_of(drain)->chunks;
	struct chunks_note note = {};

	ledger_get(drain->ledger, LEDGER_CHUNKS, 0, &note, sizeof(note));
	chunks->number = note.number;
	chunks->bytes = note.bytes;
	if (chunks->number)
		send_turn(drain);
}

int chunks_open(struct drain *drain)
{
	const struct delivery *delivery = drain->delivery;
	struct lender *lender = lender_of(drain);
	struct chunks *chunks = &lender->chunks;

	resume_chunks(drain);
	if (!delivery_is_remote(delivery))
		chunks->path = realpath(delivery->output, NULL);
	chunks->listener = rotation_listen(&lender->info);
	if (chunks->listener < 0 || !delivery->rotate_ns)
		return chunks->listener < 0 ? -1 : 0;
	chunks->timer = timer_open(delivery->rotate_ns);
	if (chunks->timer < 0)
		return -1;
	lender_await(drain, TAG_CHUNK_TIME, chunks->timer);
	return 0;
}

void chunks_close(struct chunks *chunks)
{
	const int fds[] = { chunks->timer, chunks->listener, chunks->client };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	free(chunks->path);
}
