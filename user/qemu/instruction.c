// SPDX-License-Identifier: GPL-2.0-or-later
/* The decoder says only what kind of items an instruction has, and how large they are. */
#include "qemu/guest.h"
#include "qemu/instruction.h"

#define MSR_CONTEXTIDR_EL1 0xd518d020U

/* In AArch32, QEMU's PSTATE is still that of the kernel, which has just returned there. */
enum level instruction_level(uint64_t address)
{
	const unsigned int level = PSTATE_LEVEL(guest_read(GUEST_PSTATE));

	if (level == LEVEL_KERNEL && address <= UINT32_MAX &&
	    guest_read(GUEST_SPSR_EL1) & PSTATE_AARCH32)
		return LEVEL_FOREIGN;
	return min(level, LEVEL_FOREIGN);
}

static void classify_scalable(union instruction *insn, const struct a64_regs *regs)
{
	struct a64_sve_insn sve;

	a64_sve_decode(&sve, insn->opcode, regs,
		       (struct a64_lengths){ A64_MIN_VECTOR, A64_MIN_VECTOR });
	insn->cut = sve.is_speculative	     ? CUT_UNWATCHED :
		    sve.shape >= A64_WHOLE_Z ? CUT_WHOLE :
					       CUT_ELEMENTS;
	insn->scale = sve.memory_scale;
}

union instruction instruction_classify(uint32_t opcode, uint64_t address, enum level level)
{
	/* With a size of 0, a memory copy would be taken for one that does nothing. */
	static const struct a64_regs any = { .x = { [0 ... A64_ZR] = 1 } };
	union instruction insn = { .pointer = NULL };
	struct a64_insn decoded;

	insn.level = level;
	if (level == LEVEL_FOREIGN)
		return insn;
	a64_decode(&decoded, opcode, &any, 0);
	insn.opcode = opcode;
	insn.place = address % GUEST_PAGE_SIZE / A64_INSN_SIZE;
	insn.is_turning_point = opcode == KTAPE_HINT_9 || opcode == KTAPE_HINT_13 ||
				opcode - RT(opcode) == MSR_CONTEXTIDR_EL1;
	insn.is_turning_point |= decoded.kind == A64_SVC;
	insn.kind = decoded.kind;
	insn.scale = decoded.scale;
	insn.count = decoded.count;
	if (decoded.kind == A64_SCALABLE)
		classify_scalable(&insn, &any);
	else if (IS(opcode, 0xfe400000, 0x68000000)) /* STGP, which would not store its tag */
		insn.cut = CUT_UNWATCHED;
	return insn;
}
