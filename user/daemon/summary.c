// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/message.h"
#include "daemon/image.h"
#include "daemon/summary.h"
#include "daemon/xtrace.h"

#define SUMMARY_VERSION 1

static const char *end_name(const struct member *member)
{
	static const char *const ends[] = {
		[KTAPE_XTRACE_GOES_ON] = "running",	[KTAPE_XTRACE_END_HINT] = "hint",
		[KTAPE_XTRACE_END_STOPPED] = "stopped", [KTAPE_XTRACE_END_STALLED] = "stalled",
		[KTAPE_XTRACE_END_EXIT] = "exit",	[KTAPE_XTRACE_END_LIMIT] = "limit",
	};

	if (member->is_cut)
		return "cut";
	if (member->is_damaged)
		return "damaged";
	return member->end < ARRAY_SIZE(ends) ? ends[member->end] : "unknown";
}

/* Of its members' ends, the capture has the one that is ranked highest. */
static int rank(enum ktape_xtrace_end end, bool has_threads)
{
	if (end == KTAPE_XTRACE_GOES_ON)
		return has_threads ? 4 : 0;
	return end == KTAPE_XTRACE_END_EXIT ? 1 : end == KTAPE_XTRACE_END_HINT ? 2 : 3;
}

static struct member merge(const struct capture *capture, bool has_threads)
{
	struct member all = {};

	for (uint32_t i = 0; i < capture->nr_members; i++) {
		const struct member *member = &capture->members[i];

		all.is_cut |= member->is_cut;
		all.is_damaged |= member->is_damaged;
		if (!i || rank(member->end, has_threads) > rank(all.end, has_threads))
			all.end = member->end;
	}
	return all;
}

static void print_member(FILE *to, const struct member *member, bool is_thread)
{
	if (is_thread)
		fprintf(to, "{\"tid\": %u, \"end\": \"%s\"", member->id, end_name(member));
	else
		fprintf(to, "{\"cpu\": %u, \"main\": %s", member->id,
			member->is_main ? "true" : "false");
	fprintf(to, ", \"instructions\": %" PRIu64, member->nr_instructions);
	if (member->nr_skipped == UNKNOWN_COUNT)
		fputs(", \"skipped\": null", to);
	else if (member->nr_skipped)
		fprintf(to, ", \"skipped\": %" PRIu64, member->nr_skipped);
	fputc('}', to);
}

static int compare_ids(const void *a, const void *b)
{
	const struct member *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

static void print_summary(FILE *to, const struct output *output, const struct capture *capture,
			  struct member *sorted)
{
	const bool has_threads = output_has_threads(output);
	const struct member all = merge(capture, has_threads);

	fprintf(to, "{\n  \"version\": %d,\n  \"mode\": \"%s\",\n  \"end\": \"%s\",\n",
		SUMMARY_VERSION, has_threads ? "thread" : "core", end_name(&all));
	if (has_threads)
		fprintf(to, "  \"together\": %s,\n",
			output->xtrace_flags & KTAPE_CHANNEL_ALL_THREADS ? "true" : "false");
	fprintf(to, "  \"%s\": [", has_threads ? "threads" : "cpus");
	for (uint32_t i = 0; i < capture->nr_members; i++)
		sorted[i] = capture->members[i];
	qsort(sorted, capture->nr_members, sizeof(*sorted), compare_ids);
	for (uint32_t i = 0; i < capture->nr_members; i++) {
		fputs(i ? ",\n    " : "\n    ", to);
		print_member(to, &sorted[i], has_threads);
	}
	fputs("\n  ]\n}\n", to);
}

int summary_write(const struct output *output, const struct capture *capture)
{
	struct member *sorted = calloc(capture->nr_members + 1, sizeof(*sorted));
	struct output_text text;
	char name[NAME_MAX];

	if (!sorted)
		return fail("out of memory");
	if (output_text_begin(&text))
		print_summary(text.stream, output, capture, sorted);
	free(sorted);
	snprintf(name, sizeof(name), "capture.%" PRId64 ".json", capture->name);
	return text.stream ? output_text_save(&text, output, "", name) : -1;
}

static int write_maps(struct output *output, const char *lines, uint32_t length)
{
	struct output_text text;

	if (length == output->maps_length)
		return 0;
	output->maps_length = length;
	if (!output_text_begin(&text))
		return -1;
	fputs(XTRACE_MAPS_HEADING, text.stream);
	fwrite(lines, 1, length, text.stream);
	return output_text_save(&text, output, "", "capture.maps");
}

/* If it has grown. An older module has no such list. */
int summary_write_maps(struct output *output)
{
	char *lines;
	int ret;

	if (output->image)
		return write_maps(output, output->image->maps, output->image->maps_length);
	ret = ktape_session_get_maps(output->session, &lines);
	if (ret < 0)
		return 0;
	ret = write_maps(output, lines, ret);
	free(lines);
	return ret;
}
