// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The encodings are those of the Arm Architecture Reference Manual, and fields
 * keep its names. An unallocated encoding faults and is never recorded, so what
 * the decoder makes of one does not matter, as long as it stays in bounds.
 */
#include "arm64/decode.h"
#include "arm64/fields.h"
#include "arm64/sve_decode.h"

#define TAG_GRANULE_SCALE 4

static void set_access(struct a64_insn *insn, bool is_load, unsigned int scale, unsigned int count)
{
	insn->kind = is_load ? A64_LOAD : A64_STORE;
	insn->scale = scale;
	insn->count = count;
}

/* Load-acquire, store-release, the exclusives, and compare-and-swap. */
static void decode_ordered(struct a64_insn *insn, u32 op)
{
	const bool is_load = FLAG(op, 22), o1 = FLAG(op, 21), o2 = FLAG(op, 23);

	set_access(insn, is_load, SIZE(op), 1);
	if (o2) {
		if (o1)
			insn->kind = A64_CAS;
	} else if (o1 && SIZE(op) < 2) {
		set_access(insn, is_load, 2 + SIZE(op), 2);
		insn->kind = A64_CAS;
		insn->reg[1] = (RT(op) + 1) % 32;
	} else {
		insn->kind = is_load ? A64_LOAD_EXCLUSIVE : A64_STORE_EXCLUSIVE;
		insn->count += o1;
	}
}

static void set_vector_list(struct a64_insn *insn, u32 op, unsigned int scale, unsigned int count)
{
	unsigned int i;

	set_access(insn, FLAG(op, 22), scale, count);
	for (i = 1; i < count; i++)
		insn->reg[i] = (RT(op) + i) % 32;
}

/* LD1 to LD4 and ST1 to ST4 of whole registers. */
static void decode_multiple_structures(struct a64_insn *insn, u32 op)
{
	static const u8 counts[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};
	const unsigned int opcode = FIELD(op, 15, 12);

	if (!counts[opcode])
		return;
	set_vector_list(insn, op, 3 + FLAG(op, 30), counts[opcode]);
	if (!(opcode & 3)) {
		insn->bank = A64_INTERLEAVED;
		insn->element_scale = FIELD(op, 11, 10);
	}
}

/* The same of one lane, and the loads that fill every lane. */
static void decode_single_structure(struct a64_insn *insn, u32 op)
{
	const unsigned int count = (FLAG(op, 13) << 1 | FLAG(op, 21)) + 1;
	const unsigned int index = FLAG(op, 30) << 3 | FIELD(op, 12, 10);
	unsigned int scale = FIELD(op, 15, 14);

	if (scale == 3) {
		scale = FIELD(op, 11, 10);
	} else {
		scale += scale == 2 && FLAG(op, 10);
		insn->lane = index >> scale;
	}
	set_vector_list(insn, op, scale, count);
}

static void decode_literal(struct a64_insn *insn, u32 op, const struct a64_regs *regs)
{
	const unsigned int opc = SIZE(op);

	insn->address = regs->pc + SIGNED_FIELD(op, 23, 5) * A64_INSN_SIZE;
	if (opc != 3)
		set_access(insn, true, 2 + (IS_VECTOR(op) ? opc : opc & 1), 1);
	else if (!IS_VECTOR(op))
		insn->kind = A64_PLAIN; /* PRFM */
}

static void decode_pair(struct a64_insn *insn, u32 op)
{
	const bool is_load = FLAG(op, 22), is_post_indexed = FIELD(op, 24, 23) == 1;
	const unsigned int opc = SIZE(op);
	unsigned int offset_scale;

	if (opc == 3)
		return;
	set_access(insn, is_load, 2 + (IS_VECTOR(op) ? opc : opc >> 1), 2);
	offset_scale = insn->scale;
	if (!IS_VECTOR(op) && opc == 1 && !is_load) { /* STGP */
		insn->scale = 3;
		offset_scale = TAG_GRANULE_SCALE;
	}
	if (!is_post_indexed)
		insn->address += (u64)SIGNED_FIELD(op, 21, 15) << offset_scale;
}

