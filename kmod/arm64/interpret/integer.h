/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Data processing in the general registers. */
#ifndef KTAPE_INTEGER_H
#define KTAPE_INTEGER_H

#include <linux/bitrev.h>

#include "arm64/interpret/machine.h"

enum a64_shift {
	A64_LSL,
	A64_LSR,
	A64_ASR,
	A64_ROR,
};

/* @amount is less than the operands' width. */
static __always_inline u64 shift(u32 op, u64 value, enum a64_shift type, unsigned int amount)
{
	switch (type) {
	case A64_LSL:
		return value << amount;
	case A64_LSR:
		return sized(op, value) >> amount;
	case A64_ASR:
		return (IS_64(op) ? (s64)value : (s32)value) >> amount;
	default:
		return IS_64(op) ? ror64(value, amount) : ror32(value, amount);
	}
}

/* The CPU knows best what the flags become. */
#define WITH_FLAGS(insn, width, a, b, nzcv)                                     \
	({                                                                      \
		u64 __result;                                                   \
                                                                                \
		asm(insn " %" width "0, %" width "2, %" width "3; mrs %1, nzcv" \
		    : "=r"(__result), "=r"(nzcv)                                \
		    : "r"(a), "r"(b)                                            \
		    : "cc");                                                    \
		__result;                                                       \
	})

/* Adds or subtracts as bit 30 says. */
static __always_inline u64 sum_with_flags(struct a64_machine *m, u32 op, u64 a, u64 b)
{
	if (FLAG(op, 30))
		return IS_64(op) ? WITH_FLAGS("subs", "x", a, b, m->nzcv) :
				   WITH_FLAGS("subs", "w", a, b, m->nzcv);
	return IS_64(op) ? WITH_FLAGS("adds", "x", a, b, m->nzcv) :
			   WITH_FLAGS("adds", "w", a, b, m->nzcv);
}

/* @rd is for the forms that set no flags. */
static __always_inline bool add_or_subtract(struct a64_machine *m, u32 op, u64 *rd, u64 a, u64 b)
{
	if (FLAG(op, 29))
		m->x[RD(op)] = sum_with_flags(m, op, a, b);
	else
		*rd = sized(op, FLAG(op, 30) ? a - b : a + b);
	return true;
}

/* Likewise. */
static __always_inline bool combine(struct a64_machine *m, u32 op, u64 *rd, u64 a, u64 b)
{
	const unsigned int opc = FIELD(op, 30, 29);

	if (opc == 3)
		m->x[RD(op)] = IS_64(op) ? WITH_FLAGS("ands", "x", a, b, m->nzcv) :
					   WITH_FLAGS("ands", "w", a, b, m->nzcv);
	else
		*rd = sized(op, opc == 1 ? a | b : opc ? a ^ b : a & b);
	return true;
}

static __always_inline bool run_address(struct a64_machine *m, const struct a64_turn *t)
{
	const u64 offset = (u64)SIGNED_FIELD(t->op, 23, 5) << 2 | FIELD(t->op, 30, 29);

	m->x[RD(t->op)] = FLAG(t->op, 31) ? (t->pc & ~0xfffULL) + (offset << 12) : t->pc + offset;
	return true;
}

static __always_inline bool run_add_immediate(struct a64_machine *m, u32 op)
{
	return !FLAG(op, 23) && add_or_subtract(m, op, x_or_sp(m, RD(op)), *x_or_sp(m, RN(op)),
						FIELD(op, 21, 10) << 12 * FLAG(op, 22));
}

static __always_inline bool run_logical_immediate(struct a64_machine *m, u32 op)
{
	/* Multiplying by these repeats an element of 2, 4, 8 and so on bits. */
	static const u64 repeats[] = { 0x5555555555555555, 0x1111111111111111, 0x0101010101010101,
				       0x0001000100010001, 0x0000000100000001, 1 };
	const unsigned int widths = FLAG(op, 22) << 6 | (FIELD(op, 15, 10) ^ 63);
	unsigned int length, last;

	if (widths < 2 || FLAG(op, 22) > IS_64(op))
		return false;
	length = __fls(widths);
	last = FIELD(op, 15, 10) & (BIT(length) - 1);
	return last != BIT(length) - 1 &&
	       combine(m, op, x_or_sp(m, RD(op)), m->x[RN(op)],
		       ror64(((2ULL << last) - 1) * repeats[length - 1], FIELD(op, 21, 16)));
}

