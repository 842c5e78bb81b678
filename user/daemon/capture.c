// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/capture.h"
#include "daemon/message.h"

#define SUMMARY_VERSION 1
#define NS_PER_S 1000000000

/* A dump's clock may say anything. */
static int64_t wall_seconds(const struct ktape_session_info *info, uint64_t time)
{
	const __int128_t ns = (__int128_t)time * NS_PER_S / MAX(info->clock_hz, 1);

	return MIN(ns + info->realtime_offset_ns, INT64_MAX) / NS_PER_S;
}

struct capture *capture_create(struct output *output, uint64_t time)
{
	struct capture *capture =
		calloc(1, sizeof(*capture) + output->stream_limit * sizeof(capture->cores[0]));

	if (!capture) {
		say("out of memory");
		return NULL;
	}
	capture->name = MAX(wall_seconds(&output->info, time), output->last_capture_name + 1);
	output->last_capture_name = capture->name;
	output->nr_captures++;
	return capture;
}

void capture_file_name(char *name, const struct capture *capture, uint32_t format, uint32_t cpu,
		       bool is_main)
{
	if (format == KTAPE_FORMAT_XTRACE_TASKS)
		snprintf(name, NAME_MAX, "capture.%" PRId64 ".%u.tasks", capture->name, cpu);
	else
		snprintf(name, NAME_MAX, "xtrace.%" PRId64 ".%u.hint%d.%s.bin", capture->name, cpu,
			 is_main ? 9 : 13,
			 format == KTAPE_FORMAT_XTRACE ? "xinsndata" : "xsnapshot");
}

int capture_open_file(struct output_file *file, const struct capture *capture, bool is_main)
{
	capture_file_name(file->name, capture, file->channel->format, file->cpu, is_main);
	file->size = 0;
	file->fd = output_create(file->output, file->name);
	return file->fd < 0 ? -1 : 0;
}

/* A CPU that started at hint 13 can become the main core afterwards. */
int capture_close_file(struct output_file *file, const struct capture *capture, bool is_main)
{
	const struct output *output = file->output;
	char name[NAME_MAX];
	int err;

	if (file->fd < 0)
		return 0;
	err = output_file_close(file);
	capture_file_name(name, capture, file->channel->format, file->cpu, is_main);
	if (strcmp(name, file->name) && renameat(output->dir, file->name, output->dir, name))
		return output_fail(output, name, errno);
	return err;
}

static const char *end_name(const struct capture *capture)
{
	static const char *const ends[] = {
		[KTAPE_XTRACE_GOES_ON] = "running",
		[KTAPE_XTRACE_END_HINT] = "hint",
		[KTAPE_XTRACE_END_STOPPED] = "stopped",
		[KTAPE_XTRACE_END_STALLED] = "stalled",
	};

	if (capture->is_cut)
		return "cut";
	if (capture->is_damaged)
		return "damaged";
	return capture->end < sizeof(ends) / sizeof(ends[0]) ? ends[capture->end] : "unknown";
}

static void print_core(FILE *to, uint32_t cpu, const struct core *core)
{
	fprintf(to, "{\"cpu\": %u, \"main\": %s, \"instructions\": %" PRIu64, cpu,
		core->is_main ? "true" : "false", core->nr_instructions);
	if (core->nr_skipped == UNKNOWN_COUNT)
		fputs(", \"skipped\": null", to);
	else if (core->nr_skipped)
		fprintf(to, ", \"skipped\": %" PRIu64, core->nr_skipped);
	fputc('}', to);
}

static void print_summary(FILE *to, const struct output *output, const struct capture *capture)
{
	const char *separator = "";

	fprintf(to,
		"{\n  \"version\": %d,\n  \"mode\": \"core\",\n  \"end\": \"%s\",\n  \"cpus\": [",
		SUMMARY_VERSION, end_name(capture));
	for (uint32_t cpu = 0; cpu < output->stream_limit; cpu++) {
		if (!capture->cores[cpu].is_traced)
			continue;
		fprintf(to, "%s\n    ", separator);
		print_core(to, cpu, &capture->cores[cpu]);
		separator = ",";
	}
	fputs("\n  ]\n}\n", to);
}

int capture_write_summary(const struct output *output, const struct capture *capture)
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
