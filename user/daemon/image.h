/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A session that holds still: a snapshot, or what a crash dump has of one.
 * Functions that return an int return -1 after saying what went wrong.
 */
#ifndef KTAPE_IMAGE_H
#define KTAPE_IMAGE_H

#include "daemon/output.h"

/* A row of whole records: a packet without its header and padding, or a part of one. */
struct piece {
	uint64_t seq; /* one more than the piece before, unless some are missing between them */
	uint64_t time_begin;
	uint64_t time_end;
	uint64_t lost_before; /* events, in the whole stream */
	uint64_t total_lost; /* likewise, up to the piece's end */
	uint64_t events_before; /* likewise, but those that were written */
	uint64_t tag;
	uint64_t position; /* of its first byte in its xtrace capture, or UNKNOWN_POSITION */
	uint32_t size;
	uint32_t nr_events;
	uint32_t place; /* where its first byte is in the stream's buffer; for the image's use */
};

#define UNKNOWN_POSITION UINT64_MAX

#define IMAGE_MAX_METADATA (32U << 20)
#define IMAGE_MAX_STREAMS 8192 /* in a channel */

struct image_stream {
	struct image *image;
	const struct ktape_channel_info *channel;
	uint32_t number;
	uint32_t nr_pieces;
	uint64_t total_lost; /* up to its end, which may be after the last piece's */
};

/* What image_ops.get() returns for a piece that is missing or damaged. */
#define PIECE_IS_GONE 1

struct image_ops {
	/* Sets *@stream to NULL if there is no such stream. */
	int (*open)(struct image *image, uint32_t channel, uint32_t number,
		    struct image_stream **stream);
	int (*get)(struct image_stream *stream, uint32_t index, struct piece *piece);
	/* This too may return PIECE_IS_GONE. */
	int (*read)(struct image_stream *stream, const struct piece *piece, uint32_t offset,
		    void *buffer, uint32_t size);
	/* The pieces before @index are of no more use. Only a live image has this. */
	void (*release)(struct image_stream *stream, uint32_t index);
	void (*close)(struct image_stream *stream);
};

struct image {
	const struct image_ops *ops;
	struct ktape_session_info info; /* nr_channels, vector_bits, uuid and the clock */
	struct ktape_channel_info
		channels[KTAPE_MAX_CHANNELS]; /* a dump has only their tallies of the counts */
	const char *metadata;
	uint32_t metadata_length;
	const char *maps; /* whole lines */
	uint32_t maps_length;
	const char *legend; /* likewise */
	uint32_t legend_length;
};

/* All of a packet but its header. */
static inline struct piece piece_from_note(const struct ktape_packet_note *note,
					   const struct ktape_channel_info *channel)
{
	const struct ktape_packet_desc *desc = &note->desc;

	return (struct piece){
		.seq = desc->seq,
		.time_begin = desc->time_begin,
		.time_end = desc->time_end,
		.lost_before = note->lost_before,
		.total_lost = desc->total_lost,
		.events_before = desc->total_events - desc->nr_events,
		.tag = desc->tag,
		.position = note->bytes_before - note->origin,
		.size = desc->used - channel->header_size,
		.nr_events = desc->nr_events,
		.place = desc->seq * channel->packet_size % channel->buffer_size +
			 channel->header_size,
	};
}

/* What went into a trace. Saving adds to it. */
struct image_totals {
	uint64_t bytes;
	uint64_t nr_events;
	uint64_t nr_instructions;
	uint64_t nr_lost; /* events that the trace reports as lost */
	uint64_t nr_earlier; /* events and instructions that had been overwritten */
	uint64_t nr_gone; /* pieces */
	uint64_t nr_captures;
	uint64_t nr_unserved; /* threads that XRay or ovni had no stream for */
};

/* Writes an ordinary trace. */
int image_save(struct image *image, const char *path, const struct storage *storage,
	       struct image_totals *totals);

/* Takes the packets that are made of an image's CTF streams. @file is the taker's to use. */
struct ctf_taker {
	int (*open)(struct ctf_taker *taker, struct output_file *file);
	int (*put)(struct ctf_taker *taker, struct output_file *file,
		   const struct ktape_packet *packet, const void *data);
};

int image_give_ctf(struct image *image, struct ctf_taker *taker, struct image_totals *totals);

/* For a live session. The first takes its info and channels, and the second any text that has grown. */
int image_query(struct image *image, int session);
/* It takes the metadata only if it has less than @metadata_length. */
int image_query_texts(struct image *image, int session, uint32_t metadata_length);
void image_free_texts(struct image *image);

/* For what another machine, or a dump, says of a session. These print nothing. */
bool image_is_name(const char name[KTAPE_NAME_SIZE]);
bool image_has_sound_clock(const struct ktape_session_info *info);
bool image_has_channel(const struct image *image, const char *name);
/* Could it be the next of the image's channels? Its name is not looked at. */
bool image_takes_channel(const struct image *image, const struct ktape_channel_info *channel,
			 uint32_t vector_bits);

/* For the formats. */

/* Reads a piece's bytes from @from on, to @room bytes into memory that lasts until the next call. */
uint8_t *image_load(struct image_stream *stream, const struct piece *piece, uint32_t from,
		    size_t room);
/* Appends them to @file. */
int image_copy(struct image_stream *stream, const struct piece *piece, uint32_t from,
	       struct output_file *file);
int image_save_lanes(struct image *image, struct output *output, struct image_totals *totals);
int image_save_xtrace(struct image *image, struct output *output, struct image_totals *totals);

#endif /* KTAPE_IMAGE_H */
