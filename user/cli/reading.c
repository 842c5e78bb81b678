// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/units.h"
#include "cli/query_options.h"
#include "cli/reading.h"
#include "copy/copy.h"
#include "daemon/output.h"
#include "read/text.h"
#include "trace/driver.h"

#define MAX_LISTED 12

int reading_count(const char *option, const char *text, uint64_t *count)
{
	if (!parse_number(text, count) && !parse_count(text, count))
		return fail("%s '%s' is not a count; give one such as 500 or 10M", option, text);
	return 0;
}

static int add_streams(struct reading *reading, const char *list)
{
	struct text rest = { list, list + strlen(list) };

	do {
		if (reading->nr_streams == MAX_CHOSEN_STREAMS)
			return fail("--stream takes up to %d ids; leave it out to have all",
				    MAX_CHOSEN_STREAMS);
		if (!text_take_number(&rest, UINT32_MAX, &reading->streams[reading->nr_streams++]))
			break;
		if (text_is_over(&rest))
			return 0;
	} while (text_take(&rest, ","));
	return fail("--stream '%s' is not a list of thread ids or CPUs, such as 0,2", list);
}

static void add_path(struct reading *reading, const char *path)
{
	reading->path = reading->path ?: path;
	name_list_add(&reading->query.paths, path, strlen(path));
}

static int set_capture(struct reading *reading, const char *text)
{
	reading->has_capture = true;
	reading->for_instructions = "capture";
	if (!parse_number(text, &reading->capture))
		return fail("--capture '%s' is not a number; give the TIME of xtrace.TIME.*", text);
	return 0;
}

int reading_next_option(struct reading *reading, int argc, char **argv, const char *letters,
			const struct option *options)
{
	int option, err = 0;

	while (!err && (option = next_option(argc, argv, letters, options))) {
		option = option == 'e' ? OPTION_EVENT : option;
		if (option >= OPTION_BEGIN && !reading->for_events)
			reading->for_events = option_name(options, option);
		if (option == 1)
			add_path(reading, optarg);
		else if (option == OPTION_CAPTURE)
			err = set_capture(reading, optarg);
		else if (option == OPTION_STREAM)
			err = add_streams(reading, optarg);
		else if (option >= OPTION_PID)
			err = query_set(&reading->query, option, optarg);
		else
			return option;
	}
	while (!err && optind < argc)
		add_path(reading, argv[optind++]);
	if (reading->query.pids.count)
		reading->pid = reading->query.pids.ids[0];
	if (!err && !reading->path)
		return fail("%s needs a trace; 'ktape %s --help' shows the form", argv[0], argv[0]);
	return err;
}

struct listing {
	char text[MAX_LISTED * sizeof("18446744073709551615, ") + sizeof("...")];
};

/* Of the selected streams, their ids or their captures. */
static struct listing list(const struct xtrace_trace *trace, bool lists_captures)
{
	struct listing out = {};
	unsigned int count = 0;
	uint64_t last = 0;
	char *to = out.text;

	for_each_xtrace_stream(stream, trace) {
		const uint64_t number = lists_captures ? stream->time : stream->id;

		if (!stream->is_selected || (count && number == last))
			continue;
		if (count++ == MAX_LISTED) {
			sprintf(to, ", ...");
			break;
		}
		to += sprintf(to, "%s%" PRIu64, count > 1 ? ", " : "", number);
		last = number;
	}
	return out;
}

static int choose_capture(struct reading *reading)
{
	const struct listing all = list(&reading->trace, true);
	bool found = false;

	for_each_xtrace_stream(stream, &reading->trace) {
		stream->is_selected &= stream->time == reading->capture;
		found |= stream->is_selected;
	}
	return found ? 0 :
		       fail("'%s' has no capture %" PRIu64 "; it has %s", reading->path,
			    reading->capture, all.text);
}

static int choose_streams(struct reading *reading)
{
	const struct listing all = list(&reading->trace, false);
	bool found[MAX_CHOSEN_STREAMS] = {};

	for_each_xtrace_stream(stream, &reading->trace) {
		bool is_chosen = false;

		for (unsigned int i = 0; stream->is_selected && i < reading->nr_streams; i++) {
			found[i] |= stream->id == reading->streams[i];
			is_chosen |= stream->id == reading->streams[i];
		}
		stream->is_selected = is_chosen;
	}
	for (unsigned int i = 0; i < reading->nr_streams; i++) {
		if (!found[i])
			return fail("'%s' has no stream %" PRIu64 "; it has %s", reading->path,
				    reading->streams[i], all.text);
	}
	return 0;
}

