/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads and stores. Each is one access of its own size wherever the architecture
 * makes it atomic. They run in the program's order, and their addresses and values
 * pass through the machine's registers, so every dependency still orders them.
 */
#ifndef KTAPE_MEMORY_H
#define KTAPE_MEMORY_H

#include "arm64/interpret/machine.h"

#define QUAD_SCALE 4

/* How the forms with an immediate use it. */
enum a64_indexing {
	A64_UNINDEXED,
	A64_POST_INDEXED,
	A64_OFFSET,
	A64_PRE_INDEXED,
};

/* Linux has the CPU check the stack pointer's alignment. */
static __always_inline bool get_base(struct a64_machine *m, u32 op, u64 *base)
{
	*base = *x_or_sp(m, RN(op));
	return RN(op) != A64_ZR || likely(IS_ALIGNED(*base, 16));
}

/* It writes at least eight bytes of value, and the next item covers the excess. */
static __always_inline void put_access(struct a64_turn *t, bool is_load, u64 address,
				       unsigned int scale, u64 low, u64 high)
{
	const u8 token = is_load ? KTAPE_XTRACE_LOAD : KTAPE_XTRACE_STORE;
	u8 *value =
		ktape_xtrace_put_value(t->to, token | scale << KTAPE_XTRACE_SIZE_SHIFT, address);

	ktape_xtrace_put(value, &low, sizeof(low));
	if (scale == QUAD_SCALE)
		ktape_xtrace_put(value + sizeof(low), &high, sizeof(high));
	t->to = value + (1U << scale);
}

static __always_inline bool may_access(struct a64_machine *m, bool is_load, u64 address, u32 size)
{
	return ktape_pages_allow(&m->pages, address, size,
				 is_load ? KTAPE_MAY_READ : KTAPE_MAY_WRITE);
}

/* @opc is 0 to store, 1 to load, and 2 or 3 to extend the sign to 64 or 32 bits as well. */
static __always_inline bool move_general(struct a64_machine *m, struct a64_turn *t, u64 address,
					 unsigned int scale, unsigned int opc)
{
	u64 value;

	if (!opc) {
		value = m->x[RT(t->op)];
		if (!may_access(m, false, address, 1U << scale) ||
		    !ktape_pages_store(address, scale, value))
			return false;
	} else {
		if (!may_access(m, true, address, 1U << scale) ||
		    !ktape_pages_load(address, scale, &value))
			return false;
		if (opc > 1)
			value = extend(value, 4 | scale);
		m->x[RT(t->op)] = opc == 3 ? (u32)value : value;
	}
	put_time(m, t);
	put_access(t, opc, address, scale, value, 0);
	return true;
}

struct a64_vector_access {
	u64 address;
	bool is_load;
	u8 scale;
	u8 count;
	u8 first;
	u8 second; /* any more come after this */
};

/* vector_memory.c. Returns the end of the items, or NULL. */
u8 *a64_move_vectors(struct a64_machine *m, u8 *to, struct a64_vector_access access);

static __always_inline bool move_vectors(struct a64_machine *m, struct a64_turn *t, bool is_load,
					 u64 address, unsigned int scale, unsigned int count,
					 unsigned int second)
{
	const struct a64_vector_access access = {
		address, is_load, scale, count, RT(t->op), second
	};

	t->to = a64_move_vectors(m, t->to, access);
	return t->to;
}

/* One register, with the size and opc fields that all such forms share. */
static __always_inline bool move_register(struct a64_machine *m, struct a64_turn *t, u64 address,
					  unsigned int scale)
{
	const unsigned int opc = FIELD(t->op, 23, 22);

	if (IS_VECTOR(t->op))
		return scale <= QUAD_SCALE && move_vectors(m, t, opc & 1, address, scale, 1, 0);
	return (opc < 2 || opc + scale < 5) && move_general(m, t, address, scale, opc);
}

static __always_inline unsigned int register_scale(u32 op)
{
	return SIZE(op) | (IS_VECTOR(op) && FLAG(op, 23) ? QUAD_SCALE : 0);
}

static __always_inline bool is_prefetch(u32 op)
{
	return IS(op, 0xc4c00000, 0xc0800000);
}

static __always_inline bool run_unsigned_offset(struct a64_machine *m, struct a64_turn *t)
{
	const unsigned int scale = register_scale(t->op);
	u64 base;

	return is_prefetch(t->op) ||
	       (get_base(m, t->op, &base) &&
		move_register(m, t, base + (FIELD(t->op, 21, 10) << scale), scale));
}

/* Would it write its base back to a register that it also moves? */
static __always_inline bool clashes(u32 op, unsigned int reg)
{
	return !IS_VECTOR(op) && reg == RN(op) && reg != A64_ZR;
}

/* With a signed immediate, or an offset in a register. */
static __always_inline bool run_other_offset(struct a64_machine *m, struct a64_turn *t)
{
	const u32 op = t->op;
	const unsigned int scale = register_scale(op), form = FIELD(op, 11, 10);
	const bool writes_back = form & 1;
	u64 base, offset;

	if (FLAG(op, 21)) {
		if (form != 2 || !FLAG(op, 14))
			return false;
		offset = extend(m->x[RM(op)], FIELD(op, 15, 13)) << (FLAG(op, 12) ? scale : 0);
	} else {
		if (form == 2 || (writes_back && clashes(op, RT(op))))
			return false;
		offset = SIGNED_FIELD(op, 20, 12);
	}
	if (is_prefetch(op))
		return !writes_back;
	if (!get_base(m, op, &base) ||
	    !move_register(m, t, form == A64_POST_INDEXED ? base : base + offset, scale))
		return false;
	if (writes_back)
		*x_or_sp(m, RN(op)) = base + offset;
	return true;
}