static void decode_atomic(struct a64_insn *insn, u32 op)
{
	const unsigned int o3_opc = FIELD(op, 15, 12);

	if (IS_VECTOR(op) || (o3_opc > A64_SWP && o3_opc != 12))
		return;
	set_access(insn, true, SIZE(op), 1);
	if (o3_opc <= A64_SWP) { /* not LDAPR */
		insn->kind = A64_ATOMIC;
		insn->atomic = o3_opc;
	}
}

/* What the size and opc fields mean in the loads and stores of one register. */
static void decode_size_and_opc(struct a64_insn *insn, u32 op)
{
	const unsigned int opc = FIELD(op, 23, 22);

	if (IS_VECTOR(op)) {
		if (opc < 2 || !SIZE(op))
			set_access(insn, opc & 1, opc < 2 ? SIZE(op) : 4, 1);
	} else if (SIZE(op) == 3 && opc == 2) {
		insn->kind = A64_PLAIN; /* PRFM */
	} else {
		set_access(insn, opc, SIZE(op), 1);
	}
}

static u64 extended_register(u32 op, const struct a64_regs *regs)
{
	const u64 value = a64_read(regs, RS(op));

	if (FLAG(op, 13))
		return value;
	return FLAG(op, 15) ? (u64)(s32)value : (u32)value;
}

static void decode_register(struct a64_insn *insn, u32 op, const struct a64_regs *regs,
			    u64 pac_mask)
{
	const unsigned int form = FIELD(op, 11, 10);

	if (FLAG(op, 24)) {
		decode_size_and_opc(insn, op);
		insn->address += FIELD(op, 21, 10) << insn->scale;
	} else if (!FLAG(op, 21)) {
		decode_size_and_opc(insn, op);
		if (form != 1) /* not post-indexed */
			insn->address += SIGNED_FIELD(op, 20, 12);
	} else if (form == 2) {
		decode_size_and_opc(insn, op);
		insn->address += extended_register(op, regs) << (FLAG(op, 12) ? insn->scale : 0);
	} else if (form == 0) {
		decode_atomic(insn, op);
	} else if (SIZE(op) == 3 && !IS_VECTOR(op)) { /* LDRAA and LDRAB */
		set_access(insn, true, 3, 1);
		insn->address &= ~pac_mask;
		insn->address += sign_extend64(FLAG(op, 22) << 9 | FIELD(op, 20, 12), 9) * 8;
	}
}

/* The recorder does a whole copy or set at its prologue, and leaves a size of 0 for the rest. */
static void decode_copy_or_set(struct a64_insn *insn, u32 op, const struct a64_regs *regs)
{
	const bool is_set = FIELD(op, 23, 22) == 3;
	const unsigned int stage = is_set ? FIELD(op, 15, 14) : FIELD(op, 23, 22);

	if ((is_set && FLAG(op, 26)) || stage == 3) /* SETG sets tags too */
		return;
	insn->bank = A64_GENERAL;
	insn->address = a64_read(regs, RT(op));
	if (!stage)
		insn->kind = A64_MOPS;
	else if (!a64_read(regs, RN(op)))
		insn->kind = A64_PLAIN;
}

/* Tags are not data, but STZG, STZ2G and STZGM zero the data too. */
static bool touches_only_tags(u32 op)
{
	const unsigned int opc = FIELD(op, 23, 22);

	return IS(op, 0xff200000, 0xd9200000) && (FIELD(op, 11, 10) ? !(opc & 1) : opc != 0);
}

/* Such a load is unpredictable, and the register may end up with the address. */
static void mind_writeback(struct a64_insn *insn, u32 op)
{
	unsigned int i;

	if (insn->kind != A64_LOAD || insn->bank != A64_GENERAL)
		return;
	for (i = 0; i < insn->count; i++) {
		if (insn->reg[i] == RN(op))
			insn->reg[i] = A64_ZR;
	}
}

