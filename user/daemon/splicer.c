// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Moves packets to plain files. Each stream runs on its own, with one packet in flight:
 *
 *	wait -> acquire -> splice to its pipe, linked with a splice to its file -> release
 *
 * The pipe holds the ring's own pages, so a packet is released only once the
 * file has taken all of it. The bytes never enter this process.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/mover.h"
#include "daemon/resume.h"
#include "daemon/roster.h"
#include "daemon/snapshot.h"

#define MAX_PIPE_SIZE (1U << 20)

enum stream_tag {
	TAG_FROM_RING, /* waiting for a packet, or filling the pipe */
	TAG_TO_FILE,
};

struct splicer {
	struct mover mover;
	struct output output;
	struct outlet *snapshots;
};

/* A stream's. */
struct conduit {
	int pipe[2];
	uint32_t pipe_size;
	uint32_t piped; /* bytes of the packet that have gone into the pipe */
	uint32_t written; /* and out of it */
	unsigned int nr_splices; /* in flight */
	int error;
};

static struct splicer *splicer_of(const struct drain *drain)
{
	return (struct splicer *)drain->mover;
}

static void await_packet(struct drain *drain, const struct stream *stream)
{
	drain->engine->await(drain->engine, drain_stream_tag(drain, stream, TAG_FROM_RING),
			     stream->fd, POLLIN);
}

static void cut_after_failure(struct drain *drain, struct output_file *file)
{
	if (!file->is_cut)
		output_file_cut(file);
	file->is_cut = true;
	drain_fail(drain);
}

static void submit_splices(struct drain *drain, struct stream *stream)
{
	struct conduit *conduit = stream->own;
	struct engine *engine = drain->engine;
	struct splice_request to_file = {
		.from = conduit->pipe[0],
		.from_offset = NO_OFFSET,
		.to = stream->file.fd,
		.to_offset = (int64_t)(stream->file.size + conduit->written),
		.length = conduit->piped - conduit->written,
	};

	if (!to_file.length) {
		const struct splice_request to_pipe = {
			.from = stream->fd,
			.from_offset = (int64_t)(stream->packet.offset + conduit->piped),
			.to = conduit->pipe[1],
			.to_offset = NO_OFFSET,
			.length = MIN(stream->packet.used - conduit->piped, conduit->pipe_size),
			.is_linked = true,
		};

		engine->splice(engine, drain_stream_tag(drain, stream, TAG_FROM_RING), &to_pipe);
		conduit->nr_splices++;
		to_file.length = to_pipe.length;
	}
	engine->splice(engine, drain_stream_tag(drain, stream, TAG_TO_FILE), &to_file);
	conduit->nr_splices++;
}

static int commit_and_release(struct stream *stream)
{
	stream->file.next = stream->packet.seq + 1;
	resume_commit_file(&stream->file);
	return drain_release(stream);
}

/* A thread that began before this reader did has records that must be rewritten. */
static int mend_packet(struct drain *drain, struct stream *stream)
{
	if (stream_map(stream) || output_file_put(&stream->file, &stream->packet,
						  stream_bytes(stream, stream->packet.offset)))
		cut_after_failure(drain, &stream->file);
	return commit_and_release(stream);
}

static int end_packet(struct drain *drain, struct stream *stream)
{
	const struct ktape_packet *packet = &stream->packet;
	struct output_file *file = &stream->file;
	struct conduit *conduit = stream->own;
	const bool was_counted = !file->is_cut;

	if (conduit->error) {
		output_fail(file->output, file->name, conduit->error);
		cut_after_failure(drain, file);
		conduit->error = 0;
	}
	if (file->ops->after_packet(file, packet))
		cut_after_failure(drain, file);
	if (!file->is_cut)
		file->size += packet->used;
	else if (was_counted)
		drain->stats.bytes -= packet->used;
	return commit_and_release(stream);
}

/* Returns 1 if splices are in flight. */
static int begin_packet(struct drain *drain, struct stream *stream)
{
	struct output_file *file = &stream->file;
	struct conduit *conduit = stream->own;

	if (ledger_is_resumed(drain->ledger) && stream->packet.seq < file->next)
		return drain_release(stream);
	if (file->ops->before_packet(file, &stream->packet))
		cut_after_failure(drain, file);
	resume_commit_file(file);
	if (!drain_admit(drain, stream, stream->packet.used, roster_overhead(file->output)) ||
	    !stream->packet.used)
		return end_packet(drain, stream);
	if (file->mender)
		return mend_packet(drain, stream);
	conduit->piped = 0;
	conduit->written = 0;
	submit_splices(drain, stream);
	return 1;
}

