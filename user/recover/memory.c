// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "recover/memory.h"

#define MAX_EXTENTS (1U << 19)
#define EXTENTS_AT_ONCE 1024

bool memory_read_file(struct memory *memory, uint64_t offset, void *buffer, size_t size)
{
	if (offset > memory->file_size || size > memory->file_size - offset)
		return false;
	while (size) {
		const ssize_t got = pread(memory->fd, buffer, size, (off_t)offset);

		if (got < 0 && !memory->has_failed) {
			say("cannot read all of '%s': %s", memory->path, strerror(errno));
			memory->has_failed = true;
		}
		if (got <= 0)
			return false;
		buffer += got;
		offset += got;
		size -= got;
	}
	return true;
}

int memory_add_extent(struct memory *memory, struct extent extent)
{
	if (memory->nr_extents == MAX_EXTENTS)
		return fail(
			"'%s' has more than %u ranges of memory; save it in kdump's format, with 'makedumpfile -l'",
			memory->path, MAX_EXTENTS);
	if (memory->nr_extents % EXTENTS_AT_ONCE == 0) {
		struct extent *extents = reallocarray(
			memory->extents, memory->nr_extents + EXTENTS_AT_ONCE, sizeof(extent));

		if (!extents)
			return fail("out of memory");
		memory->extents = extents;
	}
	memory->extents[memory->nr_extents++] = extent;
	return 0;
}

int memory_refuse_truncated(const struct memory *memory)
{
	return fail("'%s' is truncated, and ends before any memory; copy it again", memory->path);
}

int memory_refuse_byte_order(const struct memory *memory)
{
	return fail("'%s' is from a machine of the other byte order; recover it on one of those",
		    memory->path);
}

static bool starts_with(struct memory *memory, const char *magic)
{
	char start[16];

	return memory_read_file(memory, 0, start, strlen(magic)) &&
	       !memcmp(start, magic, strlen(magic));
}

static int open_raw(struct memory *memory)
{
	static const struct {
		const char *magic, *program;
	} compressors[] = {
		{ "\x1f\x8b\x08", "gzip" },
		{ "\3757zXZ", "xz" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(compressors); i++) {
		if (starts_with(memory, compressors[i].magic))
			return fail("'%s' is compressed; unpack it first, with '%s -d'",
				    memory->path, compressors[i].program);
	}
	memory->container = CONTAINER_RAW;
	return memory_add_extent(memory, (struct extent){ .size = memory->file_size });
}

static int open_file(struct memory *memory)
{
	const char *path = memory->path;
	struct stat st;
	off_t size;

	memory->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (memory->fd < 0 || fstat(memory->fd, &st))
		return fail("cannot open '%s': %s", path, strerror(errno));
	if (S_ISDIR(st.st_mode))
		return fail("'%s' is a directory; name the dump itself, such as vmcore", path);
	if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode))
		return fail("'%s' is neither a file nor a disk; save the dump to a file first",
			    path);

	size = S_ISREG(st.st_mode) ? st.st_size : lseek(memory->fd, 0, SEEK_END);
	if (size <= 0)
		return fail("'%s' is empty; was there room to save the dump?", path);
	memory->file_size = size;
	return 0;
}

int memory_open(struct memory *memory, const char *path)
{
	*memory = (struct memory){ .path = path };
	if (open_file(memory) || (starts_with(memory, "makedumpfile") && memory_unflatten(memory)))
		return -1;
	if (starts_with(memory, ELFMAG))
		return memory_open_elf(memory);
	if (starts_with(memory, "KDUMP   "))
		return memory_open_kdump(memory);
	if (memory->is_truncated)
		return memory_refuse_truncated(memory);
	return open_raw(memory);
}

void memory_close(struct memory *memory)
{
	memory_close_kdump(memory);
	free(memory->extents);
	if (memory->fd >= 0)
		close(memory->fd);
}

void memory_set_base(struct memory *memory, uint64_t base)
{
	if (memory->container == CONTAINER_RAW)
		memory->extents[0].address = base;
}

static int compare_to_extent(const void *key, const void *element)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct extent *extent = element;

	return address < extent->address ? -1 : address - extent->address >= extent->size;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	while (size) {
		const struct extent *extent = bsearch(&address, memory->extents, memory->nr_extents,
						      sizeof(*extent), compare_to_extent);
		uint64_t skip;
		size_t part;

		if (!extent)
			return false;
		skip = address - extent->address;
		part = MIN(size, extent->size - skip);
		if (memory->kdump ? !memory_read_kdump(memory, address, buffer, part) :
				    !memory_read_file(memory, extent->offset + skip, buffer, part))
			return false;
		address += part;
		buffer += part;
		size -= part;
	}
	return true;
}
