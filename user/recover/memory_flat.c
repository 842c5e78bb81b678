// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A flattened dump is a list of the writes that would have made a proper one.
 * libkdumpfile reads none before 0.5.3, so they are replayed into a temporary file.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "base/progress.h"
#include "recover/memory.h"

#define HEADER_SIZE 4096
#define END_MARK UINT64_MAX
#define CHUNK_SIZE (256U << 10)

/* Writers leave room for a table with 24 bytes for each page: this is for 8 TiB. */
#define MAX_HOLE (48ULL << 30)

struct flat_write {
	__be64 offset;
	__be64 size;
};

struct copy {
	struct memory *memory;
	const char *directory;
	int fd;
	uint64_t size;
};

static int refuse(const struct copy *copy, int error)
{
	return fail(
		"cannot rearrange the flattened dump in %s: %s; set TMPDIR to a directory with room for it",
		copy->directory, strerror(error));
}

static int create_file(struct copy *copy)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/ktape.XXXXXX", copy->directory);
	copy->fd = mkostemp(path, O_CLOEXEC);
	return copy->fd < 0 || unlink(path) ? refuse(copy, errno) : 0;
}

/* What cannot be read stays a hole. */
static int replay(struct copy *copy, uint64_t from, uint64_t to, uint64_t size)
{
	static char chunk[CHUNK_SIZE];

	for (uint64_t done = 0; done < size;) {
		ssize_t part = MIN(size - done, sizeof(chunk));

		if (memory_read_file(copy->memory, from + done, chunk, part))
			part = pwrite(copy->fd, chunk, part, (off_t)(to + done));
		if (part < 0)
			return refuse(copy, errno);
		done += part;
		copy->size = MAX(copy->size, to + done);
		progress_add(part);
	}
	return 0;
}

static int replay_all(struct copy *copy)
{
	struct memory *memory = copy->memory;
	uint64_t at = HEADER_SIZE;
	struct flat_write next;

	while (memory_read_file(memory, at, &next, sizeof(next))) {
		const uint64_t offset = be64toh(next.offset);
		const uint64_t size =
			MIN(be64toh(next.size), memory->file_size - at - sizeof(next));

		if (offset == END_MARK)
			return 0;
		if (!size || offset > at + MAX_HOLE)
			break;
		if (replay(copy, at + sizeof(next), offset, size))
			return -1;
		at += sizeof(next) + size;
	}
	memory->is_truncated = true;
	return 0;
}

/* Replaces the memory's file. */
int memory_unflatten(struct memory *memory)
{
	struct copy copy = { .memory = memory, .directory = getenv("TMPDIR") ?: "/var/tmp" };
	int err;

	progress_begin("rearranging", memory->file_size);
	err = create_file(&copy) ?: replay_all(&copy);
	progress_end();
	close(memory->fd);
	memory->fd = copy.fd;
	memory->file_size = copy.size;
	memory->is_flattened = true;
	return err;
}
