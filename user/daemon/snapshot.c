// SPDX-License-Identifier: GPL-2.0-or-later
/* A snapshot's file, as an image. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/connect.h"
#include "daemon/snapshot.h"

#define RETRY_INTERVAL_MS 20
#define PATIENCE_MS 30000

struct snapshot {
	struct image image;
	int fd;
};

struct snapshot_stream {
	struct image_stream stream;
	uint64_t first_seq;
	int fd;
};

static int refuse_read(int err)
{
	return err ? fail("cannot read the snapshot: %s", strerror(-err)) : 0;
}

static int open_stream(struct image *image, uint32_t channel, uint32_t number,
		       struct image_stream **result)
{
	const int fd = ((struct snapshot *)image)->fd;
	struct ktape_snapshot_stream query = { .channel = channel, .stream = number };
	const int err = ktape_snapshot_get_stream(fd, &query);
	struct snapshot_stream *new;

	*result = NULL;
	if (err)
		return err == -ENXIO ? 0 : refuse_read(err);
	new = malloc(sizeof(*new));
	if (!new)
		return fail("out of memory");
	*new = (struct snapshot_stream){
		{ image, &image->channels[channel], number, query.nr_packets, query.total_lost },
		query.first_seq,
		fd,
	};
	*result = &new->stream;
	return 0;
}

static int call(const struct image_stream *stream, struct ktape_snapshot_read *request)
{
	request->channel = stream->channel->channel;
	request->stream = stream->number;
	return refuse_read(
		ktape_snapshot_copy(((const struct snapshot_stream *)stream)->fd, request));
}

static uint64_t seq_of(const struct image_stream *stream, uint32_t index)
{
	return ((const struct snapshot_stream *)stream)->first_seq + index;
}

static int get_piece(struct image_stream *stream, uint32_t index, struct piece *piece)
{
	const struct ktape_channel_info *channel = stream->channel;
	struct ktape_snapshot_read request = { .seq = seq_of(stream, index) };
	const struct ktape_packet_desc *desc = &request.note.desc;

	if (call(stream, &request))
		return -1;
	*piece = piece_from_note(&request.note, channel);
	if (channel->format == KTAPE_FORMAT_CTF)
		piece->size = desc->nr_events ? piece->size - KTAPE_CTF_TAG_PADDING(desc->tag) : 0;
	return 0;
}

static int read_piece(struct image_stream *stream, const struct piece *piece, uint32_t offset,
		      void *buffer, uint32_t size)
{
	struct ktape_snapshot_read request = {
		.seq = piece->seq,
		.offset = piece->place % stream->channel->packet_size + offset,
		.length = size,
		.buffer = (uintptr_t)buffer,
	};

	return call(stream, &request);
}

static void release_pieces(struct image_stream *stream, uint32_t index)
{
	struct ktape_snapshot_read request = { .flags = KTAPE_READ_RELEASE,
					       .seq = seq_of(stream, index) };

	call(stream, &request);
}

static void close_stream(struct image_stream *stream)
{
	free(stream);
}

static const struct image_ops snapshot_ops = {
	.open = open_stream,
	.get = get_piece,
	.read = read_piece,
	.release = release_pieces,
	.close = close_stream,
};

/* The metadata comes after the snapshot, and so describes every event in it. */
static int save(struct image *image, int session, struct outlet *outlet, enum snapshot_kind kind,
		struct image_totals *totals)
{
	int err = image_query(image, session) ?: image_query_texts(image, session, UINT32_MAX);

	if (!err)
		err = image->info.nr_channels ? outlet->ops->save(outlet, image, kind, totals) :
						fail("the session has no channels");
	image_free_texts(image);
	return err;
}

/* Snapshots take turns. */
static int open_snapshot(int session, struct ktape_snapshot *request)
{
	int fd, waited_ms = 0;

	while ((fd = ktape_snapshot_open(session, request)) == -EBUSY && waited_ms < PATIENCE_MS) {
		usleep(RETRY_INTERVAL_MS * 1000);
		waited_ms += RETRY_INTERVAL_MS;
	}
	return fd;
}

int snapshot_save(int session, struct outlet *outlet, enum snapshot_kind kind,
		  struct ktape_snapshot *request, struct image_totals *totals)
{
	struct snapshot snapshot = { .image.ops = &snapshot_ops,
				     .fd = open_snapshot(session, request) };
	int err;

	if (snapshot.fd == -EAGAIN)
		return SNAPSHOT_NONE;
	if (snapshot.fd == -EBUSY)
		return fail(
			"another snapshot of this session is still being saved; try again when it is done");
	if (snapshot.fd == -EPERM)
		return fail(LOCKED_DOWN);
	if (snapshot.fd == -ENOTTY)
		return fail("the loaded module is too old for snapshots; reload it");
	if (snapshot.fd < 0)
		return fail("cannot take a snapshot: %s", strerror(-snapshot.fd));

	err = save(&snapshot.image, session, outlet, kind, totals);
	if (!err)
		ktape_call(snapshot.fd, KTAPE_IOC_SNAPSHOT_DONE, NULL);
	else if (request->flags & KTAPE_SNAPSHOT_HELD)
		say("the trigger's snapshot is still held, and new events are lost once the buffers are full; 'ktape snapshot' saves it");
	close(snapshot.fd);
	return err;
}