static int next_packet(struct drain *drain, struct stream *stream)
{
	int err;

	while (!(err = ktape_packet_acquire(stream->fd, &stream->packet))) {
		const int ret = begin_packet(drain, stream);

		if (ret)
			return MIN(ret, 0);
	}
	if (err == -ENODATA)
		drain->nr_finished++;
	else if (err == -EAGAIN)
		await_packet(drain, stream);
	else
		return fail("cannot get a packet: %s", strerror(-err));
	return 0;
}

static int splicer_completed(struct drain *drain, struct stream *stream, uint32_t tag, int result)
{
	struct conduit *conduit = stream->own;

	if (!conduit->nr_splices)
		return next_packet(drain, stream);

	if (result > 0)
		*(tag == TAG_TO_FILE ? &conduit->written : &conduit->piped) += result;
	else if (result != -ECANCELED && result != -EINTR)
		conduit->error = result ? -result : EIO;
	if (--conduit->nr_splices)
		return 0;

	if (!conduit->error && conduit->written < stream->packet.used) {
		submit_splices(drain, stream);
		return 0;
	}
	return end_packet(drain, stream) ?: next_packet(drain, stream);
}

static int splicer_start_stream(struct drain *drain, struct stream *stream)
{
	struct conduit *conduit = calloc(1, sizeof(*conduit));

	if (!conduit || pipe2(conduit->pipe, O_CLOEXEC)) {
		free(conduit);
		return fail("cannot make a pipe: %s", strerror(errno));
	}
	stream->own = conduit;
	/* If this is refused, a packet just takes more splices. */
	fcntl(conduit->pipe[0], F_SETPIPE_SZ,
	      (int)MIN(stream->file.channel->packet_size, MAX_PIPE_SIZE));
	conduit->pipe_size = fcntl(conduit->pipe[0], F_GETPIPE_SZ);
	if (resume_file(&stream->file, &splicer_of(drain)->output))
		return -1;
	resume_commit_file(&stream->file);
	await_packet(drain, stream);
	return 0;
}

static void splicer_save(struct drain *drain, enum snapshot_kind kind)
{
	struct image_totals totals = {};
	const int result =
		snapshot_save_kind(drain->session, splicer_of(drain)->snapshots, kind, &totals);

	drain_saved(drain, kind, result, &totals);
}

static void splicer_count(const struct drain *drain, struct drain_stats *stats)
{
	stats->bytes += splicer_of(drain)->output.own_bytes;
	stats->nr_captures += splicer_of(drain)->output.nr_captures;
}

static int splicer_close(struct drain *drain)
{
	struct splicer *self = splicer_of(drain);
	int err = 0;

	for (uint32_t i = 0; i < drain->streams.count; i++) {
		struct stream *stream = &drain->streams.list[i];
		const struct conduit *conduit = stream->own;

		if (!conduit)
			continue;
		err |= output_file_close(&stream->file);
		free(stream->file.mender);
		close(conduit->pipe[0]);
		close(conduit->pipe[1]);
	}
	err |= output_close(&self->output);
	if (self->snapshots)
		err |= self->snapshots->ops->close(self->snapshots);
	free(self);
	return err;
}

int splicer_create(struct drain *drain)
{
	struct splicer *self = calloc(1, sizeof(*self));

	if (!self)
		return fail("out of memory");
	self->mover = (struct mover){
		.start_stream = splicer_start_stream,
		.completed = splicer_completed,
		.save = splicer_save,
		.count = splicer_count,
		.close = splicer_close,
	};
	drain->mover = &self->mover;
	if (output_open(&self->output, drain->delivery->output, drain->session,
			drain->manifest.ledger) ||
	    resume_output(&self->output))
		return -1;
	self->snapshots = outlet_create(drain->delivery, &drain->manifest);
	return self->snapshots ? self->snapshots->ops->describe(self->snapshots) : -1;
}
