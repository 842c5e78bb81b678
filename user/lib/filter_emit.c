// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns a filter into BPF, in two steps. The first rewrites each test as a formula
 * of terms that take one jump each: a bit of the context's first word, or an
 * unsigned comparison. What is known already folds away, so "tid == 1" is a single
 * term. The second lays the formula out as short-circuit jumps:
 *
 *		r0 = 0
 *		the terms, which jump to "out" to reject
 *		r0 = 1
 *	out:	exit
 *
 * A term loads what it needs and leaves nothing behind. So the program needs no
 * stack and no callee-saved register, and the verifier can merge all of its paths.
 */
#include <endian.h>
#include <stdlib.h>

#include "lib/filter.h"

/* Enough for the largest test, an equality of two masked fields, and what joins it to the next. */
#define TERMS_PER_TEST 24
#define INSNS_PER_TEST 32
#define INSNS_AROUND 3

#define FLAG_BITS_SHIFT 32
#define NO_JUMP (-1)

enum term_type {
	TERM_FALSE,
	TERM_TRUE,
	TERM_NOT,
	TERM_OR,
	TERM_AND,
	TERM_BIT,
	TERM_EQUAL, /* these two see only the low 64 bits */
	TERM_BELOW,
};

struct term {
	enum term_type type;
	union {
		const struct term *parts[2];
		const struct filter_value *values[2];
		unsigned int bit;
	};
};

struct emitter {
	const struct filter *filter;
	struct term terms[FILTER_MAX_TESTS * TERMS_PER_TEST];
	unsigned int nr_terms;
	struct bpf_insn *insns;
	int nr_insns;
};

/* The jumps to a place that is not known yet, linked through their offsets. */
struct label {
	int last_jump;
};

static const struct term never = { .type = TERM_FALSE }, always = { .type = TERM_TRUE };

static const struct term *add_term(struct emitter *e, struct term term)
{
	e->terms[e->nr_terms] = term;
	return &e->terms[e->nr_terms++];
}

static const struct term *negate(struct emitter *e, const struct term *term)
{
	if (term == &never || term == &always)
		return term == &never ? &always : &never;
	return add_term(e, (struct term){ TERM_NOT, .parts = { term } });
}

static const struct term *either(struct emitter *e, const struct term *a, const struct term *b)
{
	if (a == &always || b == &never)
		return a;
	if (b == &always || a == &never)
		return b;
	return add_term(e, (struct term){ TERM_OR, .parts = { a, b } });
}

static const struct term *both(struct emitter *e, const struct term *a, const struct term *b)
{
	if (a == &never || b == &always)
		return a;
	if (b == &never || a == &always)
		return b;
	return add_term(e, (struct term){ TERM_AND, .parts = { a, b } });
}

static bool is_constant(const struct filter_value *value)
{
	return value->operand == FILTER_NO_OPERAND;
}

static const struct term *is_present(struct emitter *e, const struct filter_value *value)
{
	if (is_constant(value))
		return &always;
	return add_term(e, (struct term){ TERM_BIT, .bit = value->operand });
}

/* A string has matched, or an integer is negative. */
static const struct term *is_flagged(struct emitter *e, const struct filter_value *value)
{
	return add_term(e, (struct term){ TERM_BIT, .bit = FLAG_BITS_SHIFT + value->operand });
}

static const struct term *is_negative(struct emitter *e, const struct filter_value *value)
{
	if (!value->constant.is_negative)
		return &never;
	return is_constant(value) ? &always : is_flagged(e, value);
}

static const struct term *is_equal(struct emitter *e, const struct filter_value *a,
				   const struct filter_value *b)
{
	const struct term *low = add_term(e, (struct term){ TERM_EQUAL, .values = { a, b } });
	const struct term *a_sign, *b_sign, *same_sign;

	/* Only an integer with bit 63 set can be negative. */
	if (!((a->constant.low & b->constant.low) >> 63))
		return low;
	a_sign = is_negative(e, a);
	b_sign = is_negative(e, b);
	same_sign = either(e, both(e, a_sign, b_sign), negate(e, either(e, a_sign, b_sign)));
	return both(e, low, same_sign);
}

