// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A memory copy or set is three instructions, and how they divide the work is the CPU's
 * secret. Each can also move more than any record holds. So the module does the work
 * at the prologue, where the registers still have their plain meaning. After each part
 * they describe what is left, and the CPU could take over from there.
 */
#include "arm64/fields.h"
#include "arm64/mops.h"

#define IS_SET(op) (FIELD(op, 23, 22) == 3)
#define MAY_OVERLAP(op) (!IS_SET(op) && FLAG(op, 26))

#define SCTLR_ENABLES_MOPS BIT_ULL(33)
#define WORD_SCALE 3
#define MAX_PIECE_SCALE 4

/*
 * What is left of a backward copy need not overlap, but where the registers end up depends
 * on its going on backward. The flags say so between parts, since a prologue overwrites them
 * anyway. If they are like this by chance, a copy that may go either way goes backward.
 */
#define FLAGS_GOING_BACKWARD A64_NZCV

struct job {
	struct ktape_pages *pages;
	struct ktape_fault *fault;
	u64 to, from, size;
	u64 words[2];
	bool is_set;
	bool is_backward;
};

/* The bytes from the job's working end of a range to the edge of that page. */
static u64 room_in_page(const struct job *job, u64 start)
{
	return job->is_backward ? offset_in_page(start + job->size - 1) + 1 :
				  PAGE_SIZE - offset_in_page(start);
}

static bool may_access(struct job *job, u64 address, unsigned int scale, bool is_write)
{
	*job->fault = (struct ktape_fault){ address, is_write, true };
	return ktape_pages_allow(job->pages, address, 1U << scale,
				 is_write ? KTAPE_MAY_WRITE : KTAPE_MAY_READ);
}

static bool load(struct job *job, u64 address, unsigned int scale)
{
	if (!may_access(job, address, scale, false))
		return false;
	if (scale <= WORD_SCALE)
		return ktape_pages_load(address, scale, &job->words[0]);
	return ktape_pages_load(address, WORD_SCALE, &job->words[0]) &&
	       ktape_pages_load(address + sizeof(u64), WORD_SCALE, &job->words[1]);
}

/*
 * If the page is taken away between two words, the first may have overwritten its own
 * source, and must not be copied again. Then the piece shrinks to that word.
 */
static bool store(struct job *job, u64 address, unsigned int *scale)
{
	const unsigned int first = job->is_backward, second = !first;

	if (!may_access(job, address, *scale, true))
		return false;
	if (*scale <= WORD_SCALE)
		return ktape_pages_store(address, *scale, job->words[0]);
	if (!ktape_pages_store(address + first * sizeof(u64), WORD_SCALE, job->words[first]))
		return false;
	if (!ktape_pages_store(address + second * sizeof(u64), WORD_SCALE, job->words[second])) {
		job->words[0] = job->words[first];
		*scale = WORD_SCALE;
	}
	return true;
}

/* Where the next piece of the range at @start is. */
static u64 piece_address(const struct job *job, u64 start, unsigned int scale)
{
	return job->is_backward ? start + job->size - (1U << scale) : start;
}

/* Returns its size, or 0 after a fault. */
static u32 move_piece(struct job *job, u64 most, u8 **items)
{
	const u64 room = min3(most, room_in_page(job, job->to),
			      job->is_set ? most : room_in_page(job, job->from));
	unsigned int scale = min_t(unsigned int, __fls(room), MAX_PIECE_SCALE);
	u32 size;

	if ((!job->is_set && !load(job, piece_address(job, job->from, scale), scale)) ||
	    !store(job, piece_address(job, job->to, scale), &scale))
		return 0;
	if (!job->is_set)
		*items = ktape_xtrace_put_access(*items, KTAPE_XTRACE_LOAD,
						 piece_address(job, job->from, scale), scale,
						 job->words);
	*items = ktape_xtrace_put_access(*items, KTAPE_XTRACE_STORE,
					 piece_address(job, job->to, scale), scale, job->words);
	size = 1U << scale;
	job->size -= size;
	job->to += job->is_backward ? 0 : size;
	job->from += job->is_backward ? 0 : size;
	return size;
}