/* Is one access of both words of a 32-bit pair at least as atomic as the pair? */
static __always_inline bool may_join(const struct a64_machine *m, u64 address)
{
	return IS_ALIGNED(address, 8) || (m->has_atomic_pairs && address % 16 < 8);
}

static __always_inline bool load_two(struct a64_machine *m, u64 address, unsigned int scale,
				     u64 words[2])
{
	if (scale == 2 && may_join(m, address)) {
		const bool is_done = ktape_pages_load(address, 3, &words[0]);

		words[1] = words[0] >> 32;
		words[0] = (u32)words[0];
		return is_done;
	}
	if (m->has_atomic_pairs && IS_ALIGNED(address, 16))
		return ktape_pages_load_pair(address, words);
	return ktape_pages_load(address, scale, &words[0]) &&
	       ktape_pages_load(address + (1U << scale), scale, &words[1]);
}

static __always_inline bool store_two(struct a64_machine *m, u64 address, unsigned int scale,
				      const u64 words[2])
{
	if (scale == 2 && may_join(m, address))
		return ktape_pages_store(address, 3, words[1] << 32 | (u32)words[0]);
	if (m->has_atomic_pairs && IS_ALIGNED(address, 16))
		return ktape_pages_store_pair(address, words[0], words[1]);
	return ktape_pages_store(address, scale, words[0]) &&
	       ktape_pages_store(address + (1U << scale), scale, words[1]);
}

static __always_inline bool move_general_pair(struct a64_machine *m, struct a64_turn *t,
					      u64 address, unsigned int scale)
{
	const bool is_load = FLAG(t->op, 22), is_signed = FLAG(t->op, 30);
	u64 words[2] = { m->x[RT(t->op)], m->x[RT2(t->op)] };

	if (!may_access(m, is_load, address, 2U << scale) ||
	    !(is_load ? load_two(m, address, scale, words) : store_two(m, address, scale, words)))
		return false;
	if (is_load) {
		m->x[RT(t->op)] = is_signed ? (s32)words[0] : words[0];
		m->x[RT2(t->op)] = is_signed ? (s32)words[1] : words[1];
	}
	put_time(m, t);
	put_access(t, is_load, address, scale, words[0], 0);
	put_access(t, is_load, address + (1U << scale), scale, words[1], 0);
	return true;
}

static __always_inline bool run_pair(struct a64_machine *m, struct a64_turn *t)
{
	const u32 op = t->op;
	const unsigned int opc = SIZE(op), form = FIELD(op, 24, 23);
	const unsigned int scale = 2 + (IS_VECTOR(op) ? opc : opc >> 1);
	const u64 offset = (u64)SIGNED_FIELD(op, 21, 15) << scale;
	const bool is_load = FLAG(op, 22), writes_back = form & 1;
	u64 base, address;

	if (opc == 3 || (!IS_VECTOR(op) && opc == 1 && (!is_load || form == A64_UNINDEXED)) ||
	    (is_load && RT(op) == RT2(op)) ||
	    (writes_back && (clashes(op, RT(op)) || clashes(op, RT2(op)))) ||
	    !get_base(m, op, &base))
		return false;
	address = form == A64_POST_INDEXED ? base : base + offset;
	if (!(IS_VECTOR(op) ? move_vectors(m, t, is_load, address, scale, 2, RT2(op)) :
			      move_general_pair(m, t, address, scale)))
		return false;
	if (writes_back)
		*x_or_sp(m, RN(op)) = base + offset;
	return true;
}

static __always_inline bool run_literal(struct a64_machine *m, struct a64_turn *t)
{
	const u64 address = t->pc + SIGNED_FIELD(t->op, 23, 5) * A64_INSN_SIZE;
	const unsigned int opc = SIZE(t->op);

	if (opc == 3)
		return !IS_VECTOR(t->op);
	if (IS_VECTOR(t->op))
		return move_vectors(m, t, true, address, 2 + opc, 1, 0);
	return move_general(m, t, address, 2 + (opc & 1), 1 + opc / 2);
}

/* LDAR and STLR. The exclusives and the atomics are stepped. */
static __always_inline bool run_ordered(struct a64_machine *m, struct a64_turn *t)
{
	bool is_done;
	u64 base;

	if (!IS(t->op, 0x3fbffc00, 0x089ffc00) || !get_base(m, t->op, &base) ||
	    !IS_ALIGNED(base, 1U << SIZE(t->op)))
		return false;
	/* Both sides, since a load-acquire also follows any earlier store-release. */
	smp_mb();
	is_done = move_general(m, t, base, SIZE(t->op), FLAG(t->op, 22));
	/* Likewise. */
	smp_mb();
	return is_done;
}

/* LD1 and ST1 of whole registers. */
static __always_inline bool run_register_list(struct a64_machine *m, struct a64_turn *t)
{
	static const u8 counts[16] = { [2] = 4, [6] = 3, [7] = 1, [10] = 2 };
	const u32 op = t->op;
	const unsigned int count = counts[FIELD(op, 15, 12)], scale = 3 + FLAG(op, 30);
	const bool writes_back = FLAG(op, 23);
	u64 base;

	if (!count || FLAG(op, 21) || (!writes_back && RM(op)) || !get_base(m, op, &base) ||
	    !move_vectors(m, t, FLAG(op, 22), base, scale, count, (RT(op) + 1) % 32))
		return false;
	if (writes_back)
		*x_or_sp(m, RN(op)) = base + (RM(op) == A64_ZR ? count << scale : m->x[RM(op)]);
	return true;
}

#endif /* KTAPE_MEMORY_H */
