// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Running ahead
 *
 * A step costs an exception, so at each one the module goes on in software for as long
 * as it can. It does only what it is sure of. At anything else, such as an instruction
 * that it does not know or one that would fault, it stops, and the CPU takes one step.
 *
 * A run has interrupts off, and begins only where the kernel could return to the task
 * at once. It thus stands in for a short stay in user mode: signals, preemption and
 * the abort of a restartable sequence all fall between two runs.
 */
#include <asm/cpufeature.h>

#include "arm64/interpret/branch.h"
#include "arm64/interpret/integer.h"
#include "arm64/interpret/memory.h"
#include "compat.h"

#define MDSCR_MONITOR_EVENTS BIT(15)
#define NO_PAGE (~0ULL)

static __always_inline bool run_system(struct a64_machine *m, struct a64_turn *t)
{
	t->to = a64_run_system(m, t->op, t->to);
	return t->to;
}

static __always_inline bool run_branch_or_system(struct a64_machine *m, struct a64_turn *t)
{
	const u32 op = t->op;

	if (FLAG(op, 30)) {
		if (FLAG(op, 29))
			return false;
		if (!FLAG(op, 31))
			return !FIELD(op, 25, 24) && run_branch_on_flags(m, t);
		return FLAG(op, 25) ? run_branch_to_register(m, t) : run_system(m, t);
	}
	if (!FLAG(op, 29))
		return run_branch(m, t);
	return FLAG(op, 25) ? run_branch_on_bit(m, t) : run_branch_on_zero(m, t);
}

static __always_inline bool run_one(struct a64_machine *m, struct a64_turn *t)
{
	const u32 op = t->op;

	switch (FIELD(op, 28, 24)) {
	case 0x08:
	case 0x0c:
		if (FLAG(op, 29))
			return run_pair(m, t);
		return IS_VECTOR(op) ? !FLAG(op, 31) && run_register_list(m, t) : run_ordered(m, t);
	case 0x09:
	case 0x0d:
		return FLAG(op, 29) && run_pair(m, t);
	case 0x0a:
		return run_logical_shifted(m, op);
	case 0x0b:
		return run_add_register(m, op);
	case 0x0e:
	case 0x0f:
	case 0x1e:
		return a64_run_simd(m, op);
	case 0x10:
		return run_address(m, t);
	case 0x11:
		return run_add_immediate(m, op);
	case 0x12:
		return FLAG(op, 23) ? run_move_wide(m, op) : run_logical_immediate(m, op);
	case 0x13:
		return FLAG(op, 23) ? run_extract(m, op) : run_bitfield(m, op);
	case 0x14 ... 0x17:
		return run_branch_or_system(m, t);
	case 0x18:
	case 0x1c:
		return FLAG(op, 29) ? run_other_offset(m, t) : run_literal(m, t);
	case 0x19:
	case 0x1d:
		return FLAG(op, 29) && run_unsigned_offset(m, t);
	case 0x1a:
		return run_miscellany(m, t);
	case 0x1b:
		return run_multiply(m, op);
	default:
		return false;
	}
}

static __always_inline bool enter_page(struct a64_machine *m, u64 pc)
{
	if (!IS_ALIGNED(pc, A64_INSN_SIZE) || pc >> 55 ||
	    !ktape_pages_allow(&m->pages, pc, A64_INSN_SIZE, KTAPE_MAY_RUN))
		return false;
	m->is_guarded = ktape_pages_guard(&m->pages, pc);
	return true;
}

static KTAPE_NO_CANARY u32 run(struct a64_machine *m, struct a64_regs *regs, u32 limit, u8 **output,
			       const u8 *end)
{
	enum a64_btype btype = (regs->pstate & PSR_BTYPE_MASK) >> PSR_BTYPE_SHIFT;
	u64 pc = regs->pc, page = NO_PAGE, op;
	bool needs_pc = m->needs_pc;
	u8 *to = *output;
	u32 left;

	for (left = limit; left && to < end; left--) {
		struct a64_turn turn KTAPE_UNINITIALIZED;

		if (unlikely((pc & (PAGE_MASK | (A64_INSN_SIZE - 1))) != page)) {
			if (!enter_page(m, pc))
				break;
			page = pc & PAGE_MASK;
		}
		if (!ktape_pages_load(pc, 2, &op) ||
		    (unlikely(btype) && m->is_guarded && !is_landing(op, btype)))
			break;
		turn = (struct a64_turn){ .op = op,
					  .pc = pc,
					  .next_pc = pc + A64_INSN_SIZE,
					  .to = ktape_xtrace_put_inst(to, needs_pc, pc, op) };
		m->x[A64_ZR] = 0;
		if (unlikely(!run_one(m, &turn)))
			break;
		pc = turn.next_pc;
		needs_pc = turn.has_branched;
		btype = turn.btype;
		to = turn.to;
	}
	regs->pc = pc;
	regs->pstate =
		(regs->pstate & ~(A64_NZCV | PSR_BTYPE_MASK)) | m->nzcv | btype << PSR_BTYPE_SHIFT;
	m->needs_pc = needs_pc;
	*output = to;
	return limit - left;
}

static bool has_shadow_stack(void)
{
#ifdef CONFIG_ARM64_GCS
	return current->thread.gcs_el0_mode;
#else
	return false;
#endif
}

/* Not if the kernel has work to do first, or if a hardware breakpoint is watching. */
bool a64_may_interpret(void)
{
	return !(read_thread_flags() & _TIF_WORK_MASK) &&
	       !(read_sysreg(mdscr_el1) & MDSCR_MONITOR_EVENTS) && !has_shadow_stack();
}

/**
 * a64_interpret() - run and record the current task's next instructions
 * @m: see &struct a64_machine
 * @regs: the task's registers
 * @limit: the most to run
 * @to: where their items go; it moves on
 * @end: no instruction begins there or later, but one may go on past it
 *
 * Context: Interrupts off, since a64_may_interpret() said yes.
 * Return: How many it ran.
 */
u32 a64_interpret(struct a64_machine *m, struct a64_regs *regs, u32 limit, u8 **to, const u8 *end)
{
	u32 count;

	memcpy(m->x, regs->x, A64_ZR * sizeof(*m->x));
	m->x[A64_SP] = regs->x[A64_ZR];
	m->nzcv = regs->pstate & A64_NZCV;
	m->has_vectors = false;
	m->changed_vectors = 0;

	ktape_pages_open(&m->pages);
	count = run(m, regs, limit, to, end);
	ktape_pages_close();

	memcpy(regs->x, m->x, A64_ZR * sizeof(*m->x));
	regs->x[A64_ZR] = m->x[A64_SP];
	if (m->changed_vectors)
		a64_return_vectors(m);
	return count;
}

void a64_machine_init(struct a64_machine *m, bool has_order)
{
	m->has_order = has_order;
	m->has_atomic_pairs = cpu_have_named_feature(USCAT);
}
