/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FETCH_H
#define KTAPE_FETCH_H

#include <linux/uio.h>

#include "arm64/decode.h"

/* The current task's next instruction, with all that recording it needs and might sleep for. */
struct ktape_fetched {
	u32 opcode;
	struct a64_insn insn;
	bool is_incomplete; /* something could not be read */
	u8 memory[A64_MAX_ACCESS]; /* if a64_discards_a_load() */
	bool has_iovecs;
	u32 nr_iovecs;
	struct iovec *iovecs; /* the caller frees this and the next with kvfree() */
	void *snapshot;
};

void ktape_fetch_operands(struct ktape_fetched *next, const struct a64_regs *regs);

#endif /* KTAPE_FETCH_H */
