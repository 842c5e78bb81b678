// SPDX-License-Identifier: GPL-2.0-or-later
/* A snapshot's pieces wait in a spool until its end, and are then an image like any other. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/message.h"
#include "receive/intake.h"

#define MAX_PIECES (1U << 22)
#define ABSENT 0 /* no data begins there */

struct spooled_stream {
	struct image_stream stream;
	const struct spool *spool;
	uint64_t *offsets; /* of each piece's data */
	struct arrivals arrivals;
};

struct spooled {
	struct image image;
	const struct manifest *manifest;
	struct pulse *pulse;
	struct spooled_stream *streams; /* as in the manifest */
	uint64_t *offsets;
};

static int compare_streams(const void *left, const void *right)
{
	const struct manifest_stream *a = left, *b = right;

	return a->channel == b->channel ? (int)a->number - (int)b->number :
					  (int)a->channel - (int)b->channel;
}

static int open_stream(struct image *image, uint32_t channel, uint32_t number,
		       struct image_stream **stream)
{
	const struct spooled *self = (struct spooled *)image;
	const struct manifest *manifest = self->manifest;
	const struct manifest_stream key = { .channel = channel, .number = number };
	const struct manifest_stream *found = bsearch(&key, manifest->streams, manifest->nr_streams,
						      sizeof(*found), compare_streams);

	*stream = found ? &self->streams[found - manifest->streams].stream : NULL;
	return 0;
}

static int get_piece(struct image_stream *stream, uint32_t index, struct piece *piece)
{
	const struct spooled_stream *self = (struct spooled_stream *)stream;
	struct message head;

	if (self->offsets[index] == ABSENT)
		return PIECE_IS_GONE;
	if (spool_read(self->spool, self->offsets[index] - sizeof(head), &head, sizeof(head)))
		return -1;
	*piece = (struct piece){
		.seq = head.packet.seq,
		.time_begin = head.packet.time_begin,
		.time_end = head.packet.time_end,
		.lost_before = head.packet.lost_before,
		.total_lost = head.packet.total_lost,
		.events_before = head.packet.events_before,
		.tag = head.packet.tag,
		.position = head.packet.position,
		.size = head.data_size,
		.nr_events = head.packet.nr_events,
		.place = index,
	};
	return 0;
}

static int read_piece(struct image_stream *stream, const struct piece *piece, uint32_t offset,
		      void *buffer, uint32_t size)
{
	const struct spooled_stream *self = (struct spooled_stream *)stream;
	struct pulse *pulse = ((struct spooled *)stream->image)->pulse;

	if (pulse)
		pulse->beat(pulse);
	return spool_read(self->spool, self->offsets[piece->place] + offset, buffer, size);
}

static void close_stream(struct image_stream *stream)
{
}

static const char *list_streams(struct spooled *self, const struct spool *spool)
{
	const struct manifest *manifest = self->manifest;
	uint64_t count = 0;

	for (uint32_t i = 0; i < manifest->nr_streams; i++) {
		if (manifest->streams[i].nr_packets > MAX_PIECES - count)
			return "a snapshot has too many packets";
		if (i && compare_streams(&manifest->streams[i - 1], &manifest->streams[i]) > 0)
			return "a snapshot's streams are out of order";
		count += manifest->streams[i].nr_packets;
	}
	self->streams = calloc(manifest->nr_streams + 1, sizeof(*self->streams));
	self->offsets = calloc(count + 1, sizeof(*self->offsets));
	if (!self->streams || !self->offsets)
		return "there is no memory for its snapshot";
	count = 0;
	for (uint32_t i = 0; i < manifest->nr_streams; i++) {
		const struct manifest_stream *entry = &manifest->streams[i];

		self->streams[i] = (struct spooled_stream){
			.stream = { &self->image, &self->image.channels[entry->channel],
				    entry->number, entry->nr_packets, entry->total_lost },
			.spool = spool,
			.offsets = self->offsets + count,
		};
		count += entry->nr_packets;
	}
	return NULL;
}

