/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tokens of TSDL, the language of CTF's metadata. After an error there are no more. */
#ifndef KTAPE_TRACE_TSDL_LEX_H
#define KTAPE_TRACE_TSDL_LEX_H

#include <stdint.h>

#include "trace/pool.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_SIGN,
};

struct lexer {
	struct pool *pool;
	const char *text; /* with a NUL at @end */
	const char *end;
	const char *at;

	enum token_kind kind;
	const char *start;
	const char *name; /* in the pool, unless it is a number */
	uint64_t number;

	const char *error_at; /* NULL for none */
	char error[160];
};

void lex_begin(struct lexer *lexer, struct pool *pool, const char *text, size_t size, size_t from);
void lex_advance(struct lexer *lexer);
/* Only the first error is kept. Is false. */
__attribute__((format(printf, 2, 3), cold)) bool lex_fail(struct lexer *lexer, const char *format,
							  ...);

/* @text is a word or a sign. */
bool lex_is(const struct lexer *lexer, const char *text);
bool lex_take(struct lexer *lexer, const char *text);
bool lex_expect(struct lexer *lexer, const char *text);
/* These fail if the token is something else, and then give "" or 0. */
const char *lex_word(struct lexer *lexer);
uint64_t lex_integer(struct lexer *lexer);
/* Takes @text if it is next. False at an error too, so that it can end a loop. */
bool lex_until(struct lexer *lexer, const char *text);

#endif /* KTAPE_TRACE_TSDL_LEX_H */
