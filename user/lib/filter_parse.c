// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A recursive descent over this grammar:
 *
 *	any:	all { "||" all }
 *	all:	factor { "&&" factor }
 *	factor:	{ "!" } ( "(" any ")" | test )
 *	test:	side [ OPERATOR side ]
 *	side:	NUMBER | STRING | NAME [ "&" NUMBER ] | "(" side ")"
 */
#include "lib/filter_lex.h"

struct parser {
	struct filter *filter;
	const char *text;
	struct token token; /* the next one */
	unsigned int depth;
	unsigned int nr_tests;
	unsigned int nr_integers;
	struct ktape_message *message;
};

struct side {
	struct token token;
	bool has_mask;
	struct filter_integer mask;
};

static int parse_chain(struct parser *parser, enum filter_op op, struct filter_node **node);

/* The kind of the current task's value that is called @name, without its '$'. */
enum ktape_listed_kind ktape_filter_task_kind(const char *name)
{
	if (!strcmp(name, "tid") || !strcmp(name, "pid") || !strcmp(name, "cpu"))
		return KTAPE_LISTED_INTEGER;
	return strcmp(name, "comm") ? KTAPE_LISTED_OTHER : KTAPE_LISTED_STRING;
}

static int advance(struct parser *parser)
{
	return ktape_filter_lex(parser->text, &parser->token, parser->message);
}

static int expected(const struct parser *parser, const char *what)
{
	return filter_refuse(parser->message, parser->token.offset, "%s %s",
			     parser->token.type == TOKEN_END ? "the filter ends where it needs" :
							       "expected",
			     what);
}

static int open_parenthesis(struct parser *parser)
{
	if (++parser->depth > FILTER_MAX_DEPTH)
		return filter_refuse(parser->message, parser->token.offset,
				     "parentheses nest at most %d deep", FILTER_MAX_DEPTH);
	return advance(parser);
}

static int close_parenthesis(struct parser *parser)
{
	parser->depth--;
	return parser->token.type == TOKEN_CLOSE ? advance(parser) : expected(parser, "a ')'");
}

static int check_task_operand(const struct parser *parser, const struct token *name,
			      enum ktape_operand_kind kind)
{
	const enum ktape_listed_kind real = ktape_filter_task_kind(name->text + 1);

	if (real == KTAPE_LISTED_OTHER)
		return filter_refuse(
			parser->message, name->offset,
			"there is no '%s'; the task's values are $tid, $pid, $comm and $cpu",
			name->text);
	if (real == KTAPE_LISTED_STRING && kind == KTAPE_OPERAND_INTEGER)
		return filter_refuse(parser->message, name->offset,
				     "'%s' is a string; compare it with one in quotes", name->text);
	if (real == KTAPE_LISTED_INTEGER && kind != KTAPE_OPERAND_INTEGER)
		return filter_refuse(parser->message, name->offset,
				     "'%s' is an integer; compare it with a number", name->text);
	return 0;
}

/* Returns the index of the operand, which is added if it is new. */
static int use_operand(struct parser *parser, const struct token *name,
		       enum ktape_operand_kind kind, const char *text)
{
	struct filter *filter = parser->filter;
	struct ktape_operand operand = { .kind = kind };
	unsigned int index;

	if (name->text[0] == '$' && check_task_operand(parser, name, kind))
		return -EINVAL;
	memccpy(operand.name, name->text, '\0', sizeof(operand.name));
	memccpy(operand.text, text, '\0', sizeof(operand.text));
	for (index = 0; index < filter->nr_operands; index++) {
		if (!memcmp(&filter->operands[index], &operand, sizeof(operand)))
			return (int)index;
	}
	if (kind == KTAPE_OPERAND_INTEGER && ++parser->nr_integers > KTAPE_MAX_INTEGER_OPERANDS)
		return filter_refuse(parser->message, name->offset,
				     "a filter reads at most %d different integer fields",
				     KTAPE_MAX_INTEGER_OPERANDS);
	if (index == KTAPE_MAX_OPERANDS)
		return filter_refuse(
			parser->message, name->offset,
			"a filter has at most %d integer fields and string tests together; a glob can stand for several strings",
			KTAPE_MAX_OPERANDS);
	filter->operands[index] = operand;
	filter->offsets[index] = name->offset;
	return (int)filter->nr_operands++;
}

static int parse_side(struct parser *parser, struct side *side)
{
	const enum token_type type = parser->token.type;
	int err;

	*side = (struct side){ .token = parser->token, .mask = { UINT64_MAX, true } };
	if (type == TOKEN_OPEN) {
		err = open_parenthesis(parser) ?: parse_side(parser, side);
		return err ?: close_parenthesis(parser);
	}
	if (type != TOKEN_NAME && type != TOKEN_NUMBER && type != TOKEN_STRING)
		return expected(parser, "a field, a number or a quoted string");
	err = advance(parser);
	if (err || parser->token.type != TOKEN_MASK)
		return err;

	if (type != TOKEN_NAME)
		return filter_refuse(
			parser->message, parser->token.offset,
			"& takes a field and then a number, as in flags & 0x40; write && for 'and'");
	err = advance(parser);
	if (err)
		return err;
	if (parser->token.type != TOKEN_NUMBER)
		return expected(parser, "a number as the mask; write && for 'and'");
	side->has_mask = true;
	side->mask = parser->token.number;
	return advance(parser);
}

