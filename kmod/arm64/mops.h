/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_MOPS_H
#define KTAPE_MOPS_H

#include "arm64/pages.h"
#include "arm64/user.h"
#include "format/xtrace.h"

#define KTAPE_MOPS_PART_SIZE SZ_4K

/* Two items for each 16 bytes, and some for smaller pieces at the edges of pages and at the end. */
#define KTAPE_MOPS_MAX_ITEMS_SIZE \
	(2 * (KTAPE_MOPS_PART_SIZE + (KTAPE_MOPS_PART_SIZE / 16 + 16) * KTAPE_XTRACE_VALUE_SIZE))

bool ktape_mops_can_run(u32 opcode, const struct a64_regs *regs);
u8 *ktape_mops_run(u8 *to, u32 opcode, struct a64_regs *regs, struct ktape_pages *pages,
		   struct ktape_fault *fault);

#endif /* KTAPE_MOPS_H */
