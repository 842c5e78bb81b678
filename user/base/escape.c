// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/escape.h"

char *escape_text(const char *text)
{
	char *escaped = or_exit(malloc(strlen(text) * strlen("\\u0000") + 1)), *to = escaped;

	for (; *text; text++) {
		const unsigned char byte = *text;

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
			to += sprintf(to, "\\u%04x", byte);
		else
			*to++ = byte;
	}
	*to = '\0';
	return or_exit(realloc(escaped, to + 1 - escaped));
}

/* Takes what follows a backslash. */
static char take_escape(const char **from)
{
	static const char letters[] = "abefnrtv", values[] = "\a\b\033\f\n\r\t\v";
	const char *letter = strchr(letters, **from), *start = *from;
	unsigned int value = 0;

	while (*from < start + 3 && **from >= '0' && **from <= '7')
		value = value * 8 + *(*from)++ - '0';
	if (*from > start)
		return value;
	++*from;
	return letter ? values[letter - letters] : *start;
}

void unescape_text(char *text)
{
	const char *from = text;

	while (*from) {
		const char byte = *from++;

		*text++ = byte == '\\' && *from ? take_escape(&from) : byte;
	}
	*text = '\0';
}
