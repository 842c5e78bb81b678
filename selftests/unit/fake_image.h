/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An image whose pieces a test lays out in memory. */
#ifndef KTAPE_FAKE_IMAGE_H
#define KTAPE_FAKE_IMAGE_H

#include <stdbool.h>

#include "daemon/image.h"

#define FAKE_CHANNELS 3
#define FAKE_CPUS 2
#define FAKE_PIECES 64

struct fake_stream {
	struct image_stream stream;
	uint8_t *bytes; /* a piece's place is an offset in these */
	uint32_t hole; /* unless it is 0, the place of a byte that cannot be read */
	uint32_t nr_released;
	bool is_open;
	bool is_gone[FAKE_PIECES];
	struct piece pieces[FAKE_PIECES];
};

struct fake_image {
	struct image image;
	struct image_ops ops;
	struct fake_stream streams[FAKE_CHANNELS][FAKE_CPUS]; /* one exists if it has bytes */
};

/* Its channels are of CTF, or the three of xtrace. */
void fake_image_init(struct fake_image *fake, bool is_xtrace);

#endif /* KTAPE_FAKE_IMAGE_H */
