// SPDX-License-Identifier: GPL-2.0-or-later
/* Saves an image through the same files as a drained session. */
#include <ktape/ctf.h>

#include "base/message.h"
#include "daemon/image.h"

struct saver {
	struct ctf_taker taker;
	struct output output;
};

uint8_t *image_load(struct image_stream *stream, const struct piece *piece, uint32_t from,
		    size_t room)
{
	static struct scratch scratch;
	const uint32_t size = piece->size - from;
	uint8_t *bytes = scratch_get(&scratch, room + size + KTAPE_CTF_ALIGNMENT);
	int ret = bytes ? 0 : fail("out of memory");

	if (!ret && size)
		ret = stream->image->ops->read(stream, piece, from, bytes + room, size);
	if (ret == PIECE_IS_GONE)
		say("a packet of channel '%s' changed while it was being read",
		    stream->channel->name);
	return ret ? NULL : bytes;
}

int image_copy(struct image_stream *stream, const struct piece *piece, uint32_t from,
	       struct output_file *file)
{
	const uint8_t *bytes = image_load(stream, piece, from, 0);

	if (!bytes || output_file_write(file, bytes, piece->size - from))
		return -1;
	file->size += piece->size - from;
	return 0;
}

static int open_file(struct ctf_taker *taker, struct output_file *file)
{
	return output_file_open(file, &((struct saver *)taker)->output);
}

static int put_packet(struct ctf_taker *taker, struct output_file *file,
		      const struct ktape_packet *packet, const void *data)
{
	return output_file_put(file, packet, data);
}

int image_save(struct image *image, const char *path, const struct storage *storage,
	       struct image_totals *totals)
{
	struct saver saver = { .taker = { open_file, put_packet } };
	struct output *output = &saver.output;
	int err;

	output_prepare_process();
	err = output_open_image(output, path, image, storage, NULL);
	err = err ?: image_give_ctf(image, &saver.taker, totals);
	err = err ?: image_save_xtrace(image, output, totals);
	err = err ?: image_save_lanes(image, output, totals);
	return output_close(output) ?: err;
}
