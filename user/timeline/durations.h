/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long things of each name took, with percentiles to within one percent. */
#ifndef KTAPE_TIMELINE_DURATIONS_H
#define KTAPE_TIMELINE_DURATIONS_H

#include <stdbool.h>

#include "base/table.h"

#define NR_PERCENTILES 4

struct duration_row {
	struct table_key key;
	const char *name;
	uint64_t count;
	uint64_t total;
	int64_t min;
	int64_t max;
	int64_t percentiles[NR_PERCENTILES];
};

struct durations {
	struct table rows;
	struct table buckets;
	size_t guess;
};

extern const unsigned int permilles[NR_PERCENTILES];

/* Names are told apart by their addresses. */
void durations_add(struct durations *durations, const char *name, int64_t ns);
/* Works out the percentiles, and sorts the rows by their totals. Nothing can be added after it. */
void durations_finish(struct durations *durations);
void durations_free(struct durations *durations);

#endif /* KTAPE_TIMELINE_DURATIONS_H */
