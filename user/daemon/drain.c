// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each stream runs on its own, with one packet in flight:
 *
 *	wait -> acquire -> splice to its pipe, linked with a splice to its file -> release
 *
 * The pipe holds the ring's own pages, so a packet is released only once the
 * file has taken all of it. The bytes never enter this process.
 *
 * When a write fails or the size limit is reached, the loop destroys the
 * session and goes on until the streams are empty. Files end at a whole packet.
 *
 * For a flight recorder the loop has no streams, and saves a snapshot at the end.
 */
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/drain.h"
#include "daemon/engine.h"
#include "daemon/message.h"
#include "daemon/snapshot.h"
#include "daemon/streams.h"
#include "lib/hints.h"

/* The tags of requests: the watches, the session, and then two for each stream. */
#define TAG_SESSION DRAIN_MAX_WATCHES
#define TAG_STREAMS (TAG_SESSION + 1)

enum stream_tag {
	TAG_FROM_RING, /* waiting for a packet, or filling the pipe */
	TAG_TO_FILE,
	TAGS_PER_STREAM,
};

enum session_event {
	EVENT_SCAN = POLLIN,
	EVENT_NEW_STREAM = POLLPRI,
	EVENT_SNAPSHOT = POLLRDBAND,
	EVENT_STOPPED = POLLRDHUP, /* by a trigger */
};

struct drain {
	int session;
	int watcher;
	short session_events; /* those of enum session_event that it waits for */
	char *path; /* absolute, for snapshots; NULL if there is no directory */
	uint32_t nr_snapshots;
	bool has_hung_up;
	struct engine *engine;
	struct output output;
	struct streams streams;
	uint32_t nr_started;
	uint32_t nr_finished;
	int watches[DRAIN_MAX_WATCHES];
	uint32_t nr_watches;
	uint64_t max_size;
	uint64_t open_bytes; /* the most that the packets still being written can hold */
	struct drain_stats stats;
};

static uint32_t stream_tag(const struct drain *drain, const struct stream *stream,
			   enum stream_tag tag)
{
	return TAG_STREAMS + (stream - drain->streams.list) * TAGS_PER_STREAM + tag;
}

static void await_packet(struct drain *drain, const struct stream *stream)
{
	drain->engine->await(drain->engine, stream_tag(drain, stream, TAG_FROM_RING), stream->fd,
			     POLLIN);
}

static void cut_after_failure(struct drain *drain, struct stream *stream)
{
	struct output_file *file = &stream->file;

	if (!file->is_cut)
		output_file_cut(file);
	file->is_cut = true;
	drain->stats.has_failed = true;
	ktape_session_destroy(drain->session);
}

static bool is_state_dump(const struct stream *stream)
{
	return stream->file.channel->flags & KTAPE_CHANNEL_STATE_DUMP;
}

/* Ends the session early enough for its open packets to fit too, unless there is a backlog. */
static void apply_size_limit(struct drain *drain, struct stream *stream)
{
	const uint64_t total = drain->stats.bytes + stream->packet.used;

	/* The dump leaves half of the room to the events, and does not end the session. */
	if (is_state_dump(stream)) {
		stream->file.is_cut = total > drain->max_size ||
				      stream->file.size + stream->packet.used > drain->max_size / 2;
		drain->stats.is_dump_cut |= stream->file.is_cut;
		return;
	}
	if (total > drain->max_size && !stream->file.ops->is_side_data)
		stream->file.is_cut = true;
	if (total + drain->open_bytes > drain->max_size && !drain->stats.is_full) {
		struct ktape_session_info info;

		if (stream->file.is_cut || (!ktape_session_get_info(drain->session, &info) &&
					    info.state != KTAPE_STATE_DESTROYED))
			drain->stats.is_full = true;
		ktape_session_destroy(drain->session);
	}
}

static void submit_splices(struct drain *drain, struct stream *stream)
{
	struct engine *engine = drain->engine;
	struct splice_request to_file = {
		.from = stream->pipe[0],
		.from_offset = NO_OFFSET,
		.to = stream->file.fd,
		.to_offset = (int64_t)(stream->file.size + stream->written),
		.length = stream->piped - stream->written,
	};

	if (!to_file.length) {
		const struct splice_request to_pipe = {
			.from = stream->fd,
			.from_offset = (int64_t)(stream->packet.offset + stream->piped),
			.to = stream->pipe[1],
			.to_offset = NO_OFFSET,
			.length = MIN(stream->packet.used - stream->piped, stream->pipe_size),
			.is_linked = true,
		};

		engine->splice(engine, stream_tag(drain, stream, TAG_FROM_RING), &to_pipe);
		stream->nr_splices++;
		to_file.length = to_pipe.length;
	}
	engine->splice(engine, stream_tag(drain, stream, TAG_TO_FILE), &to_file);
	stream->nr_splices++;
}

