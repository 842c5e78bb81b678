/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A place in one of an image's xtrace streams. A copy of one can look ahead. */
#ifndef KTAPE_CURSOR_H
#define KTAPE_CURSOR_H

#include <stdbool.h>

#include "daemon/image.h"

struct cursor {
	struct image_stream *stream; /* NULL is an empty one */
	uint32_t next_index;
	uint32_t nr_gone;
	uint64_t passed_tags; /* of the piece before, and of all before that in its capture */
	bool follows_gap; /* something is missing between that piece and here */
	bool has_piece; /* until the stream's end */
	struct piece piece;
	uint32_t at; /* in the piece */
};

/* Here, each thread's share of a capture counts as one. */
static inline uint64_t capture_key(uint64_t tag)
{
	return (uint64_t)KTAPE_XTRACE_TAG_TID(tag) << KTAPE_XTRACE_TAG_TID_SHIFT |
	       KTAPE_XTRACE_TAG_CAPTURE(tag);
}

/* Moves to the start of the next piece that is whole. */
int cursor_next(struct cursor *cursor);
/* The same, and gives up the pieces before that. */
int cursor_advance(struct cursor *cursor);
void cursor_release(const struct cursor *cursor);
/* Reads up to @size bytes without moving. The rest of @buffer is left as it is. */
int cursor_read(const struct cursor *cursor, void *buffer, uint32_t size);
/* Says what @status of a read() means for a piece that was whole before. */
int cursor_check(const struct cursor *cursor, int status);

static inline bool cursor_is_in(const struct cursor *cursor, uint64_t capture)
{
	return cursor->has_piece && capture_key(cursor->piece.tag) == capture;
}

static inline bool cursor_goes_on(const struct cursor *cursor, uint64_t capture)
{
	return cursor_is_in(cursor, capture) && !cursor->follows_gap;
}

/* Is some of the last piece's capture missing here? */
static inline bool cursor_is_broken(const struct cursor *cursor)
{
	return cursor->follows_gap && !KTAPE_XTRACE_TAG_END(cursor->passed_tags);
}

/* What the pieces up to this one say of @capture. */
uint64_t cursor_tags(const struct cursor *cursor, uint64_t capture);

#endif /* KTAPE_CURSOR_H */
