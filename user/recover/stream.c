// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "base/progress.h"
#include "recover/check.h"
#include "recover/salvage.h"
#include "recover/stream.h"

#define ADDRESSES_AT_ONCE 64

/* In all open streams. More would take interrupts that wrote 256 MiB above unfinished records. */
#define MAX_UNSEALED (1U << 16)

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct stream {
	struct image_stream public;
	struct session *session;
	struct record record; /* its extra bytes are the pages' addresses */
	struct ktape_dump_stream layout;
	struct salvage salvage;
	bool has_ring;
	bool knows_position; /* of the unsealed pieces */
	uint64_t oldest;
	uint32_t nr_sealed;
	struct piece *unsealed; /* the pieces after these are gone */
	uint32_t nr_unsealed;
};

static struct stream *to_stream(struct image_stream *public)
{
	return container_of(public, struct stream, public);
}

/* Pages that are neighbours in memory too take one read. */
static bool read_pages(struct stream *stream, const uint64_t *pages, uint32_t skip, void *buffer,
		       uint32_t size)
{
	const struct journal *journal = &stream->session->journal;

	while (size) {
		const uint64_t address = *pages++ + skip;
		uint32_t part = journal->page_size - skip;

		for (; part < size && *pages == address + part; pages++)
			part += journal->page_size;
		part = MIN(part, size);
		if (!memory_read(journal->memory, address, buffer, part))
			return false;
		buffer += part;
		size -= part;
		skip = 0;
	}
	return true;
}

/* @offset is in the stream's file. */
static bool read_bytes(struct stream *stream, uint64_t offset, void *buffer, uint32_t size)
{
	const struct journal *journal = &stream->session->journal;
	const uint32_t page_size = journal->page_size;

	while (size) {
		uint64_t pages[ADDRESSES_AT_ONCE];
		const uint32_t skip = offset % page_size;
		const uint32_t part = MIN(size, ADDRESSES_AT_ONCE * page_size - skip);
		const uint64_t from = offset / page_size * sizeof(*pages);
		const size_t length = howmany(skip + part, page_size) * sizeof(*pages);

		if (from + length > stream->record.extra_size ||
		    !journal_read(journal, stream->record.extra + from, pages, length) ||
		    !read_pages(stream, pages, skip, buffer, part))
			return false;
		offset += part;
		buffer += part;
		size -= part;
	}
	return true;
}

static bool read_desc(struct stream *stream, uint64_t place, struct ktape_packet_desc *desc)
{
	return read_bytes(stream, stream->layout.desc_offset + place * sizeof(*desc), desc,
			  sizeof(*desc));
}

static bool read_note(struct stream *stream, uint64_t place, struct ktape_packet_note *note)
{
	return read_bytes(stream, stream->layout.note_offset + place * sizeof(*note), note,
			  sizeof(*note));
}

static bool is_sound_desc(const struct stream *stream, const struct ktape_packet_desc *desc,
			  uint64_t seq)
{
	return desc->seq == seq && desc->time_begin && desc->time_begin <= desc->time_end &&
	       desc->used >= stream->salvage.header_size &&
	       desc->used <= stream->salvage.packet_size && desc->nr_events <= desc->used &&
	       desc->nr_events <= desc->total_events;
}

static bool get_desc(struct stream *stream, uint64_t seq, struct ktape_packet_note *note)
{
	*note = (struct ktape_packet_note){};
	if (!read_desc(stream, seq % stream->salvage.nr_packets, &note->desc))
		return false;
	note->lost_before = note->desc.total_lost;
	return is_sound_desc(stream, &note->desc, seq);
}

/* A note can lie in two pages, so its end may be zeros or noise although its start is good. */
static bool get_note(struct stream *stream, uint64_t seq, struct ktape_packet_note *note)
{
	const struct ktape_packet_desc *desc = &note->desc;
	struct ktape_packet_note other;

	return read_note(stream, seq % stream->salvage.nr_packets, note) &&
	       is_sound_desc(stream, desc, seq) && note->lost_before <= desc->total_lost &&
	       note->origin <= note->bytes_before &&
	       note->bytes_before >= desc->total_events - desc->nr_events &&
	       note->bytes_before / stream->salvage.packet_size <= seq &&
	       (desc->used || !get_desc(stream, seq, &other) || !other.desc.used);
}

