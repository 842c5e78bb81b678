// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/revive.h"
#include "cli/selection.h"
#include "daemon/handover.h"
#include "lib/save.h"

#define RETRY_MS 10
#define PATIENCE_MS 2000

/* A daemon that has its folder but not the session is beginning, or ending, or dying. */
static bool has_daemon(const char *path, int session)
{
	struct ktape_session_info info;

	for (int waited_ms = 0; handover_has_daemon(path); waited_ms += RETRY_MS) {
		if (ktape_session_get_info(session, &info) || info.reader ||
		    waited_ms >= PATIENCE_MS)
			return true;
		usleep(RETRY_MS * 1000);
	}
	return false;
}

enum revival revive(int session)
{
	struct ktape_message message;
	struct handover_plan plan;
	char path[PATH_MAX];
	int hold, err;

	handover_name_folder(path, HANDOVER_ROOT, session);
	hold = has_daemon(path, session) ? -1 : handover_read_plan(path, &plan);
	if (hold < 0)
		return REVIVAL_NOT_NEEDED;
	err = ktape_session_hand_over(session, plan.name, &message);
	close(hold);
	say_lines(&message);
	if (err)
		say("the daemon of '%s' was killed, and no other can go on with its trace; 'ktaped -o DIR %s' saves the rest in a new one",
		    plan.name, plan.name);
	else
		say("the daemon of '%s' was killed; a new one has taken over", plan.name);
	return err ? REVIVAL_FAILED : REVIVAL_DONE;
}

static void revive_or_sweep(const char *path)
{
	struct handover_plan plan;
	const int hold = handover_read_plan(path, &plan);
	char own[PATH_MAX] = "";
	int device, session;

	if (hold < 0)
		return;
	close(hold);
	device = ktape_open();
	session = device < 0 ? device : ktape_session_open(device, plan.name);
	if (session >= 0)
		handover_name_folder(own, HANDOVER_ROOT, session);
	if (!strcmp(own, path))
		revive(session);
	else if (session >= 0 || session == -ENOENT)
		handover_sweep(path);
	if (session >= 0)
		close(session);
	if (device >= 0)
		close(device);
}

void revive_all(void)
{
	DIR *root = opendir(HANDOVER_ROOT);
	const struct dirent *entry;
	char path[PATH_MAX];

	if (!root)
		return;
	while ((entry = readdir(root))) {
		snprintf(path, sizeof(path), HANDOVER_ROOT "/%s", entry->d_name);
		if (entry->d_name[0] != '.' && !handover_has_daemon(path))
			revive_or_sweep(path);
	}
	closedir(root);
}
