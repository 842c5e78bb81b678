// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "timeline/out.h"

#define LONGEST_ESCAPE 6

struct out *out_open(FILE *file, enum quoting quoting)
{
	struct out *out = or_exit(malloc(sizeof(*out)));

	out->file = file;
	out->quoting = quoting;
	out->at = out->buffer;
	return out;
}

void out_flush(struct out *out)
{
	fwrite(out->buffer, 1, out->at - out->buffer, out->file);
	fflush(out->file);
	out->at = out->buffer;
}

void out_close(struct out *out)
{
	out_flush(out);
	free(out);
}

void out_bytes(struct out *out, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		char *to = out_room(out);
		const size_t step =
			MIN(size - done, (size_t)(out->buffer + sizeof(out->buffer) - to));

		out->at = mempcpy(to, (const char *)data + done, step);
		done += step;
	}
}

void out_format(struct out *out, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	out_text(out, text);
	free(text);
}

char *put_digits(char *to, uint32_t number, unsigned int count)
{
	static const char pairs[][20] = {
		"00010203040506070809", "10111213141516171819", "20212223242526272829",
		"30313233343536373839", "40414243444546474849", "50515253545556575859",
		"60616263646566676869", "70717273747576777879", "80818283848586878889",
		"90919293949596979899",
	};
	char *at = to + count;

	for (; at - to >= 2; number /= 100) {
		at -= 2;
		memcpy(at, (const char *)pairs + 2 * (number % 100), 2);
	}
	if (at > to)
		*to = '0' + number;
	return to + count;
}

char *put_decimal(char *to, uint64_t number)
{
	unsigned int count = 1;

	if (number >= 100000000)
		return put_digits(put_decimal(to, number / 100000000), number % 100000000, 8);
	for (uint32_t bound = 10; number >= bound; bound *= 10)
		count++;
	return put_digits(to, number, count);
}

char *put_radix(char *to, uint64_t number, unsigned int bits_per_digit)
{
	char *end = to + (63 - __builtin_clzll(number | 1)) / bits_per_digit + 1;

	for (char *at = end; at > to; number >>= bits_per_digit)
		*--at = "0123456789abcdef"[number & ((1U << bits_per_digit) - 1)];
	return end;
}

/* The length of a well-formed character beyond ASCII that is fit to show, or 0. */
static size_t character_length(const uint8_t *at, size_t left)
{
	static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const size_t length = __builtin_clz(~((uint32_t)*at << 24));
	uint32_t code = *at & 0x7f >> length;

	if (length < 2 || length > 4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code & ~0x7ffU) == 0xd800)
		return 0;
	/* These break lines, or turn the rest of one around. */
	return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ? 0 :
											  length;
}

static char *put_escape(char *to, uint8_t byte, enum quoting quoting)
{
	static const char plain[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *known = byte ? strchr(plain, byte) : NULL;

	if (byte == '<' && quoting != FOR_HTML) {
		*to = byte;
		return to + 1;
	}
	*to++ = '\\';
	if (known) {
		*to = letters[known - plain];
		return to + 1;
	}
	to = stpcpy(to, quoting == FOR_TERMINAL ? "x" : "u00");
	return put_radix(put_radix(to, byte >> 4, 4), byte & 0xf, 4);
}

void out_escaped(struct out *out, const char *text, size_t length)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length;

	while (at < end) {
		const uint8_t *pause = at + MIN(end - at, OUT_STEP / LONGEST_ESCAPE - 1);
		char *to = out_room(out);

		while (at < pause) {
			const uint8_t byte = *at;
			size_t size;

			if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' &&
			    byte != '<') {
				*to++ = *at++;
				continue;
			}
			size = character_length(at, end - at);
			to = size ? mempcpy(to, at, size) : put_escape(to, byte, out->quoting);
			at += size ?: 1;
		}
		out->at = to;
	}
}

void out_quoted(struct out *out, const char *text, size_t length)
{
	out_char(out, '"');
	out_escaped(out, text, length);
	out_char(out, '"');
}

void out_duration(struct out *out, int width, int64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	unsigned int unit = 0;
	double value = ns;

	for (; value >= 999.5 && unit < 3; unit++)
		value /= 1000;
	out_format(out, "%*.*f %-*s", MAX(width - 3, 0),
		   !unit || value >= 99.95 ? 0 :
		   value >= 9.995	   ? 1 :
					     2,
		   value, width ? 2 : 0, units[unit]);
}
