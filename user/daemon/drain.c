// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Follows a session until it is destroyed and its streams are empty, while a mover takes their
 * packets. When a write fails or the size limit is reached, the loop destroys the session itself.
 * Files end at a whole packet.
 *
 * For a flight recorder the loop has no streams, and saves a snapshot at the end.
 */
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/connect.h"
#include "daemon/handover.h"
#include "daemon/mover.h"
#include "lib/hints.h"

enum session_event {
	EVENT_SCAN = POLLIN,
	EVENT_NEW_STREAM = POLLPRI,
	EVENT_SNAPSHOT = POLLRDBAND,
	EVENT_STOPPED = POLLRDHUP, /* by a trigger */
};

void drain_fail(struct drain *drain)
{
	drain->stats.has_failed = true;
	ktape_session_destroy(drain->session);
}

static bool is_state_dump(const struct stream *stream)
{
	return stream->file.channel->flags & KTAPE_CHANNEL_STATE_DUMP;
}

/* Ends the session early enough for its open packets to fit too, unless there is a backlog. */
static void apply_size_limit(struct drain *drain, struct stream *stream, uint32_t size,
			     uint64_t total)
{
	/* The dump leaves half of the room to the events, and does not end the session. */
	if (is_state_dump(stream)) {
		stream->file.is_cut =
			total > drain->max_size || stream->file.size + size > drain->max_size / 2;
		drain->stats.is_dump_cut |= stream->file.is_cut;
		return;
	}
	if (total > drain->max_size && !format_is_side_data(stream->file.channel->format))
		stream->file.is_cut = true;
	if (total + drain->open_bytes > drain->max_size && !drain->stats.is_full) {
		struct ktape_session_info info;

		if (stream->file.is_cut || (!ktape_session_get_info(drain->session, &info) &&
					    info.state != KTAPE_STATE_DESTROYED))
			drain->stats.is_full = true;
		ktape_session_destroy(drain->session);
	}
}

bool drain_admit(struct drain *drain, struct stream *stream, uint32_t size, uint64_t overhead)
{
	if (!stream->file.is_cut)
		apply_size_limit(drain, stream, size, drain->stats.bytes + overhead + size);
	if (!stream->file.is_cut)
		drain->stats.bytes += size;
	return !stream->file.is_cut;
}

int drain_release(struct stream *stream)
{
	const struct output_file *file = &stream->file;
	const int err = ktape_packet_release(stream->fd, &stream->packet,
					     file->is_cut ? KTAPE_ACK_UNSAVED : 0, file->size);

	return err ? fail("cannot give back a packet: %s", strerror(-err)) : 0;
}

/* A task that has mapped a new file waits until it hears where the hints are. */
static void answer_scans(struct drain *drain)
{
	struct ktape_scan scan;
	int fd;

	while ((fd = ktape_scan_next(drain->session, &scan)) >= 0) {
		struct ktape_hint_sites sites;

		if (ktape_find_hints(fd, &sites))
			scan.flags = KTAPE_SCAN_FAILED;
		scan.nr_sites = sites.count;
		scan.sites = (uintptr_t)sites.offsets;
		ktape_scan_done(drain->session, &scan);
		drain->stats.nr_lookalikes += sites.nr_lookalikes;
		free(sites.offsets);
		close(fd);
	}
	if (fd == -EAGAIN)
		return;
	drain->session_events &= ~EVENT_SCAN;
	if (fd != -EINVAL) /* which means that the session uses no hints */
		say("cannot look for hints any more: %s", strerror(-fd));
}

static int start_new_streams(struct drain *drain)
{
	if (drain->engine->reserve(drain->engine,
				   TAG_STREAMS + drain->streams.count * TAGS_PER_STREAM))
		return fail("out of memory");
	for (; drain->nr_started < drain->streams.count; drain->nr_started++) {
		struct stream *stream = &drain->streams.list[drain->nr_started];
		const struct output_file *file = &stream->file;

		streams_note(&drain->streams, drain->nr_started, drain->ledger);
		if (drain->mover->start_stream(drain, stream))
			return -1;
		/* Most of a pool is idle. */
		if (!format_is_side_data(file->channel->format) && !is_state_dump(stream) &&
		    !(file->channel->flags & KTAPE_CHANNEL_PER_THREAD && file->cpu))
			drain->open_bytes += file->channel->packet_size;
	}
	return 0;
}

