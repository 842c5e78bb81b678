// SPDX-License-Identifier: GPL-2.0-or-later
#include <byteswap.h>

#include "analysis/integer.h"

#define NZCV_SHIFT 28
#define WIDTH(opcode) (FLAG(opcode, 31) ? 64U : 32U)

enum shift {
	LSL,
	LSR,
	ASR,
	ROR
};

static uint64_t shift(uint64_t value, enum shift how, unsigned int amount, unsigned int width)
{
	value = low_bits(value, width);
	amount &= width - 1;
	if (how == LSL)
		return value << amount;
	if (how == ASR)
		return signed_bits(value, width) >> amount;
	return value >> amount | (how == ROR && amount ? value << (width - amount) : 0);
}

uint64_t integer_extend(uint64_t value, unsigned int option)
{
	const unsigned int bits = 8 << (option & 3);

	return option & 4 ? (uint64_t)signed_bits(value, bits) : low_bits(value, bits);
}

static uint64_t flags(uint64_t value, unsigned int width, bool c, bool v)
{
	const bool n = signed_bits(value, width) < 0, z = !low_bits(value, width);

	return (8ULL * n + 4ULL * z + 2ULL * c + v) << NZCV_SHIFT;
}

static bool holds(unsigned int condition, uint64_t nzcv)
{
	const bool n = nzcv >> 31 & 1, z = nzcv >> 30 & 1, c = nzcv >> 29 & 1, v = nzcv >> 28 & 1;
	const bool even[] = { z, c, n, v, c && !z, n == v, n == v && !z, true };

	return condition == 15 || even[condition >> 1] != (condition & 1);
}

/* Subtracts if bit 30 says so. */
static struct integer_result add_with_carry(uint32_t opcode, uint64_t a, uint64_t b, bool carry)
{
	const unsigned int width = WIDTH(opcode);
	__uint128_t sum;

	a = low_bits(a, width);
	b = low_bits(FLAG(opcode, 30) ? ~b : b, width);
	sum = (__uint128_t)a + b + carry;
	return (struct integer_result){ sum, flags(sum, width, sum >> width,
						   signed_bits((a ^ sum) & (b ^ sum), width) < 0) };
}

static struct integer_result add(uint32_t opcode, uint64_t a, uint64_t b)
{
	return add_with_carry(opcode, a, b, FLAG(opcode, 30));
}

static struct integer_result logical(uint32_t opcode, uint64_t a, uint64_t b)
{
	const unsigned int opc = FIELD(opcode, 30, 29);
	const uint64_t value = opc == 1 ? a | b : opc == 2 ? a ^ b : a & b;

	return (struct integer_result){ value, flags(value, WIDTH(opcode), false, false) };
}

static uint64_t bit_mask(uint32_t opcode)
{
	const unsigned int imms = FIELD(opcode, 15, 10);
	const unsigned int size = 1U
				  << (31 - __builtin_clz(FLAG(opcode, 22) << 6 | (~imms & 63) | 1));
	uint64_t mask = low_bits(~0ULL, (imms & (size - 1)) + 1);

	for (unsigned int done = size; done < 64; done *= 2)
		mask |= mask << done;
	return shift(mask, ROR, FIELD(opcode, 21, 16), 64);
}

static uint64_t move_wide(uint32_t opcode, uint64_t old)
{
	const unsigned int at = FIELD(opcode, 22, 21) * 16;
	const uint64_t value = (uint64_t)FIELD(opcode, 20, 5) << at;

	if (FLAG(opcode, 29))
		return (old & ~(0xffffULL << at)) | value;
	return FLAG(opcode, 30) ? value : ~value;
}

static uint64_t bitfield(uint32_t opcode, uint64_t source, uint64_t old)
{
	const unsigned int width = WIDTH(opcode), opc = FIELD(opcode, 30, 29);
	const unsigned int r = FIELD(opcode, 21, 16) % width, s = FIELD(opcode, 15, 10) % width;
	const unsigned int bits = s >= r ? s - r + 1 : s + 1, to = s >= r ? 0 : width - r;
	const uint64_t field = low_bits(s >= r ? source >> r : source, bits);

	if (opc == 0)
		return (uint64_t)signed_bits(field, bits) << to;
	return field << to | (opc == 1 ? old & ~(low_bits(~0ULL, bits) << to) : 0);
}

static uint64_t extract(uint32_t opcode, uint64_t high, uint64_t low)
{
	const unsigned int width = WIDTH(opcode);

	return ((__uint128_t)high << width | low_bits(low, width)) >> FIELD(opcode, 15, 10);
}

static bool compute_immediate(uint32_t opcode, uint64_t pc, const uint64_t *x,
			      struct integer_result *result)
{
	const uint64_t n = x[reg_x(RN(opcode))], d = x[reg_x(RD(opcode))];

	switch (FIELD(opcode, 25, 23)) {
	case 0:
	case 1:
		return op_target(&(struct op){ .opcode = opcode }, pc, &result->value);
	case 2:
		*result =
			add(opcode, x[RN(opcode)], FIELD(opcode, 21, 10) << FLAG(opcode, 22) * 12);
		return true;
	case 4:
		*result = logical(opcode, n, bit_mask(opcode));
		return true;
	case 5:
		result->value = move_wide(opcode, d);
		return true;
	case 6:
		result->value = bitfield(opcode, n, d);
		return true;
	case 7:
		result->value = extract(opcode, n, x[reg_x(RM(opcode))]);
		return true;
	default:
		return false;
	}
}

static uint64_t reverse_bits(uint64_t value)
{
	value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
	value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
	return bswap_64((value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f));
}

