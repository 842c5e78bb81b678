// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/message.h"
#include "base/units.h"
#include "daemon/capture.h"
#include "daemon/resume.h"
#include "daemon/summary.h"

static struct capture *create_named(struct output *output, int64_t name)
{
	struct capture *capture = malloc(sizeof(*capture));

	if (!capture) {
		say("out of memory");
		return NULL;
	}
	*capture = (struct capture){ .next = output->captures, .name = name };
	output->captures = capture;
	output->last_capture_name = MAX(output->last_capture_name, name);
	output->nr_captures++;
	return capture;
}

/* For core mode. */
struct capture *capture_create(struct output *output, uint32_t number, uint64_t time)
{
	struct capture *capture =
		create_named(output, MAX(output_wall_ns(output, time) / NSEC_PER_SEC,
					 output->last_capture_name + 1));

	if (capture)
		capture->number = number;
	return capture;
}

struct capture *capture_find(const struct output *output, int64_t name)
{
	struct capture *capture = name <= output->last_capture_name ? output->captures : NULL;

	while (capture && capture->name != name)
		capture = capture->next;
	return capture;
}

static uint32_t find_member(const struct capture *capture, uint32_t id)
{
	uint32_t i = 0;

	while (i < capture->nr_members && capture->members[i].id != id)
		i++;
	return i;
}

static uint8_t format_bit(const struct output_file *file)
{
	return 1U << file->channel->format;
}

static int add_file(struct output_file *file, struct capture *capture, uint32_t id)
{
	const uint32_t i = find_member(capture, id);

	if (!capture->members || i == capture->nr_members) {
		struct member *members = reallocarray(capture->members, i + 1, sizeof(*members));

		if (!members)
			return fail("out of memory");
		members[i] = (struct member){ .id = id, .stream = file->cpu };
		capture->members = members;
		capture->nr_members++;
	}
	capture->members[i].formats |= format_bit(file);
	capture->has_news = true;
	file->capture = capture;
	file->member = i;
	file->part = 0;
	return 0;
}

int capture_add_core(struct output_file *file, struct capture *capture)
{
	const uint32_t i = find_member(capture, file->cpu);

	if (i < capture->nr_members && capture->members[i].formats & format_bit(file))
		return fail("a stream of instructions goes on after the end of its capture");
	return add_file(file, capture, file->cpu);
}

/* Or is the id an earlier thread's there? */
static bool has_place_for(const struct capture *capture, const struct output_file *file,
			  uint32_t tid)
{
	const uint32_t i = find_member(capture, tid);

	return i == capture->nr_members || (capture->members[i].stream == file->cpu &&
					    !(capture->members[i].formats & format_bit(file)));
}

int capture_add_thread(struct output_file *file, uint64_t tag)
{
	const uint32_t tid = KTAPE_XTRACE_TAG_TID(tag);
	int64_t name = KTAPE_XTRACE_TAG_CAPTURE(tag);
	struct output *output = file->output;
	struct capture *capture;

	for (;; name++) {
		capture = capture_find(output, name);
		if (!capture || has_place_for(capture, file, tid))
			break;
	}
	capture = capture ?: create_named(output, name);
	if (!capture || add_file(file, capture, tid))
		return -1;
	file_member(file)->is_main = true;
	return 0;
}

void capture_file_name(char *name, const struct capture *capture, const struct member *member,
		       uint32_t format, uint32_t part)
{
	if (format == KTAPE_FORMAT_XTRACE_TASKS)
		snprintf(name, NAME_MAX, "capture.%" PRId64 ".%u.tasks", capture->name, member->id);
	else
		snprintf(name, NAME_MAX, "xtrace.%" PRId64 ".%u.hint%d.%s.bin%s%.0u", capture->name,
			 member->id, member->is_main ? 9 : 13,
			 format == KTAPE_FORMAT_XTRACE ? "xinsndata" : "xsnapshot", part ? "." : "",
			 part);
}

int capture_open_file(struct output_file *file)
{
	struct member member = *file_member(file);

	/* All parts are renamed together. */
	member.is_main = file->part ? !!strstr(file->name, ".hint9.") : member.is_main;
	capture_file_name(file->name, file->capture, &member, file->channel->format, file->part);
	return output_file_create(file);
}

/* Makes its parts the main core's, or no longer so. Those that are so already are left. */
static int rename_parts(const struct output_file *file, bool is_main)
{
	const struct member before = { .id = file_member(file)->id, .is_main = !is_main };
	const struct member after = { .id = before.id, .is_main = is_main };
	const struct output *output = file->output;

	for (uint32_t part = 0; part <= file->part; part++) {
		char old[NAME_MAX], new[NAME_MAX];
		int error;

		capture_file_name(old, file->capture, &before, file->channel->format, part);
		capture_file_name(new, file->capture, &after, file->channel->format, part);
		error = renameat(output->dir, old, output->dir, new) && errno != ENOENT ?
				errno :
				store_rename_table(output->dir, old, new);
		if (error)
			return output_fail(output, new, error);
	}
	return 0;
}

int capture_resume_file(struct output_file *file)
{
	if (strstr(file->name, ".hint13.") && rename_parts(file, false))
		return -1;
	return output_file_rewind(file);
}

/* A CPU that started at hint 13 can become the main core afterwards. */
int capture_close_file(struct output_file *file)
{
	int err;

	if (file->fd < 0)
		return 0;
	err = output_file_close(file);
	if (!file_member(file)->is_main || !strstr(file->name, ".hint13."))
		return err;
	return rename_parts(file, true) | err;
}

int capture_describe(struct output *output, struct capture *capture)
{
	if (!capture->has_news)
		return 0;
	capture->has_news = false;
	return summary_write_maps(output) | summary_write(output, capture);
}

int capture_finish(struct output *output, struct capture *capture)
{
	const int err = capture_describe(output, capture);
	struct capture **link = &output->captures;

	while (*link != capture)
		link = &(*link)->next;
	*link = capture->next;
	resume_forget_capture(output, capture);
	free(capture->members);
	free(capture);
	return err;
}

int capture_finish_all(struct output *output)
{
	int err = 0;

	while (output->captures)
		err |= capture_finish(output, output->captures);
	return err;
}
