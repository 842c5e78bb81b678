// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/elf.h>
#include <linux/regset.h>
#include <linux/slab.h>
#include <ktape/xtrace.h>

#include "arm64/vector.h"
#include "compat.h"

#define NR_VECTORS 32
#define NR_PREDICATES 17 /* with FFR, which follows them in both layouts */

/* Returns the bytes that it got, or a negative errno. */
static int get_regset(unsigned int note, void *to, size_t size)
{
	const struct user_regset_view *view = task_user_regset_view(current);
	unsigned int i;

	for (i = 0; i < view->n; i++) {
		if (view->regsets[i].core_note_type == note)
			return regset_get(current, &view->regsets[i], size, to);
	}
	return -ENODEV;
}

/* The system's greatest, in bytes. */
u32 ktape_vector_length(void)
{
	struct user_sve_header header;

	if (get_regset(NT_ARM_SVE, &header, sizeof(header)) < (int)sizeof(header))
		return sizeof(__uint128_t);
	return header.max_vl;
}

/* V0 to V31, from the CPU unless the kernel has borrowed them. */
void ktape_vectors_read(u8 vectors[32][16])
{
	struct thread_struct *thread = &current->thread;
	unsigned int i;

	lockdep_assert_irqs_disabled();
	if (likely(!test_thread_flag(TIF_FOREIGN_FPSTATE))) {
		asm volatile(
			".arch_extension fp\n"
			".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
			"	str	q\\n, [%0, #16 * \\n]\n"
			".endr"
			:
			: "r"(vectors)
			: "memory");
	} else if (ktape_saved_as_sve(current)) {
		for (i = 0; i < NR_VECTORS; i++)
			memcpy(vectors[i],
			       (void *)thread->sve_state + i * thread_get_cur_vl(thread),
			       sizeof(vectors[i]));
	} else {
		memcpy(vectors, thread->uw.fpsimd_state.vregs, NR_VECTORS * sizeof(*vectors));
	}
}

static void spread(u8 *to, size_t stride, const void *from, size_t size, unsigned int count)
{
	for (; count--; to += stride, from += size)
		memcpy(to, from, size);
}

/* @scratch has room for the SVE register set, which is the larger. */
static void put_vectors(u8 *z, struct ktape_xtrace_snapshot_tail *tail, u32 length, void *scratch,
			size_t scratch_size)
{
	const struct user_fpsimd_state *fpsimd = scratch;
	const struct user_sve_header *sve = scratch;

	if (get_regset(NT_PRFPREG, scratch, sizeof(*fpsimd)) > 0) {
		spread(z, length, fpsimd->vregs, sizeof(fpsimd->vregs[0]), NR_VECTORS);
		tail->fpcr = cpu_to_le64(fpsimd->fpcr);
		tail->fpsr = cpu_to_le64(fpsimd->fpsr);
	}
	if (get_regset(NT_ARM_SVE, scratch, scratch_size) > (int)sizeof(*sve) &&
	    sve->flags & SVE_PT_REGS_SVE && sve->vl <= length) {
		const unsigned int vq = sve_vq_from_vl(sve->vl);

		spread(z, length, scratch + SVE_PT_SVE_ZREGS_OFFSET, sve->vl, NR_VECTORS);
		spread(z + NR_VECTORS * length, KTAPE_XTRACE_PREDICATE_SIZE(length),
		       scratch + SVE_PT_SVE_PREGS_OFFSET(vq), SVE_PT_SVE_PREG_SIZE(vq),
		       NR_PREDICATES);
	}
}

/* Returns a snapshot with every field but its position, for the caller to kvfree(), or NULL. */
void *ktape_snapshot_take(const struct a64_regs *regs, u32 vector_length)
{
	const size_t size = KTAPE_XTRACE_SNAPSHOT_SIZE(vector_length);
	const size_t scratch_size = SVE_PT_SIZE(sve_vq_from_vl(vector_length), SVE_PT_REGS_SVE);
	struct ktape_xtrace_snapshot_head *head = kvzalloc(size + scratch_size, GFP_KERNEL);
	struct ktape_xtrace_snapshot_tail *tail;

	if (!head)
		return NULL;
	tail = (void *)head + size - sizeof(*tail);
	memcpy(head->x, regs->x, sizeof(head->x));
	put_vectors((u8 *)(head + 1), tail, vector_length, (void *)head + size, scratch_size);
	tail->nzcv = cpu_to_le64(regs->pstate & (PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT));
	tail->daif = cpu_to_le64(regs->pstate & (PSR_D_BIT | PSR_A_BIT | PSR_I_BIT | PSR_F_BIT));
	tail->tpidr_el0 = cpu_to_le64(read_sysreg(tpidr_el0));
	tail->ttbr0_el1 = cpu_to_le64(read_sysreg(ttbr0_el1));
	tail->vector_bits = cpu_to_le64(vector_length * BITS_PER_BYTE);
	return head;
}
