/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a whole piece from a damaged one, by walking its records as a reader would. */
#ifndef KTAPE_CHECK_H
#define KTAPE_CHECK_H

#include "daemon/image.h"

struct checker;

/* Returns NULL after saying why, as when the metadata is not what ktape writes. */
struct checker *checker_create(const struct image *image);
void checker_free(struct checker *checker);

/*
 * Reads the piece with its image's read(), and returns as that does: PIECE_IS_GONE
 * for one that is damaged. In the aligned layout of CTF, it takes any padding off
 * both ends of the piece, by changing its place and size.
 */
int checker_check(struct checker *checker, struct image_stream *stream, struct piece *piece);

#endif /* KTAPE_CHECK_H */
