// SPDX-License-Identifier: GPL-2.0-or-later
/* The SIMD instructions of string functions and of compiled integer code. */
#include "arm64/interpret/machine.h"

#define IS_QUAD(op) FLAG(op, 30)
#define ELEMENT_SCALE(op) FIELD(op, 23, 22)

static u64 element_mask(unsigned int scale)
{
	return ~0ULL >> (64 - (8U << scale));
}

static u64 get_element(const union a64_vector *vector, unsigned int scale, unsigned int index)
{
	const unsigned int bit = index * 8 << scale;

	return vector->d[bit / 64] >> bit % 64 & element_mask(scale);
}

static void set_element(union a64_vector *vector, unsigned int scale, unsigned int index, u64 value)
{
	const unsigned int bit = index * 8 << scale;
	u64 *word = &vector->d[bit / 64];

	*word ^= (*word ^ value << bit % 64) & element_mask(scale) << bit % 64;
}

static u64 repeat(u64 element, unsigned int scale)
{
	return (element & element_mask(scale)) * (~0ULL / element_mask(scale));
}

/* A 64-bit form clears the upper half. */
static bool set_rd_vector(struct a64_machine *m, u32 op, u64 low, u64 high)
{
	return set_vector(m, RD(op), low, IS_QUAD(op) ? high : 0);
}

static bool insert(struct a64_machine *m, u32 op, unsigned int scale, unsigned int index, u64 value)
{
	set_element(&m->v[RD(op)], scale, index, value);
	m->changed_vectors |= BIT(RD(op));
	return true;
}

/* DUP, INS, SMOV and UMOV. */
static bool run_copy(struct a64_machine *m, u32 op)
{
	const unsigned int scale = __ffs(FIELD(op, 19, 16) | 16), imm4 = FIELD(op, 14, 11);
	const unsigned int index = FIELD(op, 20, 16) >> (scale + 1);
	const union a64_vector *n = &m->v[RN(op)];
	u64 value;

	if (scale > 3)
		return false;
	if (FLAG(op, 29))
		return IS_QUAD(op) &&
		       insert(m, op, scale, index, get_element(n, scale, imm4 >> scale));
	value = imm4 == 1 || imm4 == 3 ? m->x[RN(op)] : get_element(n, scale, index);
	if (imm4 <= 1 && (scale < 3 || IS_QUAD(op)))
		return set_rd_vector(m, op, repeat(value, scale), repeat(value, scale));
	if (imm4 == 3 && IS_QUAD(op))
		return insert(m, op, scale, index, value);
	if (imm4 == 5 && scale < 2 + IS_QUAD(op))
		value = IS_QUAD(op) ? extend(value, 4 | scale) : (u32)extend(value, 4 | scale);
	else if (imm4 != 7 || (scale == 3) != IS_QUAD(op))
		return false;
	m->x[RD(op)] = value;
	return true;
}

/* MOVI and MVNI, and ORR and BIC with an immediate. */
static bool run_immediate(struct a64_machine *m, u32 op)
{
	const unsigned int cmode = FIELD(op, 15, 12),
			   imm8 = FIELD(op, 18, 16) << 5 | FIELD(op, 9, 5);
	const u64 *d = m->v[RD(op)].d;
	const bool inverts = FLAG(op, 29);
	unsigned int i;
	u64 value = 0;

	if (cmode == 15)
		return false;
	if (cmode == 14) {
		for (i = 0; i < 8; i++)
			value |= (u64)(inverts ? 0xff * (imm8 >> i & 1) : imm8) << 8 * i;
		return set_rd_vector(m, op, value, value);
	}
	if (cmode >= 12)
		value = repeat(((imm8 + 1) << (8 << (cmode & 1))) - 1, 2);
	else
		value = repeat(imm8 << 4 * (cmode & 6), cmode < 8 ? 2 : 1);

	if (cmode >= 12 || !(cmode & 1))
		return set_rd_vector(m, op, inverts ? ~value : value, inverts ? ~value : value);
	return inverts ? set_rd_vector(m, op, d[0] & ~value, d[1] & ~value) :
			 set_rd_vector(m, op, d[0] | value, d[1] | value);
}

/* AND, BIC, ORR, ORN, EOR, BSL, BIT and BIF. */
static u64 bitwise(u32 op, u64 d, u64 a, u64 b)
{
	switch (FLAG(op, 29) << 2 | ELEMENT_SCALE(op)) {
	case 0:
		return a & b;
	case 1:
		return a & ~b;
	case 2:
		return a | b;
	case 3:
		return a | ~b;
	case 4:
		return a ^ b;
	case 5:
		return b ^ ((b ^ a) & d);
	case 6:
		return d ^ ((d ^ a) & b);
	default:
		return d ^ ((d ^ a) & ~b);
	}
}

/* U and then the opcode field. */
enum three_same {
	BITWISE = 0x03,
	ADD = 0x10,
	CMTST = 0x11,
	ADDP = 0x17,
	CMHI = 0x26,
	CMHS = 0x27,
	UMAX = 0x2c,
	UMIN = 0x2d,
	SUB = 0x30,
	CMEQ = 0x31,
	UMAXP = 0x34,
	UMINP = 0x35,
};

