// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends packets, and what describes them, to 'ktape receive'. That has the same writers of
 * files as this machine, so nothing here knows a format or names a file.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "daemon/outlet.h"
#include "wire/frame.h"

/* A lost frame costs one part of a text. */
#define TEXT_PART (32U << 10)

/* Where frames can be lost, the description is sent again, in a tenth of the time at most. */
#define REPEAT_NS NSEC_PER_SEC
#define REPEAT_SHARE 10
#define NR_ENDINGS 3
#define ENDING_PAUSE_US 20000

#define PIECES_PER_ANSWER 8
#define FRAMES_PER_NOTE 4096

/* What the receiver has been told of the trace, or of a snapshot. */
struct transfer {
	const struct manifest *manifest;
	uint32_t snapshot;
	enum snapshot_kind kind;
	bool is_described;
	uint32_t text_lengths[NR_TEXTS];
};

struct sender_note {
	uint64_t id;
	uint32_t sequence;
	uint32_t nr_snapshots;
};

struct sender {
	struct outlet outlet;
	struct link link;
	uint64_t id;
	uint32_t sequence;
	uint32_t reserved; /* the next daemon would go on from this number */
	uint32_t nr_snapshots;
	bool has_failed;
	int64_t repeat_at;
	struct transfer trace;
	struct scratch packed;
};

static bool is_lossy(const struct sender *self)
{
	return self->link.address->kind == ADDRESS_UDP ||
	       self->link.address->kind == ADDRESS_SERIAL;
}

/* A receiver ignores frames whose numbers it has passed, so none is used before it is noted. */
static void reserve_frames(struct sender *self)
{
	const struct sender_note note = { self->id, self->sequence + FRAMES_PER_NOTE,
					  self->nr_snapshots };
	struct ledger *ledger = self->outlet.manifest->ledger;

	self->reserved = note.sequence;
	ledger_put(ledger, LEDGER_SENDER, 0, &note, sizeof(note));
	ledger_commit(ledger);
}

static void begin_or_resume(struct sender *self)
{
	struct sender_note note = {};

	if (!ledger_get(self->outlet.manifest->ledger, LEDGER_SENDER, 0, &note, sizeof(note)) &&
	    getrandom(&note.id, sizeof(note.id), GRND_INSECURE) < 0)
		note.id = monotonic_ns();
	self->id = note.id;
	self->sequence = note.sequence;
	self->nr_snapshots = note.nr_snapshots;
	reserve_frames(self);
}

/* The header and the ring's bytes are gathered by the kernel, so nothing is copied here. */
static void send_frames(struct sender *self, const struct message *head, const uint8_t *data,
			size_t size)
{
	const size_t room = link_best_size(&self->link) - sizeof(struct frame);
	size_t head_size = head->head_size;

	do {
		const size_t length = MIN(size, room - head_size);
		struct frame frame = {
			.magic = FRAME_MAGIC,
			.version = FRAME_VERSION,
			.flags = (head_size ? FRAME_FIRST : 0) | (length == size ? FRAME_LAST : 0),
			.sender = self->id,
			.sequence = self->sequence++,
			.length = head_size + length,
			.payload_crc = crc32c(crc32c(0, head, head_size), data, length),
		};
		struct iovec parts[] = { { &frame, sizeof(frame) },
					 { (void *)head, head_size },
					 { (void *)data, length } };

		if (self->sequence == self->reserved)
			reserve_frames(self);
		frame.own_crc = frame_own_crc(&frame);
		link_write(&self->link, 0, parts, 3);
		head_size = 0;
		data += length;
		size -= length;
	} while (size && !self->link.error);
}

static void send_message(struct sender *self, struct message *head, size_t own_size,
			 const void *data, size_t size)
{
	const bool packs =
		size && (head->type < MESSAGE_PACKET || self->outlet.manifest->storage.compression);
	uint8_t *packed = packs ? scratch_get(&self->packed, size) : NULL;
	const ssize_t packed_size = packed ? block_compress(packed, size, data, size) : -1;

	head->head_size = MESSAGE_MIN_HEAD + own_size;
	head->data_size = size;
	head->flags = packed_size < 0 ? 0 : MESSAGE_IS_COMPRESSED;
	if (packed_size < 0)
		send_frames(self, head, data ?: "", size);
	else
		send_frames(self, head, packed, packed_size);
}

