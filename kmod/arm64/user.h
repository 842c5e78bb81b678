/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The current task's memory and signals, on behalf of the instruction that it is about to run. */
#ifndef KTAPE_USER_H
#define KTAPE_USER_H

#include <linux/ptrace.h>

#include "arm64/decode.h"

/* An access of ours that needs a page fault first. */
struct ktape_fault {
	u64 address;
	bool is_write;
	bool can_be_stepped; /* the CPU would take the same fault */
};

static inline struct a64_regs *ktape_user_regs(void)
{
	BUILD_BUG_ON(sizeof(struct a64_regs) != sizeof(struct user_pt_regs));
	return (struct a64_regs *)&current_pt_regs()->user_regs;
}

/* Completes an instruction that the CPU will not run. */
static inline void ktape_user_skip(struct a64_regs *regs)
{
	regs->pc += A64_INSN_SIZE;
	regs->pstate &= ~(PSR_BTYPE_MASK | DBG_SPSR_SS);
}

bool ktape_user_fetch(u64 pc, u32 *opcode);
bool ktape_user_peek(u64 address, void *to, size_t size);
void ktape_user_peek_again(u64 address, void *to, size_t size);
int ktape_user_swap(u64 address, u32 size, const u64 *expected, const u64 *wanted);
bool ktape_user_fault_in(struct ktape_fault fault);
void ktape_user_raise(int signal, int code, u64 address);

#endif /* KTAPE_USER_H */