static const char *find_pieces(struct spooled *self, const struct spool *spool)
{
	struct message head;

	for (uint64_t at = 0; at < spool->end; at = spool_next(at, &head)) {
		struct spooled_stream *owner;

		if (spool_read(spool, at, &head, sizeof(head)))
			return "its snapshot is lost";
		owner = head.packet.stream < self->manifest->nr_streams ?
				&self->streams[head.packet.stream] :
				NULL;
		if (!owner || head.packet.number >= owner->stream.nr_pieces ||
		    head.data_size >
			    owner->stream.channel->packet_size - owner->stream.channel->header_size)
			return "a packet does not fit its snapshot's description";
		if (owner->offsets[head.packet.number] != ABSENT)
			continue;
		owner->offsets[head.packet.number] = at + sizeof(head);
		owner->arrivals.nr_packets++;
		owner->arrivals.nr_events += head.packet.nr_events;
	}
	return NULL;
}

static int save(struct intake *intake, struct spooled *self)
{
	struct image_totals totals = {};
	struct shortfall all = {};

	if (!intake->trace.manifest.image.info.nr_channels)
		intake->trace.manifest.storage = self->manifest->storage;
	if (intake_open(intake, self->manifest) ||
	    intake->outlet->ops->save(intake->outlet, &self->image, intake->snapshot.kind, &totals))
		return -1;
	for (uint32_t i = 0; i < self->manifest->nr_streams; i++)
		intake_note_shortfall(intake, &all, self->manifest, i, &self->streams[i].arrivals);
	intake_report(intake, "a snapshot of ", &totals, &all);
	return 0;
}

void intake_end_snapshot(struct intake *intake)
{
	static const struct image_ops ops = {
		.open = open_stream, .get = get_piece, .read = read_piece, .close = close_stream
	};
	struct description *description = &intake->snapshot;

	if (!intake->has_snapshot)
		return;
	if (description_reach(description, description->wanted)) {
		struct spooled self = { .image = description->manifest.image,
					.manifest = &description->manifest,
					.pulse = intake->pulse };
		const char *fault =
			list_streams(&self, &intake->pieces) ?: find_pieces(&self, &intake->pieces);

		self.image.ops = &ops;
		intake_refuse(intake, fault);
		intake->has_failed |= !fault && save(intake, &self);
		free(self.streams);
		free(self.offsets);
	} else {
		say("%s: snapshot %u came without its metadata, and is left out", intake->label,
		    intake->snapshot_number);
		intake->is_incomplete = true;
	}
	intake->has_snapshot = false;
	description_clear(description);
	spool_clear(&intake->pieces);
}

void intake_miss_snapshots(struct intake *intake, uint64_t last)
{
	if (last <= intake->snapshot_number)
		return;
	say("%s: %" PRIu64 " snapshots did not arrive at all", intake->label,
	    last - intake->snapshot_number);
	intake->is_incomplete = true;
}

void intake_take_for_snapshot(struct intake *intake, const struct message *head,
			      const uint8_t *data)
{
	if (head->snapshot > intake->snapshot_number) {
		intake_end_snapshot(intake);
		intake_miss_snapshots(intake, head->snapshot - 1);
		intake->snapshot_number = head->snapshot;
		intake->has_snapshot = true;
	}
	if (head->snapshot < intake->snapshot_number || !intake->has_snapshot)
		return;
	if (head->type == MESSAGE_DESCRIPTION)
		intake_refuse(intake, description_take(&intake->snapshot, head, data));
	else if (head->type == MESSAGE_TEXT)
		intake_refuse(intake, description_take_text(&intake->snapshot, head, data));
	else if (head->type == MESSAGE_PIECE && !intake->has_failed)
		intake->has_failed = spool_add(&intake->pieces, head, data);
	else if (head->type == MESSAGE_END)
		intake_end_snapshot(intake);
}
