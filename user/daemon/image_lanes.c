// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a file of each thread's pieces. The threads that were still there when the image was
 * taken are ended last, when it is known how late the trace goes on.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/image.h"
#include "daemon/mend.h"

#define THREAD_OF(tag) ((tag) & (KTAPE_THREAD_TAG_BEGINS - 1))

/* One of the pool's streams. */
struct copy {
	struct output_file file;
	struct mender mender;
};

struct saver {
	struct image *image;
	struct output *output;
	struct image_totals *totals;
	const struct ktape_channel_info *channel;
	uint8_t *packet;
	uint64_t *latest;
	uint64_t time_end;
};

static int end_life(struct saver *saver, struct copy *copy, enum life_end end, uint64_t until)
{
	struct life *life;
	int err;

	if (copy->file.fd < 0)
		return 0;
	err = mender_finish(&copy->mender, until);
	life = file_life(&copy->file);
	life->nr_events -= MIN(copy->mender.nr_dropped, life->nr_events);
	saver->totals->nr_events += life->nr_events;
	saver->totals->nr_earlier += copy->mender.nr_dropped;
	return roster_end(&copy->file, err ? LIFE_FAILED : end) | err;
}

static int begin_life(struct saver *saver, struct copy *copy, const struct piece *piece)
{
	if (end_life(saver, copy, LIFE_DAMAGED, 0) ||
	    roster_begin(&copy->file, piece->tag, piece->time_begin, true))
		return -1;
	mender_begin(&copy->mender, &copy->file);
	copy->mender.latest = saver->latest;
	return 0;
}

static bool goes_on(const struct copy *copy, const struct piece *piece)
{
	return copy->file.fd >= 0 && !(piece->tag & KTAPE_THREAD_TAG_BEGINS) &&
	       THREAD_OF(piece->tag) == THREAD_OF(file_life(&copy->file)->tag);
}

/* The piece's bytes are in @saver->packet. */
static int copy_piece(struct saver *saver, struct copy *copy, const struct piece *piece,
		      bool follows_gap)
{
	struct life *life;

	if (!goes_on(copy, piece) ? begin_life(saver, copy, piece) :
				    follows_gap && mender_skip(&copy->mender))
		return -1;
	life = file_life(&copy->file);
	life->tag = piece->tag;
	life->time_end = piece->time_end;
	life->nr_events += piece->nr_events;
	life->nr_lost += piece->total_lost - MIN(piece->lost_before, piece->total_lost);
	saver->time_end = MAX(saver->time_end, piece->time_end);
	if (mender_feed(&copy->mender, saver->packet, piece->size))
		return -1;
	return KTAPE_THREAD_TAG_END(piece->tag) ?
		       end_life(saver, copy, life_end_of(piece->tag), 0) :
		       0;
}

static int copy_stream(struct saver *saver, struct copy *copy, struct image_stream *stream)
{
	const struct image_ops *ops = saver->image->ops;
	uint64_t time = 0, lost_before = stream->total_lost;
	bool follows_gap = false;

	for (uint32_t index = 0; index < stream->nr_pieces; index++) {
		struct piece piece;
		int ret = ops->get(stream, index, &piece);

		if (!ret && (piece.size > saver->channel->packet_size ||
			     (piece.time_begin < time && goes_on(copy, &piece))))
			ret = PIECE_IS_GONE;
		ret = ret ?: ops->read(stream, &piece, 0, saver->packet, piece.size);
		if (ret < 0 || (!ret && piece.size && copy_piece(saver, copy, &piece, follows_gap)))
			return -1;
		if (ops->release)
			ops->release(stream, index + 1);
		follows_gap = ret || (follows_gap && !piece.size);
		saver->totals->nr_gone += !!ret;
		if (ret)
			continue;
		if (!index)
			saver->totals->nr_earlier += piece.events_before;
		lost_before = MIN(lost_before, piece.lost_before);
		time = piece.time_end;
	}
	saver->totals->nr_lost += stream->total_lost - lost_before;
	return follows_gap ? end_life(saver, copy, LIFE_DAMAGED, 0) : 0;
}

/* A flight recorder's trace begins with its oldest packet, and not with its session. */
static int find_start(struct saver *saver)
{
	const struct image_ops *ops = saver->image->ops;
	uint64_t start = UINT64_MAX;

	for (uint32_t number = 0; number < saver->channel->stream_limit; number++) {
		struct image_stream *stream;
		struct piece piece;
		int ret = PIECE_IS_GONE;

		if (ops->open(saver->image, saver->channel->channel, number, &stream))
			return -1;
		if (!stream)
			continue;
		for (uint32_t index = 0; ret == PIECE_IS_GONE && index < stream->nr_pieces; index++)
			ret = ops->get(stream, index, &piece);
		ops->close(stream);
		if (ret < 0)
			return -1;
		start = ret ? start : MIN(start, piece.time_begin);
	}
	saver->output->roster->legend.start = start;
	return 0;
}

static int copy_streams(struct saver *saver, struct copy *copies)
{
	const uint32_t count = saver->channel->stream_limit;
	int err = 0;

	for (uint32_t number = 0; number < count; number++) {
		struct image_stream *stream = NULL;

		copies[number].file = (struct output_file){
			.output = saver->output, .channel = saver->channel, .fd = -1, .index_fd = -1
		};
		err = err   ?:
			      saver->image->ops->open(saver->image, saver->channel->channel, number,
						      &stream);
		if (!stream)
			continue;
		err = copy_stream(saver, &copies[number], stream);
		saver->image->ops->close(stream);
	}
	for (uint32_t number = 0; number < count; number++)
		err |= end_life(saver, &copies[number], LIFE_RUNNING, err ? 0 : saver->time_end);
	return err;
}

int image_save_lanes(struct image *image, struct output *output, struct image_totals *totals)
{
	struct saver saver = { .image = image, .output = output, .totals = totals };
	struct copy *copies;
	int err;

	if (!output->roster)
		return 0;
	saver.channel = &output->roster->channel;
	saver.packet = malloc(saver.channel->packet_size);
	saver.latest = calloc(output->roster->legend.nr_cpus, sizeof(*saver.latest));
	copies = calloc(saver.channel->stream_limit, sizeof(*copies));
	if (saver.packet && saver.latest && copies)
		err = roster_claim(output->roster) ?:
			      find_start(&saver)   ?:
						     copy_streams(&saver, copies);
	else
		err = fail("out of memory");
	totals->bytes += output->own_bytes;
	totals->nr_lost += saver.channel->lost_unplaced;
	totals->nr_unserved += saver.channel->unserved;
	free(copies);
	free(saver.latest);
	free(saver.packet);
	return err;
}
