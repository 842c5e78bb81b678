// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "base/message.h"
#include "daemon/cursor.h"

uint64_t cursor_tags(const struct cursor *cursor, uint64_t capture)
{
	const uint64_t passed = cursor->passed_tags;

	return (capture_key(passed) == capture ? passed : 0) |
	       (cursor_is_in(cursor, capture) ? cursor->piece.tag : 0);
}

static bool adjoins(const struct piece *before, const struct piece *piece)
{
	if (piece->seq != before->seq + 1)
		return false;
	if (capture_key(piece->tag) != capture_key(before->tag))
		return KTAPE_XTRACE_TAG_END(before->tag);
	return before->position == UNKNOWN_POSITION || piece->position == UNKNOWN_POSITION ||
	       piece->position == before->position + before->size;
}

int cursor_next(struct cursor *cursor)
{
	const struct cursor before = *cursor;
	struct image_stream *stream = cursor->stream;
	int ret = PIECE_IS_GONE;

	if (before.has_piece)
		cursor->passed_tags = cursor_tags(cursor, capture_key(before.piece.tag));
	while (ret == PIECE_IS_GONE && stream && cursor->next_index < stream->nr_pieces) {
		ret = stream->image->ops->get(stream, cursor->next_index++, &cursor->piece);
		cursor->nr_gone += ret == PIECE_IS_GONE;
	}
	cursor->has_piece = !ret;
	cursor->follows_gap = cursor->nr_gone > before.nr_gone ||
			      (!ret && before.has_piece && !adjoins(&before.piece, &cursor->piece));
	cursor->at = 0;
	return MIN(ret, 0);
}

void cursor_release(const struct cursor *cursor)
{
	struct image_stream *stream = cursor->stream;

	if (stream && stream->image->ops->release)
		stream->image->ops->release(stream, cursor->next_index - cursor->has_piece);
}

int cursor_advance(struct cursor *cursor)
{
	const int err = cursor_next(cursor);

	cursor_release(cursor);
	return err;
}

int cursor_check(const struct cursor *cursor, int status)
{
	if (status == PIECE_IS_GONE)
		return fail("a packet of channel '%s' changed while it was being read",
			    cursor->stream->channel->name);
	return status;
}

int cursor_read(const struct cursor *cursor, void *buffer, uint32_t size)
{
	struct image_stream *stream = cursor->stream;

	size = MIN(size, cursor->piece.size - cursor->at);
	return cursor_check(
		cursor, stream->image->ops->read(stream, &cursor->piece, cursor->at, buffer, size));
}
