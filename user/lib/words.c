// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdio.h>

#include "lib/words.h"

void ktape_words_clear(struct ktape_message *message)
{
	if (!message)
		return;
	message->input = KTAPE_INPUT_NONE;
	message->column = 0;
	message->text[0] = '\0';
}

void ktape_words_point(struct ktape_message *message, enum ktape_input input, size_t offset)
{
	if (!message)
		return;
	message->input = input;
	message->column = offset + 1;
}

static __attribute__((format(printf, 2, 0))) void append(struct ktape_message *message,
							 const char *format, va_list args)
{
	const size_t length = strlen(message->text);

	vsnprintf(message->text + length, sizeof(message->text) - length, format, args);
}

void ktape_words_add(struct ktape_message *message, const char *format, ...)
{
	va_list args;

	if (!message)
		return;
	va_start(args, format);
	append(message, format, args);
	va_end(args);
}

void ktape_words_add_line(struct ktape_message *message, const char *format, ...)
{
	va_list args;

	if (!message)
		return;
	if (message->text[0])
		ktape_words_add(message, "\n");
	va_start(args, format);
	append(message, format, args);
	va_end(args);
}
