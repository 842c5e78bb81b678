// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "cli/nearest.h"

static void offer_event(struct nearest *nearest, const char *group, const char *prefix,
			const char *name)
{
	const char *colon = strchr(nearest->typed, ':');
	char full[KTAPE_PATTERN_SIZE];
	const char *bare = full + strlen(group) + 1;

	snprintf(full, sizeof(full), "%s:%s%s", group, prefix, name);
	ktape_nearest_offer(nearest, full);
	if (!colon)
		ktape_nearest_offer(nearest, bare);
	else if (strcmp(bare, "*")) /* perhaps the right name in the wrong group */
		ktape_nearest_consider(nearest, ktape_edit_distance(colon + 1, bare) + 2, full);
}

/* Offers every way to write each event of @list, which has a "group:name" on each line. */
void nearest_offer_events(struct nearest *nearest, char *list)
{
	const char *group, *name;

	while ((group = strsep(&list, ":")) && (name = strsep(&list, "\n"))) {
		offer_event(nearest, group, "", name);
		if (!strcmp(group, "syscalls")) {
			offer_event(nearest, group, "sys_enter_", name);
			offer_event(nearest, group, "sys_exit_", name);
		}
		if (strchr(nearest->typed, '*'))
			offer_event(nearest, group, "", "*");
		else
			ktape_nearest_offer(nearest, group);
	}
}
