// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "store/stored.h"

/* Streams are read in turns, each in pieces that are smaller than its blocks. */
#define NR_CACHED 256
#define CACHE_MEMORY (32U << 20)

/* Of a longer row of damaged entries, the search takes the rest for damaged too. */
#define MAX_BAD_ENTRIES 1024

static struct cached {
	struct block block;
	ino_t inode;
	uint8_t *plain;
} cache[NR_CACHED];

int open_regular(int dir, const char *name)
{
	struct stat status;

	if (fstatat(dir, name, &status, 0))
		return -1;
	if (S_ISREG(status.st_mode))
		return openat(dir, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	errno = S_ISDIR(status.st_mode) ? EISDIR : EMEDIUMTYPE;
	return -1;
}

/* The first sound entry in [@index, @end), or else @end. */
static uint64_t next_entry(const struct stored *stored, uint64_t index, uint64_t end,
			   struct block *block)
{
	for (const uint64_t last = MIN(end, index + MAX_BAD_ENTRIES); index < last; index++) {
		if (block_read_entry(stored->table, index, block))
			return index;
	}
	return end;
}

/* Returns false if no entry covers @offset. Then @gap is what lies between two that are sound. */
static bool find_block(const struct stored *stored, uint64_t offset, struct block *block,
		       struct damage *gap)
{
	uint64_t low = 0, high = stored->nr_blocks;

	*gap = (struct damage){ 0, stored->size, "its entry in the table of blocks is damaged" };
	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;
		const uint64_t found = next_entry(stored, middle, high, block);

		if (found == high) {
			high = middle;
		} else if (offset < block->offset) {
			gap->end = MIN(gap->end, block->offset);
			high = middle;
		} else if (offset - block->offset >= block->size) {
			gap->start = block->offset + block->size;
			low = found + 1;
		} else {
			return true;
		}
	}
	return false;
}

/* Returns why it cannot, or NULL. */
static const char *unpack(const struct stored *stored, const struct block *block, uint8_t *plain)
{
	static struct scratch packed;
	uint8_t *bytes = block->compression ? scratch_get(&packed, block->stored_size) : plain;
	const ssize_t got =
		bytes ? pread(stored->fd, bytes, block->stored_size, block->stored_offset) : -1;

	if (got != block->stored_size)
		return got < 0 ? strerror(errno) : "the file ends inside it";
	if (checksum_of(block->checksum_kind, bytes, got) != block->checksum)
		return "its checksum is wrong";
	if (block->compression && block_expand(plain, block->size, bytes, got) != block->size)
		return "it cannot be decompressed";
	return NULL;
}

/* Drops the oldest until there is room, and returns an empty place. */
static struct cached *make_room(size_t size)
{
	static size_t next, oldest;
	size_t used = size;

	for (size_t i = oldest; i < next; i++)
		used += cache[i % NR_CACHED].block.size;
	for (; oldest < next && (used > CACHE_MEMORY || next - oldest == NR_CACHED); oldest++) {
		struct cached *cached = &cache[oldest % NR_CACHED];

		used -= cached->block.size;
		free(cached->plain);
		*cached = (struct cached){};
	}
	return &cache[next++ % NR_CACHED];
}

static const uint8_t *load_block(struct stored *stored, const struct block *block)
{
	struct cached *cached;
	struct stat status = {};
	const char *why;
	uint8_t *plain;

	fstat(stored->fd, &status);
	for (cached = cache; cached < cache + NR_CACHED; cached++) {
		if (cached->inode == status.st_ino &&
		    !memcmp(&cached->block, block, sizeof(*block)))
			return cached->plain;
	}
	cached = make_room(block->size);
	plain = malloc(block->size);
	why = plain ? unpack(stored, block, plain) : strerror(ENOMEM);
	if (why) {
		stored->damage = (struct damage){ block->offset, block->offset + block->size, why };
		free(plain);
		return NULL;
	}
	*cached = (struct cached){ *block, status.st_ino, plain };
	return plain;
}

ssize_t stored_read(struct stored *stored, void *to, size_t size, uint64_t offset)
{
	const uint8_t *plain = NULL;
	struct block block;
	struct damage gap;

	if (stored->table < 0)
		return pread(stored->fd, to, size, offset);
	if (offset >= stored->size)
		return 0;
	size = MIN(size, stored->size - offset);
	if (find_block(stored, offset, &block, &gap))
		plain = load_block(stored, &block);
	else if (stored->is_compressed)
		stored->damage = gap;
	else /* The bytes are there, though nothing vouches for them. */
		return pread(stored->fd, to, MIN(size, gap.end - offset), offset);

	if (plain) {
		size = MIN(size, block.offset + block.size - offset);
		memcpy(to, plain + (offset - block.offset), size);
	} else {
		size = MIN(size, stored->damage.end - offset);
		memset(to, DAMAGE_FILL, size);
	}
	return size;
}

static bool begins_with_frame(int fd)
{
	uint32_t magic;

	return pread(fd, &magic, sizeof(magic), 0) == sizeof(magic) && magic == ZSTD_MAGICNUMBER;
}

static void read_last_entry(struct stored *stored)
{
	const uint64_t stored_size = stored->size;
	struct block last = {};
	bool is_found = false;

	for (uint64_t i = 1; !is_found && i <= MIN(stored->nr_blocks, MAX_BAD_ENTRIES); i++)
		is_found = block_read_entry(stored->table, stored->nr_blocks - i, &last);
	if (!is_found)
		last = (struct block){ .compression = begins_with_frame(stored->fd) };
	stored->is_compressed = last.compression;
	stored->has_unlisted = stored_size > last.stored_offset + last.stored_size;
	if (stored->is_compressed || !stored->has_unlisted)
		stored->size = last.offset + last.size;
}

int stored_open(struct stored *stored, int dir, const char *name)
{
	char path[PATH_MAX];

	*stored = (struct stored){ .fd = open_regular(dir, name), .table = -1 };
	if (stored->fd < 0)
		return -1;
	block_name_table(path, name);
	stored->table = open_regular(dir, path);
	/* In this order, since a block is written before its entry. */
	if (stored->table >= 0)
		stored->nr_blocks = lseek(stored->table, 0, SEEK_END) / sizeof(struct block);
	stored->size = MAX(lseek(stored->fd, 0, SEEK_END), 0);
	if (stored->table >= 0)
		read_last_entry(stored);
	return 0;
}

const char *stored_fault(const struct stored *stored)
{
	if (stored->table < 0 && begins_with_frame(stored->fd))
		return "it is compressed, but its table in " BLOCK_FOLDER
		       "/ is missing; 'zstd -d <FILE' gives the plain file";
	return stored->has_unlisted ? "the table of blocks ends here, before the file does" : NULL;
}

void stored_close(struct stored *stored)
{
	if (stored->fd >= 0)
		close(stored->fd);
	if (stored->table >= 0)
		close(stored->table);
	stored->fd = -1;
	stored->table = -1;
}
