// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape dump: a trace, item by item. */
#include "analysis/dump.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "daemon/message.h"

static int parse(struct reading *reading, struct dump_options *dump, bool *shows_snapshots,
		 int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, OPTION_CAPTURE },
		{ "stream", required_argument, NULL, OPTION_STREAM },
		{ "pid", required_argument, NULL, 'p' },
		{ "skip", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "merge", no_argument, NULL, 'm' },
		{ "snapshots", no_argument, NULL, 'S' },
		{ "sysroot", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:n:", options)) > 0) {
		if ((option == 'p' && reading_pid(optarg, &dump->pid)) ||
		    (option == 's' && reading_count("--skip", optarg, &dump->skip)) ||
		    (option == 'n' && reading_count("--count", optarg, &dump->count)))
			return -1;
		if (option == 'r')
			dump->sysroot = optarg;
		dump->merges |= option == 'm';
		dump->is_json |= option == 'j';
		*shows_snapshots |= option == 'S';
	}
	if (!option && *shows_snapshots &&
	    (dump->pid || dump->skip || dump->count != UINT64_MAX || dump->merges))
		return fail(
			"--snapshots shows all of them; leave out --pid, --skip, --count and --merge");
	return option;
}

int cmd_dump(int argc, char **argv)
{
	struct dump_options options = { .count = UINT64_MAX };
	struct reading reading = {};
	bool shows_snapshots = false;

	if (parse(&reading, &options, &shows_snapshots, argc, argv) || reading_open(&reading))
		return EXIT_USAGE;
	if (!shows_snapshots)
		return reading_close(&reading, xtrace_dump(&reading.trace, &options));
	xtrace_dump_snapshots(&reading.trace, options.is_json);
	return reading_close(&reading, 0);
}
