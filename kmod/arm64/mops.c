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

#define SCTLR_ENABLES_MOPS BIT_ULL(33)
#define MAX_PIECE_SCALE 4
#define PSR_NZCV (PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT)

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

static bool move(struct job *job, u64 address, unsigned int scale, bool is_write)
{
	const unsigned int word_scale = min(scale, 3U);
	unsigned int i;

	*job->fault = (struct ktape_fault){ address, is_write };
	if (!ktape_pages_allow(job->pages, address, 1U << scale,
			       is_write ? KTAPE_MAY_WRITE : KTAPE_MAY_READ))
		return false;
	for (i = 0; i <= scale - word_scale; i++, address += sizeof(u64)) {
		if (!(is_write ? ktape_pages_store(address, word_scale, job->words[i]) :
				 ktape_pages_load(address, word_scale, &job->words[i])))
			return false;
	}
	return true;
}

/* Returns its size, or 0 after a fault. */
static u32 move_piece(struct job *job, u64 most, u8 **items)
{
	const u64 room = min3(most, room_in_page(job, job->to),
			      job->is_set ? most : room_in_page(job, job->from));
	const unsigned int scale = min_t(unsigned int, __fls(room), MAX_PIECE_SCALE);
	const u32 size = 1U << scale;
	const u64 offset = job->is_backward ? job->size - size : 0;

	if ((!job->is_set && !move(job, job->from + offset, scale, false)) ||
	    !move(job, job->to + offset, scale, true))
		return 0;
	if (!job->is_set)
		*items = ktape_xtrace_put_access(*items, KTAPE_XTRACE_LOAD, job->from + offset,
						 scale, job->words);
	*items = ktape_xtrace_put_access(*items, KTAPE_XTRACE_STORE, job->to + offset, scale,
					 job->words);
	job->size -= size;
	job->to += job->is_backward ? 0 : size;
	job->from += job->is_backward ? 0 : size;
	return size;
}

/* A prologue tells the other two, in the flags, which of two ways this CPU works. */
static u64 flags_with_nothing_to_do(void)
{
	register u64 to asm("x0") = 0;
	register u64 size asm("x1") = 0;
	u64 nzcv;

	/* setp [x0]!, x1!, xzr */
	asm volatile(".inst 0x19df0420; mrs %0, nzcv" : "=r"(nzcv), "+r"(to), "+r"(size) : : "cc");
	return nzcv;
}

/* Otherwise the CPU raises SIGILL, or may. */
bool ktape_mops_is_defined(u32 opcode)
{
	const unsigned int d = RT(opcode), s = RS(opcode), n = RN(opcode);

	return read_sysreg(sctlr_el1) & SCTLR_ENABLES_MOPS && d != s && d != n && s != n &&
	       d != A64_ZR && n != A64_ZR && (s != A64_ZR || IS_SET(opcode));
}

/**
 * ktape_mops_run() - do a part of the work of a prologue
 * @to: where its items go
 * @opcode: a prologue that is defined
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
	struct job job = { pages,
			   fault,
			   regs->x[RT(opcode)],
			   regs->x[RS(opcode)],
			   regs->x[RN(opcode)],
			   { fill, fill },
			   IS_SET(opcode) };
	u32 done = 0, size = 1;

	job.is_backward = !job.is_set && FLAG(opcode, 26) &&
			  untagged_addr(job.to) - untagged_addr(job.from) < job.size;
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
		regs->pstate = (regs->pstate & ~PSR_NZCV) | flags_with_nothing_to_do();
		ktape_user_skip(regs);
	}
	return to;
}
