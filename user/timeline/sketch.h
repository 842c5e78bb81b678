/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rows of spans that take bounded memory. When there are too many, neighbours that are together
 * no longer than the grain become one block, and the grain grows. Long spans stay as they are.
 */
#ifndef KTAPE_TIMELINE_SKETCH_H
#define KTAPE_TIMELINE_SKETCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_STROKES 300000
#define MAX_SKETCH_ROWS 50000

struct stroke {
	int64_t begin;
	int64_t end;
	int64_t busy; /* the sum of its spans */
	int64_t longest;
	uint64_t count;
	uint32_t name; /* of the longest */
};

struct sketch_row {
	struct stroke *strokes; /* by time, and none overlaps the next */
	size_t count;
	size_t capacity;
};

struct sketch {
	struct sketch_row *rows;
	size_t nr_rows;
	size_t nr_strokes;
	int64_t grain; /* 0 while nothing has been joined */
};

/* Returns the new row's index. The caller keeps to the limit. */
uint32_t sketch_add_row(struct sketch *sketch);
void sketch_add(struct sketch *sketch, uint32_t row, int64_t begin, int64_t end, uint32_t name,
		uint64_t count);
void sketch_free(struct sketch *sketch);

#endif /* KTAPE_TIMELINE_SKETCH_H */
