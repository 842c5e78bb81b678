/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Interleaves streams by TIME. A record without one stays behind the record before it. */
#ifndef KTAPE_READ_XTRACE_MERGE_H
#define KTAPE_READ_XTRACE_MERGE_H

#include "read/xtrace_reader.h"

struct xtrace_merge {
	struct xtrace_reader **heap;
	size_t count;
	bool has_begun;
	/* Optional. Called as soon as a stream has nothing more. */
	void (*on_end)(struct xtrace_reader *reader);
};

void xtrace_merge_add(struct xtrace_merge *merge, struct xtrace_reader *reader);
/* Returns the reader whose record is next, or NULL. */
struct xtrace_reader *xtrace_merge_next(struct xtrace_merge *merge);
void xtrace_merge_free(struct xtrace_merge *merge);

#endif /* KTAPE_READ_XTRACE_MERGE_H */