/* Returns true if there are bytes to move. They count towards the limit from now. */
static bool begin_packet(struct drain *drain, struct stream *stream)
{
	struct output_file *file = &stream->file;

	stream->piped = 0;
	stream->written = 0;
	if (file->ops->before_packet(file, &stream->packet))
		cut_after_failure(drain, stream);
	if (!file->is_cut)
		apply_size_limit(drain, stream);
	if (file->is_cut)
		return false;
	drain->stats.bytes += stream->packet.used;
	return stream->packet.used;
}

static int end_packet(struct drain *drain, struct stream *stream)
{
	const struct ktape_packet *packet = &stream->packet;
	struct output_file *file = &stream->file;
	const bool was_counted = !file->is_cut;
	int err;

	if (stream->error) {
		output_fail(&drain->output, file->name, stream->error);
		cut_after_failure(drain, stream);
		stream->error = 0;
	}
	if (file->ops->after_packet(file, packet))
		cut_after_failure(drain, stream);
	if (!file->is_cut)
		file->size += packet->used;
	else if (was_counted)
		drain->stats.bytes -= packet->used;

	err = ktape_packet_release(stream->fd, packet, file->is_cut ? KTAPE_ACK_UNSAVED : 0,
				   file->size);
	return err ? fail("cannot give back a packet: %s", strerror(-err)) : 0;
}

static int next_packet(struct drain *drain, struct stream *stream)
{
	int err;

	while (!(err = ktape_packet_acquire(stream->fd, &stream->packet))) {
		if (begin_packet(drain, stream)) {
			submit_splices(drain, stream);
			return 0;
		}
		if (end_packet(drain, stream))
			return -1;
	}
	if (err == -ENODATA)
		drain->nr_finished++;
	else if (err == -EAGAIN)
		await_packet(drain, stream);
	else
		return fail("cannot get a packet: %s", strerror(-err));
	return 0;
}

