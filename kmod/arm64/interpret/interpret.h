/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the current task's common instructions in software, and writes their items. */
#ifndef KTAPE_INTERPRET_H
#define KTAPE_INTERPRET_H

#include "arm64/items.h"
#include "arm64/pages.h"

/* The most that one interpreted instruction writes. */
#define A64_MAX_INTERPRETED \
	(KTAPE_XTRACE_PCINST_SIZE + KTAPE_XTRACE_VALUE_SIZE + A64_MAX_ITEMS_SIZE)

union a64_vector {
	u8 b[16];
	u64 d[2];
};

/* Its user sets the first two fields before a run, and reads them afterwards. */
struct a64_machine {
	bool needs_pc;
	u64 time; /* for the next TIME item */

	bool has_order;
	bool has_vectors;
	bool has_atomic_pairs;
	bool is_guarded; /* the page of code is */
	u32 changed_vectors;
	u64 nzcv;
	u64 x[33]; /* X0 to X30, zero, and the stack pointer */
	union a64_vector v[32] __aligned(16);
	struct ktape_pages pages;
};

void a64_machine_init(struct a64_machine *m, bool has_order);
bool a64_may_interpret(void);
u32 a64_interpret(struct a64_machine *m, struct a64_regs *regs, u32 limit, u8 **to, const u8 *end);

#endif /* KTAPE_INTERPRET_H */