static void decode_load_store(struct a64_insn *insn, u32 op, const struct a64_regs *regs,
			      u64 pac_mask)
{
	insn->kind = A64_UNKNOWN;
	insn->address = regs->x[RN(op)];
	insn->bank = IS_VECTOR(op) ? A64_VECTOR : A64_GENERAL;
	insn->reg[1] = RT2(op);
	insn->rs = RS(op);

	if (IS(op, 0x38000000, 0x38000000)) {
		decode_register(insn, op, regs, pac_mask);
		if (!FLAG(op, 24) && FLAG(op, 10) && (!FLAG(op, 21) || FLAG(op, 11)))
			mind_writeback(insn, op);
	} else if (IS(op, 0x38000000, 0x28000000)) {
		decode_pair(insn, op);
		if (FLAG(op, 23))
			mind_writeback(insn, op);
	} else if (IS(op, 0x3b000000, 0x18000000)) {
		decode_literal(insn, op, regs);
	} else if (IS(op, 0x3f000000, 0x08000000)) {
		decode_ordered(insn, op);
	} else if (IS(op, 0xbf000000, 0x0c000000)) {
		decode_multiple_structures(insn, op);
	} else if (IS(op, 0xbf000000, 0x0d000000)) {
		decode_single_structure(insn, op);
	} else if (IS(op, 0x3f200c00, 0x19000000)) { /* LDAPUR and STLUR */
		set_access(insn, FIELD(op, 23, 22), SIZE(op), 1);
		insn->address += SIGNED_FIELD(op, 20, 12);
	} else if (IS(op, 0xfb200c00, 0x19000400)) {
		decode_copy_or_set(insn, op, regs);
	} else if (touches_only_tags(op)) {
		insn->kind = A64_PLAIN;
	}
}

static enum a64_kind branch_or_system_kind(u32 op)
{
	/* The second are RETAASPPC and RETABSPPC with a label. */
	if (IS(op, 0xfe000000, 0xd6000000) || IS(op, 0xffc0001f, 0x5500001f))
		return A64_BRANCH_REGISTER;
	if (!IS(op, 0xfe000000, 0xd4000000))
		return A64_BRANCH;
	if (IS(op, 0xffe0001f, 0xd4000001))
		return A64_SVC;
	/* A BRK completes only when a uprobe has run the real instruction for it. */
	if (IS(op, 0xffe0001f, 0xd4200000))
		return A64_UNKNOWN;
	if (IS(op, 0xffffffc0, 0xd53b2400))
		return A64_RNDR;
	if (IS(op, 0xffd00000, 0xd5100000))
		return A64_MRS;
	if (IS(op, 0xffffffe0, 0xd50b7420) || IS(op, 0xffffffe0, 0xd50b7480))
		return A64_DC_ZERO;
	/* DC ZGBVA, and the instructions that push, pop and switch the guarded control stack. */
	if (IS(op, 0xffffffe0, 0xd50b74a0) || IS(op, 0xffdfff00, 0xd50b7700))
		return A64_UNKNOWN;
	return IS(op, 0xfffff0ff, 0xd503305f) ? A64_CLREX : A64_PLAIN;
}

static enum a64_kind scalable_kind(u32 op, const struct a64_regs *regs)
{
	const struct a64_lengths any = { A64_MIN_VECTOR, A64_MIN_VECTOR };
	struct a64_sve_insn unused;

	return a64_sve_decode(&unused, op, regs, any);
}

/**
 * a64_decode() - describe the instruction that is about to run
 * @insn: the result
 * @opcode: the instruction
 * @regs: the registers before it
 * @pac_mask: the bits of a pointer that hold its authentication code
 */
void a64_decode(struct a64_insn *insn, u32 opcode, const struct a64_regs *regs, u64 pac_mask)
{
	*insn = (struct a64_insn){ .kind = A64_PLAIN, .reg[0] = RT(opcode) };

	if (IS(opcode, 0x0a000000, 0x08000000))
		decode_load_store(insn, opcode, regs, pac_mask);
	else if (IS(opcode, 0x1c000000, 0x14000000))
		insn->kind = branch_or_system_kind(opcode);
	else if (IS(opcode, 0x3fe00800, 0x1a800000) || IS(opcode, 0xff200c00, 0x1e200c00))
		insn->kind = A64_SELECT;
	else if (a64_is_sve_access(opcode))
		insn->kind = scalable_kind(opcode, regs);
}
