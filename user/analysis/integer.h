/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arithmetic of A64's integer instructions. Registers are indexed by enum op_register. */
#ifndef KTAPE_ANALYSIS_INTEGER_H
#define KTAPE_ANALYSIS_INTEGER_H

#include "analysis/op.h"

struct integer_result {
	uint64_t value;
	uint64_t nzcv; /* if the instruction sets the flags */
};

/* Returns false if it is not one of those that are worked out. */
bool integer_compute(uint32_t opcode, uint64_t pc, const uint64_t *x,
		     struct integer_result *result);
/* For a conditional branch. */
bool integer_is_taken(uint32_t opcode, const uint64_t *x);
/* What LDADD and its kin store. Only the low 1 << @scale bytes count. */
uint64_t integer_atomic(uint32_t opcode, unsigned int scale, uint64_t old, uint64_t operand);
/* @option is UXTB to SXTX. */
uint64_t integer_extend(uint64_t value, unsigned int option);

/* @bits is 1 to 64. */
static inline uint64_t low_bits(uint64_t value, unsigned int bits)
{
	return value & ~0ULL >> (-bits & 63);
}

static inline int64_t signed_bits(uint64_t value, unsigned int bits)
{
	return (int64_t)(value << (-bits & 63)) >> (-bits & 63);
}

#endif /* KTAPE_ANALYSIS_INTEGER_H */