/* Two integers of the same sign are in the order of their low bits. */
static const struct term *is_less(struct emitter *e, const struct filter_value *a,
				  const struct filter_value *b)
{
	const struct term *low = add_term(e, (struct term){ TERM_BELOW, .values = { a, b } });
	const struct term *a_minus = is_negative(e, a), *b_plus = negate(e, is_negative(e, b));

	return either(e, both(e, a_minus, b_plus), both(e, low, either(e, a_minus, b_plus)));
}

/* A missing integer reads as 0. If that fails the test anyway, its presence need not be tested. */
static bool fails_on_zero(const struct filter_node *test)
{
	const bool is_first = is_constant(&test->values[0]);
	const struct filter_value *constant = &test->values[!is_first];
	int order; /* of the first value against the second */

	if (!is_constant(constant))
		return false;
	order = constant->constant.is_negative ? -1 : !!constant->constant.low;
	if (!is_first)
		order = -order;
	switch (test->op) {
	case FILTER_EQ:
		return order;
	case FILTER_NE:
		return !order;
	case FILTER_LT:
		return order >= 0;
	case FILTER_LE:
		return order > 0;
	case FILTER_GT:
		return order <= 0;
	default:
		return order < 0;
	}
}

static const struct term *lower_comparison(struct emitter *e, const struct filter_node *test)
{
	const struct filter_value *a = &test->values[0], *b = &test->values[1];
	const enum filter_op op = test->op;
	const struct term *term;

	if (op == FILTER_EQ || op == FILTER_NE)
		term = is_equal(e, a, b);
	else
		term = op == FILTER_LT || op == FILTER_GE ? is_less(e, a, b) : is_less(e, b, a);
	if (op == FILTER_NE || op == FILTER_GE || op == FILTER_LE)
		term = negate(e, term);
	if (fails_on_zero(test))
		return term;
	return both(e, term, both(e, is_present(e, a), is_present(e, b)));
}

static const struct term *lower(struct emitter *e, const struct filter_node *node)
{
	const struct term *term;

	switch (node->op) {
	case FILTER_OR:
		term = either(e, lower(e, node->children[0]), lower(e, node->children[1]));
		break;
	case FILTER_AND:
		term = both(e, lower(e, node->children[0]), lower(e, node->children[1]));
		break;
	case FILTER_MATCH:
		term = is_flagged(e, node->values);
		break;
	case FILTER_MISMATCH:
		term = both(e, negate(e, is_flagged(e, node->values)), is_present(e, node->values));
		break;
	default:
		term = lower_comparison(e, node);
	}
	return node->is_negated ? negate(e, term) : term;
}

static void put(struct emitter *e, uint8_t code, uint8_t dst, uint8_t src, int off, uint32_t imm)
{
	e->insns[e->nr_insns++] = (struct bpf_insn){ code, dst, src, (int16_t)off, (int32_t)imm };
}

/* Puts @code on @dst and a constant, which goes through r4 if it is wide. */
static void put_with_constant(struct emitter *e, uint8_t code, uint8_t dst, uint64_t constant)
{
	if ((int64_t)constant == (int32_t)constant) {
		put(e, code | BPF_K, dst, 0, 0, constant);
		return;
	}
	put(e, BPF_LD | BPF_DW, BPF_REG_4, 0, 0, constant);
	put(e, 0, 0, 0, 0, constant >> 32);
	put(e, code | BPF_X, dst, BPF_REG_4, 0, 0);
}

/* Makes the latest instruction jump to @label. */
static void aim(struct emitter *e, struct label *label)
{
	e->insns[e->nr_insns - 1].off = (int16_t)label->last_jump;
	label->last_jump = e->nr_insns - 1;
}

static void place(struct emitter *e, const struct label *label)
{
	for (int at = label->last_jump, previous; at != NO_JUMP; at = previous) {
		previous = e->insns[at].off;
		e->insns[at].off = (int16_t)(e->nr_insns - at - 1);
	}
}

