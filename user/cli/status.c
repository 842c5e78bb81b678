// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape status. The module allows only names that need no quoting in JSON. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ktape/ktape.h>

#include "base/message.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/triggers.h"
#include "daemon/connect.h"

static const char *state_name(const struct ktape_session_info *info)
{
	return info->state == KTAPE_STATE_RUNNING ? "running" : "stopped";
}

static void print_text(int session, const char *name, const struct ktape_session_info *info)
{
	struct ktape_trigger trigger = {};
	struct ktape_channel_info channel;

	printf("%s: %s%s%s, %s", name, state_name(info),
	       info->status & KTAPE_STATUS_TRIGGERED   ? " by a trigger" :
	       info->status & KTAPE_STATUS_LOCKED_DOWN ? " by the kernel's lockdown" :
							 "",
	       info->status & KTAPE_STATUS_WAITING ? " but waiting for a trigger" : "",
	       info->status & KTAPE_STATUS_HOLDING ? "holding a snapshot, " : "");
	if (info->reader)
		printf("%s by process %d\n",
		       info->status & KTAPE_STATUS_WATCHED ? "watched" : "read", info->reader);
	else
		puts("no reader");
	for (uint32_t id = 0; !ktape_channel_get_info(session, id, &channel); id++) {
		printf("  %s: %llu written, %llu read, %llu lost, ", channel.name, channel.written,
		       channel.read, channel.lost);
		if (channel.mode == KTAPE_MODE_OVERWRITE)
			printf("%llu overwritten, ", channel.overwritten);
		if (channel.unserved)
			printf("%llu threads without a stream, ", channel.unserved);
		puts(format_size(channel.memory).text);
	}
	while (trigger_next(session, &trigger))
		printf("  trigger %u, %s: %llu fired, %llu missed\n", trigger.number,
		       trigger_describe(&trigger).text, trigger.nr_fired, trigger.nr_missed);
}

static const char *json_flag(const struct ktape_session_info *info, uint32_t status)
{
	return info->status & status ? "true" : "false";
}

static void print_triggers_json(int session, const struct ktape_session_info *info)
{
	struct ktape_trigger trigger = {};

	printf("\"waiting\": %s, \"triggered\": %s, \"holding\": %s, \"triggers\": [",
	       json_flag(info, KTAPE_STATUS_WAITING), json_flag(info, KTAPE_STATUS_TRIGGERED),
	       json_flag(info, KTAPE_STATUS_HOLDING));
	for (int count = 0; trigger_next(session, &trigger); count++)
		printf("%s{\"number\": %u, \"action\": \"%s\", \"cause\": \"%s\", \"keep_ns\": %llu, \"times\": %llu, \"fired\": %llu, \"missed\": %llu}",
		       count ? ", " : "", trigger.number, trigger_action_name(&trigger),
		       trigger_cause_name(&trigger), trigger.keep_ns, trigger.limit,
		       trigger.nr_fired, trigger.nr_missed);
	printf("]");
}

static void print_json(int session, const char *name, const struct ktape_session_info *info)
{
	struct ktape_channel_info channel;

	printf("{\"name\": \"%s\", \"state\": \"%s\", \"reader\": %d, \"channels\": [", name,
	       state_name(info), info->reader);
	for (uint32_t id = 0; !ktape_channel_get_info(session, id, &channel); id++)
		printf("%s{\"name\": \"%s\", \"written\": %llu, \"read\": %llu, \"lost\": %llu, \"memory\": %llu, \"overwritten\": %llu, \"unserved_threads\": %llu}",
		       id ? ", " : "", channel.name, channel.written, channel.read, channel.lost,
		       channel.memory, channel.overwritten, channel.unserved);
	printf("], ");
	print_triggers_json(session, info);
	printf("}");
}

/* Closes @session. */
static void print_session(int session, const char *name, bool is_json, int nr_before)
{
	struct ktape_session_info info;

	ktape_session_get_info(session, &info);
	if (is_json && nr_before)
		printf(", ");
	(is_json ? print_json : print_text)(session, name, &info);
	close(session);
}

/* Returns how many there were. */
static int print_sessions(int device, bool is_json)
{
	struct dirent **entries;
	const int nr_entries = scandir(KTAPE_SYSFS "/sessions", &entries, NULL, alphasort);
	int count = 0;

	if (nr_entries < 0)
		return fail("cannot list " KTAPE_SYSFS "/sessions: %s", strerror(errno));
	for (int i = 0; i < nr_entries; i++) {
		const int session = ktape_session_open(device, entries[i]->d_name);

		if (session >= 0)
			print_session(session, entries[i]->d_name, is_json, count++);
		free(entries[i]);
	}
	free(entries);
	return count;
}

int cmd_status(int argc, char **argv)
{
	const char *name = NULL;
	bool is_json = false;
	int fd, count = 1;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--json")) {
			is_json = true;
		} else if (!name && argv[i][0] != '-') {
			name = argv[i];
		} else {
			say("unexpected '%s'; the form is: ktape status [--json] [NAME]", argv[i]);
			return EXIT_USAGE;
		}
	}
	fd = name ? connect_session(name) : connect_device();
	if (fd < 0)
		return EXIT_FAILURE;

	if (is_json)
		printf("{\"sessions\": [");
	if (name)
		print_session(fd, name, is_json, 0);
	else
		count = print_sessions(fd, is_json);
	if (is_json)
		puts("]}");
	else if (!count)
		puts("no sessions");
	return count < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
