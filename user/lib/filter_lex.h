/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cuts a filter's text into tokens. */
#ifndef KTAPE_FILTER_LEX_H
#define KTAPE_FILTER_LEX_H

#include "lib/filter.h"

enum token_type {
	TOKEN_END,
	TOKEN_NAME,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_OPEN,
	TOKEN_CLOSE,
	TOKEN_NOT,
	TOKEN_MASK,
	TOKEN_LOGIC,
	TOKEN_COMPARE,
	TOKEN_GLOB,
};

struct token {
	enum token_type type;
	size_t offset;
	size_t end;
	enum filter_op op; /* of the last three types */
	struct filter_integer number;
	char text[KTAPE_OPERAND_TEXT_SIZE]; /* a name, or a string without its quotes and escapes */
};

int ktape_filter_lex(const char *text, struct token *token, struct ktape_message *message);

#endif /* KTAPE_FILTER_LEX_H */
