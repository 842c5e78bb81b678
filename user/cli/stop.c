// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape stop and ktape destroy. Both return when the reader has caught up. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/report.h"
#include "daemon/connect.h"
#include "daemon/message.h"

#define PATIENCE_MS 10000

static int end(int argc, char **argv, int (*action)(int session))
{
	struct ktape_session_info before;
	struct totals totals;
	bool is_flight;
	int session, err;

	if (argc != 2) {
		say("%s needs one name: ktape %s NAME; 'ktape status' lists them", argv[0],
		    argv[0]);
		return EXIT_USAGE;
	}
	session = connect_session(argv[1]);
	if (session < 0)
		return EXIT_FAILURE;
	before = report_get_totals(session).session;
	is_flight = before.status & KTAPE_STATUS_WATCHED ||
		    (!before.reader && report_get_totals(session).overwrites);
	err = action(session);
	if (!err)
		err = ktape_session_wait(session, PATIENCE_MS);
	totals = report_get_totals(session);
	if (err == -ETIMEDOUT)
		say("the reader, process %d, has written nothing for ten seconds; the trace is complete when it has finished",
		    totals.session.reader);
	else if (err)
		say("cannot %s '%s': %s", argv[0], argv[1], strerror(-err));
	else if (is_flight)
		report_buffers(session, &totals, argv[1]);
	else
		report_summary(session, &totals, NULL, NULL);
	close(session);
	return err || (before.reader && !is_flight && report_unread(&totals)) ? EXIT_FAILURE :
										EXIT_SUCCESS;
}

int cmd_stop(int argc, char **argv)
{
	return end(argc, argv, ktape_session_stop);
}

int cmd_destroy(int argc, char **argv)
{
	return end(argc, argv, ktape_session_destroy);
}
