// SPDX-License-Identifier: GPL-2.0-or-later
/* Saves an image through the same files as a drained session. */
#include <sys/param.h>

#include "daemon/image.h"
#include "daemon/message.h"
#include "daemon/output.h"

#define CHUNK_SIZE (256U << 10)

int image_copy(struct image_stream *stream, const struct piece *piece, uint32_t from,
	       const struct output *output, const char *name, int fd, uint64_t offset)
{
	static char chunk[CHUNK_SIZE];

	for (uint32_t at = from, size; at < piece->size; at += size) {
		int ret;

		size = MIN(piece->size - at, sizeof(chunk));
		ret = stream->image->ops->read(stream, piece, at, chunk, size);
		if (ret == PIECE_IS_GONE)
			return fail("a packet of %s changed while it was being read", name);
		if (ret || output_write(output, name, fd, chunk, size, offset + at - from))
			return -1;
	}
	return 0;
}

int image_save(struct image *image, const char *path, struct image_totals *totals)
{
	struct output output;
	int err;

	output_prepare_process();
	err = output_open_image(&output, path, image) ?: image_save_ctf(image, &output, totals);
	err = err ?: image_save_xtrace(image, &output, totals);
	return output_close(&output) ?: err;
}