static void await_session(struct drain *drain)
{
	answer_scans(drain);
	drain->engine->await(drain->engine, TAG_SESSION, drain->session, drain->session_events);
}

static void hurry(struct drain *drain, enum urgency urgency)
{
	if (drain->mover && drain->mover->hurry)
		drain->mover->hurry(drain, urgency);
}

/* A CPU may have come online just before the end, so a hangup means that too. */
static void session_completed(struct drain *drain, int events)
{
	drain->has_hung_up = events & POLLHUP;
	events = (drain->has_hung_up ? EVENT_NEW_STREAM : events) & drain->session_events;
	if (events & EVENT_NEW_STREAM &&
	    (streams_open_new(&drain->streams, drain->session) || start_new_streams(drain))) {
		drain->session_events &= ~EVENT_NEW_STREAM;
		drain_fail(drain);
	}
	if (events & EVENT_STOPPED)
		ktape_session_destroy(drain->session);
	if (drain->has_hung_up)
		hurry(drain, URGENCY_SOME);
	else
		await_session(drain);
}

static void await_snapshot(struct drain *drain)
{
	drain->engine->await(drain->engine, TAG_SNAPSHOT, drain->session,
			     drain->skips_held ? POLLHUP : EVENT_SNAPSHOT);
}

/* A write that fails leaves a trigger's snapshot in the kernel, and the session as it is. */
void drain_saved(struct drain *drain, enum snapshot_kind kind, int result,
		 const struct image_totals *totals)
{
	drain->stats.has_failed |= result < 0;
	drain->skips_held |= result < 0;
	if (kind == SNAPSHOT_LAST)
		drain->stats.last = *totals;
	if (!drain->is_last_look)
		await_snapshot(drain);
	else if (kind != SNAPSHOT_LAST && drain->stats.is_flight)
		drain->mover->save(drain, SNAPSHOT_LAST);
	else
		drain->has_snapshots = false;
}

/* A trigger may have fired just before the end. */
static void snapshot_completed(struct drain *drain, int events)
{
	drain->is_last_look = events & POLLHUP;
	if (drain->skips_held)
		drain_saved(drain, SNAPSHOT_TRIGGERED, 0, NULL);
	else
		drain->mover->save(drain, SNAPSHOT_TRIGGERED);
}

/* Makes drain_run() return @fd once, when it has input. */
void drain_watch(struct drain *drain, int fd)
{
	uint32_t tag = 0;

	while (tag < drain->nr_watches && drain->watches[tag] != fd)
		tag++;
	assert(tag < DRAIN_MAX_WATCHES);
	drain->nr_watches = MAX(drain->nr_watches, tag + 1);
	drain->watches[tag] = fd;
	drain->engine->await(drain->engine, tag, fd, POLLIN);
}

void drain_give_up(struct drain *drain)
{
	hurry(drain, URGENCY_NOW);
}

static int dispatch(struct drain *drain, uint32_t tag, int result)
{
	if (tag >= TAG_STREAMS) {
		tag -= TAG_STREAMS;
		return drain->mover->completed(drain, &drain->streams.list[tag / TAGS_PER_STREAM],
					       tag % TAGS_PER_STREAM, result);
	}
	if (tag >= TAG_MOVER)
		return drain->mover->completed(drain, NULL, tag - TAG_MOVER, result);
	if (result < 0) {
		say("cannot wait for the session: %s; ending it", strerror(-result));
		drain_fail(drain);
		result = POLLHUP;
	}
	(tag == TAG_SESSION ? session_completed : snapshot_completed)(drain, result);
	return 0;
}

