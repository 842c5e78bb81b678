// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape stop and ktape destroy. Both return when the reader has caught up. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/report.h"
#include "daemon/connect.h"
#include "daemon/message.h"

#define CHECK_INTERVAL_US 10000
#define PATIENCE_CHECKS 1000

static bool reader_is_busy(const struct totals *totals)
{
	if (!totals->session.reader || totals->session.state == KTAPE_STATE_RUNNING)
		return false;
	return totals->session.state == KTAPE_STATE_DESTROYED || report_unread(totals);
}

static int wait_for_reader(int session, struct totals *totals)
{
	int idle_checks = 0;

	*totals = report_get_totals(session);
	while (reader_is_busy(totals)) {
		const uint64_t unread = report_unread(totals);

		usleep(CHECK_INTERVAL_US);
		*totals = report_get_totals(session);
		idle_checks = report_unread(totals) == unread ? idle_checks + 1 : 0;
		if (idle_checks == PATIENCE_CHECKS)
			return fail(
				"the reader, process %d, has written nothing for ten seconds; the trace is complete when it has finished",
				totals->session.reader);
	}
	return 0;
}

static int end(int argc, char **argv, int (*action)(int session))
{
	struct totals totals;
	bool had_reader;
	int session, err;

	if (argc != 2) {
		say("%s needs one name: ktape %s NAME; 'ktape status' lists them", argv[0],
		    argv[0]);
		return EXIT_USAGE;
	}
	session = connect_session(argv[1]);
	if (session < 0)
		return EXIT_FAILURE;
	had_reader = report_get_totals(session).session.reader;
	err = action(session);
	if (err)
		say("cannot %s '%s': %s", argv[0], argv[1], strerror(-err));
	else
		err = wait_for_reader(session, &totals);
	close(session);
	if (err)
		return EXIT_FAILURE;
	report_summary(&totals, NULL, NULL);
	return had_reader && report_unread(&totals) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_stop(int argc, char **argv)
{
	return end(argc, argv, ktape_session_stop);
}

int cmd_destroy(int argc, char **argv)
{
	return end(argc, argv, ktape_session_destroy);
}