static void load_value(struct emitter *e, uint8_t reg, const struct filter_value *value)
{
	int word = 1;

	for (int i = 0; i < value->operand; i++)
		word += e->filter->operands[i].kind == KTAPE_OPERAND_INTEGER;
	put(e, BPF_LDX | BPF_MEM | BPF_DW, reg, BPF_REG_1, word * (int)sizeof(uint64_t), 0);
	if (value->constant.low != UINT64_MAX)
		put_with_constant(e, BPF_ALU64 | BPF_AND, reg, value->constant.low);
}

/* Loads just the byte that has the bit, so that the mask is small. */
static void jump_on_bit(struct emitter *e, unsigned int bit, bool if_set)
{
	const int byte = le16toh(1) == 1 ? bit / 8 : 7 - bit / 8;

	put(e, BPF_LDX | BPF_MEM | BPF_B, BPF_REG_2, BPF_REG_1, byte, 0);
	if (if_set) {
		put_with_constant(e, BPF_JMP | BPF_JSET, BPF_REG_2, 1U << bit % 8);
	} else {
		put_with_constant(e, BPF_ALU64 | BPF_AND, BPF_REG_2, 1U << bit % 8);
		put_with_constant(e, BPF_JMP | BPF_JEQ, BPF_REG_2, 0);
	}
}

static void jump_on_comparison(struct emitter *e, const struct term *term, bool if_true)
{
	const bool is_swapped = is_constant(term->values[0]);
	const struct filter_value *a = term->values[is_swapped], *b = term->values[!is_swapped];
	uint8_t op;

	if (term->type == TERM_EQUAL)
		op = if_true ? BPF_JEQ : BPF_JNE;
	else if (is_swapped)
		op = if_true ? BPF_JGT : BPF_JLE;
	else
		op = if_true ? BPF_JLT : BPF_JGE;

	load_value(e, BPF_REG_2, a);
	if (is_constant(b)) {
		put_with_constant(e, BPF_JMP | op, BPF_REG_2, b->constant.low);
	} else {
		load_value(e, BPF_REG_3, b);
		put(e, BPF_JMP | op | BPF_X, BPF_REG_2, BPF_REG_3, 0, 0);
	}
}

/* Jumps to @label if @term, which is not a constant, comes to @value. Otherwise falls through. */
static void jump_if(struct emitter *e, const struct term *term, bool value, struct label *label)
{
	const bool decisive = term->type == TERM_OR;
	struct label after = { NO_JUMP };

	switch (term->type) {
	case TERM_NOT:
		jump_if(e, term->parts[0], !value, label);
		break;
	case TERM_OR:
	case TERM_AND:
		jump_if(e, term->parts[0], decisive, value == decisive ? label : &after);
		jump_if(e, term->parts[1], value, label);
		place(e, &after);
		break;
	case TERM_BIT:
		jump_on_bit(e, term->bit, value);
		aim(e, label);
		break;
	default:
		jump_on_comparison(e, term, value);
		aim(e, label);
	}
}

/* Returns the number of instructions in *@program, which the caller frees. */
int ktape_filter_emit(const struct filter *filter, struct bpf_insn **program)
{
	struct bpf_insn *insns =
		calloc(FILTER_MAX_TESTS * INSNS_PER_TEST + INSNS_AROUND, sizeof(*insns));
	struct emitter *e = calloc(1, sizeof(*e));
	struct label out = { NO_JUMP };
	const struct term *formula;
	int count;

	if (!insns || !e) {
		free(insns);
		free(e);
		return -ENOMEM;
	}
	e->filter = filter;
	e->insns = insns;
	formula = lower(e, filter->root);

	put_with_constant(e, BPF_ALU64 | BPF_MOV, BPF_REG_0, formula == &always);
	if (formula != &always && formula != &never) {
		jump_if(e, formula, false, &out);
		put_with_constant(e, BPF_ALU64 | BPF_MOV, BPF_REG_0, 1);
		place(e, &out);
	}
	put(e, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);

	*program = insns;
	count = e->nr_insns;
	free(e);
	return count;
}
