// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape trigger: gives a session a trigger, takes one away, or carries out an action now. */
#include <argz.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/triggers.h"
#include "daemon/connect.h"

#define REMOVE "remove "

static int fire(struct trigger *trigger, int session, const char *name)
{
	const int err = ktape_trigger_fire(session, &trigger->attr);

	if (err == -EBUSY)
		say("a trigger's snapshot has yet to be saved; 'ktape snapshot %s -o DIR' does that",
		    name);
	else if (err == -ENODATA)
		say("'%s' is stopped, so its buffers hold still; 'ktape snapshot %s -o DIR' saves them",
		    name, name);
	else if (err)
		say("cannot %s '%s': %s", trigger_action_name(&trigger->attr), name,
		    strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int remove_trigger(int session, const char *name, const char *text)
{
	uint64_t number;
	const int err = parse_number(text, &number) && number <= KTAPE_MAX_TRIGGERS ?
				ktape_trigger_remove(session, number) :
				-ENOENT;

	if (err == -ENOENT)
		say("there is no trigger '%s'; 'ktape status %s' gives their numbers", text, name);
	else if (err)
		say("cannot remove the trigger: %s", strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(const char *name, const char *text)
{
	const bool removes = !strncmp(text, REMOVE, strlen(REMOVE));
	struct trigger trigger = {};
	int status = EXIT_USAGE;

	if (removes || !trigger_parse(&trigger, text)) {
		const int session = connect_session(name);

		if (session < 0)
			status = EXIT_FAILURE;
		else if (removes)
			status = remove_trigger(session, name, text + strlen(REMOVE));
		else if (trigger.has_cause)
			status = trigger_add(&trigger, session);
		else
			status = fire(&trigger, session, name);
		if (session >= 0)
			close(session);
	}
	selection_free(&trigger.selection);
	return status;
}

int cmd_trigger(int argc, char **argv)
{
	char *text;
	size_t size;
	int status;

	if (argc < 3 || argv[1][0] == '-') {
		say("trigger needs a session and an action, as in: ktape trigger NAME stop on oops");
		return EXIT_USAGE;
	}
	if (argz_create(argv + 2, &text, &size)) {
		say("out of memory");
		return EXIT_FAILURE;
	}
	argz_stringify(text, size, ' ');
	status = run(argv[1], text);
	free(text);
	return status;
}
