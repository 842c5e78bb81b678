// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape dump: a trace, item by item. */
#include <signal.h>
#include <unistd.h>

#include "analysis/dump.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/query_options.h"
#include "cli/reading.h"
#include "timeline/reports.h"

struct request {
	struct dump_options dump;
	bool shows_snapshots;
	bool shows_state;
};

/* The time can be the next argument, unless that is a trace. */
static int set_state(struct reading *reading, const char *text, int argc, char **argv)
{
	if (!text && optind < argc && parse_moment(argv[optind], &(struct moment){}) &&
	    (reading->path || access(argv[optind], F_OK)))
		text = argv[optind++];
	reading->for_events = "state";
	return text ? query_set_moment("--state", text, &reading->query.end) : 0;
}

static int check_state(const struct reading *reading, const struct request *request)
{
	const struct query *query = &reading->query;

	if (query->begin.kind)
		return fail(
			"--state needs all that came before; give it the time, as in --state +1.5");
	if (query->follows || query_chooses_tasks(query) || query->cpus.count ||
	    query->events.count || query->channels.count || request->dump.count != UINT64_MAX)
		return fail(
			"--state shows the whole machine at one time; choose from its lines with grep");
	return 0;
}

static int parse(struct reading *reading, struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS,
		TIME_OPTIONS,
		TASK_OPTIONS,
		EVENT_OPTIONS,
		{ "follow", no_argument, NULL, 'f' },
		{ "state", optional_argument, NULL, 't' },
		{ "skip", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "merge", no_argument, NULL, 'm' },
		{ "snapshots", no_argument, NULL, 'S' },
		{ "sysroot", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	struct dump_options *dump = &request->dump;
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:n:e:f", options)) > 0) {
		if ((option == 's' && reading_count("--skip", optarg, &dump->skip)) ||
		    (option == 'n' && reading_count("--count", optarg, &dump->count)) ||
		    (option == 't' && set_state(reading, optarg, argc, argv)))
			return -1;
		if (option == 'r')
			dump->sysroot = optarg;
		if (option == 'f')
			reading->for_events = "follow";
		if (option == 's' || option == 'S' || option == 'r')
			reading->for_instructions = option_name(options, option);
		dump->merges |= option == 'm';
		dump->is_json |= option == 'j';
		reading->query.follows |= option == 'f';
		request->shows_snapshots |= option == 'S';
		request->shows_state |= option == 't';
	}
	dump->pid = reading->pid;
	reading->query.may_seek = true;
	if (!option && request->shows_state)
		return check_state(reading, request);
	if (!option && request->shows_snapshots &&
	    (dump->pid || dump->skip || dump->count != UINT64_MAX || dump->merges))
		return fail(
			"--snapshots shows all of them; leave out --pid, --skip, --count and --merge");
	return option;
}

static int dump_events(struct reading *reading, const struct request *request)
{
	struct out *out;
	int err = 0;

	if (reading_open_events(reading))
		return reading_free(reading, EXIT_USAGE);
	out = out_open(stdout, request->dump.is_json ? FOR_JSON : FOR_TERMINAL);
	if (request->shows_state)
		err = report_state(&reading->walk, out);
	else
		report_events(&reading->walk, out, request->dump.count);
	out_close(out);
	return reading_close_events(reading, err);
}

int cmd_dump(int argc, char **argv)
{
	struct request request = { .dump.count = UINT64_MAX };
	struct reading reading = {};

	if (parse(&reading, &request, argc, argv))
		return reading_free(&reading, EXIT_USAGE);
	if (!reading_is_of_instructions(&reading))
		return dump_events(&reading, &request);
	if (reading_open(&reading))
		return reading_free(&reading, EXIT_USAGE);
	signal(SIGPIPE, SIG_DFL); /* for '| head' */
	if (!request.shows_snapshots)
		return reading_close(&reading, xtrace_dump(&reading.trace, &request.dump));
	xtrace_dump_snapshots(&reading.trace, request.dump.is_json);
	return reading_close(&reading, 0);
}
