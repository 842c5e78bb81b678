// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cli/nearest.h"

#define MAX_LENGTH (KTAPE_PATTERN_SIZE - 1)

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static unsigned int edit_distance(const char *typed, const char *name)
{
	const size_t rows = strnlen(typed, MAX_LENGTH), columns = strnlen(name, MAX_LENGTH);
	unsigned char cost[MAX_LENGTH + 1][MAX_LENGTH + 1];

	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		const int letter = tolower((unsigned char)typed[i - 1]);

		cost[i][0] = i;
		for (size_t j = 1; j <= columns; j++) {
			int best = cost[i - 1][j - 1] + (letter != name[j - 1]);

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && letter == name[j - 2] && typed[i - 2] == name[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

static void consider(struct nearest *nearest, unsigned int distance, const char *name)
{
	if (nearest->name[0] && distance >= nearest->distance)
		return;
	nearest->distance = distance;
	snprintf(nearest->name, sizeof(nearest->name), "%s", name);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	consider(nearest, edit_distance(nearest->typed, name), name);
}

static void offer_event(struct nearest *nearest, const char *group, const char *prefix,
			const char *name)
{
	const char *colon = strchr(nearest->typed, ':');
	char full[KTAPE_PATTERN_SIZE];
	const char *bare = full + strlen(group) + 1;

	snprintf(full, sizeof(full), "%s:%s%s", group, prefix, name);
	nearest_offer(nearest, full);
	if (!colon)
		nearest_offer(nearest, bare);
	else if (strcmp(bare, "*")) /* perhaps the right name in the wrong group */
		consider(nearest, edit_distance(colon + 1, bare) + 2, full);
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
			nearest_offer(nearest, group);
	}
}