static void send_description(struct sender *self, const struct transfer *transfer)
{
	const struct manifest *manifest = transfer->manifest;
	const struct image *image = &manifest->image;
	struct message head = {
		.type = MESSAGE_DESCRIPTION,
		.snapshot = transfer->snapshot,
		.description = {
			.nr_streams = manifest->nr_streams,
			.keep = manifest->keep,
			.text_lengths = { image->metadata_length, image->maps_length, image->legend_length },
			.compression = manifest->storage.compression,
			.checksum = manifest->storage.checksum,
			.is_direct = manifest->storage.is_direct,
			.rotates = manifest->rotates,
			.snapshot_kind = transfer->kind,
		},
	};
	struct output_text data;

	memcpy(head.description.host, manifest->host, sizeof(manifest->host));
	memcpy(head.description.name, manifest->name, sizeof(manifest->name));
	if (!output_text_begin(&data)) {
		self->has_failed = true;
		return;
	}
	fwrite(&image->info, image->info.size, 1, data.stream);
	for (uint32_t id = 0; id < image->info.nr_channels; id++)
		fwrite(&image->channels[id], image->channels[id].size, 1, data.stream);
	for (uint32_t i = 0; i < manifest->nr_streams; i++)
		fwrite(&manifest->streams[i], sizeof(*manifest->streams), 1, data.stream);
	if (fclose(data.stream))
		self->has_failed = fail("out of memory");
	else
		send_message(self, &head, sizeof(head.description), data.data, data.size);
	free(data.data);
}

static void send_text(struct sender *self, struct transfer *transfer, enum text_kind kind,
		      const char *text, uint32_t length)
{
	for (uint32_t *sent = &transfer->text_lengths[kind]; *sent < length;) {
		struct message head = { .type = MESSAGE_TEXT,
					.snapshot = transfer->snapshot,
					.text = { kind, *sent } };
		const uint32_t size = MIN(length - *sent, TEXT_PART);

		send_message(self, &head, sizeof(head.text), text + *sent, size);
		*sent += size;
	}
}

static void forget(struct transfer *transfer)
{
	transfer->is_described = false;
	memset(transfer->text_lengths, 0, sizeof(transfer->text_lengths));
}

static void bring_up_to_date(struct sender *self, struct transfer *transfer)
{
	const struct image *image = &transfer->manifest->image;
	const int64_t start = monotonic_ns();
	const bool repeats = is_lossy(self) && !transfer->snapshot && start >= self->repeat_at;

	if (repeats)
		forget(transfer);
	send_text(self, transfer, TEXT_METADATA, image->metadata, image->metadata_length);
	send_text(self, transfer, TEXT_MAPS, image->maps, image->maps_length);
	send_text(self, transfer, TEXT_LEGEND, image->legend, image->legend_length);
	if (!transfer->is_described)
		send_description(self, transfer);
	transfer->is_described = true;
	if (repeats) {
		link_flush(&self->link);
		self->repeat_at = start + MAX(REPEAT_NS, REPEAT_SHARE * (monotonic_ns() - start));
	}
}

static int ask(struct sender *self)
{
	const char *name = self->link.address->text;
	struct answer answer;

	send_message(self, &(struct message){ .type = MESSAGE_ASK }, 0, NULL, 0);
	do {
		link_read(&self->link, &answer, sizeof(answer));
	} while (answer.magic == FRAME_MAGIC && answer.status == ANSWER_WORKING);
	if (self->link.error)
		return 0;
	if (answer.magic != FRAME_MAGIC)
		return fail("what answers at %s is not 'ktape receive'; check the port", name);
	if (answer.status == ANSWER_BUSY)
		return fail(
			"the receiver at %s has no place for another sender; give it --many, or use another",
			name);
	return answer.status ?
		       fail("the receiver at %s cannot write the trace; its messages say why",
			    name) :
		       0;
}

