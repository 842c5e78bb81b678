// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * SVE and SME, group by group. Which general registers are written is exact. Otherwise a
 * group gets what most of its members have, and a predicated result always counts as merged.
 */
#include "analysis/op.h"

/* The operands of a group, by their usual fields. */
enum {
	ZD = 1 << 0,
	ZN = 1 << 1,
	ZM = 1 << 2,
	ZM3 = 1 << 3, /* of three bits */
	ZM4 = 1 << 4,
	PG = 1 << 5,
	PG4 = 1 << 6,
	PN = 1 << 7,
	PM = 1 << 8,
	XD = 1 << 9,
	XN = 1 << 10,
	XN_SP = 1 << 11,
	XM = 1 << 12,
	XM_SP = 1 << 13,
	FFR = 1 << 14,
	TO_Z = 1 << 15,
	TO_P = 1 << 16,
	TO_X = 1 << 17,
	TO_X_SP = 1 << 18,
	TO_NZCV = 1 << 19,
	TO_FFR = 1 << 20,
};

/* The first row that matches counts. */
struct group {
	uint32_t mask;
	uint32_t value;
	uint32_t operands;
};

static const struct group computations[] = {
	{ 0xff20e000, 0x04002000, TO_Z | ZN | PG }, /* reductions, MOVPRFX */
	{ 0xff204000, 0x04004000, TO_Z | ZD | ZN | ZM | PG }, /* multiply and add */
	{ 0xff30e000, 0x04008000, TO_Z | ZD | PG }, /* shifts by an immediate */
	{ 0xff200000, 0x04000000, TO_Z | ZD | ZN | PG },
	{ 0xff20fc00, 0x04203400, TO_Z | ZD | ZN }, /* XAR */
	{ 0xff20f800, 0x04203800, TO_Z | ZD | ZN | ZM }, /* EOR3, BSL */
	{ 0xff20fc00, 0x04204000, TO_Z }, /* INDEX */
	{ 0xff20fc00, 0x04204400, TO_Z | XN },
	{ 0xff20fc00, 0x04204800, TO_Z | XM },
	{ 0xff20fc00, 0x04204c00, TO_Z | XN | XM },
	{ 0xffa0f000, 0x04205000, TO_X_SP | XM_SP }, /* ADDVL */
	{ 0xffa0f000, 0x04a05000, TO_X }, /* RDVL */
	{ 0xff20f000, 0x04209000, TO_Z | ZN }, /* shifts by an immediate */
	{ 0xff20f800, 0x0420b800, TO_Z | ZN }, /* FEXPA, MOVPRFX */
	{ 0xff20f000, 0x0420c000, TO_Z | ZD }, /* INCH */
	{ 0xff30f000, 0x0420e000, TO_X }, /* CNTB */
	{ 0xff20e000, 0x0420e000, TO_X | XD }, /* INCB */

	{ 0xfff00000, 0x05c00000, TO_Z }, /* DUPM */
	{ 0xff300000, 0x05000000, TO_Z | ZD }, /* logical with an immediate */
	{ 0xff300000, 0x05100000, TO_Z | ZD | PM }, /* CPY */
	{ 0xffa0e000, 0x05200000, TO_Z | ZD | ZN }, /* EXT */
	{ 0xff3ffc00, 0x05203800, TO_Z | XN_SP }, /* DUP */
	{ 0xff3ffc00, 0x05243800, TO_Z | ZD | XN }, /* INSR */
	{ 0xff20fc00, 0x05203800, TO_Z | ZN }, /* unpacking, REV */
	{ 0xff20fc00, 0x05202000, TO_Z | ZN }, /* DUP of an element */
	{ 0xff30e000, 0x05204000, TO_P | PN | PM },
	{ 0xff30e000, 0x05304000, TO_P | PN },
	{ 0xff3ee000, 0x0520a000, TO_X | ZN | PG }, /* LASTA */
	{ 0xff3ee000, 0x0530a000, TO_X | XD | ZN | PG }, /* CLASTA */
	{ 0xff3fe000, 0x0528a000, TO_Z | ZD | XN_SP | PG }, /* CPY */
	{ 0xff20c000, 0x05208000, TO_Z | ZD | ZN | PG },
	{ 0xff20c000, 0x0520c000, TO_Z | ZN | ZM | PG4 }, /* SEL */

	{ 0xff200000, 0x24000000, TO_P | TO_NZCV | ZN | ZM | PG }, /* comparisons */
	{ 0xff200000, 0x24200000, TO_P | TO_NZCV | ZN | PG },
	{ 0xff204000, 0x25000000, TO_P | TO_NZCV | ZN | PG },
	{ 0xff704000, 0x25004000, TO_P | PN | PM | PG4 }, /* logical, BRKPA */
	{ 0xff704000, 0x25404000, TO_P | TO_NZCV | PN | PM | PG4 },
	{ 0xff70c000, 0x25104000, TO_P | PN | PG4 }, /* BRKA */
	{ 0xff70c000, 0x25504000, TO_P | TO_NZCV | PN | PG4 },
	{ 0xff3fc000, 0x2510c000, TO_NZCV | PN | PG4 }, /* PTEST */
	{ 0xff3ff800, 0x2518e000, TO_P }, /* PTRUE, PFALSE */
	{ 0xff3ff800, 0x2519e000, TO_P | TO_NZCV },
	{ 0xffffffe0, 0x2519f000, TO_P | FFR }, /* RDFFR */
	{ 0xfffffe00, 0x2518f000, TO_P | FFR | PN },
	{ 0xfffffe00, 0x2558f000, TO_P | TO_NZCV | FFR | PN },
	{ 0xff200000, 0x25000000, TO_P | TO_NZCV | PN }, /* PFIRST, PNEXT */
	{ 0xff20fc00, 0x25202000, TO_NZCV | XN | XM }, /* CTERMEQ */
	{ 0xff20c000, 0x25200000, TO_P | TO_NZCV | XN | XM }, /* WHILELT */
	{ 0xff20c000, 0x25204000, TO_P | PN | PG4 }, /* PSEL */
	{ 0xff28c000, 0x25208000, TO_X | PN | PG4 }, /* CNTP */
	{ 0xff28d800, 0x25288800, TO_X | XD | PN }, /* INCP */
	{ 0xff28d800, 0x25288000, TO_Z | ZD | PN },
	{ 0xff2cd000, 0x252c9000, TO_FFR }, /* SETFFR */
	{ 0xff28d000, 0x25289000, TO_FFR | PN }, /* WRFFR */
	{ 0xff38c000, 0x2538c000, TO_Z }, /* DUP of an immediate */
	{ 0xff20c000, 0x2520c000, TO_Z | ZD },

	{ 0xff20c000, 0x44008000, TO_Z | ZD | ZN | PG },
	{ 0xff20e000, 0x45208000, TO_P | TO_NZCV | ZN | ZM | PG }, /* MATCH */
	{ 0xff20c000, 0x45200000, TO_Z | ZD | ZN }, /* narrowing */
	{ 0xff208000, 0x64008000, TO_Z | ZD | ZN | PG },
	{ 0xff20f000, 0x4500a000, TO_Z | ZN }, /* widening shifts */
	{ 0xff20f000, 0x4500e000, TO_Z | ZD | ZN }, /* SSRA */
	{ 0xff20f800, 0x4500f000, TO_Z | ZD | ZN }, /* SLI */
	{ 0xff208000, 0x64000000, TO_Z | ZD | ZN | ZM | PG }, /* FCMLA */
	{ 0xdfe00000, 0x44e00000, TO_Z | ZD | ZN | ZM4 }, /* by an element */
	{ 0xdf200000, 0x44200000, TO_Z | ZD | ZN | ZM3 },
	{ 0xdf000000, 0x44000000, TO_Z | ZD | ZN | ZM }, /* multiply and add */
	{ 0xff200000, 0x65200000, TO_Z | ZD | ZN | ZM | PG },
	{ 0xff204000, 0x65004000, TO_P | ZN | ZM | PG }, /* comparisons */
	{ 0xff3ce000, 0x65102000, TO_P | ZN | PG },
	{ 0xff38e000, 0x65002000, TO_Z | ZN | PG }, /* reductions */
	{ 0xff38e000, 0x65082000, TO_Z | ZN }, /* estimates */
	{ 0xff38e000, 0x65188000, TO_Z | ZD | PG }, /* with an immediate */
	{ 0xff20e000, 0x65000000, TO_Z | ZN | ZM },
	{ 0xff200000, 0x65000000, TO_Z | ZD | ZN | PG },
	{ 0, 0, TO_Z | ZN | ZM },
};

