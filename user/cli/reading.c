// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/reading.h"
#include "cli/units.h"
#include "daemon/message.h"
#include "daemon/output.h"
#include "read/text.h"

#define MAX_LISTED 12

int reading_count(const char *option, const char *text, uint64_t *count)
{
	if (!parse_number(text, count) && !parse_count(text, count))
		return fail("%s '%s' is not a count; give one such as 500 or 10M", option, text);
	return 0;
}

int reading_pid(const char *text, uint32_t *pid)
{
	uint64_t number;

	if (!parse_number(text, &number) || !number || number > INT32_MAX)
		return fail("--pid '%s' is not a process id; 'ktape stat' lists a trace's", text);
	*pid = number;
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

static int set_path(struct reading *reading, const char *command, const char *path)
{
	if (reading->path)
		return fail("unexpected '%s'; %s reads one trace at a time", path, command);
	reading->path = path;
	return 0;
}

static int set_capture(struct reading *reading, const char *text)
{
	reading->has_capture = true;
	if (!parse_number(text, &reading->capture))
		return fail("--capture '%s' is not a number; give the TIME of xtrace.TIME.*", text);
	return 0;
}

int reading_next_option(struct reading *reading, int argc, char **argv, const char *letters,
			const struct option *options)
{
	int option, err = 0;

	while (!err && (option = next_option(argc, argv, letters, options))) {
		if (option == 1)
			err = set_path(reading, argv[0], optarg);
		else if (option == OPTION_CAPTURE)
			err = set_capture(reading, optarg);
		else if (option == OPTION_STREAM)
			err = add_streams(reading, optarg);
		else
			return option;
	}
	while (!err && optind < argc)
		err = set_path(reading, argv[0], argv[optind++]);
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

int reading_close(struct reading *reading, int err)
{
	const struct problems *problems = &reading->trace.problems;

	if (fflush(stdout) || ferror(stdout))
		err = fail("cannot write the output: %s", strerror(errno));
	if (problems->count && !problems->is_quiet)
		say("'%s' is damaged, so the result may be incomplete; 'ktape verify' checks all of it",
		    reading->path);
	if (problems->count)
		err = -1;
	xtrace_close(&reading->trace);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
