/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Moments, as people type and read them. */
#ifndef KTAPE_TIMELINE_TIMES_H
#define KTAPE_TIMELINE_TIMES_H

#include "trace/trace.h"

enum time_style {
	TIME_WALL, /* seconds */
	TIME_MONOTONIC,
	TIME_RELATIVE,
	TIME_DATE,
};

enum moment_kind {
	MOMENT_NONE,
	MOMENT_AS_SHOWN,
	MOMENT_AFTER_START,
	MOMENT_BEFORE_END,
	MOMENT_DATE,
};

struct moment {
	enum moment_kind kind;
	int64_t ns;
};

struct time_printer {
	enum time_style style;
	int64_t origin; /* of relative times */
	int64_t second; /* that @prefix shows */
	size_t length; /* 0 before the first time */
	char prefix[40];
};

struct time_text {
	char text[64];
};

/* Seconds, perhaps with a sign, or with a unit from ns to h; or a date and time. */
bool parse_moment(const char *text, struct moment *moment);
/* Takes sizeof(struct time_text) bytes at most, and returns their end. */
char *put_time(char *to, struct time_printer *printer, int64_t time);
struct time_text format_time(struct time_printer *printer, int64_t time);

#endif /* KTAPE_TIMELINE_TIMES_H */
