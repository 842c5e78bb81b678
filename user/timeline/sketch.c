// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "timeline/sketch.h"
#include "timeline/walk.h"

uint32_t sketch_add_row(struct sketch *sketch)
{
	sketch->rows = grow(sketch->rows, sketch->nr_rows, sizeof(*sketch->rows));
	sketch->rows[sketch->nr_rows] = (struct sketch_row){};
	return sketch->nr_rows++;
}

static bool join(struct stroke *block, const struct stroke *next, int64_t grain)
{
	if (!grain || next->end - block->begin > grain)
		return false;
	block->end = next->end;
	block->busy += next->busy;
	block->count = add_saturating(block->count, next->count);
	if (next->longest > block->longest) {
		block->longest = next->longest;
		block->name = next->name;
	}
	return true;
}

static void resize(struct sketch_row *row)
{
	row->capacity = row->count + row->count / 2 + 1;
	row->strokes = or_exit(reallocarray(row->strokes, row->capacity, sizeof(*row->strokes)));
}

static void coarsen(struct sketch *sketch)
{
	sketch->grain = sketch->grain < INT64_MAX / 2 ? MAX(2 * sketch->grain, 64) : INT64_MAX;
	sketch->nr_strokes = 0;
	for (struct sketch_row *row = sketch->rows; row < sketch->rows + sketch->nr_rows; row++) {
		size_t kept = 0;

		for (size_t i = 0; i < row->count; i++) {
			if (!kept ||
			    !join(&row->strokes[kept - 1], &row->strokes[i], sketch->grain))
				row->strokes[kept++] = row->strokes[i];
		}
		row->count = kept;
		sketch->nr_strokes += kept;
		resize(row);
	}
}

void sketch_add(struct sketch *sketch, uint32_t index, int64_t begin, int64_t end, uint32_t name,
		uint64_t count)
{
	struct sketch_row *row = &sketch->rows[index];
	struct stroke *last = row->count ? &row->strokes[row->count - 1] : NULL;
	struct stroke stroke = { .begin = last ? MAX(begin, last->end) : begin,
				 .count = count,
				 .name = name };

	stroke.end = MAX(end, stroke.begin);
	stroke.busy = stroke.end - stroke.begin;
	stroke.longest = stroke.busy;
	if (last && join(last, &stroke, sketch->grain))
		return;
	if (!row->strokes || row->count == row->capacity)
		resize(row);
	row->strokes[row->count++] = stroke;
	if (++sketch->nr_strokes <= MAX_STROKES)
		return;
	while (sketch->nr_strokes > MAX_STROKES / 10 * 9)
		coarsen(sketch);
}

void sketch_free(struct sketch *sketch)
{
	for (size_t i = 0; i < sketch->nr_rows; i++)
		free(sketch->rows[i].strokes);
	free(sketch->rows);
}
