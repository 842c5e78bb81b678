// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape verify: is a trace sound? */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/slice.h"
#include "analysis/verify.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "copy/copy.h"
#include "timeline/reports.h"

struct request {
	int writers;
	bool is_json;
	bool repairs;
	const char *output;
};

static void print_problems(const struct problems *problems)
{
	for (uint64_t i = 0; i < problems->count && i < MAX_SHOWN_PROBLEMS; i++)
		puts(problems->shown[i]);
	if (problems->count > MAX_SHOWN_PROBLEMS)
		printf("and %" PRIu64 " more\n", problems->count - MAX_SHOWN_PROBLEMS);
}

static void print_verdict(const struct problems *problems)
{
	if (problems->count)
		printf("FAILED: %" PRIu64 " error%s\n", problems->count, plural(problems->count));
	else
		puts("OK");
}

static void print_json_verdict(const struct problems *problems)
{
	printf(", \"errors\": %" PRIu64 ", \"messages\": [", problems->count);
	for (uint64_t i = 0; i < problems->count && i < MAX_SHOWN_PROBLEMS; i++)
		printf("%s\"%s\"", i ? ", " : "", problems->shown[i]);
	puts("]}");
}

static void print_text(const struct problems *problems, const struct verify_totals *totals)
{
	print_problems(problems);
	printf("%" PRIu64 " instruction%s and %" PRIu64 " snapshot%s, in %" PRIu64
	       " stream%s of %" PRIu64 " capture%s\n",
	       totals->nr_instructions, plural(totals->nr_instructions), totals->nr_snapshots,
	       plural(totals->nr_snapshots), totals->nr_streams, plural(totals->nr_streams),
	       totals->nr_captures, plural(totals->nr_captures));
	if (totals->nr_timed)
		printf("%" PRIu64 " of them replayed in the order of TIME\n", totals->nr_timed);
	printf("%" PRIu64 " of %" PRIu64 " loads checked against earlier accesses, %" PRIu64
	       " unexplained\n",
	       totals->nr_checked_loads, totals->nr_loads, totals->nr_unexplained_loads);
	printf("%" PRIu64 " of %" PRIu64 " stores checked against the registers\n",
	       totals->nr_checked_stores, totals->nr_stores);
	print_verdict(problems);
}

static void print_json(const struct problems *problems, const struct verify_totals *totals)
{
	printf("{\"ok\": %s, \"captures\": %" PRIu64 ", \"streams\": %" PRIu64
	       ", \"instructions\": %" PRIu64 ", \"snapshots\": %" PRIu64 ", \"timed\": %" PRIu64,
	       problems->count ? "false" : "true", totals->nr_captures, totals->nr_streams,
	       totals->nr_instructions, totals->nr_snapshots, totals->nr_timed);
	printf(", \"loads\": %" PRIu64 ", \"checked_loads\": %" PRIu64
	       ", \"unexplained_loads\": %" PRIu64 ", \"stores\": %" PRIu64
	       ", \"checked_stores\": %" PRIu64,
	       totals->nr_loads, totals->nr_checked_loads, totals->nr_unexplained_loads,
	       totals->nr_stores, totals->nr_checked_stores);
	print_json_verdict(problems);
}

static void print_events(const struct trace_set *set, const struct verdict_totals *totals,
			 bool is_json)
{
	size_t nr_streams = 0;

	for_each_trace_stream(stream, set)
		nr_streams += !stream->is_left_out;
	if (is_json) {
		printf("{\"ok\": %s, \"traces\": %zu, \"streams\": %zu, \"events\": %" PRIu64
		       ", \"lost_events\": %" PRIu64 ", \"lost_packets\": %" PRIu64,
		       set->problems.count ? "false" : "true", set->nr_traces, nr_streams,
		       totals->nr_events, totals->nr_lost_events, totals->nr_lost_packets);
		print_json_verdict(&set->problems);
		return;
	}
	print_problems(&set->problems);
	printf("%" PRIu64 " event%s, in %zu stream%s of ", totals->nr_events,
	       plural(totals->nr_events), nr_streams, plural(nr_streams));
	if (set->nr_traces == 1)
		printf("%s\n", set->traces[0]->ops->name);
	else
		printf("%zu traces\n", set->nr_traces);
	if (totals->nr_lost_events || totals->nr_lost_packets)
		printf("%" PRIu64 " event%s and %" PRIu64 " packet%s were lost while recording\n",
		       totals->nr_lost_events, plural(totals->nr_lost_events),
		       totals->nr_lost_packets, plural(totals->nr_lost_packets));
	print_verdict(&set->problems);
}

/* Once there is a copy, the original's faults are no failure. */
static int settle(int status, bool is_repaired)
{
	return is_repaired && !ferror(stdout) ? EXIT_SUCCESS : status;
}

static int verify_events(struct reading *reading, const struct request *request)
{
	struct walk *walk = &reading->walk;
	struct verdict_totals totals;
	int err = 0;

	reading->query.is_quiet = true;
	if (reading_open_events(reading))
		return reading_free(reading, EXIT_USAGE);
	totals = verify_streams(walk);
	print_events(&walk->set, &totals, request->is_json);
	fflush(stdout);
	if (request->repairs)
		err = copy_traces(walk, request->output, false);
	else if (walk->set.problems.count && !request->is_json)
		say("--repair writes a copy of all that can be read");
	return settle(reading_close_events(reading, err), request->repairs && !err);
}

static int verify_instructions(struct reading *reading, const struct request *request)
{
	const struct slice_options whole = { .directory = request->output, .count = UINT64_MAX };
	const struct xtrace_capture *capture;
	struct verify_totals totals = {};
	int err = 0;

	if (reading_open(reading))
		return reading_free(reading, EXIT_USAGE);
	reading->trace.problems.is_quiet = true;
	xtrace_verify(&reading->trace, request->writers, &totals);
	(request->is_json ? print_json : print_text)(&reading->trace.problems, &totals);
	fflush(stdout);
	if (request->repairs) {
		capture = reading_only_capture(reading);
		err = capture ? xtrace_slice(capture, &whole) : -1;
	}
	return settle(reading_close(reading, err), request->repairs && !err);
}

static int parse(struct reading *reading, struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS,
		{ "writers", required_argument, NULL, 'w' },
		{ "repair", no_argument, NULL, 'r' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	static const char *const choices[] = {
		[WRITERS_BY_EVIDENCE] = "auto",
		[WRITERS_TRACED] = "traced",
		[WRITERS_ANY] = "any",
		NULL,
	};
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:o:", options)) > 0) {
		if (option == 'w') {
			request->writers = find_choice("--writers", optarg, choices);
			reading->for_instructions = "writers";
		}
		if (request->writers < 0)
			return -1;
		if (option == 'o')
			request->output = optarg;
		request->is_json |= option == 'j';
		request->repairs |= option == 'r';
	}
	if (!option && request->output && !request->repairs)
		return fail("-o is for the copy that --repair writes; add that");
	return option;
}

int cmd_verify(int argc, char **argv)
{
	struct request request = { .writers = WRITERS_BY_EVIDENCE };
	struct reading reading = {};
	char *beside;
	int status;

	if (parse(&reading, &request, argc, argv))
		return reading_free(&reading, EXIT_USAGE);
	beside = reading_name_beside(&reading, ".repaired");
	request.output = request.output ?: beside;
	status = (reading_is_of_instructions(&reading) ? verify_instructions :
							 verify_events)(&reading, &request);
	free(beside);
	return status;
}
