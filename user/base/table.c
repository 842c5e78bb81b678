// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/table.h"

#define MIN_SLOTS 64
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

static uint64_t mix(uint64_t word)
{
	const __uint128_t product = (__uint128_t)word * GOLDEN_RATIO;

	return product ^ product >> 64;
}

static uint32_t *find_slot(const struct table *table, uint64_t a, uint64_t b)
{
	for (size_t at = mix(mix(a ^ table->seed) ^ b);; at++) {
		uint32_t *slot = &table->slots[at & table->mask];
		const struct table_key *key;

		if (!*slot)
			return slot;
		key = table_at(table, *slot - 1);
		if (key->a == a && key->b == b)
			return slot;
	}
}

static void enlarge(struct table *table)
{
	const size_t nr_slots = table->slots ? 2 * (table->mask + 1) : MIN_SLOTS;

	/* A trace that was made to collide cannot know this. */
	memcpy(&table->seed, (const void *)getauxval(AT_RANDOM), sizeof(table->seed));
	free(table->slots);
	table->slots = or_exit(nr_slots > UINT32_MAX ? NULL : calloc(nr_slots, sizeof(uint32_t)));
	table->entries = or_exit(reallocarray(table->entries, nr_slots / 2, table->entry_size));
	table->mask = nr_slots - 1;
	for (size_t i = 0; i < table->count; i++) {
		const struct table_key *key = table_at(table, i);

		*find_slot(table, key->a, key->b) = i + 1;
	}
}

void *table_find(const struct table *table, uint64_t a, uint64_t b)
{
	const uint32_t slot = table->slots ? *find_slot(table, a, b) : 0;

	return slot ? table_at(table, slot - 1) : NULL;
}

size_t table_index(struct table *table, uint64_t a, uint64_t b)
{
	const uint32_t slot = table->slots ? *find_slot(table, a, b) : 0;
	struct table_key *key;

	if (slot)
		return slot - 1;
	if (table->count >= (table->mask + 1) / 2)
		enlarge(table);
	key = memset(table_at(table, table->count), 0, table->entry_size);
	*key = (struct table_key){ a, b };
	*find_slot(table, a, b) = ++table->count;
	return table->count - 1;
}

void table_clear(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .entry_size = table->entry_size };
}
