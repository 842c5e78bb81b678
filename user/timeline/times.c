// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <time.h>

#include "base/array.h"
#include "timeline/out.h"
#include "timeline/times.h"

/* Takes any ".DIGITS" as billionths. */
static int64_t take_fraction(const char **text)
{
	int64_t fraction = 0, scale = NSEC_PER_SEC;

	if (**text != '.' && **text != ',')
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
		scale /= 10;
		fraction += (**text - '0') * scale;
	}
	return fraction;
}

static bool parse_date(const char *text, struct moment *moment)
{
	struct tm date = { .tm_isdst = -1 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);
	__int128_t time;

	rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%H:%M:%S", &date) :
							NULL;
	if (!rest)
		return false;
	time = take_fraction(&rest);
	if (!*rest) {
		time += (__int128_t)mktime(&date) * NSEC_PER_SEC;
	} else {
		rest = strptime(rest, "%z", &date);
		time -= (__int128_t)date.tm_gmtoff * NSEC_PER_SEC;
		time += (__int128_t)timegm(&date) * NSEC_PER_SEC;
	}
	*moment = (struct moment){ MOMENT_DATE, time };
	return rest && !*rest && time > TIME_MIN && time < TIME_MAX;
}

static int64_t unit_of(const char *text)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = {
		{ "", NSEC_PER_SEC },
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", NSEC_PER_SEC },
		{ "m", 60LL * NSEC_PER_SEC },
		{ "min", 60LL * NSEC_PER_SEC },
		{ "h", 3600LL * NSEC_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(text + strspn(text, " "), units[i].name))
			return units[i].ns;
	}
	return 0;
}

bool parse_moment(const char *text, struct moment *moment)
{
	const char *at = text + (*text == '+' || *text == '-');
	__int128_t time = 0;
	int64_t unit;

	if (!isdigit((unsigned char)at[*at == '.']))
		return false;
	for (; isdigit((unsigned char)*at) && time < TIME_MAX; at++)
		time = 10 * time + (*at - '0');
	if (*at == '-')
		return parse_date(text, moment);
	if (*at == ',')
		return false;
	time = time * NSEC_PER_SEC + take_fraction(&at);
	unit = unit_of(at);
	time = time / NSEC_PER_SEC * unit + time % NSEC_PER_SEC * unit / NSEC_PER_SEC;
	moment->kind = *text == '+' ? MOMENT_AFTER_START :
		       *text == '-' ? MOMENT_BEFORE_END :
				      MOMENT_AS_SHOWN;
	moment->ns = time;
	return unit && time < TIME_MAX;
}

static void set_second(struct time_printer *printer, time_t second)
{
	struct tm date;

	printer->second = second;
	if (printer->style == TIME_DATE && localtime_r(&second, &date))
		printer->length =
			strftime(printer->prefix, sizeof(printer->prefix), "%FT%T", &date);
	else
		printer->length = put_decimal(printer->prefix, second) - printer->prefix;
	printer->prefix[printer->length++] = '.';
}

char *put_time(char *to, struct time_printer *printer, int64_t time)
{
	int64_t second;

	time -= printer->origin;
	if (time < 0 && printer->style != TIME_DATE) {
		*to++ = '-';
		time = -time;
	}
	second = time / NSEC_PER_SEC - (time % NSEC_PER_SEC < 0);
	if (second != printer->second || !printer->length)
		set_second(printer, second);
	memcpy(to, printer->prefix, sizeof(printer->prefix));
	return put_digits(to + printer->length, time - second * NSEC_PER_SEC, 9);
}

struct time_text format_time(struct time_printer *printer, int64_t time)
{
	struct time_text shown;

	*put_time(shown.text, printer, time) = '\0';
	return shown;
}
