/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a stream's file in blocks, or with O_DIRECT. Functions return 0 or an errno value. */
#ifndef KTAPE_STORE_STORE_H
#define KTAPE_STORE_STORE_H

#include "store/block.h"

/* All zeros is a plain file. With compression there is always a checksum. */
struct storage {
	uint8_t compression; /* enum compression */
	uint8_t checksum; /* enum checksum */
	uint8_t is_direct;
};

struct store;

/* @fd is @name in @dir, and stays the caller's. What it holds was stored in the same way. */
int store_open(struct store **store, const struct storage *storage, int dir, const char *name,
	       int fd);
int store_close(struct store *store);
uint64_t store_size(const struct store *store);
uint64_t store_size_in_file(const struct store *store);

/* Makes a block of it. After a failure, the caller cuts the file back. */
int store_append(struct store *store, const void *data, size_t size);
/* Replaces the first block, a header of up to STORE_MAX_HEAD bytes, with another of its size. */
int store_replace_head(struct store *store, const void *data, size_t size);
/* Leaves the blocks that end within @size plain bytes. */
int store_cut(struct store *store, uint64_t size);

#define STORE_MAX_HEAD 64

/* For a file that is closed. They do nothing if it has no table. */
int store_rename_table(int dir, const char *from, const char *to);
void store_remove_table(int dir, const char *name);

#endif /* KTAPE_STORE_STORE_H */
