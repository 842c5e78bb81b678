// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/alloc.h"
#include "read/xtrace_merge.h"

/* XTRACE_NO_TIME wraps, and so comes first. */
static uint64_t rank(const struct xtrace_reader *reader)
{
	return reader->record.time + 1;
}

static void sift_down(struct xtrace_merge *merge, size_t at)
{
	struct xtrace_reader **heap = merge->heap, *reader = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
		child += child + 1 < merge->count && rank(heap[child + 1]) < rank(heap[child]);
		if (rank(heap[child]) >= rank(reader))
			break;
		heap[at] = heap[child];
	}
	heap[at] = reader;
}

static bool advance(const struct xtrace_merge *merge, struct xtrace_reader *reader)
{
	if (xtrace_read(reader))
		return true;
	if (merge->on_end)
		merge->on_end(reader);
	return false;
}

void xtrace_merge_add(struct xtrace_merge *merge, struct xtrace_reader *reader)
{
	if (!advance(merge, reader))
		return;
	merge->heap = grow(merge->heap, merge->count, sizeof(*merge->heap));
	merge->heap[merge->count++] = reader;
}

struct xtrace_reader *xtrace_merge_next(struct xtrace_merge *merge)
{
	if (!merge->count)
		return NULL;
	if (!merge->has_begun) {
		for (size_t i = merge->count / 2; i--;)
			sift_down(merge, i);
		merge->has_begun = true;
		return merge->heap[0];
	}
	if (!advance(merge, merge->heap[0]))
		merge->heap[0] = merge->heap[--merge->count];
	if (merge->count > 1)
		sift_down(merge, 0);
	return merge->count ? merge->heap[0] : NULL;
}

void xtrace_merge_free(struct xtrace_merge *merge)
{
	free(merge->heap);
}