int drain_run(struct drain *drain)
{
	while (!drain->has_hung_up || drain->nr_finished < drain->nr_started ||
	       drain->has_snapshots || drain->nr_errands) {
		struct completion done;
		const int err = drain->engine->next(drain->engine, &done);

		if (err)
			return fail("cannot wait for packets: %s", strerror(-err));
		if (done.tag < TAG_SESSION)
			return drain->watches[done.tag];
		if (dispatch(drain, done.tag, done.result))
			return DRAIN_FAILED;
	}
	return DRAIN_FINISHED;
}

static int create_engine(struct drain *drain)
{
	drain->engine = uring_engine_create();
	if (!drain->engine) {
		say("io_uring is not available (%s); using poll and splice", strerror(errno));
		drain->engine = poll_engine_create();
	}
	return drain->engine ? 0 : fail("out of memory");
}

/* A session that does not persist is over when a trigger stops it. */
static int create_mover(struct drain *drain, const struct drain_plan *plan)
{
	manifest_begin(&drain->manifest, drain->delivery, plan->name);
	drain->manifest.ledger = plan->handover ? plan->handover->outlet : NULL;
	if (image_query(&drain->manifest.image, drain->session))
		return -1;
	if (!(drain->manifest.image.info.flags & KTAPE_SESSION_PERSIST))
		drain->session_events |= EVENT_STOPPED;
	drain->has_snapshots = true;
	return delivery_is_plain(drain->delivery) ? splicer_create(drain) : lender_create(drain);
}

/* Opens the streams, or else a file that watches the session. */
static int become_reader(struct drain *drain)
{
	if (!drain->stats.is_flight) {
		drain->session_events |= EVENT_NEW_STREAM;
		if (streams_open_new(&drain->streams, drain->session))
			return -1;
		streams_restore_order(&drain->streams, drain->ledger);
		return 0;
	}
	drain->watcher = ktape_call(drain->session, KTAPE_IOC_SESSION_WATCH, NULL);
	if (drain->watcher == -EBUSY)
		return fail(HAS_A_READER);
	if (drain->watcher == -EPERM)
		return fail(LOCKED_DOWN);
	return drain->watcher < 0 ?
		       fail("cannot watch the session: %s", strerror(-drain->watcher)) :
		       0;
}

struct drain *drain_create(int session, const struct drain_plan *plan)
{
	struct drain *drain = malloc(sizeof(*drain));

	if (!drain) {
		say("out of memory");
		return NULL;
	}
	*drain = (struct drain){
		.session = session,
		.watcher = -1,
		.session_events = EVENT_SCAN,
		.delivery = plan->delivery,
		.ledger = plan->handover ? plan->handover->loop : NULL,
		.max_size = plan->max_size ?: UINT64_MAX,
		.stats.is_flight = plan->is_flight,
	};
	output_prepare_process();
	if (become_reader(drain) || create_engine(drain) ||
	    (plan->delivery->output && create_mover(drain, plan)) || start_new_streams(drain) ||
	    (drain->mover && drain->mover->begin && drain->mover->begin(drain))) {
		drain_destroy(drain);
		return NULL;
	}
	await_session(drain);
	if (drain->has_snapshots)
		await_snapshot(drain);
	return drain;
}

struct drain_stats drain_get_stats(const struct drain *drain)
{
	struct drain_stats stats = drain->stats;

	stats.nr_captures = stats.last.nr_captures;
	if (drain->mover)
		drain->mover->count(drain, &stats);
	return stats;
}

/* The streams go last: once the session has no reader, its files are complete. */
int drain_destroy(struct drain *drain)
{
	int err;

	if (drain->engine)
		drain->engine->destroy(drain->engine);
	err = drain->mover ? drain->mover->close(drain) : 0;
	streams_close(&drain->streams);
	if (drain->watcher >= 0)
		close(drain->watcher);
	image_free_texts(&drain->manifest.image);
	free(drain->manifest.streams);
	free(drain);
	return err;
}
