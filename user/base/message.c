// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "base/message.h"

#define ERASE_LINE "\r\033[K"

static const char *speaker;
static bool uses_syslog;
static _Atomic bool shows_progress;

static void print(const char *format, va_list args, const char *end)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		return;
	if (uses_syslog)
		syslog(LOG_WARNING, "%s", text);
	else
		fprintf(stderr, "%s%s: %s%s", shows_progress ? ERASE_LINE : "",
			speaker ?: program_invocation_short_name, text, end);
	free(text);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print(format, args, "\n");
	va_end(args);
	shows_progress = false;
}

/* For a terminal: the next message replaces this one. */
void say_progress(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print(format, args, "");
	va_end(args);
	shows_progress = true;
}

void erase_progress(void)
{
	if (shows_progress)
		fputs(ERASE_LINE, stderr);
	shows_progress = false;
}

void say_as(const char *name)
{
	speaker = name;
}

void say_to_syslog(void)
{
	openlog(program_invocation_short_name, LOG_PID, LOG_DAEMON);
	uses_syslog = true;
}
