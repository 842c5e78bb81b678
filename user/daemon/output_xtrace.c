// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Around xtrace packets: each capture gets files of its own. The packets' tags
 * say which capture they belong to, where it ends, and which CPU is its main core.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "daemon/message.h"
#include "daemon/output.h"

#define SUMMARY_VERSION 1

struct core {
	bool is_traced;
	bool is_main;
	bool is_cut;
	uint64_t nr_instructions;
};

struct capture {
	struct capture *next;
	uint32_t number;
	int64_t name; /* Unix seconds */
	uint32_t nr_open_streams;
	enum ktape_xtrace_end end;
	bool is_cut;
	struct core cores[];
};

static void get_name(char *name, const struct capture *capture, uint32_t format, uint32_t cpu,
		     bool is_main)
{
	if (format == KTAPE_FORMAT_XTRACE_TASKS)
		snprintf(name, NAME_MAX, "capture.%" PRId64 ".%u.tasks", capture->name, cpu);
	else
		snprintf(name, NAME_MAX, "xtrace.%" PRId64 ".%u.hint%d.%s.bin", capture->name, cpu,
			 is_main ? 9 : 13,
			 format == KTAPE_FORMAT_XTRACE ? "xinsndata" : "xsnapshot");
}

static int64_t wall_seconds(const struct ktape_session_info *info, uint64_t time)
{
	const int64_t ns = (int64_t)((__uint128_t)time * 1000000000 / info->clock_hz);

	return (ns + info->realtime_offset_ns) / 1000000000;
}

/* Every stream has every capture, in order, so they are first seen in order too. */
static struct capture *get_capture(struct output *output, const struct ktape_packet *packet)
{
	struct capture *capture;

	for (capture = output->captures; capture; capture = capture->next) {
		if (capture->number == KTAPE_XTRACE_TAG_CAPTURE(packet->tag))
			return capture;
	}
	capture = calloc(1, sizeof(*capture) + output->stream_limit * sizeof(capture->cores[0]));
	if (!capture) {
		say("out of memory");
		return NULL;
	}
	capture->number = KTAPE_XTRACE_TAG_CAPTURE(packet->tag);
	capture->name =
		MAX(wall_seconds(&output->info, packet->time_begin), output->last_capture_name + 1);
	capture->nr_open_streams = output->nr_xtrace_streams;
	capture->next = output->captures;
	output->captures = capture;
	output->last_capture_name = capture->name;
	output->nr_captures++;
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

	get_name(name, capture, KTAPE_FORMAT_XTRACE_SNAPSHOT, cpu, core->is_main);
	fd = openat(output->dir, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return;
	if (lseek(fd, 0, SEEK_END) > size && ftruncate(fd, size))
		output_fail(output, name, errno);
	close(fd);
}

static void print_summary(FILE *to, const struct output *output, const struct capture *capture)
{
	static const char *const ends[] = {
		[KTAPE_XTRACE_END_HINT] = "hint",
		[KTAPE_XTRACE_END_STOPPED] = "stopped",
		[KTAPE_XTRACE_END_STALLED] = "stalled",
	};
	const char *end = capture->end <= KTAPE_XTRACE_END_STALLED ? ends[capture->end] : "unknown";
	const char *separator = "";

	fprintf(to,
		"{\n  \"version\": %d,\n  \"mode\": \"core\",\n  \"end\": \"%s\",\n  \"cpus\": [",
		SUMMARY_VERSION, capture->is_cut ? "cut" : end);
	for (uint32_t cpu = 0; cpu < output->stream_limit; cpu++) {
		const struct core *core = &capture->cores[cpu];

		if (!core->is_traced)
			continue;
		fprintf(to, "%s\n    {\"cpu\": %u, \"main\": %s, \"instructions\": %" PRIu64 "}",
			separator, cpu, core->is_main ? "true" : "false", core->nr_instructions);
		separator = ",";
	}
	fputs("\n  ]\n}\n", to);
}

static int write_summary(const struct output *output, const struct capture *capture)
{
	char name[NAME_MAX], *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);
	int err;

	if (memory)
		print_summary(memory, output, capture);
	if (!memory || fclose(memory))
		return fail("out of memory");
	snprintf(name, sizeof(name), "capture.%" PRId64 ".json", capture->name);
	err = output_replace(output, "", name, text, size);
	free(text);
	return err;
}

static int finish_capture(struct output *output, struct capture *capture)
{
	struct capture **link = &output->captures;
	int err;

	for (uint32_t cpu = 0; cpu < output->stream_limit; cpu++) {
		if (capture->cores[cpu].is_cut)
			trim_snapshots(output, capture, cpu);
	}
	err = write_summary(output, capture);
	while (*link != capture)
		link = &(*link)->next;
	*link = capture->next;
	free(capture);
	return err;
}

/* A CPU that started at hint 13 can become the main core afterwards. */
static int finish_file(struct output_file *file, const struct capture *capture, bool is_main)
{
	const struct output *output = file->output;
	char name[NAME_MAX];
	int err;

	if (file->fd < 0)
		return 0;
	err = output_file_close(file);
	get_name(name, capture, file->channel->format, file->cpu, is_main);
	if (strcmp(name, file->name) && renameat(output->dir, file->name, output->dir, name))
		return output_fail(output, name, errno);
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
	get_name(file->name, capture, file->channel->format, file->cpu,
		 packet->tag & KTAPE_XTRACE_TAG_MAIN);
	file->size = 0;
	file->fd = output_create(file->output, file->name);
	return file->fd < 0 ? -1 : 0;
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
	err = finish_file(file, capture, core->is_main);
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
