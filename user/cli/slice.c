// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape slice: a part of a trace, as a trace of its own. */
#include "analysis/slice.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/reading.h"

static int parse(struct reading *reading, struct slice_options *slice, int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS,
		TIME_OPTIONS,
		VALUED("channel", OPTION_CHANNEL),
		{ "output", required_argument, NULL, 'o' },
		{ "snapshot", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{},
	};
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:o:n:", options)) > 0) {
		if ((option == 's' && reading_count("--snapshot", optarg, &slice->snapshot)) ||
		    (option == 'n' && reading_count("--count", optarg, &slice->count)))
			return -1;
		if (option == 'o')
			slice->directory = optarg;
		else
			reading->for_instructions = option_name(options, option);
	}
	if (!option && !slice->directory)
		return fail("slice needs a new directory to write to; add -o DIR");
	if (!option && !slice->count)
		return fail(
			"--count 0 would give an empty slice; leave it out to have all the rest");
	return option;
}

int cmd_slice(int argc, char **argv)
{
	struct slice_options options = { .count = UINT64_MAX };
	const struct xtrace_capture *capture;
	struct reading reading = {};

	if (parse(&reading, &options, argc, argv))
		return reading_free(&reading, EXIT_USAGE);
	if (!reading_is_of_instructions(&reading))
		return reading_copy(&reading, options.directory, false);
	if (reading_open(&reading))
		return reading_free(&reading, EXIT_USAGE);
	capture = reading_only_capture(&reading);
	if (capture)
		return reading_close(&reading, xtrace_slice(capture, &options));
	xtrace_close(&reading.trace);
	return reading_free(&reading, EXIT_USAGE);
}
