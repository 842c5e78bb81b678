// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/param.h>

#include "daemon/window.h"

void window_open(struct window *window, struct image_stream *stream, const struct piece *piece)
{
	window->stream = stream;
	window->piece = piece;
	window->at = 0;
	window->start = 0;
	window->end = 0;
	window->status = 0;
}

static void read_more(struct window *window)
{
	const uint32_t kept = window->end - MIN(window->at, window->end);
	const uint32_t size = MIN(window->piece->size - window->end, WINDOW_SIZE - kept);

	memmove(window->bytes, window->bytes + (window->end - kept - window->start), kept);
	window->status = window->stream->image->ops->read(window->stream, window->piece,
							  window->end, window->bytes + kept, size);
	memset(window->bytes + kept + size, 0, WINDOW_MAX_PEEK);
	window->start = window->end - kept;
	window->end += size;
}

const uint8_t *window_slide(struct window *window)
{
	static const uint8_t zeros[WINDOW_MAX_PEEK];

	while (!window->status &&
	       window->end < MIN(window->at + WINDOW_MAX_PEEK, window->piece->size))
		read_more(window);
	return window_has_more(window) ? window->bytes + (window->at - window->start) : zeros;
}

int window_close(struct window *window, bool is_whole)
{
	if (!is_whole)
		return window->status ?: PIECE_IS_GONE;
	window_slide(window);
	return window->status;
}
