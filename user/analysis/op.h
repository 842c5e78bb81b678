/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an A64 opcode says by itself: its class, where it can go, its registers and the shape
 * of its accesses. This shares nothing with the module's decoder, so that each checks the other.
 */
#ifndef KTAPE_ANALYSIS_OP_H
#define KTAPE_ANALYSIS_OP_H

#include <stdbool.h>
#include <stdint.h>

#define OP_SIZE 4
#define OP_MAX_REGISTERS 7

/* Fields have the names that the Arm Architecture Reference Manual gives them. */
#define FIELD(opcode, high, low) ((opcode) >> (low) & ((2U << ((high) - (low))) - 1))
#define FLAG(opcode, bit) FIELD(opcode, bit, bit)
#define SIGNED_FIELD(opcode, high, low) \
	((int64_t)((int32_t)((opcode) << (31 - (high))) >> (31 - (high) + (low))))
#define IS(opcode, mask, value) (((opcode) & (mask)) == (value))
#define RD(opcode) FIELD(opcode, 4, 0)
#define RN(opcode) FIELD(opcode, 9, 5)
#define RA(opcode) FIELD(opcode, 14, 10)
#define RM(opcode) FIELD(opcode, 20, 16)

/* X0 to X30 are their own numbers. */
enum op_register {
	REG_LR = 30,
	REG_SP,
	REG_ZR,
	REG_NZCV,
	REG_V0, /* and Z0 */
	REG_P0 = REG_V0 + 32,
	REG_FFR = REG_P0 + 16,
	REG_ZA,
};

enum op_class {
	CLASS_UNKNOWN,
	CLASS_INTEGER,
	CLASS_BRANCH,
	CLASS_LOAD,
	CLASS_STORE,
	CLASS_ATOMIC,
	CLASS_COPY, /* and set */
	CLASS_PREFETCH,
	CLASS_FLOAT,
	CLASS_SIMD,
	CLASS_SVE,
	CLASS_SME,
	CLASS_SYSTEM,
	NR_CLASSES,
};

enum op_flow {
	FLOW_NEXT,
	FLOW_REPEAT, /* the next instruction, or this one again */
	FLOW_UNKNOWN, /* the opcode only stands in for the one that ran */
	FLOW_SVC,
	FLOW_JUMP,
	FLOW_CONDITIONAL,
	FLOW_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
};

enum op_access {
	ACCESS_NONE,
	ACCESS_ZERO, /* DC ZVA */
	/* How much these move is not in the opcode, or not known to us. */
	ACCESS_SOME_LOADS,
	ACCESS_SOME,
	/* These move @count pieces of 1 << @scale bytes, which lie in a row. */
	ACCESS_LOAD,
	ACCESS_STORE,
	ACCESS_STORE_EXCLUSIVE,
	ACCESS_ATOMIC,
	ACCESS_CAS,
};

enum op_addressing {
	ADDRESS_OFFSET,
	ADDRESS_PRE_INDEX,
	ADDRESS_POST_INDEX, /* by @offset plus @index */
	ADDRESS_REGISTER,
	ADDRESS_LITERAL,
	ADDRESS_OTHER,
};

struct op_registers {
	uint8_t count;
	uint8_t list[OP_MAX_REGISTERS]; /* the most telling first; never REG_ZR */
};

struct op {
	uint32_t opcode;
	int32_t offset; /* of a direct branch's target, or of an access */
	enum op_class class : 8;
	enum op_flow flow : 8;
	enum op_access access : 8;
	enum op_addressing addressing : 8;
	uint8_t value_token; /* the item of class VAL that it has, or 0 */
	bool has_flags_item;
	bool is_ordering; /* after it, the program may expect to see others' stores */
	bool is_vague; /* it may write registers that @results lacks */

	bool updates_base; /* which is not in @results */
	uint8_t base;
	uint8_t index;
	uint8_t count;
	uint8_t scale;
	uint8_t signed_bits; /* the width that a load extends its sign to, or 0 */
	bool has_data; /* each piece is the low end of a register: */
	uint8_t data[2];
	uint8_t operand; /* an atomic's, what a CAS compares, or an exclusive store's status */

	struct op_registers sources;
	struct op_registers results;
};

void op_decode(struct op *op, uint32_t opcode);
/* The same through a cache. The result lasts until the next call. */
const struct op *op_lookup(uint32_t opcode);
const char *op_class_name(enum op_class class);
/* The address that a direct branch, ADR, ADRP or a literal load names. */
bool op_target(const struct op *op, uint64_t pc, uint64_t *target);

static inline bool op_is_branch(const struct op *op)
{
	return op->flow >= FLOW_JUMP;
}

/* For the decoder's own files. */
void op_decode_memory(struct op *op, uint32_t opcode);
void op_decode_simd(struct op *op, uint32_t opcode);
void op_decode_sve(struct op *op, uint32_t opcode);
void op_decode_sme(struct op *op, uint32_t opcode);
void op_reads(struct op *op, unsigned int reg);
void op_writes(struct op *op, unsigned int reg);

/* Where the number 31 is the zero register. Elsewhere a field is its own enum op_register. */
static inline unsigned int reg_x(unsigned int field)
{
	return field == 31 ? REG_ZR : field;
}

static inline unsigned int reg_v(unsigned int field)
{
	return REG_V0 + field % 32;
}

#endif /* KTAPE_ANALYSIS_OP_H */
