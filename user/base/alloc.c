// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

void *or_exit(void *allocated)
{
	if (allocated)
		return allocated;
	say("out of memory; choose less of the trace with --stream");
	exit(EXIT_FAILURE);
}

void *grow(void *array, size_t count, size_t element_size)
{
	if (array && count & (count - 1))
		return array;
	return or_exit(reallocarray(array, count ? 2 * count : 1, element_size));
}

char *format_list(const char *format, va_list args)
{
	char *text;

	return or_exit(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	return text;
}
