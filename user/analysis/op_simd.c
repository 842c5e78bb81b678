// SPDX-License-Identifier: GPL-2.0-or-later
/* Floating point and Advanced SIMD, without their loads and stores. */
#include "analysis/op.h"

static void decode_conversion(struct op *op, uint32_t opcode)
{
	const unsigned int kind = FIELD(opcode, 18, 16);

	if (kind == 2 || kind == 3 ||
	    kind == 7) { /* SCVTF, UCVTF and FMOV from a general register */
		op_reads(op, reg_x(RN(opcode)));
		if (kind == 7 && FLAG(opcode, 19))
			op_reads(op, reg_v(RD(opcode)));
		op_writes(op, reg_v(RD(opcode)));
		return;
	}
	op_reads(op, reg_v(RN(opcode)));
	op_writes(op, reg_x(RD(opcode)));
	if (IS(opcode, 0xfffffc00, 0x1e7e0000)) /* FJCVTZS */
		op_writes(op, REG_NZCV);
}

static void decode_float(struct op *op, uint32_t opcode)
{
	const bool has_three = FLAG(opcode, 24);
	const unsigned int form = has_three ? 2 : FIELD(opcode, 11, 10);
	const bool is_compare = !has_three && FIELD(opcode, 13, 10) == 8;

	op->class = CLASS_FLOAT;
	if (!has_three && (!FLAG(opcode, 21) || !FIELD(opcode, 15, 10)))
		return decode_conversion(op, opcode);
	if (form || !FLAG(opcode, 12)) /* not FMOV of an immediate */
		op_reads(op, reg_v(RN(opcode)));
	if (form || (is_compare && !FLAG(opcode, 3)))
		op_reads(op, reg_v(RM(opcode)));
	if (has_three)
		op_reads(op, reg_v(RA(opcode)));
	if (form & 1) /* FCCMP and FCSEL */
		op_reads(op, REG_NZCV);
	op->has_flags_item = form == 3;
	op_writes(op, is_compare || form == 1 ? REG_NZCV : reg_v(RD(opcode)));
}

/* DUP, INS, SMOV and UMOV. */
static void decode_copy(struct op *op, uint32_t opcode)
{
	const unsigned int imm4 = FLAG(opcode, 29) ? 0 : FIELD(opcode, 14, 11);

	op_reads(op, imm4 == 1 || imm4 == 3 ? reg_x(RN(opcode)) : reg_v(RN(opcode)));
	if (FLAG(opcode, 29) || imm4 == 3)
		op_reads(op, reg_v(RD(opcode)));
	op_writes(op, imm4 == 5 || imm4 == 7 ? reg_x(RD(opcode)) : reg_v(RD(opcode)));
}

static bool is_in(uint32_t set, unsigned int member)
{
	return set >> member & 1;
}

/* Each of these reads the sources, and returns whether Rd is one too. */
static bool decode_shift_or_immediate(struct op *op, uint32_t opcode)
{
	const unsigned int kind = FIELD(opcode, 15, 11), cmode = FIELD(opcode, 15, 12);

	if (!FIELD(opcode, 22, 19))
		return cmode & 1 && cmode < 12; /* ORR and BIC */
	op_reads(op, reg_v(RN(opcode)));
	if (kind >= 16 && kind < 20) /* narrowing into the upper half */
		return FIELD(opcode, 30, 28) == 4 || FIELD(opcode, 30, 28) == 6;
	return kind == 2 || kind == 6 || (FLAG(opcode, 29) && (kind == 8 || kind == 10));
}

static bool decode_by_element(struct op *op, uint32_t opcode)
{
	/* By U and opcode, those that only multiply. */
	static const uint32_t plain = 0x02003f00;
	const unsigned int size = FIELD(opcode, 23, 22), kind = FIELD(opcode, 15, 12);
	const unsigned int u_kind = FLAG(opcode, 29) << 4 | kind;
	/* An index of halves takes a bit of Rm. FCMLA's and the dot products' are of pairs. */
	const bool is_halves = kind == 15 && !FLAG(opcode, 29) ? size == 3 :
			       (u_kind & 0x19) == 0x11	       ? false :
							 size < 2 || u_kind == 0 || u_kind == 4 ||
								 u_kind == 0x18 || u_kind == 0x1c;

	op_reads(op, reg_v(RN(opcode)));
	op_reads(op, reg_v(is_halves ? RM(opcode) & 15 : RM(opcode)));
	return !is_in(plain, u_kind) && u_kind != 0x1a;
}

