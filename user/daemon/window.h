/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a piece of any size from front to back, every byte once, in little memory. */
#ifndef KTAPE_WINDOW_H
#define KTAPE_WINDOW_H

#include <stdbool.h>

#include "daemon/image.h"

#define WINDOW_SIZE (64U << 10)
#define WINDOW_MAX_PEEK 512U

struct window {
	struct image_stream *stream;
	const struct piece *piece;
	uint64_t at; /* in the piece; the user moves it on, even beyond the end */
	uint32_t start; /* @bytes has the piece from here to @end */
	uint32_t end;
	int status; /* of the first read() that failed */
	uint8_t bytes[WINDOW_SIZE + WINDOW_MAX_PEEK];
};

void window_open(struct window *window, struct image_stream *stream, const struct piece *piece);
const uint8_t *window_slide(struct window *window);
/* Reads what was skipped. Returns as read() does, and PIECE_IS_GONE also unless @is_whole. */
int window_close(struct window *window, bool is_whole);

/* Shows WINDOW_MAX_PEEK bytes. They are zeros beyond the end, and after a failure. */
static inline const uint8_t *window_peek(struct window *window)
{
	if (window->at + WINDOW_MAX_PEEK > window->end)
		return window_slide(window);
	return window->bytes + (window->at - window->start);
}

static inline bool window_has_more(const struct window *window)
{
	return window->at < window->piece->size && !window->status;
}

#endif /* KTAPE_WINDOW_H */
