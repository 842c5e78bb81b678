// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "receive/description.h"

struct bytes {
	const uint8_t *at;
	size_t left;
};

/* It begins with its size, which differs between releases. */
static bool take_sized(struct bytes *bytes, void *to, size_t own_size)
{
	uint32_t size;

	if (bytes->left < sizeof(size))
		return false;
	memcpy(&size, bytes->at, sizeof(size));
	if (size < sizeof(size) || size > bytes->left)
		return false;
	memset(to, 0, own_size);
	memcpy(to, bytes->at, MIN(size, own_size));
	*bytes = (struct bytes){ bytes->at + size, bytes->left - size };
	return true;
}

static bool parse_image(struct image *image, struct bytes *bytes)
{
	uint32_t count;

	if (!take_sized(bytes, &image->info, sizeof(image->info)) ||
	    !image_has_sound_clock(&image->info))
		return false;
	count = image->info.nr_channels;
	image->info.nr_channels = 0;
	for (uint32_t id = 0; id < count; id++) {
		struct ktape_channel_info channel;

		if (id == KTAPE_MAX_CHANNELS || !take_sized(bytes, &channel, sizeof(channel)) ||
		    channel.channel != id || !image_is_name(channel.name) ||
		    image_has_channel(image, channel.name) ||
		    !image_takes_channel(image, &channel, image->info.vector_bits))
			return false;
		image->channels[image->info.nr_channels++] = channel;
	}
	return count;
}

static bool has_sound_streams(const struct manifest *manifest)
{
	uint8_t seen[KTAPE_MAX_CHANNELS][IMAGE_MAX_STREAMS / NBBY] = {};

	for (uint32_t i = 0; i < manifest->nr_streams; i++) {
		const struct manifest_stream *stream = &manifest->streams[i];

		if (stream->channel >= manifest->image.info.nr_channels ||
		    stream->number >= manifest->image.channels[stream->channel].stream_limit ||
		    isset(seen[stream->channel], stream->number))
			return false;
		setbit(seen[stream->channel], stream->number);
	}
	return true;
}

static bool is_same_channel(const struct ktape_channel_info *a, const struct ktape_channel_info *b)
{
	return !strcmp(a->name, b->name) && a->format == b->format && a->flags == b->flags &&
	       a->layout == b->layout && a->packet_size == b->packet_size &&
	       a->stream_limit == b->stream_limit;
}

/* The files that are open stay what they are. */
static bool follows_from(const struct manifest *new, const struct manifest *old)
{
	if (new->image.info.nr_channels < old->image.info.nr_channels ||
	    new->nr_streams < old->nr_streams || new->rotates != old->rotates ||
	    memcmp(&new->storage, &old->storage, sizeof(old->storage)))
		return false;
	for (uint32_t id = 0; id < old->image.info.nr_channels; id++) {
		if (!is_same_channel(&new->image.channels[id], &old->image.channels[id]))
			return false;
	}
	for (uint32_t i = 0; i < old->nr_streams; i++) {
		if (new->streams[i].channel != old->streams[i].channel ||
		    new->streams[i].number != old->streams[i].number)
			return false;
	}
	return !old->image.info.vector_bits ||
	       new->image.info.vector_bits == old->image.info.vector_bits;
}

static const char *parse(struct manifest *new, const struct wire_description *wire,
			 struct bytes *bytes)
{
	const size_t size = (size_t)wire->nr_streams * sizeof(*new->streams);

	if (!image_is_name(wire->host) || !image_is_name(wire->name))
		return "its host or its session has a name that ktape does not allow";
	if (wire->compression >= NR_COMPRESSIONS || wire->checksum >= NR_CHECKSUMS ||
	    (wire->compression && !wire->checksum) || wire->snapshot_kind >= NR_SNAPSHOT_KINDS)
		return "it asks for an unknown way of storing";
	if (!parse_image(&new->image, bytes))
		return "its clock or a channel is unsound, or of a newer kind";
	if (wire->nr_streams > DESCRIPTION_MAX_STREAMS || bytes->left < size)
		return "its list of streams is too long";
	new->streams = malloc(size + 1);
	if (!new->streams)
		return "there is no memory for its streams";
	memcpy(new->streams, bytes->at, size);
	memcpy(new->host, wire->host, sizeof(new->host));
	memcpy(new->name, wire->name, sizeof(new->name));
	new->nr_streams = wire->nr_streams;
	new->storage = (struct storage){ wire->compression, wire->checksum, !!wire->is_direct };
	new->rotates = wire->rotates;
	new->keep = wire->keep;
	return has_sound_streams(new) ? NULL : "a stream is listed twice, or has no channel";
}

const char *description_take(struct description *self, const struct message *head,
			     const uint8_t *data)
{
	struct manifest *old = &self->manifest, new = *old;
	const char *fault;

	new.streams = NULL;
	fault = parse(&new, &head->description, &(struct bytes){ data, head->data_size });
	if (!fault && old->image.info.nr_channels && !follows_from(&new, old))
		fault = "its description contradicts the one before";
	if (fault) {
		free(new.streams);
		return fault;
	}
	free(old->streams);
	*old = new;
	self->kind = head->description.snapshot_kind;
	memcpy(self->wanted, head->description.text_lengths, sizeof(self->wanted));
	return NULL;
}

/* What follows a gap is sent again. */
const char *description_take_text(struct description *self, const struct message *head,
				  const uint8_t *data)
{
	static const uint32_t limits[NR_TEXTS] = { IMAGE_MAX_METADATA, KTAPE_MAX_MAPS_SIZE,
						   KTAPE_MAX_LEGEND_SIZE };
	const uint64_t end = (uint64_t)head->text.offset + head->data_size;
	const uint32_t kind = head->text.kind;
	struct image *image = &self->manifest.image;
	uint32_t length;
	char *text;

	if (kind >= NR_TEXTS)
		return NULL;
	if (end > limits[kind])
		return "a text is too long";
	length = self->texts[kind].length;
	if (head->text.offset > length || end <= length)
		return NULL;
	text = realloc(self->texts[kind].data, end + 1);
	if (!text)
		return "there is no memory for its metadata";
	memcpy(text + length, data + (length - head->text.offset), end - length);
	text[end] = '\0';
	self->texts[kind].data = text;
	self->texts[kind].length = end;
	image->metadata = self->texts[TEXT_METADATA].data;
	image->maps = self->texts[TEXT_MAPS].data;
	image->legend = self->texts[TEXT_LEGEND].data;
	return NULL;
}

/* A text may have arrived up to the middle of a line. These lengths never end there. */
bool description_reach(struct description *self, const uint32_t lengths[NR_TEXTS])
{
	struct image *image = &self->manifest.image;

	for (int kind = 0; kind < NR_TEXTS; kind++) {
		if (lengths[kind] > self->texts[kind].length)
			return false;
	}
	image->metadata_length = MAX(image->metadata_length, lengths[TEXT_METADATA]);
	image->maps_length = MAX(image->maps_length, lengths[TEXT_MAPS]);
	image->legend_length = MAX(image->legend_length, lengths[TEXT_LEGEND]);
	return image->info.nr_channels;
}

void description_clear(struct description *self)
{
	image_free_texts(&self->manifest.image);
	free(self->manifest.streams);
	*self = (struct description){};
}
