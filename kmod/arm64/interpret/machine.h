/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the interpreter's parts share. Encodings and the names of their fields are the
 * Arm Architecture Reference Manual's. Each function that runs an instruction either
 * completes it, or returns false having changed no register, and the CPU then runs it.
 * That is also what happens to every unallocated or unpredictable encoding.
 */
#ifndef KTAPE_MACHINE_H
#define KTAPE_MACHINE_H

#include "arm64/fields.h"
#include "arm64/interpret/interpret.h"
#include "format/xtrace.h"

#define RD(op) FIELD(op, 4, 0)
#define IS_64(op) FLAG(op, 31)

#define NZCV_SHIFT 28
#define A64_LR 30
#define A64_SP 32

#define A64_PACIASP 0xd503233fU
#define A64_AUTIASP 0xd50323bfU

/* The instruction that is being run. This lives in registers, so only inline code sees it. */
struct a64_turn {
	u32 op;
	u64 pc;
	u64 next_pc;
	bool has_branched; /* or might have */
	u8 btype; /* afterwards */
	u8 *to; /* where its next item goes */
};

/* For the operands where 31 is the stack pointer. */
static __always_inline u64 *x_or_sp(struct a64_machine *m, unsigned int reg)
{
	return &m->x[reg + (reg + 1) / 32];
}

static __always_inline u64 sized(u32 op, u64 value)
{
	return IS_64(op) ? value : (u32)value;
}

static __always_inline bool set_rd(struct a64_machine *m, u32 op, u64 value)
{
	m->x[RD(op)] = sized(op, value);
	return true;
}

static __always_inline bool holds(const struct a64_machine *m, unsigned int condition)
{
	/* A bit for each value of NZCV. */
	static const u16 truth[16] = { 0xf0f0, 0x0f0f, 0xcccc, 0x3333, 0xff00, 0x00ff,
				       0xaaaa, 0x5555, 0x0c0c, 0xf3f3, 0xaa55, 0x55aa,
				       0x0a05, 0xf5fa, 0xffff, 0xffff };

	return truth[condition] >> (m->nzcv >> NZCV_SHIFT) & 1;
}

static __always_inline u64 extend(u64 value, unsigned int option)
{
	const unsigned int unused = 64 - (8U << (option & 3));

	return option & 4 ? (s64)(value << unused) >> unused : value << unused >> unused;
}

static __always_inline void put_time(struct a64_machine *m, struct a64_turn *t)
{
	if (unlikely(m->has_order))
		t->to = ktape_xtrace_put_value(t->to, KTAPE_XTRACE_TIME, m->time++);
}

/* vector_memory.c. Unless the first returns true, the registers are out of reach. */
bool a64_fetch_vectors(struct a64_machine *m);
void a64_return_vectors(struct a64_machine *m);

/* simd.c */
bool a64_run_simd(struct a64_machine *m, u32 op);

static __always_inline bool need_vectors(struct a64_machine *m)
{
	return likely(m->has_vectors) || a64_fetch_vectors(m);
}

static __always_inline bool set_vector(struct a64_machine *m, unsigned int reg, u64 low, u64 high)
{
	m->v[reg].d[0] = low;
	m->v[reg].d[1] = high;
	m->changed_vectors |= BIT(reg);
	return true;
}

/* system.c. Returns the end of the instruction's items, or NULL. */
u8 *a64_run_system(struct a64_machine *m, u32 op, u8 *to);

#endif /* KTAPE_MACHINE_H */
