/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_STORE_CHECKSUM_H
#define KTAPE_STORE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The values are in files and on the wire. */
enum checksum {
	CHECKSUM_NONE,
	CHECKSUM_CRC32C,
	CHECKSUM_XXH64,
	NR_CHECKSUMS,
};

/* @crc is that of the bytes before, or 0. */
uint32_t crc32c(uint32_t crc, const void *data, size_t size);
/* The same, without the CPU's instruction for it. */
uint32_t crc32c_by_table(uint32_t crc, const void *data, size_t size);
uint64_t checksum_of(enum checksum kind, const void *data, size_t size);

#endif /* KTAPE_STORE_CHECKSUM_H */
