/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads an xtrace stream from the format's description, sharing no code with the module. */
#ifndef KTAPE_XTRACE_READER_H
#define KTAPE_XTRACE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum item_kind {
	ITEM_INST = 0x01,
	ITEM_PCINST = 0x09,
	ITEM_LOAD = 0x02,
	ITEM_STORE = 0x0a,
	ITEM_STXR = 0x03,
	ITEM_MRS = 0x0b,
	ITEM_SVCARG = 0x13,
	ITEM_SVCRET = 0x1b,
	ITEM_DC = 0x23,
	ITEM_TARGET_B = 0x2b,
	ITEM_ALLGPR = 0x0c,
	ITEM_FLAGS = 0x1c,
	ITEM_SYSCALL_VEC = 0x24,
	ITEM_TIME = 0x07,
};

struct item {
	enum item_kind kind;
	uint32_t opcode; /* of an instruction */
	uint64_t value; /* a PC, an address, a value, a number of iovecs, or X0 */
	const uint8_t *data; /* an access's value, the iovecs, or the registers */
	uint32_t size; /* of @data */
	uint64_t offset;
};

struct xtrace {
	struct item *items;
	size_t nr_items;
	uint64_t nr_instructions;
	const uint8_t *snapshots; /* the first, after the header */
	size_t snapshot_size;
	size_t nr_snapshots;
	uint32_t vector_bits;
	bool is_core;
	bool has_order;
};

const char *xtrace_load(struct xtrace *trace, const char *pattern);
const char *xtrace_load_tail(struct xtrace *trace, const char *pattern);
size_t xtrace_count(const struct xtrace *trace, enum item_kind kind, uint64_t value);
size_t xtrace_count_opcode(const struct xtrace *trace, uint32_t opcode);
uint64_t get_u64(const uint8_t *at);

static inline bool is_instruction(const struct item *item)
{
	return item->kind == ITEM_INST || item->kind == ITEM_PCINST;
}

#endif /* KTAPE_XTRACE_READER_H */
