// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "daemon/mend.h"

#define BUFFER_SIZE (512U << 10)

/* All menders share it, and none leaves anything in it for the next. */
static uint8_t buffer[BUFFER_SIZE];
static size_t buffered;

static void append(struct mender *mender, const uint8_t *data, size_t size)
{
	if (!mender->status && size)
		mender->status = roster_append(mender->file, data, size);
}

static int flush(struct mender *mender)
{
	append(mender, buffer, buffered);
	buffered = 0;
	return mender->status;
}

void mender_put(struct mender *mender, const uint8_t *start, const uint8_t *end)
{
	const size_t size = end - start;

	if (buffered + size > sizeof(buffer))
		flush(mender);
	if (size > sizeof(buffer)) {
		append(mender, start, size);
		return;
	}
	memcpy(buffer + buffered, start, size);
	buffered += size;
}

void mender_begin(struct mender *mender, struct output_file *file)
{
	*mender = (struct mender){ .file = file, .ops = file->output->roster->ops->mend };
	file_life(file)->is_mended = true;
}

int mender_pause(struct mender *mender)
{
	struct mender ending = *mender;

	return mender_finish(&ending, 0);
}

void mender_resume(struct mender *mender, struct output_file *file)
{
	mender->file = file;
	mender->nr_dropped = 0;
	mender->is_resumed |= mender->has_begun;
	mender->has_begun = false;
	file_life(file)->is_mended = true;
}

int mender_feed(struct mender *mender, const uint8_t *data, size_t size)
{
	for (size_t at = 0, taken = 1; at < size && taken; at += taken)
		taken = mender->ops->take(mender, data + at, size - at);
	return flush(mender);
}

int mender_put_packet(struct output_file *file, struct ktape_packet *packet, const uint8_t *data)
{
	const uint32_t size = packet->used;

	packet->used = 0;
	file->output->own_bytes -= size;
	file->mender->file = file;
	return mender_feed(file->mender, data, size);
}

int mender_skip(struct mender *mender)
{
	mender->ops->skip(mender);
	return flush(mender);
}

int mender_finish(struct mender *mender, uint64_t until)
{
	mender->ops->finish(mender, until);
	return flush(mender);
}
