// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <string.h>

#include "read/text.h"

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static void skip_space(struct text *text)
{
	while (text->at < text->end && isspace((unsigned char)*text->at))
		text->at++;
}

bool text_is_over(struct text *text)
{
	skip_space(text);
	return text->at == text->end;
}

bool text_take(struct text *text, const char *tokens)
{
	struct text rest;

	skip_space(text);
	for (rest = *text; *tokens; tokens++) {
		if (*tokens == ' ') {
			skip_space(&rest);
			continue;
		}
		if (rest.at == rest.end || *rest.at++ != *tokens)
			return false;
		if (is_in_word(*tokens) && !is_in_word(tokens[1]) && rest.at < rest.end &&
		    is_in_word(*rest.at))
			return false;
	}
	*text = rest;
	return true;
}

bool text_take_word(struct text *text, struct text *word)
{
	if (text_is_over(text) || isdigit((unsigned char)*text->at))
		return false;
	word->at = text->at;
	while (text->at < text->end && is_in_word(*text->at))
		text->at++;
	word->end = text->at;
	return word->at < word->end;
}

bool text_take_number(struct text *text, uint64_t max, uint64_t *number)
{
	const char *at;

	skip_space(text);
	*number = 0;
	for (at = text->at; at < text->end && isdigit((unsigned char)*at); at++) {
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *at - '0', number))
			return false;
	}
	/* A leading zero would make it octal. */
	if (at == text->at || *number > max || (*text->at == '0' && at > text->at + 1))
		return false;
	text->at = at;
	return true;
}

bool text_skip_string(struct text *text)
{
	bool is_escaped = false;

	if (text_is_over(text) || *text->at != '"')
		return false;
	for (const char *at = text->at + 1; at < text->end && *at && *at != '\n'; at++) {
		if (*at == '"' && !is_escaped) {
			text->at = at + 1;
			return true;
		}
		is_escaped = *at == '\\' && !is_escaped;
	}
	return false;
}

bool text_equals(struct text a, struct text b)
{
	return a.end - a.at == b.end - b.at && *a.at == *b.at && !memcmp(a.at, b.at, a.end - a.at);
}
