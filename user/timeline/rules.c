// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdlib.h>

#include "timeline/rules.h"

#define MAX_RULE 512
#define MAX_NESTING 4

struct parser {
	const char *at;
	struct pool *pool;
	unsigned int depth;
};

static bool take(struct parser *parser, char sign)
{
	parser->at += strspn(parser->at, " \t");
	if (*parser->at != sign)
		return false;
	parser->at += !!sign;
	return true;
}

static const char *take_name(struct parser *parser)
{
	const char *start = parser->at += strspn(parser->at, " \t");

	while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
		parser->at++;
	return parser->at > start ? pool_find_name(parser->pool, start, parser->at - start, true) :
				    NULL;
}

static const struct term *parse_term(struct parser *parser);

static const struct term *parse_path(struct parser *parser, struct term *term)
{
	do {
		const uint32_t step = term->nr_steps++;

		if (step == MAX_PATH_STEPS)
			return NULL;
		term->steps[step].name = take_name(parser);
		if (!term->steps[step].name)
			return NULL;
		if (!take(parser, '['))
			continue;
		term->steps[step].index = parse_term(parser);
		if (!term->steps[step].index || !take(parser, ']'))
			return NULL;
	} while (take(parser, '/'));
	term->kind = term->nr_steps == 1 && !term->steps[0].index ? TERM_FIELD : TERM_PATH;
	term->name = term->steps[0].name;
	return term;
}

static const struct term *parse_term(struct parser *parser)
{
	struct term *term =
		pool_alloc(parser->pool, sizeof(*term) + MAX_PATH_STEPS * sizeof(*term->steps));
	const struct term *path;
	char *end;

	if (take(parser, '\'')) {
		const size_t length = strcspn(parser->at, "'");

		term->kind = TERM_WORD;
		term->name = pool_find_name(parser->pool, parser->at, length, true);
		parser->at += length;
		return take(parser, '\'') ? term : NULL;
	}
	if (isdigit((unsigned char)parser->at[*parser->at == '-'])) {
		term->number = strtoll(parser->at, &end, 0);
		parser->at = end;
		return term;
	}
	path = parser->depth++ < MAX_NESTING ? parse_path(parser, term) : NULL;
	parser->depth--;
	return path;
}

const char *rule_parse(struct rule *rule, const char *text, struct pool *pool)
{
	const char *colon = strstr(text, ": ");
	struct parser parser = { .pool = pool };

	if (!colon || colon == text || strlen(text) > MAX_RULE)
		return text;
	parser.at = colon + 1;
	rule->is_prefix = colon[-1] == '*';
	rule->event = pool_find_name(pool, text, colon - text - rule->is_prefix, true);
	rule->path = parse_term(&parser);
	if (!rule->path || !rule->path->nr_steps || !take(&parser, '='))
		return parser.at;
	rule->value = parse_term(&parser);
	return rule->value && take(&parser, '\0') ? NULL : parser.at;
}
