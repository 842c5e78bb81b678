/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Version 1 of XRay's flight data recorder format, as ktape writes it: little-endian,
 * and with every record a multiple of 8 bytes. Documentation/xray.rst has the rest.
 */
#ifndef _UAPI_KTAPE_XRAY_H
#define _UAPI_KTAPE_XRAY_H

#include <asm/byteorder.h>
#include <linux/types.h>

#define KTAPE_XRAY_VERSION 1
#define KTAPE_XRAY_TYPE_FDR 1

#define KTAPE_XRAY_CONSTANT_TSC (1U << 0)
#define KTAPE_XRAY_NONSTOP_TSC (1U << 1)

struct ktape_xray_header {
	__le16 version;
	__le16 type;
	__le32 flags;
	__le64 frequency;
	__le64 buffer_size;
	__le64 reserved;
};

#define KTAPE_XRAY_FUNCTION_SIZE 8U
#define KTAPE_XRAY_METADATA_SIZE 16U
#define KTAPE_XRAY_MAX_ID ((1U << 28) - 1)

enum ktape_xray_action {
	KTAPE_XRAY_ENTRY,
	KTAPE_XRAY_EXIT,
	KTAPE_XRAY_TAIL_EXIT,
	KTAPE_XRAY_ENTRY_ARGS,
};

/* The first bytes of metadata records, and the fields that follow without alignment. */
enum ktape_xray_kind {
	KTAPE_XRAY_NEW_BUFFER = 0x01, /* u32 thread */
	KTAPE_XRAY_END_OF_BUFFER = 0x03,
	KTAPE_XRAY_NEW_CPU = 0x05, /* u16 CPU, u64 tick */
	KTAPE_XRAY_TSC_WRAP = 0x07, /* u64 tick */
	KTAPE_XRAY_WALL_TIME = 0x09, /* u64 seconds, u32 microseconds */
	KTAPE_XRAY_CUSTOM_EVENT = 0x0b, /* u32 size, u64 tick; that many bytes follow the record */
	KTAPE_XRAY_ARGUMENT = 0x0d, /* u64 value */
};

/* A custom event where events are missing: this text, then their number in 20 columns. */
#define KTAPE_XRAY_LOSS_TEXT "ktape lost: "
#define KTAPE_XRAY_LOSS_SIZE 32U

/* Each of these returns the end of what it wrote. */

static inline __u8 *ktape_xray_put_word(__u8 *to, __u64 value)
{
	const __le64 word = __cpu_to_le64(value);

	__builtin_memcpy(to, &word, sizeof(word));
	return to + sizeof(word);
}

static inline __u8 *ktape_xray_put_function(__u8 *to, enum ktape_xray_action action, __u32 id,
					    __u32 delta)
{
	return ktape_xray_put_word(to, (__u64)delta << 32 | id << 4 | action << 1);
}

/* @first takes @width bytes, from 0 to 6, and @second the next eight. */
static inline __u8 *ktape_xray_put_metadata(__u8 *to, enum ktape_xray_kind kind, __u32 first,
					    unsigned int width, __u64 second)
{
	const unsigned int shift = 8 * (1 + width);

	to = ktape_xray_put_word(to, kind | (__u64)first << 8 | second << shift);
	return ktape_xray_put_word(to, second >> (64 - shift));
}

static inline __u8 *ktape_xray_put_value(__u8 *to, enum ktape_xray_kind kind, __u64 value)
{
	return ktape_xray_put_metadata(to, kind, 0, 0, value);
}

static inline __u8 *ktape_xray_put_cpu(__u8 *to, __u16 cpu, __u64 tick)
{
	return ktape_xray_put_metadata(to, KTAPE_XRAY_NEW_CPU, cpu, sizeof(cpu), tick);
}

static inline __u8 *ktape_xray_put_custom(__u8 *to, __u32 size, __u64 tick)
{
	return ktape_xray_put_metadata(to, KTAPE_XRAY_CUSTOM_EVENT, size, sizeof(size), tick);
}

/* The first two records of a buffer. */
static inline __u8 *ktape_xray_put_opening(__u8 *to, __u32 thread, __u64 seconds, __u32 micros)
{
	to = ktape_xray_put_value(to, KTAPE_XRAY_NEW_BUFFER, thread);
	to = ktape_xray_put_word(to, KTAPE_XRAY_WALL_TIME | seconds << 8);
	return ktape_xray_put_word(to, seconds >> 56 | (__u64)micros << 8);
}

#endif /* _UAPI_KTAPE_XRAY_H */
