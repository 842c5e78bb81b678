// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape snapshot: copies a session's buffers, and leaves them as they are. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/settle.h"
#include "daemon/connect.h"
#include "daemon/snapshot.h"

static int parse(int argc, char **argv, const char **name, struct delivery *delivery)
{
	static const struct option options[] = { { "output", required_argument, NULL, 'o' }, {} };
	int option;

	while ((option = next_option(argc, argv, "-:o:", delivery_add_options(options)))) {
		if (option < 0 || (option != 1 && delivery_set(delivery, option, optarg)))
			return -1;
		if (option == 1 && *name)
			return fail("unexpected '%s'; the form is: ktape snapshot NAME -o DIR",
				    optarg);
		if (option == 1)
			*name = optarg;
	}
	if (!*name || !delivery->output)
		return fail("snapshot needs a session and a directory: ktape snapshot NAME -o DIR");
	return delivery_check(delivery, true);
}

static int save(int session, const char *name, const struct delivery *delivery,
		struct ktape_snapshot *request, struct image_totals *totals)
{
	struct manifest manifest;
	struct outlet *outlet;
	int err;

	manifest_begin(&manifest, delivery, name);
	outlet = outlet_create(delivery, &manifest);
	if (!outlet)
		return -1;
	err = snapshot_save(session, outlet, SNAPSHOT_ALONE, request, totals);
	return outlet->ops->close(outlet) | err;
}

int cmd_snapshot(int argc, char **argv)
{
	struct ktape_snapshot request = {};
	struct image_totals totals = {};
	struct delivery delivery = {};
	const char *name = NULL;
	int session, err;

	if (parse(argc, argv, &name, &delivery))
		return EXIT_USAGE;
	session = connect_session(name);
	if (session < 0)
		return EXIT_FAILURE;
	err = save(session, name, &delivery, &request, &totals);
	close(session);
	if (err || (!delivery_is_remote(&delivery) && settle_trace(delivery.output)))
		return EXIT_FAILURE;
	if (request.flags & KTAPE_SNAPSHOT_HELD)
		say("this is the snapshot that a trigger was holding; run the command again for the present");
	if (totals.nr_unserved)
		say("%" PRIu64
		    " thread%s had gone unrecorded, because no stream was free; raise --threads",
		    totals.nr_unserved, totals.nr_unserved == 1 ? "" : "s");
	report_image(&totals, delivery.output);
	return EXIT_SUCCESS;
}
