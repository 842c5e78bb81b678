// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a CTF packet of each piece. Readers find missing packets by their sequence
 * numbers, and lost events by the difference between two packets' counts.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/ctf_wrap.h"
#include "daemon/image.h"

struct copy {
	struct image_stream *stream;
	struct ctf_taker *taker;
	struct output_file file;
	struct image_totals *totals;
	uint32_t index; /* of the next piece */
	uint32_t nr_gone; /* since the last packet */
	uint64_t lost_before; /* the first packet */
	struct ktape_packet last;
};

static int write_packet(struct copy *copy, const struct piece *piece, uint64_t total_lost)
{
	struct image_stream *stream = copy->stream;
	uint8_t *data = image_load(stream, piece, 0, stream->channel->header_size);
	struct ktape_packet packet = {
		.seq = piece->seq,
		.time_begin = piece->time_begin,
		.time_end = piece->time_end,
		.total_lost = total_lost,
		.nr_events = piece->nr_events,
	};

	if (!data)
		return -1;
	ctf_wrap(&packet, data, piece->size, stream->image->info.uuid, stream->channel,
		 stream->number);
	if (copy->taker->put(copy->taker, &copy->file, &packet, data))
		return -1;

	copy->totals->bytes += packet.used;
	copy->totals->nr_events += piece->nr_events;
	copy->totals->nr_lost += total_lost - copy->last.total_lost;
	copy->last = packet;
	copy->nr_gone = 0;
	return 0;
}

/* How many losses a packet can report, of the stream's @total. The first must report none. */
static uint64_t reportable(const struct copy *copy, uint64_t total)
{
	if (!copy->last.used)
		return 0;
	return MAX(total - MIN(total, copy->lost_before), copy->last.total_lost);
}

static int copy_piece(struct copy *copy)
{
	const struct image_ops *ops = copy->stream->image->ops;
	struct piece piece;
	int ret = ops->get(copy->stream, copy->index++, &piece);

	if (!ret && copy->last.used &&
	    (piece.seq <= copy->last.seq || piece.time_begin < copy->last.time_end))
		ret = PIECE_IS_GONE;
	if (ret == PIECE_IS_GONE) {
		copy->nr_gone++;
		copy->totals->nr_gone++;
		return 0;
	}
	if (ret)
		return ret;
	if (!copy->last.used) {
		copy->lost_before = piece.lost_before;
		copy->totals->nr_earlier += copy->nr_gone ? 0 : piece.events_before;
	}
	ret = write_packet(copy, &piece, reportable(copy, piece.total_lost));
	if (ops->release)
		ops->release(copy->stream, copy->index);
	return ret;
}

/* Whatever went missing after the last packet gets an empty one to report it. */
static int finish(struct copy *copy)
{
	const uint64_t total_lost = copy->stream->total_lost;
	struct piece empty = { .time_begin = copy->last.time_end, .time_end = copy->last.time_end };

	if (!copy->last.used && total_lost && !copy->nr_gone && write_packet(copy, &empty, 0))
		return -1;
	if (!copy->last.used ||
	    (!copy->nr_gone && reportable(copy, total_lost) == copy->last.total_lost))
		return 0;
	empty.seq = copy->last.seq + copy->nr_gone + 1;
	return write_packet(copy, &empty, reportable(copy, total_lost));
}

/* The streams take turns, so that in a live image no CPU's writers wait for another's file. */
static int copy_streams(struct copy *copies, uint32_t count)
{
	bool has_more = true;

	while (has_more) {
		has_more = false;
		for (struct copy *copy = copies; copy < copies + count; copy++) {
			if (copy->index == copy->stream->nr_pieces)
				continue;
			if (copy_piece(copy))
				return -1;
			has_more = true;
		}
	}
	for (uint32_t i = 0; i < count; i++) {
		if (finish(&copies[i]))
			return -1;
	}
	return 0;
}

struct batch {
	struct copy *copies;
	uint32_t count;
};

/* Copies the batch unless @err, and empties it. */
static int end_batch(struct batch *batch, int err)
{
	if (!err && batch->count)
		err = copy_streams(batch->copies, batch->count);
	for (; batch->count; batch->count--) {
		struct copy *copy = &batch->copies[batch->count - 1];

		err |= output_file_close(&copy->file);
		copy->stream->image->ops->close(copy->stream);
	}
	return err;
}

static int add_to_batch(struct batch *batch, struct image_stream *stream, struct ctf_taker *taker,
			struct image_totals *totals)
{
	struct copy *copies = reallocarray(batch->copies, batch->count + 1, sizeof(*copies));

	if (!copies) {
		stream->image->ops->close(stream);
		return fail("out of memory");
	}
	batch->copies = copies;
	copies[batch->count] = (struct copy){
		.stream = stream,
		.taker = taker,
		.file = OUTPUT_FILE(stream->channel, stream->number),
		.totals = totals,
	};
	return taker->open(taker, &copies[batch->count++].file);
}

/* A dump's streams can wait, so only one at a time takes memory. */
int image_give_ctf(struct image *image, struct ctf_taker *taker, struct image_totals *totals)
{
	struct batch batch = {};
	int err = 0;

	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		const struct ktape_channel_info *channel = &image->channels[id];

		if (channel->format != KTAPE_FORMAT_CTF)
			continue;
		for (uint32_t cpu = 0; cpu < channel->stream_limit && !err; cpu++) {
			struct image_stream *stream;

			err = image->ops->open(image, id, cpu, &stream);
			if (!err && stream)
				err = add_to_batch(&batch, stream, taker, totals);
			if (!image->ops->release)
				err = end_batch(&batch, err);
		}
	}
	err = end_batch(&batch, err);
	free(batch.copies);
	return err;
}
