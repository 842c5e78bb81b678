// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape latency: why did it stall? */
#include "base/message.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "timeline/reports.h"

#define DEFAULT_TOP 10

int cmd_latency(int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS,
		TIME_OPTIONS,
		TASK_OPTIONS,
		{ "top", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	enum quoting quoting = FOR_TERMINAL;
	struct reading reading = {};
	uint64_t top = 0;
	struct out *out;
	int option, err;

	while ((option = reading_next_option(&reading, argc, argv, "-:n:", options)) > 0) {
		if (option == 'n' && reading_count("--top", optarg, &top))
			break;
		if (option == 'j')
			quoting = FOR_JSON;
	}
	if (option || reading_open_timeline(&reading))
		return reading_free(&reading, EXIT_USAGE);
	out = out_open(stdout, quoting);
	err = report_latency(&reading.walk, out, top ?: DEFAULT_TOP);
	out_close(out);
	return reading_close_events(&reading, err);
}
