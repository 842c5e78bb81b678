// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/store.h"

#define SECTOR 4096U

struct store {
	struct storage storage;
	int fd;
	int table; /* or -1, as is the next */
	int direct; /* the file again, with O_DIRECT */
	uint64_t nr_blocks;
	uint64_t size;
	uint64_t stored_size;
	uint8_t tail[]; /* for O_DIRECT: the bytes after the last whole sector */
};

/* One thread at a time writes. */
static struct scratch packed, aligned;

static int write_all(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written = pwrite(fd, data + done, size - done, offset + done);

		if (written < 0)
			return errno;
		done += written;
	}
	return 0;
}

/*
 * The last part of a sector goes through the page cache, so that the file always has all of
 * its packets. It is written again with the next, and then leaves the cache.
 */
static int write_direct(struct store *store, const void *data, size_t size)
{
	const size_t before = store->stored_size % SECTOR, after = (before + size) % SECTOR;
	const size_t whole = before + size - after;
	const uint64_t start = store->stored_size - before;
	uint8_t *bytes = scratch_get(&aligned, before + size);

	if (!bytes)
		return errno;
	memcpy(bytes, store->tail, before);
	memcpy(bytes + before, data, size);
	memcpy(store->tail, bytes + whole, after);
	return write_all(store->direct, bytes, whole, start) ?:
		       write_all(store->fd, store->tail, after, start + whole);
}

/* A zstd frame that holds the bytes as they are, and so has a size that they do not change. */
static size_t put_raw_frame(uint8_t *to, const void *data, size_t size)
{
	const uint32_t block = size << 3 | 1; /* raw, and the last */
	const uint8_t head[] = { 0x28, 0xb5, 0x2f, 0xfd, 0x20, size, block, block >> 8, 0 };

	memcpy(to, head, sizeof(head));
	memcpy(to + sizeof(head), data, size);
	return sizeof(head) + size;
}

/* Fills in all of @block but its place and its own CRC. Returns what goes into the file. */
static const void *pack(const struct storage *storage, const void *data, size_t size,
			struct block *block)
{
	ssize_t stored_size = size;

	if (storage->compression) {
		const size_t bound = block_compress_bound(size);
		uint8_t *to = scratch_get(&packed, bound);

		if (!to)
			return NULL;
		stored_size = size <= STORE_MAX_HEAD ? (ssize_t)put_raw_frame(to, data, size) :
						       block_compress(to, bound, data, size);
		if (stored_size < 0) {
			errno = ENOMEM;
			return NULL;
		}
		data = to;
	}
	*block = (struct block){
		.checksum =
			storage->checksum ? checksum_of(storage->checksum, data, stored_size) : 0,
		.size = size,
		.stored_size = stored_size,
		.version = BLOCK_VERSION,
		.compression = storage->compression,
		.checksum_kind = storage->checksum,
	};
	return data;
}

static int write_entry(const struct store *store, uint64_t index, struct block *block)
{
	block->own_crc = block_own_crc(block);
	return store->table < 0 ?
		       0 :
		       write_all(store->table, block, sizeof(*block), index * sizeof(*block));
}

int store_append(struct store *store, const void *data, size_t size)
{
	struct block block;
	int error;

	if (!size)
		return 0;
	data = pack(&store->storage, data, size, &block);
	if (!data)
		return errno;
	block.offset = store->size;
	block.stored_offset = store->stored_size;
	error = store->direct >= 0 ?
			write_direct(store, data, block.stored_size) :
			write_all(store->fd, data, block.stored_size, block.stored_offset);
	error = error ?: write_entry(store, store->nr_blocks, &block);
	if (error)
		return error;
	store->nr_blocks++;
	store->size += size;
	store->stored_size += block.stored_size;
	return 0;
}

int store_replace_head(struct store *store, const void *data, size_t size)
{
	struct block block;

	data = pack(&store->storage, data, size, &block);
	if (!data)
		return errno;
	return write_all(store->fd, data, block.stored_size, 0) ?: write_entry(store, 0, &block);
}

/* Takes the sizes from the last entry that ends within @limit. */
static void find_end(struct store *store, uint64_t limit)
{
	struct block last;

	while (store->nr_blocks && (!block_read_entry(store->table, store->nr_blocks - 1, &last) ||
				    last.offset + last.size > limit))
		store->nr_blocks--;
	store->size = store->nr_blocks ? last.offset + last.size : 0;
	store->stored_size = store->nr_blocks ? last.stored_offset + last.stored_size : 0;
}

int store_cut(struct store *store, uint64_t size)
{
	size_t tail;

	if (store->table < 0) {
		store->size = size;
		store->stored_size = size;
	} else {
		find_end(store, size);
		if (ftruncate(store->table, store->nr_blocks * sizeof(struct block)))
			return errno;
	}
	if (ftruncate(store->fd, store->stored_size))
		return errno;
	tail = store->direct < 0 ? 0 : store->stored_size % SECTOR;
	return tail && pread(store->fd, store->tail, tail, store->stored_size - tail) < 0 ? errno :
											    0;
}

static int open_table(struct store *store, int dir, const char *name)
{
	char path[PATH_MAX];
	const int folder_length = block_name_table(path, name);
	struct stat status;

	path[folder_length] = '\0';
	mkdirat(dir, path, 0700);
	path[folder_length] = '/';
	store->table = openat(dir, path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (store->table < 0 || fstat(store->table, &status))
		return errno;
	store->nr_blocks = status.st_size / sizeof(struct block);
	find_end(store, UINT64_MAX);
	return 0;
}

int store_open(struct store **result, const struct storage *storage, int dir, const char *name,
	       int fd)
{
	struct store *store = malloc(sizeof(*store) + (storage->is_direct ? SECTOR : 0));
	int error = 0;

	if (!store)
		return errno;
	*store = (struct store){ .storage = *storage, .fd = fd, .table = -1, .direct = -1 };
	if (storage->is_direct) {
		store->direct = openat(dir, name, O_WRONLY | O_DIRECT | O_NOFOLLOW | O_CLOEXEC);
		error = store->direct < 0 ? errno : 0;
	}
	if (!error && storage->checksum)
		error = open_table(store, dir, name);
	if (error)
		store_close(store);
	else
		*result = store;
	return error;
}

int store_close(struct store *store)
{
	int error = store->table >= 0 && close(store->table) ? errno : 0;

	if (store->direct >= 0 && close(store->direct))
		error = errno;
	free(store);
	return error;
}

uint64_t store_size(const struct store *store)
{
	return store->size;
}

uint64_t store_size_in_file(const struct store *store)
{
	return store->stored_size;
}

int store_rename_table(int dir, const char *from, const char *to)
{
	char old[PATH_MAX], new[PATH_MAX];

	block_name_table(old, from);
	block_name_table(new, to);
	return renameat(dir, old, dir, new) && errno != ENOENT ? errno : 0;
}

void store_remove_table(int dir, const char *name)
{
	char path[PATH_MAX];
	const int folder_length = block_name_table(path, name);

	unlinkat(dir, path, 0);
	path[folder_length] = '\0';
	unlinkat(dir, path, AT_REMOVEDIR);
}
