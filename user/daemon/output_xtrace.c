// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Around xtrace packets: each capture gets files of its own. The packets' tags
 * say which capture they belong to, where it and its parts end, and whose they are.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "base/message.h"
#include "daemon/capture.h"
#include "daemon/resume.h"
#include "store/stored.h"

#define NR_FILES 3

/* A summary of more threads than this is not rewritten for each one that exits. */
#define FEW_THREADS 64

/* Every CPU's stream has every capture, in order, so they are first seen in order too. */
static int join_capture(struct output_file *file, const struct ktape_packet *packet)
{
	const uint32_t number = KTAPE_XTRACE_TAG_CAPTURE(packet->tag);
	struct output *output = file->output;
	struct capture *capture = output->captures;

	if (output_has_threads(output)) {
		if (capture_add_thread(file, packet->tag))
			return -1;
		if (powerof2(file_member(file)->formats))
			file->capture->nr_open_streams += NR_FILES;
		return 0;
	}
	while (capture && capture->number != number)
		capture = capture->next;
	if (!capture) {
		capture = capture_create(output, number, packet->time_begin);
		if (!capture)
			return -1;
		capture->nr_open_streams = output->nr_xtrace_streams;
	}
	return capture_add_core(file, capture);
}

static uint64_t part_size(const struct output_file *file, uint32_t part)
{
	char name[NAME_MAX];
	struct stored stored;

	capture_file_name(name, file->capture, file_member(file), KTAPE_FORMAT_XTRACE, part);
	stored_open(&stored, file->output->dir, name);
	stored_close(&stored);
	return stored.size;
}

/* Returns an errno value. */
static int place_snapshots(const struct output_file *file, int fd)
{
	const size_t size = KTAPE_XTRACE_SNAPSHOT_SIZE(file->output->info.vector_bits / 8);
	const struct member *member = file_member(file);
	uint64_t start = 0, end = part_size(file, 0);
	off_t at = sizeof(struct ktape_xtrace_header);
	struct ktape_xtrace_snapshot_head head;
	uint32_t part = 0;

	for (; pread(fd, &head, sizeof(head), at) == sizeof(head); at += (off_t)size) {
		if (le64toh(head.all_instructions) >= member->nr_instructions)
			return ftruncate(fd, at) ? errno : 0;
		if (head.file) /* a daemon that was killed has placed it */
			continue;
		while (le64toh(head.offset) >= end && part < member->nr_splits) {
			start = end;
			end += part_size(file, ++part);
		}
		head.file = htole64(part);
		head.offset = htole64(le64toh(head.offset) - start);
		if (part && pwrite(fd, &head, sizeof(head), at) < 0)
			return errno;
	}
	return 0;
}

/* The module's snapshots know neither of parts, nor that the stream was cut short. */
static int settle_snapshots(const struct output_file *file)
{
	const struct member *member = file_member(file);
	char name[NAME_MAX];
	int fd, error;

	if (!member->is_cut && !member->is_damaged && !member->nr_splits)
		return 0;
	capture_file_name(name, file->capture, member, KTAPE_FORMAT_XTRACE_SNAPSHOT, 0);
	fd = openat(file->output->dir, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : output_fail(file->output, name, errno);
	error = place_snapshots(file, fd);
	close(fd);
	return error ? output_fail(file->output, name, error) : 0;
}

/* Nothing says that a thread was the last, so its capture stays open for more. */
static int leave_capture(struct output_file *file)
{
	struct capture *capture = file->capture;
	struct member *member = file_member(file);
	int err = capture_close_file(file);

	if (++member->nr_closed == NR_FILES)
		err |= settle_snapshots(file);
	capture->has_news = true;
	capture->nr_open_streams--;
	resume_note_member(file);
	file->capture = NULL;
	if (capture->nr_open_streams)
		return err;
	if (!output_has_threads(file->output))
		return capture_finish(file->output, capture) | err;
	if (member->end != KTAPE_XTRACE_END_EXIT || capture->nr_members <= FEW_THREADS)
		err |= capture_describe(file->output, capture);
	return err;
}

static void count_stream(const struct output_file *file)
{
	file->output->xtrace_flags = file->channel->flags;
	file->output->nr_xtrace_streams++;
}

static int xtrace_open(struct output_file *file)
{
	if (file->output->captures)
		return fail("a stream of instructions cannot be added during a capture");
	count_stream(file);
	return 0;
}

static int xtrace_resume(struct output_file *file, bool was_open)
{
	count_stream(file);
	return was_open ? capture_resume_file(file) : 0;
}

static int xtrace_before_packet(struct output_file *file, const struct ktape_packet *packet)
{
	if (!file->capture && join_capture(file, packet))
		return -1;
	file_member(file)->is_main |= !!(packet->tag & KTAPE_XTRACE_TAG_MAIN);
	if (file->fd >= 0)
		return 0;
	/* No file has a capture's name before the ledger does. */
	resume_commit_file(file);
	return capture_open_file(file);
}

static int xtrace_after_packet(struct output_file *file, const struct ktape_packet *packet)
{
	struct member *member;

	if (!file->capture)
		return -1;
	member = file_member(file);
	member->is_cut |= file->is_cut && packet->used;
	if (!file->is_cut)
		member->nr_instructions += packet->nr_events;
	if (KTAPE_XTRACE_TAG_END(packet->tag) != KTAPE_XTRACE_GOES_ON) {
		member->end = KTAPE_XTRACE_TAG_END(packet->tag);
		return leave_capture(file);
	}
	if (!(packet->tag & KTAPE_XTRACE_TAG_SPLIT) || file->is_cut)
		return 0;
	member->nr_splits = ++file->part;
	return output_file_close(file);
}

/* Nothing after a gap could be decoded, so the caller leaves out the rest of the capture. */
static int xtrace_skip(struct output_file *file)
{
	if (!file->capture)
		return 0;
	file_member(file)->is_damaged = true;
	return leave_capture(file);
}

const struct output_ops xtrace_output_ops = {
	.open = xtrace_open,
	.resume = xtrace_resume,
	.before_packet = xtrace_before_packet,
	.after_packet = xtrace_after_packet,
	.skip = xtrace_skip,
};