static int check(struct stream *stream, struct piece *piece)
{
	struct checker *checker = stream->session->checker;

	return checker ? checker_check(checker, &stream->public, piece) : 0;
}

static int get_sealed(struct stream *stream, uint64_t seq, struct piece *piece)
{
	struct ktape_packet_note note;
	int ret = PIECE_IS_GONE;

	if (get_note(stream, seq, &note)) {
		*piece = piece_from_note(&note, stream->public.channel);
		ret = check(stream, piece);
	}
	if (ret == PIECE_IS_GONE && get_desc(stream, seq, &note)) {
		*piece = piece_from_note(&note, stream->public.channel);
		piece->position = UNKNOWN_POSITION;
		ret = check(stream, piece);
	}
	return ret;
}

/* A time of zero comes from a descriptor that is missing. */
static int get_unsealed(struct stream *stream, uint32_t index, struct piece *piece)
{
	if (index >= stream->nr_unsealed)
		return PIECE_IS_GONE;
	*piece = stream->unsealed[index];
	if (!stream->knows_position)
		piece->position = UNKNOWN_POSITION;
	if (!piece->time_begin || piece->time_begin > piece->time_end ||
	    piece->nr_events > piece->size)
		return PIECE_IS_GONE;
	return check(stream, piece);
}

static int stream_get(struct image_stream *public, uint32_t index, struct piece *piece)
{
	struct stream *stream = to_stream(public);

	progress_add(1);
	if (index < stream->nr_sealed)
		return get_sealed(stream, stream->oldest + index, piece);
	return get_unsealed(stream, index - stream->nr_sealed, piece);
}

static int stream_read(struct image_stream *public, const struct piece *piece, uint32_t offset,
		       void *buffer, uint32_t size)
{
	struct stream *stream = to_stream(public);
	const uint64_t start = (uint64_t)stream->layout.data_offset + piece->place;

	return read_bytes(stream, start + offset, buffer, size) ? 0 : PIECE_IS_GONE;
}

static uint64_t count_sealed(struct stream *stream)
{
	const struct salvage *ring = &stream->salvage;
	struct ktape_packet_note note;
	struct ktape_ring_meta meta;
	uint64_t sealed = 0;

	if (read_bytes(stream, 0, &meta, sizeof(meta)) && meta.magic == KTAPE_RING_MAGIC &&
	    meta.nr_packets == ring->nr_packets && meta.packet_size == ring->packet_size &&
	    meta.sealed < ADDRESS_LIMIT)
		return meta.sealed;

	stream->session->is_damaged = true;
	for (uint32_t place = 0; place < ring->nr_packets; place++) {
		if (read_note(stream, place, &note) && note.desc.seq % ring->nr_packets == place &&
		    note.desc.seq < ADDRESS_LIMIT &&
		    is_sound_desc(stream, &note.desc, note.desc.seq))
			sealed = MAX(sealed, note.desc.seq + 1);
	}
	return sealed;
}

static void salvage_get_desc(struct salvage *salvage, uint32_t index,
			     struct ktape_packet_desc *desc)
{
	if (!read_desc(container_of(salvage, struct stream, salvage), index, desc))
		*desc = (struct ktape_packet_desc){};
}

static void salvage_take(struct salvage *salvage, const struct piece *piece)
{
	struct stream *stream = container_of(salvage, struct stream, salvage);
	const uint32_t index = stream->public.nr_pieces++ - stream->nr_sealed;

	if (index != stream->nr_unsealed || stream->session->nr_unsealed == MAX_UNSEALED)
		return;
	if (powerof2(index)) {
		struct piece *pieces =
			reallocarray(stream->unsealed, MAX(2 * index, 1), sizeof(*pieces));

		if (!pieces)
			return;
		stream->unsealed = pieces;
	}
	stream->unsealed[stream->nr_unsealed++] = *piece;
	stream->session->nr_unsealed++;
}

static void find_last_note(struct stream *stream)
{
	struct salvage *salvage = &stream->salvage;

	stream->knows_position =
		!salvage->sealed || get_note(stream, salvage->sealed - 1, &salvage->last);
	if (!stream->knows_position && !get_desc(stream, salvage->sealed - 1, &salvage->last))
		salvage->last = (struct ktape_packet_note){};
	salvage->total_lost = salvage->last.desc.total_lost;
}

