// SPDX-License-Identifier: GPL-2.0-or-later
#include "arm64/scalable.h"
#include "arm64/vector.h"

/**
 * ktape_scalable_begin() - keep what the current task's next instruction may destroy
 * @s: where
 * @opcode: the instruction
 * @before: the registers before it
 *
 * Context: Interrupts are off.
 * Return: the most bytes that its items can take, which is at most 10 KiB.
 */
u32 ktape_scalable_begin(struct ktape_scalable *s, u32 opcode, const struct a64_regs *before)
{
	struct a64_sve_outcome *outcome = &s->outcome;

	a64_sve_decode(&s->insn, opcode, before, ktape_current_lengths());
	if (s->insn.shape == A64_GATHER) {
		ktape_z_read((u8 *)outcome->z, sizeof(outcome->z[0]));
		memcpy(outcome->offsets, outcome->z[s->insn.offsets], sizeof(outcome->offsets));
	}
	return a64_sve_max_items_size(&s->insn);
}

/**
 * ktape_scalable_put_items() - write the items of the instruction, which has completed
 * @to: where
 * @s: from ktape_scalable_begin()
 *
 * Context: Interrupts are off, and the task is still current.
 * Return: the end of the items.
 */
u8 *ktape_scalable_put_items(u8 *to, struct ktape_scalable *s)
{
	struct a64_sve_outcome *outcome = &s->outcome;

	ktape_z_read((u8 *)outcome->z, sizeof(outcome->z[0]));
	ktape_p_read((u8 *)outcome->p, sizeof(outcome->p[0]));
	outcome->read_za = ktape_za_read;
	outcome->read_zt0 = ktape_zt0_read;
	return a64_sve_put_items(to, &s->insn, outcome);
}
