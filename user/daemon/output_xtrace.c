// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Around xtrace packets: each capture gets files of its own. The packets' tags
 * say which capture they belong to, where it ends, and which CPU is its main core.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "daemon/capture.h"

/* Every stream has every capture, in order, so they are first seen in order too. */
static struct capture *get_capture(struct output *output, const struct ktape_packet *packet)
{
	struct capture *capture;

	for (capture = output->captures; capture; capture = capture->next) {
		if (capture->number == KTAPE_XTRACE_TAG_CAPTURE(packet->tag))
			return capture;
	}
	capture = capture_create(output, packet->time_begin);
	if (!capture)
		return NULL;
	capture->number = KTAPE_XTRACE_TAG_CAPTURE(packet->tag);
	capture->nr_open_streams = output->nr_xtrace_streams;
	capture->next = output->captures;
	output->captures = capture;
	return capture;
}

/* A stream that was cut short must not have snapshots that point past its end. */
static void trim_snapshots(const struct output *output, const struct capture *capture, uint32_t cpu)
{
	const struct core *core = &capture->cores[cpu];
	const off_t size = sizeof(struct ktape_xtrace_header) +
			   howmany(core->nr_instructions, KTAPE_XTRACE_SNAPSHOT_INTERVAL) *
				   KTAPE_XTRACE_SNAPSHOT_SIZE(output->info.vector_bits / 8);
	char name[NAME_MAX];
	int fd;

	capture_file_name(name, capture, KTAPE_FORMAT_XTRACE_SNAPSHOT, cpu, core->is_main);
	fd = openat(output->dir, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return;
	if (lseek(fd, 0, SEEK_END) > size && ftruncate(fd, size))
		output_fail(output, name, errno);
	close(fd);
}

static int finish_capture(struct output *output, struct capture *capture)
{
	struct capture **link = &output->captures;
	int err;

	for (uint32_t cpu = 0; cpu < output->stream_limit; cpu++) {
		if (capture->cores[cpu].is_cut)
			trim_snapshots(output, capture, cpu);
	}
	err = capture_write_summary(output, capture);
	while (*link != capture)
		link = &(*link)->next;
	*link = capture->next;
	free(capture);
	return err;
}

static int xtrace_open(struct output_file *file)
{
	file->output->stream_limit = file->channel->stream_limit;
	file->output->nr_xtrace_streams++;
	return 0;
}

static int xtrace_before_packet(struct output_file *file, const struct ktape_packet *packet)
{
	const struct capture *capture = get_capture(file->output, packet);

	if (!capture)
		return -1;
	if (file->fd >= 0)
		return 0;
	return capture_open_file(file, capture, packet->tag & KTAPE_XTRACE_TAG_MAIN);
}

static int xtrace_after_packet(struct output_file *file, const struct ktape_packet *packet)
{
	struct capture *capture = get_capture(file->output, packet);
	struct core *core;
	int err;

	if (!capture)
		return -1;
	core = &capture->cores[file->cpu];
	core->is_traced = true;
	core->is_main |= !!(packet->tag & KTAPE_XTRACE_TAG_MAIN);
	core->is_cut |= file->is_cut && packet->used;
	capture->is_cut |= core->is_cut;
	if (!file->is_cut)
		core->nr_instructions += packet->nr_events;
	if (KTAPE_XTRACE_TAG_END(packet->tag) == KTAPE_XTRACE_GOES_ON)
		return 0;

	capture->end = KTAPE_XTRACE_TAG_END(packet->tag);
	err = capture_close_file(file, capture, core->is_main);
	return --capture->nr_open_streams ? err : finish_capture(file->output, capture) | err;
}

const struct output_ops xtrace_output_ops = {
	.open = xtrace_open,
	.before_packet = xtrace_before_packet,
	.after_packet = xtrace_after_packet,
};

const struct output_ops xtrace_side_output_ops = {
	.is_side_data = true,
	.open = xtrace_open,
	.before_packet = xtrace_before_packet,
	.after_packet = xtrace_after_packet,
};
