// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape snapshot: copies a session's buffers, and leaves them as they are. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "daemon/connect.h"
#include "daemon/message.h"
#include "daemon/snapshot.h"

static int parse(int argc, char **argv, const char **name, const char **path)
{
	static const struct option options[] = { { "output", required_argument, NULL, 'o' }, {} };
	int option;

	while ((option = next_option(argc, argv, "-:o:", options))) {
		if (option < 0)
			return -1;
		if (option != 'o' && *name)
			return fail("unexpected '%s'; the form is: ktape snapshot NAME -o DIR",
				    optarg);
		*(option == 'o' ? path : name) = optarg;
	}
	if (!*name || !*path || !**path)
		return fail("snapshot needs a session and a directory: ktape snapshot NAME -o DIR");
	return 0;
}

int cmd_snapshot(int argc, char **argv)
{
	const char *name = NULL, *path = NULL;
	struct ktape_snapshot request = {};
	struct image_totals totals = {};
	int session, err;

	if (parse(argc, argv, &name, &path))
		return EXIT_USAGE;
	session = connect_session(name);
	if (session < 0)
		return EXIT_FAILURE;
	err = snapshot_save(session, path, &request, &totals);
	close(session);
	if (err)
		return EXIT_FAILURE;
	if (request.flags & KTAPE_SNAPSHOT_HELD)
		say("this is the snapshot that a trigger was holding; run the command again for the present");
	report_image(&totals, path);
	return EXIT_SUCCESS;
}
