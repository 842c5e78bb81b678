/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the plain bytes of a file, whether or not it was stored in blocks. */
#ifndef KTAPE_STORE_STORED_H
#define KTAPE_STORE_STORED_H

#include "store/block.h"

/* Stands for each byte of a damaged block. No record of any format begins with it. */
#define DAMAGE_FILL 0xff

struct damage {
	uint64_t start; /* in the plain stream */
	uint64_t end;
	const char *why;
};

struct stored {
	int fd;
	int table; /* -1 for a plain file */
	uint64_t nr_blocks;
	uint64_t size; /* of the plain stream */
	bool is_compressed;
	bool has_unlisted; /* bytes after the last block in the table */
	struct damage damage; /* the latest that a read has met */
};

/* These return -1 and set errno. Anything but a regular file is refused, since it could block. */
int open_regular(int dir, const char *name);
int stored_open(struct stored *stored, int dir, const char *name);
/* As pread(), but it stops at the end of a block. */
ssize_t stored_read(struct stored *stored, void *to, size_t size, uint64_t offset);
void stored_close(struct stored *stored);

/* What is wrong at @stored->size, unless the file is still being written. NULL if nothing. */
const char *stored_fault(const struct stored *stored);

static inline bool damage_covers(const struct damage *damage, uint64_t offset)
{
	return offset >= damage->start && offset < damage->end;
}

#endif /* KTAPE_STORE_STORED_H */
