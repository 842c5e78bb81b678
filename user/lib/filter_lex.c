// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "lib/filter_lex.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
#define WORD LETTERS DIGITS "."

/* A sign comes before any that is its prefix. */
static const struct sign {
	const char *text;
	enum token_type type;
	enum filter_op op;
} signs[] = {
	{ "||", TOKEN_LOGIC, FILTER_OR },      { "&&", TOKEN_LOGIC, FILTER_AND },
	{ "==", TOKEN_COMPARE, FILTER_EQ },    { "!=", TOKEN_COMPARE, FILTER_NE },
	{ "<=", TOKEN_COMPARE, FILTER_LE },    { ">=", TOKEN_COMPARE, FILTER_GE },
	{ "<", TOKEN_COMPARE, FILTER_LT },     { ">", TOKEN_COMPARE, FILTER_GT },
	{ "!~", TOKEN_GLOB, FILTER_MISMATCH }, { "~", TOKEN_GLOB, FILTER_MATCH },
	{ .text = "!", .type = TOKEN_NOT },    { .text = "&", .type = TOKEN_MASK },
	{ .text = "(", .type = TOKEN_OPEN },   { .text = ")", .type = TOKEN_CLOSE },
};

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static int lex_name(const char *text, struct token *token, struct ktape_message *message)
{
	const size_t length = 1 + strspn(text + token->offset + 1, WORD);

	if (length >= KTAPE_NAME_SIZE)
		return filter_refuse(message, token->offset,
				     "a field's name has at most %d characters",
				     KTAPE_NAME_SIZE - 1);
	token->type = TOKEN_NAME;
	token->end = token->offset + length;
	memcpy(token->text, text + token->offset, length);
	return 0;
}

static int lex_number(const char *text, struct token *token, struct ktape_message *message)
{
	const bool has_minus = text[token->offset] == '-';
	const char *digits = text + token->offset + has_minus;
	uint64_t magnitude;
	char *end;

	errno = 0;
	magnitude = strtoull(digits, &end, 0);
	if (is_one_of(*end, WORD))
		return filter_refuse(
			message, token->offset,
			"this is not an integer; write one as 42, -1, 0x2a or 0644, and a string in quotes");
	if (errno || (has_minus && magnitude > 1ULL << 63))
		return filter_refuse(message, token->offset, "this number does not fit in 64 bits");
	token->type = TOKEN_NUMBER;
	token->end = end - text;
	token->number.low = has_minus ? -magnitude : magnitude;
	token->number.is_negative = has_minus && magnitude;
	return 0;
}

/* @at follows a backslash. Returns how many characters the escape takes, or 0 for a bad one. */
static size_t unescape(const char *at, char *c)
{
	static const char letters[] = "\\\"'ntr", meanings[] = "\\\"'\n\t\r";

	if (is_one_of(*at, letters)) {
		*c = meanings[strchr(letters, *at) - letters];
		return 1;
	}
	if (*at != 'x' || strspn(at + 1, DIGITS "abcdefABCDEF") < 2)
		return 0;
	*c = (char)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
	return *c ? 3 : 0;
}

static int lex_string(const char *text, struct token *token, struct ktape_message *message)
{
	const char quote = text[token->offset];
	size_t at = token->offset + 1;

	for (size_t length = 0; text[at] != quote; length++) {
		char c = text[at++];

		if (!c)
			return filter_refuse(message, token->offset,
					     "this string has no closing %c", quote);
		if (length == sizeof(token->text) - 1)
			return filter_refuse(
				message, token->offset,
				"a string has at most %zu bytes; match its start with ~ and *",
				length);
		if (c == '\\') {
			const size_t taken = unescape(text + at, &c);

			if (!taken)
				return filter_refuse(
					message, at - 1,
					"the escapes are \\\\ \\\" \\' \\n \\t \\r and \\x01 to \\xff; in a glob, [*] is a plain *");
			at += taken;
		}
		token->text[length] = c;
	}
	token->type = TOKEN_STRING;
	token->end = at + 1;
	return 0;
}

static int lex_sign(const char *text, struct token *token, struct ktape_message *message)
{
	const char *at = text + token->offset;

	for (const struct sign *sign = signs; sign < signs + sizeof(signs) / sizeof(*sign);
	     sign++) {
		if (!strncmp(at, sign->text, strlen(sign->text))) {
			token->type = sign->type;
			token->op = sign->op;
			token->end = token->offset + strlen(sign->text);
			return 0;
		}
	}
	if (*at == '=')
		return filter_refuse(message, token->offset,
				     "write == to compare, or ~ to match a glob");
	if (*at == '|')
		return filter_refuse(message, token->offset, "write || for 'or'");
	return filter_refuse(
		message, token->offset,
		"this character has no meaning in a filter; a string needs quotes, as in comm ~ \"sh*\"");
}

/* Replaces @token, which starts out zeroed, with the one after it. */
int ktape_filter_lex(const char *text, struct token *token, struct ktape_message *message)
{
	const size_t offset = token->end + strspn(text + token->end, " \t\r\n");
	const char *at = text + offset;

	*token = (struct token){ .type = TOKEN_END, .offset = offset, .end = offset };
	if (!*at)
		return 0;
	if (is_one_of(*at, LETTERS "$"))
		return lex_name(text, token, message);
	if (is_one_of(at[*at == '-'], DIGITS))
		return lex_number(text, token, message);
	if (is_one_of(*at, "\"'"))
		return lex_string(text, token, message);
	return lex_sign(text, token, message);
}
