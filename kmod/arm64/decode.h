/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out what an A64 instruction does, as far as an xtrace stream shows it. */
#ifndef KTAPE_DECODE_H
#define KTAPE_DECODE_H

#include "port.h"

#define A64_INSN_SIZE 4
#define A64_NZCV 0xf0000000ULL /* in pstate */
#define A64_ZR 31 /* as a data register; as a base it is the stack pointer */
#define A64_MAX_ACCESS 16 /* bytes for one register, or for an exclusive pair */

/* The layout of struct user_pt_regs. */
struct a64_regs {
	u64 x[32]; /* the last is the stack pointer */
	u64 pc;
	u64 pstate;
};

enum a64_kind {
	A64_PLAIN,
	A64_BRANCH,
	A64_BRANCH_REGISTER,
	A64_SVC,
	A64_SELECT,
	A64_MRS, /* or MSR; reg[0] moves */
	A64_RNDR, /* an MRS that sets the flags too */
	A64_DC_ZERO,
	A64_CLREX,
	A64_SCALABLE, /* an SVE or SME access that scalable.c knows */
	A64_MOPS, /* the prologue of a memory copy or set */
	A64_UNKNOWN, /* it may access memory, and we cannot tell where */

	A64_LOAD,
	A64_LOAD_EXCLUSIVE,
	A64_STORE,
	A64_STORE_EXCLUSIVE,
	A64_ATOMIC,
	A64_CAS,
};

/* In the order of their encodings. */
enum a64_atomic {
	A64_ADD,
	A64_CLR,
	A64_EOR,
	A64_SET,
	A64_SMAX,
	A64_SMIN,
	A64_UMAX,
	A64_UMIN,
	A64_SWP,
};

enum a64_bank {
	A64_GENERAL,
	A64_VECTOR, /* element @lane of each register */
	A64_INTERLEAVED, /* memory has one element of each register, then the next of each */
};

/* An access moves @count pieces of 1 << @scale bytes, which lie in a row from @address. */
struct a64_insn {
	u64 address;
	enum a64_kind kind : 8;
	enum a64_bank bank : 8;
	enum a64_atomic atomic : 8;
	u8 count;
	u8 scale;
	u8 element_scale; /* if interleaved */
	u8 lane;
	u8 rs; /* an exclusive store's status, an atomic's operand, or what a CAS compares */
	u8 reg[4];
};

void a64_decode(struct a64_insn *insn, u32 opcode, const struct a64_regs *regs, u64 pac_mask);

static inline u64 a64_read(const struct a64_regs *regs, unsigned int reg)
{
	return reg >= A64_ZR ? 0 : regs->x[reg];
}

static inline u32 a64_access_size(const struct a64_insn *insn)
{
	return insn->count << insn->scale;
}

/* The register that receives piece @i of what a load, an atomic or a CAS reads. */
static inline unsigned int a64_loaded_reg(const struct a64_insn *insn, unsigned int i)
{
	return insn->kind == A64_CAS ? insn->rs + i : insn->reg[i];
}

/* Does it load into the zero register, so that only memory can tell the value? */
static inline bool a64_discards_a_load(const struct a64_insn *insn)
{
	if (insn->kind < A64_LOAD || insn->kind == A64_STORE || insn->kind == A64_STORE_EXCLUSIVE ||
	    insn->bank != A64_GENERAL)
		return false;
	return a64_loaded_reg(insn, 0) == A64_ZR || a64_loaded_reg(insn, insn->count - 1) == A64_ZR;
}

#endif /* KTAPE_DECODE_H */
