/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash table from two words to a value. Entries keep the order in which they were added. */
#ifndef KTAPE_TABLE_H
#define KTAPE_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* The first member of every entry. */
struct table_key {
	uint64_t a;
	uint64_t b;
};

struct table {
	size_t entry_size;
	size_t count;
	char *entries;
	uint32_t *slots; /* the index of an entry plus 1, or 0 */
	size_t mask;
	uint64_t seed;
};

#define TABLE_OF(type) ((struct table){ .entry_size = sizeof(type) })

void *table_find(const struct table *table, uint64_t a, uint64_t b);
size_t table_index(struct table *table, uint64_t a, uint64_t b);
/* Leaves it empty, and fit for use. */
void table_clear(struct table *table);

static inline void *table_at(const struct table *table, size_t index)
{
	return table->entries + index * table->entry_size;
}

/* Adds a zeroed entry if there is none, and that can move the others. */
static inline void *table_get(struct table *table, uint64_t a, uint64_t b)
{
	return table_at(table, table_index(table, a, b));
}

/* As table_get(), but tries entry @guess first, and sets that to the entry's index. */
static inline void *table_get_near(struct table *table, uint64_t a, uint64_t b, size_t *guess)
{
	struct table_key *key = *guess < table->count ? table_at(table, *guess) : NULL;

	if (key && key->a == a && key->b == b)
		return key;
	*guess = table_index(table, a, b);
	return table_at(table, *guess);
}

#endif /* KTAPE_TABLE_H */
