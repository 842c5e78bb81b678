/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the tokens of TSDL off the front of a text. What does not match is left there. */
#ifndef KTAPE_READ_TEXT_H
#define KTAPE_READ_TEXT_H

#include <stdbool.h>
#include <stdint.h>

struct text {
	const char *at;
	const char *end;
};

bool text_is_over(struct text *text);
/* A space in @tokens stands for any white space, or none. */
bool text_take(struct text *text, const char *tokens);
bool text_take_word(struct text *text, struct text *word);
bool text_take_number(struct text *text, uint64_t max, uint64_t *number);
bool text_skip_string(struct text *text);
bool text_equals(struct text a, struct text b);

#endif /* KTAPE_READ_TEXT_H */
