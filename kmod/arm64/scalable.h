/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records the accesses of an A64_SCALABLE instruction that the current task steps. */
#ifndef KTAPE_SCALABLE_H
#define KTAPE_SCALABLE_H

#include "arm64/sve_items.h"

struct ktape_scalable {
	struct a64_sve_insn insn;
	struct a64_sve_outcome outcome;
};

u32 ktape_scalable_begin(struct ktape_scalable *s, u32 opcode, const struct a64_regs *before);
u8 *ktape_scalable_put_items(u8 *to, struct ktape_scalable *s);

#endif /* KTAPE_SCALABLE_H */
