// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape view: a trace as a page. */
#include <stdlib.h>

#include "base/message.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/sink.h"
#include "timeline/reports.h"

int cmd_view(int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS, TIME_OPTIONS, TASK_OPTIONS, VALUED("output", 'o'), {},
	};
	struct reading reading = {};
	const char *path = NULL;
	int option, err;
	char *beside;

	while ((option = reading_next_option(&reading, argc, argv, "-:o:", options)) > 0)
		path = optarg;
	if (option || reading_open_timeline(&reading))
		return reading_free(&reading, EXIT_USAGE);
	beside = reading_name_beside(&reading, ".html");
	path = !path ? beside : strcmp(path, "-") ? path : NULL;
	err = sink_write(&reading.walk, path, write_view);
	if (!err && path)
		say("wrote '%s'; open it in a browser", path);
	free(beside);
	return reading_close_events(&reading, err);
}
