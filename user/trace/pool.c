// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "trace/pool.h"

#define BLOCK_SIZE (64 << 10)

struct pool_block {
	struct pool_block *next;
	char data[];
};

struct name {
	struct table_key key; /* a hash, and how many other names had it first */
	const char *text;
};

static char *add_block(struct pool *pool, size_t size)
{
	struct pool_block *block = or_exit(calloc(1, sizeof(*block) + size));

	block->next = pool->blocks;
	pool->blocks = block;
	return block->data;
}

void *pool_alloc(struct pool *pool, size_t size)
{
	size = roundup(MAX(size, 1), sizeof(uint64_t));
	pool->size += size;
	if (size > BLOCK_SIZE / 8)
		return add_block(pool, size);
	if (size > pool->left) {
		pool->free = add_block(pool, BLOCK_SIZE);
		pool->left = BLOCK_SIZE;
	}
	pool->left -= size;
	pool->free += size;
	return pool->free - size;
}

void *pool_copy(struct pool *pool, const void *data, size_t size)
{
	void *copy = pool_alloc(pool, size);

	return size ? memcpy(copy, data, size) : copy;
}

static uint64_t hash(const char *text, size_t length)
{
	static uint64_t seed;
	uint64_t sum;

	if (!seed)
		memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));
	for (sum = seed; length--; sum ^= sum >> 29)
		sum = (sum ^ (unsigned char)*text++) * 0x100000001b3;
	return sum;
}

const char *pool_find_name(struct pool *pool, const char *text, size_t length, bool may_add)
{
	struct table_key key = {};
	struct name *name;

	length = strnlen(text, length);
	pool->names.entry_size = sizeof(*name);
	for (key.a = hash(text, length); (name = table_find(&pool->names, key.a, key.b)); key.b++) {
		if (!strncmp(name->text, text, length) && !name->text[length])
			return name->text;
	}
	if (!may_add)
		return NULL;
	name = table_get(&pool->names, key.a, key.b);
	name->text = memcpy(pool_alloc(pool, length + 1), text, length);
	pool->size += 2 * sizeof(*name);
	return name->text;
}

void pool_free(struct pool *pool)
{
	while (pool->blocks) {
		struct pool_block *block = pool->blocks;

		pool->blocks = block->next;
		free(block);
	}
	table_clear(&pool->names);
	*pool = (struct pool){};
}
