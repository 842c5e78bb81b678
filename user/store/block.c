// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "store/block.h"

/* Higher levels halve the speed, for a few percent. */
#define LEVEL 1

/* Enough for O_DIRECT on any disk. */
#define SCRATCH_ALIGNMENT 4096

int block_name_table(char path[PATH_MAX], const char *name)
{
	const char *base = basename(name);

	snprintf(path, PATH_MAX, "%.*s" BLOCK_FOLDER "/%s.tab", (int)(base - name), name, base);
	return base - name + strlen(BLOCK_FOLDER);
}

uint32_t block_own_crc(const struct block *block)
{
	return crc32c(0, block, offsetof(struct block, own_crc));
}

bool block_read_entry(int table, uint64_t index, struct block *block)
{
	return pread(table, block, sizeof(*block), index * sizeof(*block)) == sizeof(*block) &&
	       block->own_crc == block_own_crc(block) && block->version == BLOCK_VERSION &&
	       block->compression < NR_COMPRESSIONS && block->checksum_kind < NR_CHECKSUMS &&
	       block->size && block->size <= BLOCK_MAX_SIZE &&
	       block->stored_size <= block_compress_bound(block->size) &&
	       (block->offset | block->stored_offset) < INT64_MAX / 16 &&
	       (block->compression ||
		(block->size == block->stored_size && block->offset == block->stored_offset));
}

size_t block_compress_bound(size_t size)
{
	return ZSTD_compressBound(size);
}

/* One thread at a time compresses, and one expands. */
ssize_t block_compress(void *to, size_t capacity, const void *from, size_t size)
{
	static ZSTD_CCtx *context;

	context = context ?: ZSTD_createCCtx();
	if (!context)
		return -1;
	size = ZSTD_compressCCtx(context, to, capacity, from, size, LEVEL);
	return ZSTD_isError(size) ? -1 : (ssize_t)size;
}

ssize_t block_expand(void *to, size_t capacity, const void *from, size_t size)
{
	static ZSTD_DCtx *context;

	context = context ?: ZSTD_createDCtx();
	if (!context)
		return -1;
	size = ZSTD_decompressDCtx(context, to, capacity, from, size);
	return ZSTD_isError(size) ? -1 : (ssize_t)size;
}

uint8_t *scratch_get(struct scratch *scratch, size_t size)
{
	void *data;

	if (scratch->data && size <= scratch->capacity)
		return scratch->data;
	errno = posix_memalign(&data, SCRATCH_ALIGNMENT, size ?: 1);
	if (errno)
		return NULL;
	free(scratch->data);
	*scratch = (struct scratch){ data, size };
	return data;
}