static bool goes_backward(const struct job *job, u64 pstate)
{
	const u64 to = untagged_addr(job->to), from = untagged_addr(job->from);

	return to > from && (to - from < job->size || (pstate & A64_NZCV) == FLAGS_GOING_BACKWARD);
}

/* A prologue says in C which of two ways this CPU works, and in the second, in N, the direction. */
static u64 final_flags(const struct job *job)
{
	register u64 to asm("x0") = 0;
	register u64 size asm("x1") = 0;
	u64 nzcv;

	/* setp [x0]!, x1!, xzr */
	asm volatile(".inst 0x19df0420; mrs %0, nzcv" : "=r"(nzcv), "+r"(to), "+r"(size) : : "cc");
	return nzcv & PSR_C_BIT && job->is_backward ? nzcv | PSR_N_BIT : nzcv;
}

static void set_flags(struct a64_regs *regs, u64 nzcv)
{
	regs->pstate = (regs->pstate & ~A64_NZCV) | nzcv;
}

static bool is_defined(u32 opcode)
{
	const unsigned int d = RT(opcode), s = RS(opcode), n = RN(opcode);

	return read_sysreg(sctlr_el1) & SCTLR_ENABLES_MOPS && d != s && d != n && s != n &&
	       d != A64_ZR && n != A64_ZR && (s != A64_ZR || IS_SET(opcode));
}

/* Otherwise the CPU raises a signal at this prologue, or may. */
bool ktape_mops_can_run(u32 opcode, const struct a64_regs *regs)
{
	unsigned int rights;

	local_irq_disable();
	rights = ktape_page_rights(regs->pc);
	local_irq_enable();
	return is_defined(opcode) && IS_ALIGNED(regs->pc, A64_INSN_SIZE) &&
	       rights & BIT(KTAPE_MAY_RUN) &&
	       !(rights & BIT(KTAPE_IS_GUARDED) && regs->pstate & PSR_BTYPE_MASK);
}

/**
 * ktape_mops_run() - do a part of the work of a prologue
 * @to: where its items go
 * @opcode: a prologue that can run
 * @regs: the task's registers; the PC moves on if no work is left
 * @pages: scratch
 * @fault: set if the result is NULL
 *
 * Return: The end of the items, or NULL if it could do nothing.
 */
u8 *ktape_mops_run(u8 *to, u32 opcode, struct a64_regs *regs, struct ktape_pages *pages,
		   struct ktape_fault *fault)
{
	const u64 fill = (u8)a64_read(regs, RS(opcode)) * 0x0101010101010101ULL;
	struct job job = {
		.pages = pages,
		.fault = fault,
		.to = regs->x[RT(opcode)],
		.from = regs->x[RS(opcode)],
		.size = regs->x[RN(opcode)],
		.words = { fill, fill },
		.is_set = IS_SET(opcode),
	};
	u32 done = 0, size = 1;

	job.is_backward = MAY_OVERLAP(opcode) && goes_backward(&job, regs->pstate);
	ktape_pages_open(pages);
	for (; job.size && size && done < KTAPE_MOPS_PART_SIZE; done += size)
		size = move_piece(&job, min_t(u64, job.size, KTAPE_MOPS_PART_SIZE - done), &to);
	ktape_pages_close();
	if (job.size && !done)
		return NULL;

	regs->x[RT(opcode)] = job.to;
	regs->x[RN(opcode)] = job.size;
	if (!job.is_set)
		regs->x[RS(opcode)] = job.from;
	if (!job.size) {
		set_flags(regs, final_flags(&job));
		ktape_user_skip(regs);
	} else if (job.is_backward) {
		set_flags(regs, FLAGS_GOING_BACKWARD);
	}
	return to;
}
