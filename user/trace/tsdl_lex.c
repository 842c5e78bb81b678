// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "trace/driver.h"
#include "trace/tsdl_lex.h"

#define MAX_WORD 1024
#define MAX_STRING (64 << 10)

bool lex_fail(struct lexer *lexer, const char *format, ...)
{
	va_list args;

	if (!lexer->error_at) {
		lexer->error_at = lexer->start;
		va_start(args, format);
		vsnprintf(lexer->error, sizeof(lexer->error), format, args);
		va_end(args);
	}
	lexer->kind = TOKEN_END;
	return false;
}

static void skip_blanks(struct lexer *lexer)
{
	for (;;) {
		const char *at = lexer->at, *end;

		lexer->start = at;
		if (at < lexer->end && (isspace((unsigned char)*at) || !*at)) {
			lexer->at++;
		} else if (at[0] == '/' && at[1] == '/') {
			lexer->at += strcspn(at, "\r\n");
		} else if (at[0] == '/' && at[1] == '*') {
			end = memmem(at + 2, lexer->end - at - 2, "*/", 2);
			if (!end)
				lex_fail(lexer, "a comment never ends");
			lexer->at = end ? end + 2 : lexer->end;
		} else {
			return;
		}
	}
}

static void take_name(struct lexer *lexer, enum token_kind kind, size_t length)
{
	lexer->kind = kind;
	lexer->name = pool_find_name(lexer->pool, lexer->at, length, true);
	lexer->at += length;
}

static void take_word(struct lexer *lexer)
{
	size_t length = 1;

	while (isalnum((unsigned char)lexer->at[length]) || lexer->at[length] == '_')
		length++;
	if (length > MAX_WORD)
		lex_fail(lexer, "a name is longer than %d bytes", MAX_WORD);
	else
		take_name(lexer, TOKEN_WORD, length);
}

static void take_number(struct lexer *lexer)
{
	char *end;

	errno = 0;
	lexer->kind = TOKEN_NUMBER;
	lexer->number = strtoull(lexer->at, &end, 0);
	lexer->at = end + strspn(end, "uUlL");
	if (errno || isalnum((unsigned char)*lexer->at))
		lex_fail(lexer, "this is no number of 64 bits");
}

static void take_string(struct lexer *lexer)
{
	const char *first = lexer->at + 1, *at = first;
	char *text;

	for (; at < lexer->end && *at != '"' && at - first < MAX_STRING; at++)
		at += *at == '\\' && at + 1 < lexer->end;
	if (*at != '"') {
		lex_fail(lexer, "a string does not end");
		return;
	}
	text = or_exit(strndup(first, at - first));
	unescape_text(text);
	lexer->kind = TOKEN_STRING;
	lexer->name = pool_name(lexer->pool, text);
	lexer->at = at + 1;
	free(text);
}

void lex_advance(struct lexer *lexer)
{
	unsigned char first;

	skip_blanks(lexer);
	first = *lexer->at;
	if (lexer->error_at || lexer->at == lexer->end)
		lexer->kind = TOKEN_END;
	else if (lexer->pool->size > MAX_METADATA_MEMORY)
		lex_fail(lexer, "the metadata takes more than %d MiB", MAX_METADATA_MEMORY >> 20);
	else if (isalpha(first) || first == '_')
		take_word(lexer);
	else if (isdigit(first))
		take_number(lexer);
	else if (first == '"')
		take_string(lexer);
	else if (!strncmp(lexer->at, "...", 3))
		take_name(lexer, TOKEN_SIGN, 3);
	else if (!strncmp(lexer->at, ":=", 2))
		take_name(lexer, TOKEN_SIGN, 2);
	else if (strchr("{}[]()<>;:,.=+-*", first))
		take_name(lexer, TOKEN_SIGN, 1);
	else
		lex_fail(lexer, "the byte 0x%02x has no place in TSDL", first);
}

void lex_begin(struct lexer *lexer, struct pool *pool, const char *text, size_t size, size_t from)
{
	*lexer =
		(struct lexer){ .pool = pool, .text = text, .end = text + size, .at = text + from };
	if (!strncmp(lexer->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		lexer->at += strlen(BYTE_ORDER_MARK);
	lex_advance(lexer);
}

bool lex_is(const struct lexer *lexer, const char *text)
{
	return (lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_SIGN) &&
	       !strcmp(lexer->name, text);
}

bool lex_take(struct lexer *lexer, const char *text)
{
	if (!lex_is(lexer, text))
		return false;
	lex_advance(lexer);
	return true;
}

static bool miss(struct lexer *lexer, const char *quote, const char *wanted)
{
	if (lexer->kind == TOKEN_END)
		return lex_fail(lexer, "it ends where %s%s%s should be", quote, wanted, quote);
	return lex_fail(lexer, "expected %s%s%s", quote, wanted, quote);
}

bool lex_expect(struct lexer *lexer, const char *text)
{
	return lex_take(lexer, text) || miss(lexer, "'", text);
}

bool lex_until(struct lexer *lexer, const char *text)
{
	return lexer->kind == TOKEN_END ? miss(lexer, "'", text) : !lex_take(lexer, text);
}

const char *lex_word(struct lexer *lexer)
{
	const char *word = lexer->name;

	if (lexer->kind != TOKEN_WORD) {
		miss(lexer, "", "a name");
		return "";
	}
	lex_advance(lexer);
	return word;
}

uint64_t lex_integer(struct lexer *lexer)
{
	const bool is_negative = !lex_take(lexer, "+") && lex_take(lexer, "-");
	const uint64_t number = lexer->number;

	if (lexer->kind != TOKEN_NUMBER)
		return miss(lexer, "", "a number");
	lex_advance(lexer);
	return is_negative ? -number : number;
}