static __always_inline bool run_move_wide(struct a64_machine *m, u32 op)
{
	const unsigned int opc = FIELD(op, 30, 29), position = 16 * FIELD(op, 22, 21);
	const u64 value = (u64)FIELD(op, 20, 5) << position;

	if (opc == 1 || FLAG(op, 22) > IS_64(op))
		return false;
	if (opc == 3)
		return set_rd(m, op, (m->x[RD(op)] & ~(0xffffULL << position)) | value);
	return set_rd(m, op, opc ? value : ~value);
}

/* N goes with the width, and a 32-bit form has no bit positions above 31. */
static __always_inline bool has_valid_positions(u32 op)
{
	return IS_64(op) ? FLAG(op, 22) : !(op & (BIT(22) | BIT(21) | BIT(15)));
}

static __always_inline bool run_bitfield(struct a64_machine *m, u32 op)
{
	const unsigned int opc = FIELD(op, 30, 29), immr = FIELD(op, 21, 16);
	const unsigned int imms = FIELD(op, 15, 10), above = 63 - imms;
	/* The field goes to the top of the word, and then down to its place. */
	const unsigned int down = above + immr - (imms < immr ? 32U << IS_64(op) : 0);
	const u64 top = m->x[RN(op)] << above;

	if (opc == 3 || !has_valid_positions(op))
		return false;
	if (opc == 1)
		return set_rd(m, op, (m->x[RD(op)] & ~(~0ULL << above >> down)) | top >> down);
	return set_rd(m, op, opc ? top >> down : (s64)top >> down);
}

static __always_inline bool run_extract(struct a64_machine *m, u32 op)
{
	const unsigned int lsb = FIELD(op, 15, 10), last = (32U << IS_64(op)) - 1;

	return !FIELD(op, 30, 29) && !FLAG(op, 21) && has_valid_positions(op) &&
	       set_rd(m, op, sized(op, m->x[RM(op)]) >> lsb | m->x[RN(op)] << 1 << (last - lsb));
}

static __always_inline bool run_logical_shifted(struct a64_machine *m, u32 op)
{
	u64 operand;

	if (FLAG(op, 15) > IS_64(op))
		return false;
	operand = shift(op, m->x[RM(op)], FIELD(op, 23, 22), FIELD(op, 15, 10));
	return combine(m, op, &m->x[RD(op)], m->x[RN(op)], FLAG(op, 21) ? ~operand : operand);
}

static __always_inline bool run_add_register(struct a64_machine *m, u32 op)
{
	if (FLAG(op, 21))
		return !FIELD(op, 23, 22) && FIELD(op, 12, 10) <= 4 &&
		       add_or_subtract(m, op, x_or_sp(m, RD(op)), *x_or_sp(m, RN(op)),
				       extend(m->x[RM(op)], FIELD(op, 15, 13))
					       << FIELD(op, 12, 10));
	return FIELD(op, 23, 22) != A64_ROR && FLAG(op, 15) <= IS_64(op) &&
	       add_or_subtract(m, op, &m->x[RD(op)], m->x[RN(op)],
			       shift(op, m->x[RM(op)], FIELD(op, 23, 22), FIELD(op, 15, 10)));
}

static __always_inline bool run_with_carry(struct a64_machine *m, u32 op)
{
	const u64 a = m->x[RN(op)], b = FLAG(op, 30) ? ~m->x[RM(op)] : m->x[RM(op)];
	u64 nzcv = m->nzcv, sum;

	if (FIELD(op, 15, 10))
		return false;
	if (IS_64(op))
		asm("msr nzcv, %1; adcs %x0, %x2, %x3; mrs %1, nzcv"
		    : "=r"(sum), "+r"(nzcv)
		    : "r"(a), "r"(b)
		    : "cc");
	else
		asm("msr nzcv, %1; adcs %w0, %w2, %w3; mrs %1, nzcv"
		    : "=r"(sum), "+r"(nzcv)
		    : "r"(a), "r"(b)
		    : "cc");
	if (FLAG(op, 29))
		m->nzcv = nzcv;
	return set_rd(m, op, sum);
}

