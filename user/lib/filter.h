/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The filter compiler. filter_lex.c and filter_parse.c turn a text into a tree,
 * filter_check.c holds the tree against the events' fields, and filter_emit.c
 * turns it into BPF. Documentation/filters.rst describes the language.
 */
#ifndef KTAPE_FILTER_H
#define KTAPE_FILTER_H

#include <errno.h>
#include <linux/bpf.h>

#include "lib/words.h"

#define FILTER_MAX_TESTS 128
#define FILTER_MAX_DEPTH 32
#define FILTER_NO_OPERAND (-1)

#define filter_refuse(message, offset, ...) \
	ktape_refuse_at(message, KTAPE_INPUT_FILTER, offset, -EINVAL, __VA_ARGS__)

/* From -2^63 to 2^64 - 1, in 65 bits of two's complement. */
struct filter_integer {
	uint64_t low;
	bool is_negative;
};

/* An integer operand ANDed with @constant, or without an operand just @constant. */
struct filter_value {
	int operand;
	struct filter_integer constant;
};

enum filter_op {
	FILTER_OR,
	FILTER_AND,
	FILTER_EQ, /* from here on, tests: of two integers */
	FILTER_NE,
	FILTER_LT,
	FILTER_LE,
	FILTER_GT,
	FILTER_GE,
	FILTER_MATCH, /* and of a string, the operand of the first value */
	FILTER_MISMATCH,
};

struct filter_node {
	enum filter_op op;
	bool is_negated;
	union {
		const struct filter_node *children[2];
		struct filter_value values[2];
	};
};

struct filter {
	const struct filter_node *root;
	struct filter_node nodes[2 * FILTER_MAX_TESTS];
	unsigned int nr_nodes;
	struct ktape_operand operands[KTAPE_MAX_OPERANDS];
	size_t offsets[KTAPE_MAX_OPERANDS]; /* where the text first uses each */
	unsigned int nr_operands;
};

/* The events that a filter is for. */
struct filter_targets {
	const struct ktape_listed_event **events;
	size_t count;
	const char *awaited; /* a pattern whose events are yet to come, or NULL */
};

static inline bool filter_is_test(const struct filter_node *node)
{
	return node->op >= FILTER_EQ;
}

int ktape_filter_parse(struct filter *filter, const char *text, struct ktape_message *message);
enum ktape_listed_kind ktape_filter_task_kind(const char *name);
int ktape_filter_check(const struct filter *filter, const struct filter_targets *targets,
		       struct ktape_message *message);
int ktape_filter_emit(const struct filter *filter, struct bpf_insn **program);

#endif /* KTAPE_FILTER_H */
