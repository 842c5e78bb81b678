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
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/drain.h"
#include "daemon/engine.h"
#include "daemon/message.h"
#include "daemon/output.h"
#include "lib/hints.h"

#define MAX_PIPE_SIZE (1U << 20)

/* The tags of requests: the watches, the session, and then two for each stream. */
#define TAG_SESSION DRAIN_MAX_WATCHES
#define TAG_STREAMS (TAG_SESSION + 1)

enum stream_tag {
	TAG_FROM_RING, /* waiting for a packet, or filling the pipe */
	TAG_TO_FILE,
	TAGS_PER_STREAM,
};

struct stream {
	struct output_file file;
	int fd;
	int pipe[2];
	uint32_t pipe_size;

	struct ktape_packet packet;
	uint32_t piped; /* bytes of the packet that have gone into the pipe */
	uint32_t written; /* and out of it */
	unsigned int nr_splices; /* in flight */
	int error;
};

struct drain {
	int session;
	struct engine *engine;
	struct output output;
	struct ktape_channel_info channels[KTAPE_MAX_CHANNELS];
	struct stream *streams;
	uint32_t nr_streams;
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
	return TAG_STREAMS + (stream - drain->streams) * TAGS_PER_STREAM + tag;
}

static void cut_after_failure(struct drain *drain, struct stream *stream)
{
	struct output_file *file = &stream->file;

	if (!file->is_cut && file->fd >= 0 && ftruncate(file->fd, (off_t)file->size))
		output_fail(&drain->output, file->name, errno);
	file->is_cut = true;
	drain->stats.has_failed = true;
	ktape_session_destroy(drain->session);
}

/* Ends the session early enough for its open packets to fit too, unless there is a backlog. */
static void apply_size_limit(struct drain *drain, struct stream *stream)
{
	const uint64_t total = drain->stats.bytes + stream->packet.used;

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
		drain->engine->await_input(drain->engine, stream_tag(drain, stream, TAG_FROM_RING),
					   stream->fd);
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
		drain->engine->await_input(drain->engine, TAG_SESSION, drain->session);
	else if (fd != -EINVAL) /* which means that the session uses no hints */
		say("cannot look for hints any more: %s", strerror(-fd));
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
	drain->engine->await_input(drain->engine, tag, fd);
}

int drain_run(struct drain *drain)
{
	while (drain->nr_finished < drain->nr_streams) {
		struct completion done;
		const int err = drain->engine->next(drain->engine, &done);

		if (err)
			return fail("cannot wait for packets: %s", strerror(-err));
		if (done.tag < TAG_SESSION)
			return drain->watches[done.tag];
		if (done.tag == TAG_SESSION) {
			if (!(done.result & POLLHUP))
				answer_scans(drain);
			continue;
		}

		done.tag -= TAG_STREAMS;
		if (stream_completed(drain, &drain->streams[done.tag / TAGS_PER_STREAM],
				     done.tag % TAGS_PER_STREAM, done.result))
			return DRAIN_FAILED;
	}
	return DRAIN_FINISHED;
}

static int open_pipe(struct stream *stream, uint64_t packet_size)
{
	if (pipe2(stream->pipe, O_CLOEXEC))
		return fail("cannot make a pipe: %s", strerror(errno));
	/* If this is refused, a packet just takes more splices. */
	fcntl(stream->pipe[0], F_SETPIPE_SZ, (int)MIN(packet_size, MAX_PIPE_SIZE));
	stream->pipe_size = fcntl(stream->pipe[0], F_GETPIPE_SZ);
	return 0;
}

static int open_stream(struct drain *drain, const struct ktape_channel_info *channel, uint32_t cpu)
{
	const int fd = ktape_stream_open(drain->session, channel->channel, cpu);
	struct stream *stream;

	if (fd == -ENXIO)
		return 0;
	if (fd == -EBUSY)
		return fail("the session already has a reader; 'ktape status' names it");
	if (fd < 0)
		return fail("cannot open the stream of CPU %u: %s", cpu, strerror(-fd));

	stream = &drain->streams[drain->nr_streams++];
	*stream = (struct stream){
		.file = { .channel = channel, .cpu = cpu, .fd = -1, .index_fd = -1 },
		.fd = fd,
		.pipe = { -1, -1 },
	};
	return open_pipe(stream, channel->packet_size);
}

static int open_streams(struct drain *drain)
{
	uint32_t nr_channels = 0;
	size_t limit = 0;

	while (nr_channels < KTAPE_MAX_CHANNELS &&
	       !ktape_channel_get_info(drain->session, nr_channels, &drain->channels[nr_channels]))
		limit += drain->channels[nr_channels++].stream_limit;
	if (!limit)
		return fail("the session has no channels");
	drain->streams = calloc(limit, sizeof(*drain->streams));
	if (!drain->streams)
		return fail("out of memory");

	for (uint32_t id = 0; id < nr_channels; id++) {
		for (uint32_t cpu = 0; cpu < drain->channels[id].stream_limit; cpu++) {
			if (open_stream(drain, &drain->channels[id], cpu))
				return -1;
		}
	}
	return 0;
}

static int start_streams(struct drain *drain)
{
	for (uint32_t i = 0; i < drain->nr_streams; i++) {
		struct stream *stream = &drain->streams[i];
		struct output_file *file = &stream->file;

		if (output_file_open(file, &drain->output))
			return -1;
		if (!file->ops->is_side_data)
			drain->open_bytes += file->channel->packet_size;
		drain->engine->await_input(drain->engine, stream_tag(drain, stream, TAG_FROM_RING),
					   stream->fd);
	}
	return 0;
}

static int create_engine(struct drain *drain)
{
	const uint32_t nr_tags = TAG_STREAMS + drain->nr_streams * TAGS_PER_STREAM;

	drain->engine = uring_engine_create(nr_tags);
	if (!drain->engine) {
		say("io_uring is not available (%s); using poll and splice", strerror(errno));
		drain->engine = poll_engine_create(nr_tags);
	}
	return drain->engine ? 0 : fail("out of memory");
}

/* A stream takes five descriptors, and a file size limit should be an error like any other. */
static void prepare_process(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
}

/* Becomes the reader of @session. @max_size bounds the stream files. NULL means it said why. */
struct drain *drain_create(int session, const char *path, uint64_t max_size)
{
	struct drain *drain = calloc(1, sizeof(*drain));

	if (!drain) {
		say("out of memory");
		return NULL;
	}
	drain->session = session;
	drain->max_size = max_size;
	drain->output.dir = -1;
	prepare_process();
	if (open_streams(drain) || create_engine(drain) ||
	    output_open(&drain->output, path, session) || start_streams(drain)) {
		drain_destroy(drain);
		return NULL;
	}
	answer_scans(drain);
	return drain;
}

struct drain_stats drain_get_stats(const struct drain *drain)
{
	struct drain_stats stats = drain->stats;

	stats.nr_captures = drain->output.nr_captures;
	return stats;
}

/* The streams go last: once the session has no reader, its files are complete. */
int drain_destroy(struct drain *drain)
{
	int err = 0;

	if (drain->engine)
		drain->engine->destroy(drain->engine);
	for (uint32_t i = 0; i < drain->nr_streams; i++)
		err |= output_file_close(&drain->streams[i].file);
	output_close(&drain->output);
	for (uint32_t i = 0; i < drain->nr_streams; i++) {
		close(drain->streams[i].pipe[0]);
		close(drain->streams[i].pipe[1]);
		close(drain->streams[i].fd);
	}
	free(drain->streams);
	free(drain);
	return err;
}
