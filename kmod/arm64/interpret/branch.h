/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Branches, and the checks on where an indirect one lands. */
#ifndef KTAPE_BRANCH_H
#define KTAPE_BRANCH_H

#include "arm64/interpret/machine.h"

/* PSTATE.BTYPE: what kind of branch led here. */
enum a64_btype {
	A64_BTYPE_NONE,
	A64_BTYPE_EITHER,
	A64_BTYPE_CALL,
	A64_BTYPE_JUMP,
};

static __always_inline bool branch_if(struct a64_turn *t, bool is_taken, s64 distance)
{
	if (is_taken)
		t->next_pc = t->pc + distance * A64_INSN_SIZE;
	t->has_branched = true;
	return true;
}

static __always_inline bool run_branch(struct a64_machine *m, struct a64_turn *t)
{
	if (FLAG(t->op, 31))
		m->x[A64_LR] = t->next_pc;
	return branch_if(t, true, SIGNED_FIELD(t->op, 25, 0));
}

static __always_inline bool run_branch_on_flags(struct a64_machine *m, struct a64_turn *t)
{
	return !FLAG(t->op, 4) &&
	       branch_if(t, holds(m, FIELD(t->op, 3, 0)), SIGNED_FIELD(t->op, 23, 5));
}

static __always_inline bool run_branch_on_zero(struct a64_machine *m, struct a64_turn *t)
{
	return branch_if(t, (sized(t->op, m->x[RT(t->op)]) != 0) == FLAG(t->op, 24),
			 SIGNED_FIELD(t->op, 23, 5));
}

static __always_inline bool run_branch_on_bit(struct a64_machine *m, struct a64_turn *t)
{
	const unsigned int bit = FLAG(t->op, 31) << 5 | FIELD(t->op, 23, 19);

	return branch_if(t, (m->x[RT(t->op)] >> bit & 1) == FLAG(t->op, 24),
			 SIGNED_FIELD(t->op, 18, 5));
}

/* BR, BLR and RET. What becomes of a target's top byte is left to the CPU. */
static __always_inline bool run_branch_to_register(struct a64_machine *m, struct a64_turn *t)
{
	const unsigned int opc = FIELD(t->op, 22, 21), rn = RN(t->op);
	const u64 target = m->x[rn];

	if (!IS(t->op, 0xff9ffc1f, 0xd61f0000) || opc == 3 || target >> 55)
		return false;
	if (opc == 1)
		m->x[A64_LR] = t->next_pc;
	if (opc == 2 || !system_supports_bti())
		t->btype = A64_BTYPE_NONE;
	else if (opc == 1)
		t->btype = A64_BTYPE_CALL;
	else
		t->btype = m->is_guarded && rn / 2 != 8 ? A64_BTYPE_JUMP : A64_BTYPE_EITHER;
	t->to = ktape_xtrace_put_value(t->to, KTAPE_XTRACE_TARGET_B, target);
	t->next_pc = target;
	t->has_branched = true;
	return true;
}

/* May an indirect branch land on @op in a guarded page? If not for certain, the CPU decides. */
static inline bool is_landing(u32 op, enum a64_btype btype)
{
	const unsigned int targets = FIELD(op, 7, 6);

	if (op == A64_PACIASP)
		return btype == A64_BTYPE_CALL;
	return IS(op, 0xffffff3f, 0xd503241f) && targets & (btype == A64_BTYPE_EITHER ? 3 :
							    btype == A64_BTYPE_CALL   ? 1 :
											2);
}

#endif /* KTAPE_BRANCH_H */
