// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "read/problems.h"

void problem(struct problems *problems, const char *format, ...)
{
	va_list args;
	char *text;

	if (problems->count++ >= MAX_SHOWN_PROBLEMS)
		return;
	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	problems->shown[problems->count - 1] = text;
	if (problems->is_quiet)
		return;
	fflush(stdout);
	say("%s", text);
}

void problems_free(struct problems *problems)
{
	for (unsigned int i = 0; i < MAX_SHOWN_PROBLEMS; i++)
		free(problems->shown[i]);
}
