// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape stat: a trace in figures. */
#include "base/message.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/stat_print.h"
#include "timeline/reports.h"

#define DEFAULT_TOP 15

struct request {
	const char *sysroot;
	struct moment interval;
	uint64_t top;
	bool is_json;
	enum stat_levels levels;
};

static int set_level(struct reading *reading, struct request *request, const char *text)
{
	static const char *const names[] = { "", "user", "kernel", NULL };
	const int choice = find_choice("--level", text, names);

	reading->for_instructions = "level";
	if (choice < 0)
		return -1;
	request->levels = choice;
	return 0;
}

static int parse(struct reading *reading, struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS,
		TIME_OPTIONS,
		TASK_OPTIONS,
		EVENT_OPTIONS,
		{ "interval", required_argument, NULL, 'i' },
		{ "top", required_argument, NULL, 't' },
		{ "sysroot", required_argument, NULL, 'r' },
		{ "level", required_argument, NULL, 'l' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	struct moment *interval = &request->interval;
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:e:", options)) > 0) {
		if (option == 't' && reading_count("--top", optarg, &request->top))
			return -1;
		if (option == 'i' && (!parse_moment(optarg, interval) ||
				      interval->kind != MOMENT_AS_SHOWN || !interval->ns))
			return fail(
				"--interval '%s' is not a length of time; give one such as 100ms",
				optarg);
		if (option == 'i')
			reading->for_events = "interval";
		if (option == 'r') {
			request->sysroot = optarg;
			reading->for_instructions = "sysroot";
		}
		if (option == 'l' && set_level(reading, request, optarg))
			return -1;
		request->is_json |= option == 'j';
	}
	if (!request->top)
		request->top = request->is_json ? UINT64_MAX : DEFAULT_TOP;
	return option;
}

static int stat_events(struct reading *reading, const struct request *request)
{
	struct out *out;
	int err;

	if (reading_open_events(reading))
		return reading_free(reading, EXIT_USAGE);
	out = out_open(stdout, request->is_json ? FOR_JSON : FOR_TERMINAL);
	err = report_statistics(&reading->walk, out, request->top, request->interval.ns);
	out_close(out);
	return reading_close_events(reading, err);
}

int cmd_stat(int argc, char **argv)
{
	struct statistics statistics;
	struct request request = {};
	struct reading reading = {};

	if (parse(&reading, &request, argc, argv))
		return reading_free(&reading, EXIT_USAGE);
	if (!reading_is_of_instructions(&reading))
		return stat_events(&reading, &request);
	if (reading_open(&reading))
		return reading_free(&reading, EXIT_USAGE);
	xtrace_stat(&reading.trace,
		    &(struct stat_options){ .levels = request.levels,
					    .pid = reading.pid,
					    .sysroot = request.sysroot },
		    &statistics);
	(request.is_json ? statistics_print_json : statistics_print_text)(&statistics, request.top);
	statistics_free(&statistics);
	return reading_close(&reading, 0);
}
