/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The layout of xtrace files. Documentation/xtrace-format.rst says whose each decision is. */
#ifndef _UAPI_KTAPE_XTRACE_H
#define _UAPI_KTAPE_XTRACE_H

#include <linux/types.h>

#define KTAPE_HINT_9 0xd503213fU
#define KTAPE_HINT_13 0xd50321bfU

/* An instruction and its items never cross a packet, and an iovec array can take 16 KiB. */
#define KTAPE_XTRACE_MIN_PACKET_SIZE (32U << 10)

/* An item is a token and then little-endian data, with no alignment. */
enum ktape_xtrace_token {
	KTAPE_XTRACE_INST = 0x01, /* u32 opcode */
	KTAPE_XTRACE_PCINST = 0x09, /* u64 PC, u32 opcode */
	KTAPE_XTRACE_LOAD = 0x02, /* + (k << 4): u64 address, 2^k bytes */
	KTAPE_XTRACE_STORE = 0x0a, /* likewise */
	KTAPE_XTRACE_STXR = 0x03, /* u64, as are the next five and FLAGS */
	KTAPE_XTRACE_MRS = 0x0b,
	KTAPE_XTRACE_SVCARG = 0x13,
	KTAPE_XTRACE_SVCRET = 0x1b,
	KTAPE_XTRACE_DC = 0x23,
	KTAPE_XTRACE_TARGET_B = 0x2b,
	KTAPE_XTRACE_ALLGPR = 0x0c, /* 32 u64 */
	KTAPE_XTRACE_FLAGS = 0x1c,
	KTAPE_XTRACE_SYSCALL_VEC = 0x24, /* u64 N, then N of (u64 base, u64 length) */
	KTAPE_XTRACE_TIME = 0x07, /* u64 */
};

#define KTAPE_XTRACE_SIZE_SHIFT 4
#define KTAPE_XTRACE_LEVEL_SHIFT 6 /* of the exception level, in INST and PCINST */

#define KTAPE_XTRACE_MAGIC "XTRC"
#define KTAPE_XTRACE_VERSION 1
#define KTAPE_XTRACE_KIND_THREAD 0
#define KTAPE_XTRACE_KIND_CORE 1
#define KTAPE_XTRACE_SNAPSHOT_INTERVAL 1000000 /* by default */

/* The start of a snapshot file. */
struct ktape_xtrace_header {
	char magic[4];
	__le32 global_snapshot;
	__le64 version;
	__u8 counts_all_instructions;
	__u8 kind;
	__u8 has_memory_order;
	__u8 zero;
	__le32 vector_bits;
};

/* A snapshot is this, then Z0 to Z31, P0 to P15, FFR and ZA, then the tail. */
struct ktape_xtrace_snapshot_head {
	__le64 file;
	__le64 offset;
	__le64 user_instructions;
	__le64 all_instructions;
	__le64 x[32];
};

struct ktape_xtrace_snapshot_tail {
	__le64 fpcr;
	__le64 fpsr;
	__le64 nzcv;
	__le64 tpidr_el0;
	__le64 tpidrro_el0;
	__le64 ttbr0_el1;
	__le64 elr_el1;
	__le64 spsr_el1;
	__le64 esr_el1;
	__le64 tpidr_el1;
	__le64 daif;
	__le64 vector_bits;
};

/* Bytes for a predicate, and for a whole snapshot, where a vector takes @vl. */
#define KTAPE_XTRACE_PREDICATE_SIZE(vl) (((vl) / 8 + 15) / 16 * 16)
#define KTAPE_XTRACE_SNAPSHOT_SIZE(vl)                                           \
	(sizeof(struct ktape_xtrace_snapshot_head) + (32 + (__u64)(vl)) * (vl) + \
	 17 * (__u64)KTAPE_XTRACE_PREDICATE_SIZE(vl) + sizeof(struct ktape_xtrace_snapshot_tail))

#endif /* _UAPI_KTAPE_XTRACE_H */