static int frames_commit(struct outlet *outlet)
{
	struct sender *self = (struct sender *)outlet;
	int ret;

	if (self->has_failed)
		return -1;
	ret = self->link.address->kind == ADDRESS_TCP && ask(self) ? -1 : link_settle(&self->link);
	self->has_failed = ret < 0;
	if (ret)
		forget(&self->trace);
	return ret;
}

static int frames_describe(struct outlet *outlet)
{
	struct sender *self = (struct sender *)outlet;
	int ret = self->has_failed ? -1 : OUTLET_AGAIN;

	for (self->trace.is_described = false; ret == OUTLET_AGAIN; ret = frames_commit(outlet))
		bring_up_to_date(self, &self->trace);
	return ret;
}

static int frames_put(struct outlet *outlet, const struct parcel *parcel)
{
	const struct ktape_packet *packet = &parcel->packet;
	const struct image *image = &outlet->manifest->image;
	struct sender *self = (struct sender *)outlet;
	const uint64_t before = self->link.bytes;
	struct message head = {
		.type = parcel->kind == PARCEL_TURN ? MESSAGE_TURN : MESSAGE_PACKET,
		.packet = {
			.stream = parcel->stream,
			.chunk = parcel->chunk,
			.number = parcel->number,
			.seq = packet->seq,
			.time_begin = packet->time_begin,
			.time_end = packet->time_end,
			.total_lost = packet->total_lost,
			.tag = packet->tag,
			.size = packet->used,
			.nr_events = packet->nr_events,
			.flags = (parcel->is_cut ? PACKET_IS_CUT : 0) |
				 (parcel->begins_capture ? PACKET_BEGINS_CAPTURE : 0),
			.text_lengths = { packet->metadata_length, image->maps_length, image->legend_length },
		},
	};

	if (self->has_failed || parcel->kind == PARCEL_QUIET)
		return -self->has_failed;
	/* A chunk's summaries have the counts at its end. */
	self->trace.is_described &= parcel->kind != PARCEL_TURN;
	bring_up_to_date(self, &self->trace);
	send_message(self, &head, sizeof(head.packet), parcel->data,
		     parcel->data ? packet->used : 0);
	outlet->bytes += self->link.bytes - before;
	return 0;
}

/* The description goes with it, for its final counts. */
static int send_end(struct sender *self, struct transfer *transfer)
{
	struct message end = { .type = MESSAGE_END,
			       .snapshot = transfer->snapshot,
			       .end.nr_snapshots = self->nr_snapshots };
	int ret = self->has_failed ? -1 : OUTLET_AGAIN;

	for (uint32_t i = 0; i < transfer->manifest->nr_streams; i++)
		end.end.nr_packets += transfer->manifest->streams[i].nr_packets;

	for (transfer->is_described = false; ret == OUTLET_AGAIN;
	     ret = frames_commit(&self->outlet)) {
		for (int i = 0; i < (is_lossy(self) ? NR_ENDINGS : 1); i++) {
			if (is_lossy(self)) {
				forget(transfer);
				usleep(ENDING_PAUSE_US);
			}
			if (transfer->manifest->image.info.nr_channels)
				bring_up_to_date(self, transfer);
		}
		for (int i = 0; i < (is_lossy(self) ? NR_ENDINGS : 1); i++)
			send_message(self, &end, transfer->snapshot ? 0 : sizeof(end.end), NULL, 0);
		link_flush(&self->link);
		forget(transfer);
	}
	return ret;
}

static int send_piece(struct sender *self, const struct transfer *transfer, uint32_t place,
		      struct image_stream *stream, uint32_t index)
{
	struct message head = { .type = MESSAGE_PIECE, .snapshot = transfer->snapshot };
	const uint8_t *data;
	struct piece piece;
	const int ret = stream->image->ops->get(stream, index, &piece);

	if (ret)
		return MIN(ret, 0);
	data = image_load(stream, &piece, 0, 0);
	if (!data)
		return -1;
	head.packet = (struct wire_packet){
		.stream = place,
		.number = index,
		.seq = piece.seq,
		.time_begin = piece.time_begin,
		.time_end = piece.time_end,
		.total_lost = piece.total_lost,
		.tag = piece.tag,
		.size = piece.size,
		.nr_events = piece.nr_events,
		.lost_before = piece.lost_before,
		.events_before = piece.events_before,
		.position = piece.position,
	};
	send_message(self, &head, sizeof(head.packet), data, piece.size);
	return 0;
}

