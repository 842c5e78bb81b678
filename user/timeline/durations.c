// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "timeline/durations.h"

#define PRECISION 7 /* the leading bits that choose a bucket */
#define MAX_ROWS 4096
#define MAX_FINE_BUCKETS (1 << 18) /* after these, one is a power of two wide */

struct bucket {
	struct table_key key; /* a row, and the middle of the bucket */
	uint64_t count;
};

const unsigned int permilles[NR_PERCENTILES] = { 500, 900, 990, 999 };

static uint64_t middle_of(uint64_t ns, int precision)
{
	const int shift = 64 - __builtin_clzll(ns | 1) - precision;

	return shift > 0 ? (ns >> shift << shift) + (1ULL << (shift - 1)) : ns;
}

void durations_add(struct durations *durations, const char *name, int64_t ns)
{
	struct duration_row *row;
	struct bucket *bucket;

	durations->rows.entry_size = sizeof(*row);
	durations->buckets.entry_size = sizeof(*bucket);
	if (durations->rows.count >= MAX_ROWS && !table_find(&durations->rows, (uintptr_t)name, 0))
		name = "(all others)";
	row = table_get_near(&durations->rows, (uintptr_t)name, 0, &durations->guess);
	row->name = name;
	row->min = row->count++ ? MIN(row->min, ns) : ns;
	row->max = MAX(row->max, ns);
	row->total = MIN(row->total + ns, (uint64_t)INT64_MAX);
	bucket = table_find(&durations->buckets, durations->guess, middle_of(ns, PRECISION));
	if (!bucket)
		bucket = table_get(
			&durations->buckets, durations->guess,
			middle_of(ns, durations->buckets.count < MAX_FINE_BUCKETS ? PRECISION : 1));
	bucket->count++;
}

static int compare_buckets(const void *left, const void *right)
{
	const struct table_key *a = left, *b = right;

	return a->a != b->a ? (a->a > b->a) - (a->a < b->a) : (a->b > b->b) - (a->b < b->b);
}

static int compare_rows(const void *left, const void *right)
{
	const struct duration_row *a = left, *b = right;

	return (a->total < b->total) - (a->total > b->total) ?: strcmp(a->name, b->name);
}

void durations_finish(struct durations *durations)
{
	struct table *buckets = &durations->buckets, *rows = &durations->rows;
	uint64_t below = 0;

	if (!rows->count)
		return;
	qsort(buckets->entries, buckets->count, buckets->entry_size, compare_buckets);
	for (size_t i = 0; i < buckets->count; i++) {
		const struct bucket *bucket = table_at(buckets, i);
		struct duration_row *row = table_at(rows, bucket->key.a);

		for (int each = 0; each < NR_PERCENTILES; each++) {
			if (below * 1000 < row->count * permilles[each])
				row->percentiles[each] =
					MAX(MIN((int64_t)bucket->key.b, row->max), row->min);
		}
		below = (below + bucket->count) % row->count;
	}
	qsort(rows->entries, rows->count, rows->entry_size, compare_rows);
}

void durations_free(struct durations *durations)
{
	table_clear(&durations->rows);
	table_clear(&durations->buckets);
}