static __always_inline bool run_compare_if(struct a64_machine *m, u32 op)
{
	if (!IS(op, 0x20000410, 0x20000000))
		return false;
	if (holds(m, FIELD(op, 15, 12)))
		sum_with_flags(m, op, m->x[RN(op)], FLAG(op, 11) ? RM(op) : m->x[RM(op)]);
	else
		m->nzcv = FIELD(op, 3, 0) << NZCV_SHIFT;
	return true;
}

static __always_inline bool run_select(struct a64_machine *m, struct a64_turn *t)
{
	const u32 op = t->op;
	const u64 other = (FLAG(op, 30) ? ~m->x[RM(op)] : m->x[RM(op)]) + FLAG(op, 10);

	if (FLAG(op, 29) || FLAG(op, 11))
		return false;
	t->to = ktape_xtrace_put_value(t->to, KTAPE_XTRACE_FLAGS, m->nzcv);
	return set_rd(m, op, holds(m, FIELD(op, 15, 12)) ? m->x[RN(op)] : other);
}

static __always_inline bool run_two_sources(struct a64_machine *m, u32 op)
{
	const u64 a = sized(op, m->x[RN(op)]), b = sized(op, m->x[RM(op)]);
	const s64 signed_a = IS_64(op) ? (s64)a : (s32)a, signed_b = IS_64(op) ? (s64)b : (s32)b;

	switch (FIELD(op, 15, 10)) {
	case 2:
		return set_rd(m, op, b ? a / b : 0);
	case 3:
		return set_rd(m, op, signed_b == -1 ? -a : b ? signed_a / signed_b : 0);
	case 8 ... 11:
		return set_rd(m, op, shift(op, a, FIELD(op, 11, 10), b % (32U << IS_64(op))));
	default:
		return false;
	}
}

static __always_inline bool run_one_source(struct a64_machine *m, u32 op)
{
	const unsigned int width = 32U << IS_64(op);
	const u64 value = sized(op, m->x[RN(op)]);

	switch (FIELD(op, 20, 10)) {
	case 0:
		return set_rd(m, op,
			      ((u64)bitrev32(value) << 32 | bitrev32(value >> 32)) >> (64 - width));
	case 1:
		return set_rd(m, op,
			      (value & 0x00ff00ff00ff00ff) << 8 |
				      (value >> 8 & 0x00ff00ff00ff00ff));
	case 2:
		return set_rd(m, op, ror64(swab64(value), 32));
	case 3:
		return IS_64(op) && set_rd(m, op, swab64(value));
	case 4:
		return set_rd(m, op, width - fls64(value));
	case 5:
		return set_rd(m, op, width - 1 - fls64(sized(op, value ^ value << 1) >> 1));
	default:
		return false;
	}
}

static __always_inline bool run_miscellany(struct a64_machine *m, struct a64_turn *t)
{
	switch (FIELD(t->op, 23, 21)) {
	case 0:
		return run_with_carry(m, t->op);
	case 2:
		return run_compare_if(m, t->op);
	case 4:
		return run_select(m, t);
	case 6:
		if (FLAG(t->op, 29))
			return false;
		return FLAG(t->op, 30) ? run_one_source(m, t->op) : run_two_sources(m, t->op);
	default:
		return false;
	}
}

static __always_inline bool run_multiply(struct a64_machine *m, u32 op)
{
	const u64 a = m->x[RN(op)], b = m->x[RM(op)], addend = m->x[RT2(op)];
	const bool is_high = IS(op, 0xfc00, 0x7c00);
	u64 product;

	if (FIELD(op, 30, 29) || (FIELD(op, 23, 21) && !IS_64(op)))
		return false;
	switch (FIELD(op, 23, 21)) {
	case 0:
		product = a * b;
		break;
	case 1:
		product = (s64)(s32)a * (s32)b;
		break;
	case 5:
		product = (u64)(u32)a * (u32)b;
		break;
	case 2:
		asm("smulh %0, %1, %2" : "=r"(product) : "r"(a), "r"(b));
		return is_high && set_rd(m, op, product);
	case 6:
		asm("umulh %0, %1, %2" : "=r"(product) : "r"(a), "r"(b));
		return is_high && set_rd(m, op, product);
	default:
		return false;
	}
	return set_rd(m, op, FLAG(op, 15) ? addend - product : addend + product);
}

#endif /* KTAPE_INTEGER_H */
