/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text on its way to a file, made faster than printf() can. */
#ifndef KTAPE_TIMELINE_OUT_H
#define KTAPE_TIMELINE_OUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OUT_SIZE (64 << 10)
#define OUT_STEP 256 /* this much may be written after out_room() */

enum quoting {
	FOR_TERMINAL,
	FOR_JSON,
	FOR_HTML, /* JSON inside a script element */
};

struct out {
	FILE *file;
	enum quoting quoting;
	char *at;
	char buffer[OUT_SIZE + OUT_STEP];
};

struct out *out_open(FILE *file, enum quoting quoting);
void out_flush(struct out *out);
/* Whether the writes have failed is for the file to say. */
void out_close(struct out *out);

void out_bytes(struct out *out, const void *data, size_t size);
__attribute__((format(printf, 2, 3))) void out_format(struct out *out, const char *format, ...);
/* Valid UTF-8 stays as it is, less the control characters. */
void out_escaped(struct out *out, const char *text, size_t length);
void out_quoted(struct out *out, const char *text, size_t length);
/* In the unit that suits it, to three digits or more, on the right of @width columns. */
void out_duration(struct out *out, int width, int64_t ns);

/* These return the end of what they wrote. */
char *put_decimal(char *to, uint64_t number);
char *put_digits(char *to, uint32_t number, unsigned int count);
char *put_radix(char *to, uint64_t number, unsigned int bits_per_digit);

static inline char *put_signed(char *to, int64_t number)
{
	*to = '-';
	return put_decimal(to + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static inline char *out_room(struct out *out)
{
	if (out->at >= out->buffer + OUT_SIZE)
		out_flush(out);
	return out->at;
}

static inline void out_char(struct out *out, char character)
{
	*out_room(out) = character;
	out->at++;
}

/* For the program's own words. */
static inline void out_text(struct out *out, const char *text)
{
	if (__builtin_constant_p(strlen(text)) && strlen(text) <= OUT_STEP)
		out->at = mempcpy(out_room(out), text, strlen(text));
	else
		out_bytes(out, text, strlen(text));
}

static inline void out_signed(struct out *out, int64_t number)
{
	out->at = put_signed(out_room(out), number);
}

static inline void out_string(struct out *out, const char *text)
{
	out_quoted(out, text, strlen(text));
}

static inline void out_name(struct out *out, const char *text)
{
	out_escaped(out, text, strlen(text));
}

#endif /* KTAPE_TIMELINE_OUT_H */