static bool compute_one_source(uint32_t opcode, uint64_t n, uint64_t *value)
{
	const unsigned int width = WIDTH(opcode);

	n = low_bits(n, width);
	switch (FIELD(opcode, 20, 10)) {
	case 0:
		*value = reverse_bits(n) >> (64 - width);
		return true;
	case 1:
		*value = (n & 0x00ff00ff00ff00ff) << 8 | (n >> 8 & 0x00ff00ff00ff00ff);
		return true;
	case 2:
		*value = shift(bswap_64(n), ROR, 32, 64);
		return true;
	case 3:
		*value = bswap_64(n);
		return true;
	case 4:
		*value = n ? __builtin_clzll(n) - (64 - width) : width;
		return true;
	default:
		return false;
	}
}

static bool compute_two_sources(uint32_t opcode, uint64_t n, uint64_t m, uint64_t *value)
{
	const unsigned int width = WIDTH(opcode), kind = FIELD(opcode, 15, 10);

	if (kind >= 8 && kind < 12)
		*value = shift(n, kind - 8, m, width);
	else if (kind != 2 && kind != 3)
		return false;
	else if (!low_bits(m, width))
		*value = 0;
	else if (kind == 2)
		*value = low_bits(n, width) / low_bits(m, width);
	else
		*value = (__int128_t)signed_bits(n, width) / signed_bits(m, width);
	return true;
}

static bool compute_product(uint32_t opcode, uint64_t n, uint64_t m, uint64_t a, uint64_t *value)
{
	switch (FIELD(opcode, 23, 21)) {
	case 0:
		*value = n * m;
		break;
	case 1:
		*value = signed_bits(n, 32) * signed_bits(m, 32);
		break;
	case 5:
		*value = low_bits(n, 32) * low_bits(m, 32);
		break;
	case 2:
		*value = (__int128_t)(int64_t)n * (int64_t)m >> 64;
		return true;
	case 6:
		*value = (__uint128_t)n * m >> 64;
		return true;
	default:
		return false;
	}
	*value = FLAG(opcode, 15) ? a - *value : a + *value;
	return true;
}

static bool compute_register(uint32_t opcode, const uint64_t *x, struct integer_result *result)
{
	const uint64_t n = x[reg_x(RN(opcode))], m = x[reg_x(RM(opcode))];

	if (IS(opcode, 0x1f200000, 0x0b200000)) {
		*result = add(opcode, x[RN(opcode)],
			      integer_extend(m, FIELD(opcode, 15, 13)) << FIELD(opcode, 12, 10));
	} else if (!FLAG(opcode, 28)) {
		const uint64_t b =
			shift(m, FIELD(opcode, 23, 22), FIELD(opcode, 15, 10), WIDTH(opcode));

		*result = FLAG(opcode, 24) ? add(opcode, n, b) :
					     logical(opcode, n, FLAG(opcode, 21) ? ~b : b);
	} else if (FLAG(opcode, 24)) {
		return compute_product(opcode, n, m, x[reg_x(RA(opcode))], &result->value);
	} else if (IS(opcode, 0x00e0fc00, 0)) {
		*result = add_with_carry(opcode, n, m, x[REG_NZCV] >> 29 & 1);
	} else if (FIELD(opcode, 23, 21) == 2) { /* CCMP and CCMN */
		*result = add(opcode, n, FLAG(opcode, 11) ? RM(opcode) : m);
		if (!holds(FIELD(opcode, 15, 12), x[REG_NZCV]))
			result->nzcv = FIELD(opcode, 3, 0) << NZCV_SHIFT;
	} else if (FIELD(opcode, 23, 21) == 4) {
		result->value = holds(FIELD(opcode, 15, 12), x[REG_NZCV]) ?
					n :
					(FLAG(opcode, 30) ? ~m : m) + FLAG(opcode, 10);
	} else if (FIELD(opcode, 23, 21) == 6) {
		return FLAG(opcode, 30) ? compute_one_source(opcode, n, &result->value) :
					  compute_two_sources(opcode, n, m, &result->value);
	} else {
		return false;
	}
	return true;
}

bool integer_compute(uint32_t opcode, uint64_t pc, const uint64_t *x, struct integer_result *result)
{
	*result = (struct integer_result){};
	if (!FLAG(opcode, 27) ? !compute_immediate(opcode, pc, x, result) :
				!compute_register(opcode, x, result))
		return false;
	/* In ADR, bit 31 is no width. */
	if (!IS(opcode, 0x1f000000, 0x10000000))
		result->value = low_bits(result->value, WIDTH(opcode));
	return true;
}

bool integer_is_taken(uint32_t opcode, const uint64_t *x)
{
	const uint64_t t = x[reg_x(RD(opcode))];

	if (FLAG(opcode, 30))
		return holds(FIELD(opcode, 3, 0), x[REG_NZCV]);
	if (FLAG(opcode, 25))
		return (t >> (FLAG(opcode, 31) << 5 | FIELD(opcode, 23, 19)) & 1) ==
		       FLAG(opcode, 24);
	return !!low_bits(t, WIDTH(opcode)) == FLAG(opcode, 24);
}

uint64_t integer_atomic(uint32_t opcode, unsigned int scale, uint64_t old, uint64_t operand)
{
	const unsigned int bits = 8 << scale, kind = FIELD(opcode, 15, 12);
	const bool is_greater = kind < 6 ? signed_bits(old, bits) > signed_bits(operand, bits) :
					   low_bits(old, bits) > low_bits(operand, bits);

	switch (kind) {
	case 0:
		return old + operand;
	case 1:
		return old & ~operand;
	case 2:
		return old ^ operand;
	case 3:
		return old | operand;
	case 8:
		return operand;
	default: /* the maximum if even, else the minimum */
		return is_greater != (kind & 1) ? old : operand;
	}
}
