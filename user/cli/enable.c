// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape enable and ktape disable: widen or narrow a session, running or not. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "daemon/connect.h"

enum {
	OPTION_WORD = 1, /* what getopt makes of an argument that is no option */
	OPTION_CHANNEL = 256,
	OPTION_FUNCTION,
	OPTION_FILTER,
};

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "channel", required_argument, NULL, OPTION_CHANNEL },
	{ "function", required_argument, NULL, OPTION_FUNCTION },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{},
};

struct change {
	bool enables;
	const char *session;
	const char *channel;
	struct selection selection;
};

static int set_option(struct change *change, int option, const char *text)
{
	switch (option) {
	case OPTION_CHANNEL:
		if (change->channel)
			return fail("one command changes one channel; run another for '%s'", text);
		change->channel = text;
		return 0;
	case OPTION_FUNCTION:
		return selection_add_function(&change->selection, text);
	case OPTION_FILTER:
		if (!change->enables)
			return fail(
				"--filter belongs to 'ktape enable', which also replaces an earlier one");
		return selection_set_filter(&change->selection, text);
	default:
		if (option != OPTION_WORD || change->session)
			return selection_add_patterns(&change->selection, text);
		change->session = text;
		return 0;
	}
}

static int parse(struct change *change, int argc, char **argv)
{
	int option;

	while ((option = next_option(argc, argv, "-:e:", long_options))) {
		if (option < 0 || set_option(change, option, optarg))
			return -1;
	}
	while (optind < argc) {
		if (set_option(change, OPTION_WORD, argv[optind++]))
			return -1;
	}
	if (!change->session || selection_is_empty(&change->selection))
		return fail("%s needs a session and events: ktape %s NAME sched_switch,irq:*",
			    argv[0], argv[0]);
	return 0;
}

/* The channel that was named, or else the default one, or else the only one that takes events. */
static int find_channel(int session, const struct change *change)
{
	char names[KTAPE_MAX_CHANNELS * (KTAPE_NAME_SIZE + 2)] = "";
	struct ktape_channel_info info;
	int count = 0, length = 0, last = -1;

	for (int id = 0; !ktape_channel_get_info(session, id, &info); id++) {
		if (!ktape_format_has_lanes(info.format) &&
		    (info.format != KTAPE_FORMAT_CTF || info.flags))
			continue;
		if (!strcmp(info.name, change->channel ?: DEFAULT_CHANNEL))
			return id;
		length += snprintf(names + length, sizeof(names) - length, "%s%s",
				   count++ ? ", " : "", info.name);
		last = id;
	}
	if (!count)
		return fail("'%s' has no channel for events; start a session with -e",
			    change->session);
	if (change->channel)
		return fail("'%s' has no channel '%s' for events; give --channel one of: %s",
			    change->session, change->channel, names);
	if (count > 1)
		return fail("'%s' has several channels; give --channel one of: %s", change->session,
			    names);
	return last;
}

static int apply(const struct change *change)
{
	const int session = connect_session(change->session);
	int channel, status;

	if (session < 0)
		return EXIT_FAILURE;
	channel = find_channel(session, change);
	if (channel < 0)
		status = EXIT_FAILURE;
	else if (change->enables)
		status = selection_enable(&change->selection, session, channel);
	else
		status = selection_disable(&change->selection, session, channel);
	close(session);
	return status;
}

static int run(int argc, char **argv, bool enables)
{
	struct change change = { .enables = enables };
	const int status = parse(&change, argc, argv) ? EXIT_USAGE : apply(&change);

	selection_free(&change.selection);
	return status;
}

int cmd_enable(int argc, char **argv)
{
	return run(argc, argv, true);
}

int cmd_disable(int argc, char **argv)
{
	return run(argc, argv, false);
}
