// SPDX-License-Identifier: GPL-2.0-or-later
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <xxhash.h>

#include "store/checksum.h"

#define CASTAGNOLI 0x82f63b78U /* with its bits reversed */

static uint32_t table[256];

static void fill_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? CASTAGNOLI : 0);
	}
}

uint32_t crc32c_by_table(uint32_t crc, const void *data, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *bytes = data;

	pthread_once(&once, fill_table);
	crc = ~crc;
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ table[(uint8_t)crc ^ bytes[i]];
	return ~crc;
}

/* Nothing in the compilers' headers can be used without building all of the file for it. */
#if defined(__x86_64__)
#define has_instruction() __builtin_cpu_supports("sse4.2")
#define TAKE_WORD "crc32q %1, %0"
#elif defined(__aarch64__)
#define has_instruction() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define TAKE_WORD ".arch_extension crc\n\tcrc32cx %w0, %w0, %1"
#else
#define has_instruction() false
#define TAKE_WORD ""
#endif

uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
	const size_t whole = has_instruction() ? size - size % sizeof(uint64_t) : 0;
	uint64_t state = (uint32_t)~crc;

#pragma GCC unroll 8
	for (size_t at = 0; at < whole; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, data + at, sizeof(word));
		asm(TAKE_WORD : "+r"(state) : "r"(word));
	}
	return whole == size ? ~state : crc32c_by_table(~state, data + whole, size - whole);
}

uint64_t checksum_of(enum checksum kind, const void *data, size_t size)
{
	return kind == CHECKSUM_XXH64 ? XXH64(data, size, 0) : crc32c(0, data, size);
}