static bool decode_two_registers(struct op *op, uint32_t opcode)
{
	const unsigned int kind = FIELD(opcode, 16, 12);

	op_reads(op, reg_v(RN(opcode)));
	if (FIELD(opcode, 20, 17) == 4) /* AESE, AESD and the SHA updates */
		return FLAG(opcode, 28) ? kind != 0 : kind < 6;
	if (FIELD(opcode, 20, 17))
		return false;
	if (kind == 18 || kind == 20 || kind == 22) /* narrowing into the upper half */
		return FLAG(opcode, 30) && !FLAG(opcode, 28);
	return kind == 3 || kind == 6; /* SUQADD and SADALP */
}

static bool decode_three_registers(struct op *op, uint32_t opcode)
{
	const unsigned int same = FIELD(opcode, 15, 11), different = FIELD(opcode, 15, 12);
	const bool u = FLAG(opcode, 29);

	op_reads(op, reg_v(RN(opcode)));
	if (IS(opcode, 0xbf208c00, 0x0e000000)) { /* TBL and TBX */
		op_reads(op, reg_v(RM(opcode)));
		for (unsigned int i = 1; i <= FIELD(opcode, 14, 13); i++)
			op_reads(op, reg_v(RN(opcode) + i));
		return FLAG(opcode, 12);
	}
	op_reads(op, reg_v(RM(opcode)));
	if (!FLAG(opcode, 21) &&
	    FLAG(opcode, 10)) /* dot products and the like, or half precision */
		return FLAG(opcode, 15) ? !IS(opcode, 0x2000e800, 0x2000e000) : same == 1 && !u;
	if (!FLAG(opcode, 21))
		return IS(opcode, 0xff000000, 0x5e000000); /* SHA */
	if (FLAG(opcode, 10)) /* BSL, BIT, BIF, SABA, MLA, FMLA and FMLAL */
		return (same == 3 && u && FIELD(opcode, 23, 22)) || same == 15 || same == 18 ||
		       same == 25 || (same == 29 && !u);
	if (different == 4 || different == 6) /* ADDHN2 and SUBHN2 */
		return FLAG(opcode, 30);
	return different == 5 || (different >= 8 && different < 12);
}

static bool decode_crypto(struct op *op, uint32_t opcode)
{
	op_reads(op, reg_v(RN(opcode)));
	if (FIELD(opcode, 23, 21) != 6)
		op_reads(op, reg_v(RM(opcode)));
	if (!FLAG(opcode, 23) && !FLAG(opcode, 15)) /* EOR3, BCAX and SM3SS1 */
		op_reads(op, reg_v(RA(opcode)));
	return FLAG(opcode, 15) && FIELD(opcode, 23, 21) != 4 &&
	       !IS(opcode, 0xffe0fc00, 0xce608c00); /* XAR and RAX1 */
}

void op_decode_simd(struct op *op, uint32_t opcode)
{
	bool accumulates;

	if (IS(opcode, 0x50000000, 0x10000000))
		return decode_float(op, opcode);
	op->class = CLASS_SIMD;
	if (IS(opcode, 0x8fe08400, 0x0e000400))
		return decode_copy(op, opcode);
	if (FLAG(opcode, 31))
		accumulates = decode_crypto(op, opcode);
	else if (FLAG(opcode, 24))
		accumulates = FLAG(opcode, 10) ? decode_shift_or_immediate(op, opcode) :
						 decode_by_element(op, opcode);
	else if (IS(opcode, 0x00200c00, 0x00200800))
		accumulates = decode_two_registers(op, opcode);
	else
		accumulates = decode_three_registers(op, opcode);
	if (accumulates)
		op_reads(op, reg_v(RD(opcode)));
	op_writes(op, reg_v(RD(opcode)));
}
