/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that is freed all at once, and names that are stored once and so compare by address. */
#ifndef KTAPE_TRACE_POOL_H
#define KTAPE_TRACE_POOL_H

#include <stdbool.h>
#include <string.h>

#include "base/table.h"

struct pool {
	struct pool_block *blocks;
	char *free;
	size_t left;
	size_t size; /* of all that it holds, for whoever sets a limit */
	struct table names;
};

/* Zeroed. */
__attribute__((returns_nonnull)) void *pool_alloc(struct pool *pool, size_t size);
__attribute__((returns_nonnull)) void *pool_copy(struct pool *pool, const void *data, size_t size);
/* Ends at any NUL. Returns NULL only if it is new and @may_add is false. */
const char *pool_find_name(struct pool *pool, const char *text, size_t length, bool may_add);
void pool_free(struct pool *pool);

static inline const char *pool_name(struct pool *pool, const char *text)
{
	return pool_find_name(pool, text, strlen(text), true);
}

#endif /* KTAPE_TRACE_POOL_H */
