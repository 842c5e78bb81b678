// SPDX-License-Identifier: GPL-2.0-or-later
/* Integer, branch and system instructions, and the way to the others. */
#include <string.h>

#include <ktape/xtrace.h>

#include "analysis/op.h"

#define CACHE_BITS 14

static void add_register(struct op_registers *registers, unsigned int reg)
{
	if (reg != REG_ZR && registers->count < OP_MAX_REGISTERS &&
	    !memchr(registers->list, reg, registers->count))
		registers->list[registers->count++] = reg;
}

void op_reads(struct op *op, unsigned int reg)
{
	add_register(&op->sources, reg);
}

void op_writes(struct op *op, unsigned int reg)
{
	add_register(&op->results, reg);
}

/* With @takes_sp, register 31 is the stack pointer unless the flags are set too. */
static void writes_result(struct op *op, bool sets_flags, bool takes_sp)
{
	op_writes(op, takes_sp && !sets_flags ? RD(op->opcode) : reg_x(RD(op->opcode)));
	if (sets_flags)
		op_writes(op, REG_NZCV);
}

static void decode_immediate(struct op *op, uint32_t opcode)
{
	const unsigned int opc = FIELD(opcode, 30, 29);
	const bool is_min_or_max = FIELD(opcode, 25, 22) == 7;

	switch (FIELD(opcode, 25, 23)) {
	case 2: /* ADD and SUB */
	case 3: /* the same with tags */
		op_reads(op, is_min_or_max ? reg_x(RN(opcode)) : RN(opcode));
		writes_result(op, FLAG(opcode, 29), !is_min_or_max);
		return;
	case 4: /* logical */
		op_reads(op, reg_x(RN(opcode)));
		writes_result(op, opc == 3, true);
		return;
	case 5:
		if (opc == 3) /* MOVK */
			op_reads(op, reg_x(RD(opcode)));
		break;
	case 6:
		op_reads(op, reg_x(RN(opcode)));
		if (opc == 1) /* BFM */
			op_reads(op, reg_x(RD(opcode)));
		break;
	case 7: /* EXTR */
		op_reads(op, reg_x(RN(opcode)));
		op_reads(op, reg_x(RM(opcode)));
		op->is_vague = opc == 3; /* AUTIASPPC */
		break;
	}
	writes_result(op, false, false);
}

static void decode_one_source(struct op *op, uint32_t opcode)
{
	if (RM(opcode)) { /* pointer authentication */
		op_reads(op, reg_x(RD(opcode)));
		if (FIELD(opcode, 15, 13) == 0)
			op_reads(op, RN(opcode));
	} else {
		op_reads(op, reg_x(RN(opcode)));
	}
	writes_result(op, false, false);
}

static void decode_register(struct op *op, uint32_t opcode)
{
	const bool is_extended = IS(opcode, 0x1f200000, 0x0b200000);
	const bool is_irg = IS(opcode, 0xffe0fc00, 0x9ac01000);
	const bool is_subp = IS(opcode, 0xdfe0fc00, 0x9ac00000);
	const bool sets_flags = FLAG(opcode, 29);

	if (IS(opcode, 0x5fe00000, 0x5ac00000))
		return decode_one_source(op, opcode);
	op_reads(op, is_extended || is_irg || is_subp ? RN(opcode) : reg_x(RN(opcode)));
	if (IS(opcode, 0x1fe00000, 0x1a400000) || /* CCMP and CCMN */
	    (IS(opcode, 0x3fe00000, 0x3a000000) && FIELD(opcode, 15, 10))) { /* RMIF and SETF */
		if (FLAG(opcode, 22) && !FLAG(opcode, 11))
			op_reads(op, reg_x(RM(opcode)));
		op_reads(op, REG_NZCV);
		op_writes(op, REG_NZCV);
		return;
	}
	op_reads(op, is_subp ? RM(opcode) : reg_x(RM(opcode)));
	if (IS(opcode, 0x1f000000, 0x0a000000)) { /* logical */
		writes_result(op, FIELD(opcode, 30, 29) == 3, false);
		return;
	}
	op->has_flags_item = IS(opcode, 0x3fe00800, 0x1a800000);
	if (op->has_flags_item || IS(opcode, 0x1fe0fc00, 0x1a000000)) /* or ADC and SBC */
		op_reads(op, REG_NZCV);
	if (IS(opcode, 0x1f000000, 0x1b000000) && FIELD(opcode, 22, 21) != 2) /* not SMULH */
		op_reads(op, reg_x(RA(opcode)));
	writes_result(op, sets_flags, is_extended || is_irg);
	op->is_vague = IS(opcode, 0xbfe0e000, 0x9a002000); /* ADDPT can write SP */
}