#define FOR_WORDS                                                                        \
	(BIT_ULL(ADD) | BIT_ULL(CMTST) | BIT_ULL(ADDP) | BIT_ULL(CMHI) | BIT_ULL(CMHS) | \
	 BIT_ULL(SUB) | BIT_ULL(CMEQ))
#define FOR_SMALLER (FOR_WORDS | BIT_ULL(UMAX) | BIT_ULL(UMIN) | BIT_ULL(UMAXP) | BIT_ULL(UMINP))

static u64 operate(enum three_same operation, u64 a, u64 b)
{
	switch (operation) {
	case ADD:
	case ADDP:
		return a + b;
	case SUB:
		return a - b;
	case CMTST:
		return a & b ? ~0ULL : 0;
	case CMHI:
		return a > b ? ~0ULL : 0;
	case CMHS:
		return a >= b ? ~0ULL : 0;
	case CMEQ:
		return a == b ? ~0ULL : 0;
	case UMAX:
	case UMAXP:
		return max(a, b);
	default:
		return min(a, b);
	}
}

static union a64_vector by_elements(enum three_same operation, unsigned int scale,
				    const u64 words[4], bool is_pairwise)
{
	const unsigned int bits = 8U << scale;
	const u64 mask = element_mask(scale);
	union a64_vector result = {};
	unsigned int at;

	for (at = 0; at < 128; at += bits) {
		const unsigned int a = is_pairwise ? 2 * at : at;
		const unsigned int b = a + (is_pairwise ? bits : 128);
		const u64 value = operate(operation, words[a / 64] >> a % 64 & mask,
					  words[b / 64] >> b % 64 & mask);

		result.d[at / 64] |= (value & mask) << at % 64;
	}
	return result;
}

static bool run_by_elements(struct a64_machine *m, u32 op, enum three_same operation, const u64 *b)
{
	const bool is_pairwise = operation == ADDP || operation == UMAXP || operation == UMINP;
	const unsigned int scale = ELEMENT_SCALE(op);
	const u64 *a = m->v[RN(op)].d;
	const u64 words[4] = { a[0], is_pairwise && !IS_QUAD(op) ? b[0] : a[1], b[0], b[1] };
	union a64_vector result;

	if (!((scale < 3 ? FOR_SMALLER : IS_QUAD(op) ? FOR_WORDS : 0) & BIT_ULL(operation)))
		return false;
	result = by_elements(operation, scale, words, is_pairwise);
	return set_rd_vector(m, op, result.d[0], result.d[1]);
}

static bool run_three_same(struct a64_machine *m, u32 op)
{
	const u64 *d = m->v[RD(op)].d, *a = m->v[RN(op)].d, *b = m->v[RM(op)].d;

	if (FIELD(op, 15, 11) == BITWISE)
		return set_rd_vector(m, op, bitwise(op, d[0], a[0], b[0]),
				     bitwise(op, d[1], a[1], b[1]));
	return run_by_elements(m, op, FLAG(op, 29) << 5 | FIELD(op, 15, 11), b);
}

/* SHRN, which string functions use to make a mask. */
static bool run_narrow(struct a64_machine *m, u32 op)
{
	const unsigned int scale = __fls(FIELD(op, 21, 19));
	const unsigned int amount = (16U << scale) - FIELD(op, 21, 16);
	union a64_vector result = {};
	unsigned int i;

	for (i = 0; i < 8U >> scale; i++)
		set_element(&result, scale, i, get_element(&m->v[RN(op)], scale + 1, i) >> amount);
	return set_vector(m, RD(op), result.d[0], 0);
}

static bool run_extract(struct a64_machine *m, u32 op)
{
	const union a64_vector pair[2] = { m->v[RN(op)], m->v[RM(op)] };
	union a64_vector result;

	memcpy(&result, (const u8 *)pair + FIELD(op, 14, 11), sizeof(result));
	return set_vector(m, RD(op), result.d[0], result.d[1]);
}

/* FMOV, which only moves bits. */
static bool run_move(struct a64_machine *m, u32 op)
{
	const u64 general = m->x[RN(op)], *vector = m->v[RN(op)].d;

	switch (op & ~0x3ffU) {
	case 0x1e260000:
	case 0x9e660000:
		return set_rd(m, op, vector[0]);
	case 0x9eae0000:
		return set_rd(m, op, vector[1]);
	case 0x1e270000:
	case 0x9e670000:
		return set_vector(m, RD(op), sized(op, general), 0);
	case 0x9eaf0000:
		return insert(m, op, 3, 1, general);
	default:
		return false;
	}
}

bool a64_run_simd(struct a64_machine *m, u32 op)
{
	static const u64 zeros[2];

	if (!need_vectors(m))
		return false;
	if (IS(op, 0x9f200400, 0x0e200400))
		return run_three_same(m, op);
	if (IS(op, 0xbf3ffc00, 0x0e209800))
		return run_by_elements(m, op, CMEQ, zeros);
	if (IS(op, 0x9fe08400, 0x0e000400))
		return run_copy(m, op);
	if (IS(op, 0x9ff80c00, 0x0f000400))
		return run_immediate(m, op);
	if (IS(op, 0xffc0fc00, 0x0f008400) && FIELD(op, 21, 19))
		return run_narrow(m, op);
	if (IS(op, 0xffe08400, 0x6e000000))
		return run_extract(m, op);
	return run_move(m, op);
}