static int make_value(struct parser *parser, const struct side *side, struct filter_value *value)
{
	int operand;

	if (side->token.type == TOKEN_NUMBER) {
		*value = (struct filter_value){ FILTER_NO_OPERAND, side->token.number };
		return 0;
	}
	operand = use_operand(parser, &side->token, KTAPE_OPERAND_INTEGER, "");
	*value = (struct filter_value){ operand, side->mask };
	return operand < 0 ? operand : 0;
}

static int make_string_test(struct parser *parser, const struct side *field,
			    const struct token *sign, const struct side *string,
			    struct filter_node *node)
{
	const bool is_glob = sign->type == TOKEN_GLOB;
	int operand;

	if (string->token.type != TOKEN_STRING)
		return filter_refuse(parser->message, string->token.offset,
				     "expected a glob in quotes, such as \"kworker*\"");
	if (field->has_mask)
		return filter_refuse(parser->message, string->token.offset,
				     "& gives an integer; compare it with a number");
	if (!is_glob && sign->op != FILTER_EQ && sign->op != FILTER_NE)
		return filter_refuse(parser->message, sign->offset,
				     "strings are compared with ==, !=, ~ and !~");
	operand =
		use_operand(parser, &field->token,
			    is_glob ? KTAPE_OPERAND_GLOB : KTAPE_OPERAND_EQUAL, string->token.text);
	node->op =
		sign->op == FILTER_EQ || sign->op == FILTER_MATCH ? FILTER_MATCH : FILTER_MISMATCH;
	node->values[0].operand = operand;
	node->values[1].operand = FILTER_NO_OPERAND;
	return operand < 0 ? operand : 0;
}

static bool is_operator(const struct token *token)
{
	return token->type == TOKEN_COMPARE || token->type == TOKEN_GLOB;
}

/* A side by itself is compared with 0. */
static int parse_test(struct parser *parser, struct filter_node **result)
{
	struct token sign = { .type = TOKEN_COMPARE, .op = FILTER_NE };
	struct side left, right = { .token.type = TOKEN_NUMBER };
	struct filter_node *node;
	int err;

	if (++parser->nr_tests > FILTER_MAX_TESTS)
		return filter_refuse(parser->message, parser->token.offset,
				     "a filter has at most %d comparisons", FILTER_MAX_TESTS);
	err = parse_side(parser, &left);
	if (!err && is_operator(&parser->token)) {
		sign = parser->token;
		err = advance(parser) ?: parse_side(parser, &right);
	}
	if (err)
		return err;
	if (left.token.type != TOKEN_NAME &&
	    (right.token.type != TOKEN_NAME || sign.type == TOKEN_GLOB))
		return filter_refuse(parser->message, left.token.offset,
				     "expected a field here, as in tid == 42");

	node = &parser->filter->nodes[parser->filter->nr_nodes++];
	*result = node;
	if (left.token.type == TOKEN_STRING)
		return make_string_test(parser, &right, &sign, &left, node);
	if (right.token.type == TOKEN_STRING || sign.type == TOKEN_GLOB)
		return make_string_test(parser, &left, &sign, &right, node);
	node->op = sign.op;
	err = make_value(parser, &left, &node->values[0]);
	return err ?: make_value(parser, &right, &node->values[1]);
}

/* Tells "(flags & 3) == 1" from "(a == 1 || b)", by trying the first on a copy. */
static bool opens_a_side(const struct parser *parser)
{
	struct parser trial = *parser;
	struct side side;

	trial.message = NULL;
	return !parse_side(&trial, &side);
}

static int parse_group(struct parser *parser, struct filter_node **node)
{
	const int err = open_parenthesis(parser) ?: parse_chain(parser, FILTER_OR, node);

	return err ?: close_parenthesis(parser);
}

static int parse_factor(struct parser *parser, struct filter_node **node)
{
	bool is_negated = false;
	int err;

	for (; parser->token.type == TOKEN_NOT; is_negated = !is_negated) {
		err = advance(parser);
		if (err)
			return err;
	}
	if (parser->token.type != TOKEN_OPEN || opens_a_side(parser))
		err = parse_test(parser, node);
	else
		err = parse_group(parser, node);
	if (err)
		return err;
	(*node)->is_negated ^= is_negated;
	return 0;
}

static int parse_link(struct parser *parser, enum filter_op op, struct filter_node **node)
{
	return op == FILTER_OR ? parse_chain(parser, FILTER_AND, node) : parse_factor(parser, node);
}

/* "any" for FILTER_OR, and "all" for FILTER_AND. */
static int parse_chain(struct parser *parser, enum filter_op op, struct filter_node **node)
{
	int err = parse_link(parser, op, node);

	while (!err && parser->token.type == TOKEN_LOGIC && parser->token.op == op) {
		struct filter_node *left = *node, *right;

		err = advance(parser) ?: parse_link(parser, op, &right);
		if (err)
			break;
		*node = &parser->filter->nodes[parser->filter->nr_nodes++];
		**node = (struct filter_node){ .op = op, .children = { left, right } };
	}
	return err;
}

/* Fails with EINVAL. */
int ktape_filter_parse(struct filter *filter, const char *text, struct ktape_message *message)
{
	struct parser parser = { .filter = filter, .text = text, .message = message };
	struct filter_node *root;
	int err;

	memset(filter, 0, sizeof(*filter));
	err = advance(&parser) ?: parse_chain(&parser, FILTER_OR, &root);
	if (err)
		return err;
	if (parser.token.type == TOKEN_CLOSE)
		return filter_refuse(message, parser.token.offset, "this ')' closes nothing");
	if (parser.token.type != TOKEN_END)
		return expected(&parser, "&& or ||, or the end of the filter");
	filter->root = root;
	return 0;
}