int reading_open(struct reading *reading)
{
	const bool has_both = has_entry(reading->path, "ctf");

	if (reading->for_events)
		return fail("--%s is not for instruction traces; %s%s%s", reading->for_events,
			    has_both ? "their events are in '" : "leave it out",
			    has_both ? reading->path : "", has_both ? "/ctf'" : "");
	if (reading->query.paths.count > 1)
		return fail("unexpected '%s'; an instruction trace is read by itself",
			    reading->query.paths.names[1]);
	if (reading->query.pids.count > 1)
		return fail("--pid takes one process of an instruction trace; give it one");
	output_prepare_process();
	if (xtrace_open(&reading->trace, reading->path))
		return -1;
	if ((reading->has_capture && choose_capture(reading)) ||
	    (reading->nr_streams && choose_streams(reading))) {
		xtrace_close(&reading->trace);
		return -1;
	}
	xtrace_count_selected(&reading->trace);
	return 0;
}

const struct xtrace_capture *reading_only_capture(const struct reading *reading)
{
	const struct xtrace_capture *only = NULL;

	for (size_t i = 0; i < reading->trace.nr_captures; i++) {
		if (!reading->trace.captures[i].nr_selected)
			continue;
		if (only) {
			say("'%s' has several captures; give --capture one of %s, or name a stream's file",
			    reading->path, list(&reading->trace, true).text);
			return NULL;
		}
		only = &reading->trace.captures[i];
	}
	return only;
}

const struct xtrace_stream *reading_only_stream(const struct reading *reading)
{
	const struct xtrace_capture *capture = reading_only_capture(reading);
	const struct xtrace_stream *only = NULL;

	if (!capture)
		return NULL;
	for_each_xtrace_stream(stream, capture) {
		if (!stream->is_selected || (only && !xtrace_stream_size(stream)))
			continue;
		if (only && xtrace_stream_size(only)) {
			say("'%s' has several streams; give --stream one of %s", reading->path,
			    list(&reading->trace, false).text);
			return NULL;
		}
		only = stream;
	}
	return only;
}

static int status_of(const struct reading *reading, const struct problems *problems, int err)
{
	if (fflush(stdout) || ferror(stdout))
		err = fail("cannot write the output: %s", strerror(errno));
	if (problems->count && !problems->is_quiet)
		say("'%s' is damaged, so the result may be incomplete; 'ktape verify' checks all of it",
		    reading->path);
	return err || problems->count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int reading_close(struct reading *reading, int err)
{
	const int status = status_of(reading, &reading->trace.problems, err);

	xtrace_close(&reading->trace);
	return reading_free(reading, status);
}

bool reading_is_of_instructions(const struct reading *reading)
{
	return trace_is_of_instructions(reading->path);
}

int reading_open_events(struct reading *reading)
{
	for (unsigned int i = 0; i < reading->nr_streams; i++)
		id_list_add(&reading->query.streams, reading->streams[i]);
	signal(SIGXFSZ, SIG_IGN);
	if (!walk_open(&reading->walk, &reading->query)) {
		if (!reading->for_instructions)
			return 0;
		say("--%s is only for instruction traces; leave it out", reading->for_instructions);
	}
	walk_close(&reading->walk);
	return -1;
}

int reading_open_timeline(struct reading *reading)
{
	const struct trace_set *set = &reading->walk.set;

	if (reading_open_events(reading))
		return -1;
	for (size_t i = 0; i < set->nr_traces; i++) {
		if (set->traces[i]->ops->format != FORMAT_XTRACE)
			continue;
		say("'%s' has instructions, and no times; try 'ktape stat', or record it with -e too",
		    set->traces[i]->path);
		walk_close(&reading->walk);
		return -1;
	}
	return 0;
}

int reading_close_events(struct reading *reading, int err)
{
	const int status = status_of(reading, &reading->walk.set.problems, err);

	walk_close(&reading->walk);
	return reading_free(reading, status);
}

int reading_copy(struct reading *reading, const char *dir, bool to_ctf)
{
	if (reading_open_events(reading))
		return reading_free(reading, EXIT_USAGE);
	return reading_close_events(reading, copy_traces(&reading->walk, dir, to_ctf));
}

char *reading_name_beside(const struct reading *reading, const char *suffix)
{
	char *real = realpath(reading->path, NULL);
	char *name = format_text("%s%s", real && real[1] ? basename(real) : "trace", suffix);

	free(real);
	return name;
}

int reading_free(struct reading *reading, int status)
{
	query_free(&reading->query);
	return status;
}
