// SPDX-License-Identifier: GPL-2.0-or-later
#include <assert.h>
#include <string.h>

#include "fake_image.h"

static struct fake_stream *to_fake(struct image_stream *stream)
{
	return (struct fake_stream *)stream;
}

static int fake_open(struct image *image, uint32_t channel, uint32_t number,
		     struct image_stream **stream)
{
	struct fake_stream *fake = &((struct fake_image *)image)->streams[channel][number];

	assert(!fake->is_open);
	fake->is_open = fake->bytes;
	*stream = fake->bytes ? &fake->stream : NULL;
	return 0;
}

static int fake_get(struct image_stream *stream, uint32_t index, struct piece *piece)
{
	struct fake_stream *fake = to_fake(stream);

	assert(index >= fake->nr_released && index < stream->nr_pieces);
	*piece = fake->pieces[index];
	return fake->is_gone[index] ? PIECE_IS_GONE : 0;
}

static int fake_read(struct image_stream *stream, const struct piece *piece, uint32_t offset,
		     void *buffer, uint32_t size)
{
	struct fake_stream *fake = to_fake(stream);
	const uint32_t place = piece->place + offset;

	assert(offset <= piece->size && size <= piece->size - offset);
	assert(!fake->nr_released || piece->seq > fake->pieces[fake->nr_released - 1].seq);
	if (fake->hole && fake->hole - place < size)
		return PIECE_IS_GONE;
	memcpy(buffer, fake->bytes + place, size);
	return 0;
}

static void fake_release(struct image_stream *stream, uint32_t index)
{
	assert(index >= to_fake(stream)->nr_released && index <= stream->nr_pieces);
	to_fake(stream)->nr_released = index;
}

static void fake_close(struct image_stream *stream)
{
	to_fake(stream)->is_open = false;
}

void fake_image_init(struct fake_image *fake, bool is_xtrace)
{
	struct image *image = &fake->image;

	memset(fake, 0, sizeof(*fake));
	fake->ops = (struct image_ops){ fake_open, fake_get, fake_read, fake_release, fake_close };
	image->ops = &fake->ops;
	image->info.nr_channels = FAKE_CHANNELS;
	image->info.vector_bits = 128;
	image->info.clock_hz = 1;
	for (uint32_t id = 0; id < FAKE_CHANNELS; id++) {
		image->channels[id].channel = id;
		image->channels[id].format =
			is_xtrace ? KTAPE_FORMAT_XTRACE + id : KTAPE_FORMAT_CTF;
		image->channels[id].stream_limit = FAKE_CPUS;
		for (uint32_t cpu = 0; cpu < FAKE_CPUS; cpu++)
			fake->streams[id][cpu].stream = (struct image_stream){
				.image = image, .channel = &image->channels[id], .number = cpu
			};
	}
}