/* Without the data. */
static const struct group addresses[] = {
	{ 0xffc0a000, 0x85800000, XN_SP }, /* LDR */
	{ 0xffc0a000, 0xe5800000, XN_SP }, /* STR */
	{ 0xffc08000, 0x85c00000, XN_SP | PG }, /* prefetch */
	{ 0xfe60e000, 0x8400c000, XN_SP | XM | PG }, /* prefetch */
	{ 0xfe408000, 0x84408000, XN_SP | PG }, /* broadcast */
	{ 0xbe60e000, 0x8400e000, ZN | PG }, /* prefetch */
	{ 0xbe608000, 0x84008000, ZN | XM | PG },
	{ 0xbe608000, 0x84208000, ZN | PG },
	{ 0xbe000000, 0x84000000, XN_SP | ZM | PG },
	{ 0xfe00e000, 0xa4006000, XN_SP | XM | PG | FFR | TO_FFR },
	{ 0xfe10e000, 0xa410a000, XN_SP | PG | FFR | TO_FFR },
	{ 0xfe002000, 0xa4002000, XN_SP | PG },
	{ 0xfe00e000, 0xe4002000, ZN | XM | PG },
	{ 0xfe40e000, 0xe440a000, ZN | PG },
	{ 0xfe00e000, 0xe400e000, XN_SP | PG },
	{ 0xfe008000, 0xe4008000, XN_SP | ZM | PG },
	{ 0, 0, XN_SP | XM | PG },
};

