/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_ITEMS_H
#define KTAPE_ITEMS_H

#include "arm64/decode.h"
#include "format/xtrace.h"

/* The most that a64_put_items() writes: four vector registers. */
#define A64_MAX_ITEMS_SIZE (4 * (KTAPE_XTRACE_VALUE_SIZE + A64_MAX_ACCESS))

/* An instruction that has run. */
struct a64_outcome {
	const struct a64_regs *before;
	const struct a64_regs *after;
	const u8 (*vectors)[16]; /* afterwards; needed unless the bank is A64_GENERAL */
	const u8 *memory; /* what the address held; needed if a64_discards_a_load() */
	bool has_stored; /* for an exclusive store that discards its status */
};

u8 *a64_put_items(u8 *to, const struct a64_insn *insn, const struct a64_outcome *outcome);
u64 a64_atomic_result(const struct a64_insn *insn, u64 old, u64 operand);
void a64_get_loaded(u8 *bytes, const struct a64_insn *insn, const struct a64_outcome *outcome);
void a64_get_stored(u8 *bytes, const struct a64_insn *insn, const struct a64_regs *before);

#endif /* KTAPE_ITEMS_H */
