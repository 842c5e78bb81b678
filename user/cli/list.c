// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape list: the events whose "group:name" contains a pattern. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "daemon/connect.h"
#include "daemon/message.h"
#include "lib/control.h"

static int print_matches(char *list, const char *pattern)
{
	char glob[KTAPE_PATTERN_SIZE + 2];
	const char *line;
	int count = 0;

	snprintf(glob, sizeof(glob), "*%s*", pattern);
	while ((line = strsep(&list, "\n")) && *line) {
		if (!fnmatch(glob, line, 0)) {
			puts(line);
			count++;
		}
	}
	return count ? 0 : fail("no event matches '%s'; 'ktape list' shows them all", pattern);
}

int cmd_list(int argc, char **argv)
{
	int device, err;
	char *list;

	if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
		say("the form is: ktape list [PATTERN]; quote a pattern that has a '*'");
		return EXIT_USAGE;
	}
	device = connect_device();
	if (device < 0)
		return EXIT_FAILURE;
	err = ktape_get_events(device, &list);
	close(device);
	if (err < 0) {
		say("cannot list the events: %s", strerror(-err));
		return EXIT_FAILURE;
	}
	err = print_matches(list, argv[1] ?: "");
	free(list);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