static void add_operands(struct op *op, uint32_t operands)
{
	const uint32_t opcode = op->opcode;
	const unsigned int d = RD(opcode), n = RN(opcode), m = RM(opcode);
	/* In the order of the bits. */
	const uint8_t registers[] = {
		reg_v(d),
		reg_v(n),
		reg_v(m),
		reg_v(m % 8),
		reg_v(m % 16),
		REG_P0 + RA(opcode) % 8,
		REG_P0 + RA(opcode) % 16,
		REG_P0 + n % 16,
		REG_P0 + m % 16,
		reg_x(d),
		reg_x(n),
		n,
		reg_x(m),
		m,
		REG_FFR,
		reg_v(d),
		REG_P0 + d % 16,
		reg_x(d),
		d,
		REG_NZCV,
		REG_FFR,
	};

	for (unsigned int bit = 0; bit < sizeof(registers); bit++) {
		if (operands >> bit & 1)
			(1U << bit < TO_Z ? op_reads : op_writes)(op, registers[bit]);
	}
}

static void add_group(struct op *op, const struct group *group)
{
	while (!IS(op->opcode, group->mask, group->value))
		group++;
	add_operands(op, group->operands);
}

static bool is_prefetch(uint32_t opcode)
{
	return IS(opcode, 0xbfa08010, 0x84200000) || IS(opcode, 0xffc08010, 0x85c00000) ||
	       IS(opcode, 0xfe60c010, 0x8400c000) || IS(opcode, 0xffe08010, 0xc4608000) ||
	       IS(opcode, 0xfe60e010, 0xc400e000);
}

static bool has_structures(uint32_t opcode)
{
	return IS(opcode, 0xfe00c000, 0xa400c000) || IS(opcode, 0xfe00e000, 0xe4006000) ||
	       IS(opcode, 0xfe10e000, 0xe410e000);
}

static void set_direction(struct op *op, bool is_store)
{
	op->class = is_store ? CLASS_STORE : CLASS_LOAD;
	op->access = is_store ? ACCESS_SOME : ACCESS_SOME_LOADS;
	op->addressing = ADDRESS_OTHER;
}

static void decode_access(struct op *op, uint32_t opcode)
{
	const bool is_store = FIELD(opcode, 30, 29) == 3;
	const bool is_predicate =
		IS(opcode, 0xffc0e000, 0x85800000) || IS(opcode, 0xffc0e000, 0xe5800000);
	const unsigned int count = has_structures(opcode) ? FIELD(opcode, 22, 21) + 1 : 1;

	add_group(op, addresses);
	op->class = CLASS_PREFETCH;
	if (is_prefetch(opcode))
		return;
	set_direction(op, is_store);
	for (unsigned int i = 0; i < count; i++)
		(is_store ? op_reads : op_writes)(op, is_predicate ? REG_P0 + RD(opcode) % 16 :
								     reg_v(RD(opcode) + i));
	op->is_vague = IS(opcode, 0xfe008000, 0xa4008000) && FIELD(opcode, 14, 13) != 1 &&
		       FIELD(opcode, 14, 13) != 2 && !IS(opcode, 0x00106000, 0x00006000);
}

void op_decode_sve(struct op *op, uint32_t opcode)
{
	if (FLAG(opcode, 31))
		return decode_access(op, opcode);
	op->class = CLASS_SVE;
	add_group(op, computations);
}

void op_decode_sme(struct op *op, uint32_t opcode)
{
	const unsigned int slice_index = 12 + FIELD(opcode, 14, 13);

	op->class = CLASS_SME;
	if (IS(opcode, 0xfe800000, 0xa0000000)) { /* several vectors at once */
		set_direction(op, FLAG(opcode, 21));
		add_operands(op,
			     XN_SP | (FLAG(opcode, 22) ? 0 : XM) | (FLAG(opcode, 21) ? ZD : TO_Z));
		op->is_vague = !FLAG(opcode, 21);
	} else if (IS(opcode, 0xfe000000, 0xe0000000)) {
		set_direction(op, FLAG(opcode, 21));
		add_operands(op, IS(opcode, 0xffc00000, 0xe1000000) ? XN_SP : XN_SP | XM | PG);
		op_reads(op, slice_index);
		(FLAG(opcode, 21) ? op_reads : op_writes)(op, REG_ZA);
	} else if (IS(opcode, 0xff3e0000, 0xc0020000)) { /* MOVA to a vector */
		op_reads(op, REG_ZA);
		op_reads(op, slice_index);
		add_operands(op, TO_Z | ZD | PG);
	} else if (IS(opcode, 0xffff8fe0, 0xc04c03e0)) { /* MOVT */
		add_operands(op, TO_X);
	} else {
		op_reads(op, REG_ZA);
		op_writes(op, REG_ZA);
		if (!IS(opcode, 0xffffff00, 0xc0080000)) /* not ZERO */
			add_operands(op, FLAG(opcode, 30) ? ZN | PG : ZN | ZM | PG);
	}
}
