/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stream's file with checksums or compression is a row of blocks, one for each packet. The
 * file blocks/NAME.tab beside it has an entry for each. Documentation/storage.rst has the layout.
 */
#ifndef KTAPE_STORE_BLOCK_H
#define KTAPE_STORE_BLOCK_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include <ktape/uapi.h>

#include "store/checksum.h"

#define BLOCK_VERSION 1
#define BLOCK_FOLDER "blocks"
#define BLOCK_MAX_SIZE KTAPE_MAX_PACKET_SIZE

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tables are read and written as structs");

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZSTD,
	NR_COMPRESSIONS,
};

struct block {
	uint64_t offset; /* in the plain stream */
	uint64_t stored_offset; /* in the file */
	uint64_t checksum; /* of the bytes in the file */
	uint32_t size;
	uint32_t stored_size;
	uint8_t version;
	uint8_t compression; /* enum compression */
	uint8_t checksum_kind; /* enum checksum */
	uint8_t zero;
	uint32_t own_crc; /* CRC32C of the fields above */
};

/* Returns the length of the folder's name, with which @path begins. */
int block_name_table(char path[PATH_MAX], const char *name);
uint32_t block_own_crc(const struct block *block);
/* Returns false if the entry is missing, damaged or of a later version. */
bool block_read_entry(int table, uint64_t index, struct block *block);

/* These two return the size of what they put at @to, or -1. */
ssize_t block_compress(void *to, size_t capacity, const void *from, size_t size);
ssize_t block_expand(void *to, size_t capacity, const void *from, size_t size);
size_t block_compress_bound(size_t size);

/* Memory that grows to the largest size that it is asked for. It starts out zeroed. */
struct scratch {
	uint8_t *data;
	size_t capacity;
};

/* Returns NULL and sets errno if there is no memory. What it held is gone if it grows. */
uint8_t *scratch_get(struct scratch *scratch, size_t size);

#endif /* KTAPE_STORE_BLOCK_H */