static void decode_indirect_branch(struct op *op, uint32_t opcode)
{
	const unsigned int opc = FIELD(opcode, 23, 21);
	const bool is_authenticated = FLAG(opcode, 11);

	op->value_token = KTAPE_XTRACE_TARGET_B;
	op->flow = opc == 0 ? FLOW_INDIRECT_JUMP : opc == 1 ? FLOW_INDIRECT_CALL : FLOW_RETURN;
	if (opc == 1)
		op_writes(op, REG_LR);
	if (opc > 2) /* ERET */
		return;
	op_reads(op, opc == 2 && is_authenticated ? REG_LR : reg_x(RN(opcode)));
	if (is_authenticated && (opc == 2 || FLAG(opcode, 24)))
		op_reads(op, RD(opcode));
}

static void decode_branch(struct op *op, uint32_t opcode)
{
	op->class = CLASS_BRANCH;
	op->flow = FLOW_CONDITIONAL;
	op->offset = SIGNED_FIELD(opcode, 23, 5) * OP_SIZE;
	if (IS(opcode, 0x7c000000, 0x14000000)) {
		op->flow = FLAG(opcode, 31) ? FLOW_CALL : FLOW_JUMP;
		op->offset = SIGNED_FIELD(opcode, 25, 0) * OP_SIZE;
		if (op->flow == FLOW_CALL)
			op_writes(op, REG_LR);
	} else if (IS(opcode, 0x7c000000, 0x34000000)) { /* CBZ and TBZ */
		op_reads(op, reg_x(RD(opcode)));
		if (FLAG(opcode, 25))
			op->offset = SIGNED_FIELD(opcode, 18, 5) * OP_SIZE;
	} else if (IS(opcode, 0xff000000, 0x54000000)) {
		op_reads(op, REG_NZCV);
	} else if (IS(opcode, 0xfe000000, 0xd6000000)) {
		decode_indirect_branch(op, opcode);
	} else {
		op->class = CLASS_UNKNOWN;
	}
}

static void decode_hint(struct op *op, unsigned int hint)
{
	if (hint == 7 || (hint >= 24 && hint < 32)) { /* XPACLRI, PACIASP and their kin */
		op_reads(op, REG_LR);
		if (hint != 7 && hint & 1)
			op_reads(op, REG_SP);
		op_writes(op, REG_LR);
	} else if (hint >= 8 && hint < 16 && !(hint & 1)) { /* PACIA1716 and its kin */
		op_reads(op, 17);
		op_reads(op, 16);
		op_writes(op, 17);
	} else if (hint == 40) { /* CHKFEAT */
		op_reads(op, 16);
		op_writes(op, 16);
	}
}

static void decode_system_register(struct op *op, uint32_t opcode)
{
	const bool is_nzcv = IS(opcode, 0xffdfffe0, 0xd51b4200);

	op->value_token = KTAPE_XTRACE_MRS;
	op->has_flags_item = IS(opcode, 0xffffffc0, 0xd53b2400); /* RNDR */
	if (FLAG(opcode, 21)) {
		if (is_nzcv)
			op_reads(op, REG_NZCV);
		writes_result(op, op->has_flags_item, false);
		return;
	}
	op_reads(op, reg_x(RD(opcode)));
	if (is_nzcv)
		op_writes(op, REG_NZCV);
	op->is_vague = IS(opcode, 0xffffffe0, 0xd51b4240); /* SVCR clears the vectors */
}