static int send_stream(struct sender *self, const struct transfer *transfer, uint32_t place,
		       struct image_stream *stream)
{
	for (uint32_t first = 0, end; first < stream->nr_pieces; first = end) {
		int ret;

		end = MIN(first + PIECES_PER_ANSWER, stream->nr_pieces);
		do {
			for (uint32_t index = first; index < end; index++) {
				if (send_piece(self, transfer, place, stream, index))
					return -1;
			}
			ret = frames_commit(&self->outlet);
		} while (ret == OUTLET_AGAIN);
		if (ret)
			return ret;
		if (stream->image->ops->release)
			stream->image->ops->release(stream, end);
	}
	return 0;
}

static int list_stream(struct manifest *manifest, struct image_stream *stream,
		       struct image_totals *totals)
{
	struct manifest_stream *entry =
		manifest_add_stream(manifest, stream->channel->channel, stream->number);
	const uint32_t format = stream->channel->format;

	if (!entry)
		return -1;
	entry->nr_packets = stream->nr_pieces;
	entry->total_lost = stream->total_lost;
	for (uint32_t index = 0; index < stream->nr_pieces; index++) {
		struct piece piece;

		if (stream->image->ops->get(stream, index, &piece))
			continue;
		entry->nr_events += piece.nr_events;
		totals->bytes += piece.size;
		if (!index) {
			totals->nr_earlier += format_is_side_data(format) ? 0 : piece.events_before;
			totals->nr_lost += stream->total_lost - piece.lost_before;
		}
	}
	if (format == KTAPE_FORMAT_XTRACE)
		totals->nr_instructions += entry->nr_events;
	else if (!format_is_xtrace(format))
		totals->nr_events += entry->nr_events;
	return 0;
}

static int frames_save(struct outlet *outlet, struct image *image, enum snapshot_kind kind,
		       struct image_totals *totals)
{
	struct sender *self = (struct sender *)outlet;
	struct manifest manifest = *outlet->manifest;
	struct transfer transfer = { .manifest = &manifest,
				     .snapshot = ++self->nr_snapshots,
				     .kind = kind };
	int err = -self->has_failed;

	reserve_frames(self);
	manifest.image = *image;
	manifest.streams = NULL;
	manifest.nr_streams = 0;
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		for (uint32_t number = 0; !err && number < image->channels[id].stream_limit;
		     number++) {
			struct image_stream *stream;

			err = image->ops->open(image, id, number, &stream);
			if (err || !stream)
				continue;
			err = list_stream(&manifest, stream, totals) ?:
				      send_stream(self, &transfer, manifest.nr_streams - 1, stream);
			image->ops->close(stream);
		}
	}
	err = err ?: send_end(self, &transfer);
	free(manifest.streams);
	if (!err && kind == SNAPSHOT_TRIGGERED)
		say("a trigger took a snapshot, which has been sent");
	return err;
}

static void sender_free(struct sender *self)
{
	link_close(&self->link);
	free(self->packed.data);
	free(self);
}

static int frames_close(struct outlet *outlet)
{
	struct sender *self = (struct sender *)outlet;
	const int err = send_end(self, &self->trace);

	sender_free(self);
	return err;
}

struct outlet *outlet_create_frames(const struct delivery *delivery,
				    const struct manifest *manifest)
{
	static const struct outlet_ops ops = {
		.describe = frames_describe,
		.put = frames_put,
		.commit = frames_commit,
		.save = frames_save,
		.close = frames_close,
	};
	struct sender *self = malloc(sizeof(*self));

	if (!self) {
		say("out of memory");
		return NULL;
	}
	*self = (struct sender){ .outlet = { &ops, manifest, URGENCY_SOME },
				 .trace.manifest = manifest };
	begin_or_resume(self);
	if (!link_open(&self->link, &delivery->address, delivery->baud, delivery->rate,
		       &self->outlet.urgency) &&
	    !link_check_peer(&self->link))
		return &self->outlet;
	sender_free(self);
	return NULL;
}
