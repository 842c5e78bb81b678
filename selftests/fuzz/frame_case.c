// SPDX-License-Identifier: GPL-2.0-or-later
/* A case is a byte that chooses the receiver's ways, and then frames, whose checksums are mended. */
#include <assert.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "fuzz/trace_case.h"
#include "receive/deframer.h"
#include "receive/receiver.h"

#define TAKES_MANY (1U << 0)
#define REORDERS (1U << 1)
#define CHECKSUM_BITS 0xf0 /* with none of them, they stay as they are */
#define FRAME_NS (REORDER_NS / 8)

uint64_t nr_by_status[3];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void mend_checksums(uint8_t *at, const uint8_t *end)
{
	const uint32_t magic = FRAME_MAGIC;
	struct frame frame;

	while ((at = memmem(at, end - at, &magic, sizeof(magic))) && end - at >= sizeof(frame)) {
		memcpy(&frame, at, sizeof(frame));
		frame.payload_crc =
			crc32c(0, at + sizeof(frame), MIN(frame.length, end - at - sizeof(frame)));
		frame.own_crc = frame_own_crc(&frame);
		at = mempcpy(at, &frame, sizeof(frame));
	}
}

static int lowest_free_descriptor(void)
{
	const int fd = dup(STDIN_FILENO);

	close(fd);
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct receiver receiver;
	const uint8_t ways = size ? *data : 0;
	const int descriptor = lowest_free_descriptor();
	struct deframer deframer = { .bytes = malloc(size ?: 1), .start = !!size, .end = size };
	const uint8_t *payload;
	struct answer answer;
	struct frame frame;

	memcpy(deframer.bytes, data, size);
	if (ways & CHECKSUM_BITS)
		mend_checksums(deframer.bytes, deframer.bytes + size);
	receiver = (struct receiver){ .folder = "around/t",
				      .takes_many = ways & TAKES_MANY,
				      .reorders = ways & REORDERS };
	assert(!output_make_directories(receiver.folder));
	for (int64_t now = 0; (payload = deframer_next(&deframer, true, &frame)); now += FRAME_NS) {
		receiver_take(&receiver, &frame, payload, now, &answer);
		receiver_tick(&receiver, now);
	}
	receiver_end(&receiver);
	free(deframer.bytes);
	nr_by_status[receiver.has_failed ? 2 : receiver.is_incomplete]++;

	nftw(receiver.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	assert(!rmdir("around") && lowest_free_descriptor() == descriptor);
	return 0;
}