/* A writer that opens a packet puts its time in the descriptor, and leaves the note alone. */
static bool is_reused(struct stream *stream, uint64_t seq)
{
	struct ktape_packet_note note;
	struct ktape_packet_desc desc;

	return get_note(stream, seq, &note) &&
	       read_desc(stream, seq % stream->salvage.nr_packets, &desc) && desc.seq == seq &&
	       desc.time_begin > note.desc.time_begin;
}

/* Without the ring, the place after the last sealed packet cannot be trusted. */
static uint64_t guess_oldest(struct stream *stream)
{
	const struct salvage *salvage = &stream->salvage;
	uint64_t seq = salvage->sealed - MIN(salvage->sealed, salvage->nr_packets - 1);

	while (seq < salvage->sealed && is_reused(stream, seq))
		seq++;
	return seq;
}

/* If the ring is missing, one piece that is gone stands for all that was not sealed. */
static void find_pieces(struct stream *stream)
{
	struct salvage *salvage = &stream->salvage;

	salvage->sealed = count_sealed(stream);
	find_last_note(stream);
	stream->has_ring = memory_read(stream->session->journal.memory, stream->layout.ring,
				       &salvage->ring, sizeof(salvage->ring)) &&
			   salvage->ring.magic == KTAPE_RING_MAGIC;
	stream->oldest = stream->has_ring ? salvage_oldest(salvage) : guess_oldest(stream);
	stream->nr_sealed = salvage->sealed - stream->oldest;
	stream->public.nr_pieces = stream->nr_sealed + !stream->has_ring;
	if (stream->has_ring)
		salvage_unsealed(salvage);
	stream->public.total_lost = salvage->total_lost;
}

static int stream_open(struct image *image, uint32_t id, uint32_t number,
		       struct image_stream **public)
{
	struct session *session = container_of(image, struct session, image);
	const struct ktape_channel_info *channel = &image->channels[id];
	struct ktape_dump_stream layout;
	struct record record = {};
	struct stream *stream;

	*public = NULL;
	if (number >= channel->stream_limit)
		return 0;
	record.extra = session->streams[id][number];
	if (!record.extra || !journal_next(&session->journal, &record) ||
	    !journal_read_fixed(&session->journal, &record, &layout, sizeof(layout)))
		return 0;
	/* A stream costs time by its size, so the journal must have paid for that. */
	if (record.extra_size / sizeof(uint64_t) <
	    channel->buffer_size / session->journal.page_size) {
		session->is_damaged = true;
		return 0;
	}
	stream = malloc(sizeof(*stream));
	if (!stream)
		return fail("out of memory");
	*stream = (struct stream){
		.public = { .image = image, .channel = channel, .number = number },
		.session = session,
		.record = record,
		.layout = layout,
		.salvage = { .packet_size = channel->packet_size,
			     .nr_packets = channel->buffer_size / channel->packet_size,
			     .header_size = channel->header_size,
			     .get_desc = salvage_get_desc,
			     .take = salvage_take },
	};
	find_pieces(stream);
	*public = &stream->public;
	return 0;
}

static void stream_close(struct image_stream *public)
{
	struct stream *stream = to_stream(public);

	stream->session->nr_unsealed -= stream->nr_unsealed;
	free(stream->unsealed);
	free(stream);
}

const struct image_ops stream_ops = {
	.open = stream_open,
	.get = stream_get,
	.read = stream_read,
	.close = stream_close,
};

static void survey_stream(struct stream *stream, struct survey *survey)
{
	survey->nr_streams++;
	survey->nr_without_ring += !stream->has_ring;
	survey->nr_pieces += stream->public.nr_pieces;
	survey->nr_lost += stream->salvage.total_lost - stream->salvage.nr_torn;
	survey->nr_torn += stream->salvage.nr_torn;
	for (uint32_t index = 0; index < stream->public.nr_pieces; index++) {
		struct piece piece;

		if (stream_get(&stream->public, index, &piece)) {
			survey->nr_gone++;
			continue;
		}
		survey->bytes += piece.size;
		survey->nr_events += piece.nr_events;
	}
}

int survey_channel(struct session *session, uint32_t channel, struct survey *survey)
{
	survey->nr_lost += session->image.channels[channel].lost_unplaced;
	for (uint32_t number = 0; number < session->image.channels[channel].stream_limit;
	     number++) {
		struct image_stream *public;

		if (stream_open(&session->image, channel, number, &public))
			return -1;
		if (!public)
			continue;
		survey_stream(to_stream(public), survey);
		stream_close(public);
	}
	return 0;
}