static void decode_system(struct op *op, uint32_t opcode)
{
	op->class = CLASS_SYSTEM;
	if (IS(opcode, 0xffe0001f, 0xd4000001)) {
		op->flow = FLOW_SVC;
		op->value_token = KTAPE_XTRACE_SVCARG;
		op_reads(op, 8);
		for (unsigned int reg = 0; reg < 6; reg++)
			op_reads(op, reg);
		op_writes(op, 0);
	} else if (!FLAG(opcode, 24)) { /* a BRK completes if a uprobe has run something for it */
		op->flow = FLOW_UNKNOWN;
		op->is_vague = true;
	} else if (IS(opcode, 0xfffff01f, 0xd503201f)) {
		decode_hint(op, FIELD(opcode, 11, 5));
	} else if (IS(opcode, 0xfffff01f, 0xd503301f)) {
		op->is_ordering = true;
	} else if (IS(opcode, 0xffd00000, 0xd5100000)) {
		decode_system_register(op, opcode);
	} else if (IS(opcode, 0xfff80000, 0xd5080000)) { /* SYS */
		op_reads(op, reg_x(RD(opcode)));
		if (IS(opcode, 0xffffffe0, 0xd50b7420) || IS(opcode, 0xffffffe0, 0xd50b7480)) {
			op->access = ACCESS_ZERO;
			op->value_token = KTAPE_XTRACE_DC;
		}
	} else if (IS(opcode, 0xffffff9f, 0xd500401f)) { /* CFINV, XAFLAG and AXFLAG */
		op_reads(op, REG_NZCV);
		op_writes(op, REG_NZCV);
	} else {
		op->is_vague = true;
	}
}

void op_decode(struct op *op, uint32_t opcode)
{
	*op = (struct op){ .opcode = opcode, .index = REG_ZR, .operand = REG_ZR };
	if (IS(opcode, 0x1c000000, 0x10000000)) {
		op->class = CLASS_INTEGER;
		decode_immediate(op, opcode);
	} else if (IS(opcode, 0x0e000000, 0x0a000000)) {
		op->class = CLASS_INTEGER;
		decode_register(op, opcode);
	} else if (IS(opcode, 0xfe000000, 0xd4000000)) {
		decode_system(op, opcode);
	} else if (IS(opcode, 0x1c000000, 0x14000000)) {
		decode_branch(op, opcode);
	} else if (IS(opcode, 0x0a000000, 0x08000000)) {
		op_decode_memory(op, opcode);
	} else if (IS(opcode, 0x0e000000, 0x0e000000)) {
		op_decode_simd(op, opcode);
	} else if (IS(opcode, 0x1e000000, 0x04000000)) {
		op_decode_sve(op, opcode);
	} else if (IS(opcode, 0x9e000000, 0x80000000)) {
		op_decode_sme(op, opcode);
	}
	if (op->class != CLASS_UNKNOWN)
		return;
	op->flow = FLOW_UNKNOWN;
	op->access = ACCESS_SOME;
	op->is_vague = true;
}

const struct op *op_lookup(uint32_t opcode)
{
	static struct op cache[1 << CACHE_BITS];
	struct op *op = &cache[opcode * 0x9e3779b1 >> (32 - CACHE_BITS)];

	if (op->opcode != opcode || !opcode)
		op_decode(op, opcode);
	return op;
}

const char *op_class_name(enum op_class class)
{
	static const char *const names[NR_CLASSES] = {
		"unknown",  "integer", "branch", "load", "store", "atomic", "copy",
		"prefetch", "float",   "simd",	 "sve",	 "sme",	  "system",
	};

	return names[class];
}

bool op_target(const struct op *op, uint64_t pc, uint64_t *target)
{
	const uint32_t opcode = op->opcode;

	if (IS(opcode, 0x1f000000, 0x10000000)) {
		const uint64_t offset = SIGNED_FIELD(opcode, 23, 5) * 4 + FIELD(opcode, 30, 29);

		*target = FLAG(opcode, 31) ? (pc & ~0xfffULL) + (offset << 12) : pc + offset;
		return true;
	}
	*target = pc + op->offset;
	return (op->flow >= FLOW_JUMP && op->flow <= FLOW_CALL) ||
	       op->addressing == ADDRESS_LITERAL;
}