static int stream_completed(struct drain *drain, struct stream *stream, enum stream_tag tag,
			    int result)
{
	if (!stream->nr_splices)
		return next_packet(drain, stream);

	if (result > 0)
		*(tag == TAG_TO_FILE ? &stream->written : &stream->piped) += result;
	else if (result != -ECANCELED && result != -EINTR)
		stream->error = result ? -result : EIO;
	if (--stream->nr_splices)
		return 0;

	if (!stream->error && stream->written < stream->packet.used) {
		submit_splices(drain, stream);
		return 0;
	}
	return end_packet(drain, stream) ?: next_packet(drain, stream);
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

/* Gives a file to each stream that has none yet, and waits for its first packet. */
static int start_new_streams(struct drain *drain)
{
	if (drain->engine->reserve(drain->engine,
				   TAG_STREAMS + drain->streams.count * TAGS_PER_STREAM))
		return fail("out of memory");
	for (; drain->nr_started < drain->streams.count; drain->nr_started++) {
		struct stream *stream = &drain->streams.list[drain->nr_started];
		struct output_file *file = &stream->file;

		if (output_file_open(file, &drain->output))
			return -1;
		/* Most of a pool is idle. */
		if (!file->ops->is_side_data && !is_state_dump(stream) &&
		    !(file->channel->flags & KTAPE_CHANNEL_PER_THREAD && file->cpu))
			drain->open_bytes += file->channel->packet_size;
		await_packet(drain, stream);
	}
	return 0;
}

static void await_session(struct drain *drain)
{
	answer_scans(drain);
	drain->engine->await(drain->engine, TAG_SESSION, drain->session, drain->session_events);
}

static void give_up(struct drain *drain, enum session_event event)
{
	drain->session_events &= ~event;
	drain->stats.has_failed = true;
}

/* A write that fails leaves the snapshot in the kernel, and the session as it is. */
static void save_held_snapshot(struct drain *drain)
{
	struct ktape_snapshot request = { .flags = KTAPE_SNAPSHOT_HELD };
	struct image_totals totals = {};
	uint32_t number = drain->nr_snapshots;
	char path[PATH_MAX];
	int ret;

	do {
		snprintf(path, sizeof(path), "%s/snapshot-%u", drain->path, ++number);
	} while (!access(path, F_OK));
	ret = snapshot_save(drain->session, path, &request, &totals);
	if (ret < 0)
		give_up(drain, EVENT_SNAPSHOT);
	if (ret)
		return;
	drain->nr_snapshots = number;
	say("a trigger took a snapshot, in %s", path);
}

static void save_last_snapshot(struct drain *drain)
{
	struct ktape_snapshot request = {};

	if (snapshot_save(drain->session, drain->path, &request, &drain->stats.last))
		drain->stats.has_failed = true;
}

/* A CPU may have come online just before the end, or a trigger fired, so a hangup means those too. */
static void session_completed(struct drain *drain, int events)
{
	drain->has_hung_up = events < 0 || events & POLLHUP;
	if (drain->has_hung_up)
		events = EVENT_NEW_STREAM | EVENT_SNAPSHOT;
	events &= drain->session_events;

	if (events & EVENT_NEW_STREAM &&
	    (streams_open_new(&drain->streams, drain->session) || start_new_streams(drain))) {
		give_up(drain, EVENT_NEW_STREAM);
		ktape_session_destroy(drain->session);
	}
	if (events & EVENT_SNAPSHOT)
		save_held_snapshot(drain);
	if (events & EVENT_STOPPED)
		ktape_session_destroy(drain->session);

	if (!drain->has_hung_up)
		await_session(drain);
	else if (drain->stats.is_flight && drain->path)
		save_last_snapshot(drain);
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

int drain_run(struct drain *drain)
{
	while (!drain->has_hung_up || drain->nr_finished < drain->nr_started) {
		struct completion done;
		const int err = drain->engine->next(drain->engine, &done);

		if (err)
			return fail("cannot wait for packets: %s", strerror(-err));
		if (done.tag < TAG_SESSION)
			return drain->watches[done.tag];
		if (done.tag == TAG_SESSION) {
			session_completed(drain, done.result);
			continue;
		}

		done.tag -= TAG_STREAMS;
		if (stream_completed(drain, &drain->streams.list[done.tag / TAGS_PER_STREAM],
				     done.tag % TAGS_PER_STREAM, done.result))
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
static int open_directory(struct drain *drain, const char *path)
{
	if (output_open(&drain->output, path, drain->session))
		return -1;
	drain->path = realpath(path, NULL);
	if (!drain->path)
		return fail("cannot find '%s': %s", path, strerror(errno));
	drain->session_events |= EVENT_SNAPSHOT;
	if (!(drain->output.info.flags & KTAPE_SESSION_PERSIST))
		drain->session_events |= EVENT_STOPPED;
	return 0;
}

/* Opens the streams, or else a file that watches the session. */
static int become_reader(struct drain *drain)
{
	if (!drain->stats.is_flight) {
		drain->session_events |= EVENT_NEW_STREAM;
		return streams_open_new(&drain->streams, drain->session);
	}
	drain->watcher = ktape_call(drain->session, KTAPE_IOC_SESSION_WATCH, NULL);
	if (drain->watcher == -EBUSY)
		return fail(HAS_A_READER);
	return drain->watcher < 0 ?
		       fail("cannot watch the session: %s", strerror(-drain->watcher)) :
		       0;
}

static struct drain *create(int session, const char *path, uint64_t max_size, bool is_flight)
{
	struct drain *drain = calloc(1, sizeof(*drain));

	if (!drain) {
		say("out of memory");
		return NULL;
	}
	drain->session = session;
	drain->watcher = -1;
	drain->session_events = EVENT_SCAN;
	drain->max_size = max_size;
	drain->output.dir = -1;
	drain->stats.is_flight = is_flight;
	output_prepare_process();
	if (become_reader(drain) || create_engine(drain) || (path && open_directory(drain, path)) ||
	    start_new_streams(drain)) {
		drain_destroy(drain);
		return NULL;
	}
	await_session(drain);
	return drain;
}

/* Becomes the reader of @session. @max_size bounds the stream files. NULL means it said why. */
struct drain *drain_create(int session, const char *path, uint64_t max_size)
{
	return create(session, path, max_size, false);
}

/* Likewise, but leaves the packets in the buffers. @path may be NULL. */
struct drain *drain_create_flight(int session, const char *path)
{
	return create(session, path, UINT64_MAX, true);
}

struct drain_stats drain_get_stats(const struct drain *drain)
{
	struct drain_stats stats = drain->stats;

	stats.nr_captures = drain->output.nr_captures + stats.last.nr_captures;
	return stats;
}

/* The streams go last: once the session has no reader, its files are complete. */
int drain_destroy(struct drain *drain)
{
	int err = 0;

	if (drain->engine)
		drain->engine->destroy(drain->engine);
	for (uint32_t i = 0; i < drain->streams.count; i++)
		err |= output_file_close(&drain->streams.list[i].file);
	err |= output_close(&drain->output);
	streams_close(&drain->streams);
	if (drain->watcher >= 0)
		close(drain->watcher);
	free(drain->path);
	free(drain);
	return err;
}
