// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape rotate: ends a session's chunk, and prints its name when it is complete. */
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "daemon/connect.h"
#include "daemon/rotation.h"

#define QUIET_MS 3000

static int print_chunk(int reader, const struct totals *totals)
{
	struct pollfd answer = { .fd = reader, .events = POLLIN };
	char line[2 * PATH_MAX];
	size_t length = 0;
	ssize_t got;

	if (!poll(&answer, 1, QUIET_MS))
		say("waiting for the reader to catch up%s",
		    totals->instructions.buffer_size ? ", and for the xtrace capture to end" : "");
	while ((got = read(reader, line + length, sizeof(line) - length)) > 0)
		length += got;
	if (!length)
		return fail("the reader has ended, or cannot write; its messages say why");
	fwrite(line, length, 1, stdout);
	return 0;
}

int cmd_rotate(int argc, char **argv)
{
	struct totals totals;
	int session, reader, err;

	if (argc != 2) {
		say("rotate needs one name: ktape rotate NAME; 'ktape status' lists them");
		return EXIT_USAGE;
	}
	session = connect_session(argv[1]);
	if (session < 0)
		return EXIT_FAILURE;
	totals = report_get_totals(session);
	close(session);
	reader = rotation_connect(&totals.session, argv[1]);
	if (reader < 0)
		return EXIT_FAILURE;
	err = print_chunk(reader, &totals);
	close(reader);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
