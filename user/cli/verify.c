// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape verify: is a trace sound? */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/verify.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "daemon/message.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_text(const struct problems *problems, const struct verify_totals *totals)
{
	for (uint64_t i = 0; i < problems->count && i < MAX_SHOWN_PROBLEMS; i++)
		puts(problems->shown[i]);
	if (problems->count > MAX_SHOWN_PROBLEMS)
		printf("and %" PRIu64 " more\n", problems->count - MAX_SHOWN_PROBLEMS);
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
	if (problems->count)
		printf("FAILED: %" PRIu64 " error%s\n", problems->count, plural(problems->count));
	else
		puts("OK");
}

static void print_json(const struct problems *problems, const struct verify_totals *totals)
{
	printf("{\"ok\": %s, \"captures\": %" PRIu64 ", \"streams\": %" PRIu64
	       ", \"instructions\": %" PRIu64 ", \"snapshots\": %" PRIu64 ", \"timed\": %" PRIu64,
	       problems->count ? "false" : "true", totals->nr_captures, totals->nr_streams,
	       totals->nr_instructions, totals->nr_snapshots, totals->nr_timed);
	printf(", \"loads\": %" PRIu64 ", \"checked_loads\": %" PRIu64
	       ", \"unexplained_loads\": %" PRIu64 ", \"stores\": %" PRIu64
	       ", \"checked_stores\": %" PRIu64 ", \"errors\": %" PRIu64 ", \"messages\": [",
	       totals->nr_loads, totals->nr_checked_loads, totals->nr_unexplained_loads,
	       totals->nr_stores, totals->nr_checked_stores, problems->count);
	for (uint64_t i = 0; i < problems->count && i < MAX_SHOWN_PROBLEMS; i++)
		printf("%s\"%s\"", i ? ", " : "", problems->shown[i]);
	puts("]}");
}

int cmd_verify(int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, OPTION_CAPTURE },
		{ "stream", required_argument, NULL, OPTION_STREAM },
		{ "writers", required_argument, NULL, 'w' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	static const char *const choices[] = {
		[WRITERS_BY_EVIDENCE] = "auto",
		[WRITERS_TRACED] = "traced",
		[WRITERS_ANY] = "any",
		NULL,
	};
	int option, writers = WRITERS_BY_EVIDENCE;
	struct verify_totals totals = {};
	struct reading reading = {};
	bool is_json = false;

	while ((option = reading_next_option(&reading, argc, argv, "-:", options)) > 0) {
		if (option == 'w')
			writers = find_choice("--writers", optarg, choices);
		if (writers < 0)
			return EXIT_USAGE;
		is_json |= option == 'j';
	}
	if (option || reading_open(&reading))
		return EXIT_USAGE;
	reading.trace.problems.is_quiet = true;
	xtrace_verify(&reading.trace, writers, &totals);
	(is_json ? print_json : print_text)(&reading.trace.problems, &totals);
	return reading_close(&reading, 0);
}
