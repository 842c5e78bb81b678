// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/nearest.h"

#define MAX_LENGTH (KTAPE_PATTERN_SIZE - 1)

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
unsigned int ktape_edit_distance(const char *typed, const char *name)
{
	const size_t rows = strnlen(typed, MAX_LENGTH), columns = strnlen(name, MAX_LENGTH);
	unsigned char cost[MAX_LENGTH + 1][MAX_LENGTH + 1];

	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		const int letter = tolower((unsigned char)typed[i - 1]);

		cost[i][0] = i;
		for (size_t j = 1; j <= columns; j++) {
			int best = cost[i - 1][j - 1] +
				   (letter != tolower((unsigned char)name[j - 1]));

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && letter == name[j - 2] && typed[i - 2] == name[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void ktape_nearest_consider(struct nearest *nearest, unsigned int distance, const char *name)
{
	if (nearest->name[0] && distance >= nearest->distance)
		return;
	nearest->distance = distance;
	snprintf(nearest->name, sizeof(nearest->name), "%s", name);
}

void ktape_nearest_offer(struct nearest *nearest, const char *name)
{
	ktape_nearest_consider(nearest, ktape_edit_distance(nearest->typed, name), name);
}
