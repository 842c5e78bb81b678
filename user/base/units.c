// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/units.h"

#define MAX_FRACTION_SCALE 1000000000

static const char size_letters[] = "KMGT";

/* Reads digits, and returns what follows them, or NULL. */
static const char *read_number(const char *text, uint64_t *number)
{
	if (!isdigit((unsigned char)*text))
		return NULL;
	for (*number = 0; isdigit((unsigned char)*text); text++) {
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *text - '0', number))
			return NULL;
	}
	return text;
}

/* Multiplies a decimal such as 1.5 by what @unit_value makes of the text after it. */
static bool parse_quantity(const char *text, uint64_t (*unit_value)(const char *), uint64_t *value)
{
	uint64_t whole, fraction = 0, scale = 1, unit;
	__uint128_t result;

	text = read_number(text, &whole);
	if (!text)
		return false;
	if (*text == '.') {
		for (text++; isdigit((unsigned char)*text) && scale < MAX_FRACTION_SCALE; text++) {
			fraction = fraction * 10 + (*text - '0');
			scale *= 10;
		}
	}
	unit = unit_value(text + strspn(text, " "));
	result = (__uint128_t)whole * unit + (__uint128_t)fraction * unit / scale;
	*value = result;
	return result && result <= INT64_MAX;
}

static uint64_t size_unit(const char *unit)
{
	const char *letter = *unit ? strchr(size_letters, toupper((unsigned char)*unit)) : NULL;

	if (!letter)
		return !*unit || !strcasecmp(unit, "B");
	if (unit[1] && strcasecmp(unit + 1, "B") && strcasecmp(unit + 1, "iB"))
		return 0;
	return 1024ULL << 10 * (letter - size_letters);
}

static uint64_t count_unit(const char *unit)
{
	const char *letter = *unit ? strchr(size_letters, toupper((unsigned char)*unit)) : NULL;
	uint64_t value = 1;

	if (!letter || unit[1])
		return !*unit;
	for (long i = letter - size_letters; i >= 0; i--)
		value *= 1000;
	return value;
}

/* K, M, G and T are powers of 1,000 here. */
bool parse_count(const char *text, uint64_t *count)
{
	return parse_quantity(text, count_unit, count);
}

static uint64_t time_unit(const char *unit)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", NSEC_PER_SEC },
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", NSEC_PER_SEC },
		{ "m", 60ULL * NSEC_PER_SEC },
		{ "min", 60ULL * NSEC_PER_SEC },
		{ "h", 3600ULL * NSEC_PER_SEC },
		{ "d", 86400ULL * NSEC_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(unit, units[i].name))
			return units[i].ns;
	}
	return 0;
}

bool parse_number(const char *text, uint64_t *number)
{
	text = read_number(text, number);
	return text && !*text;
}

/* Not zero. K, M, G and T are powers of 1024, with or without B or iB. */
bool parse_size(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, size_unit, bytes);
}

/* Not zero. Seconds, unless a unit follows. */
bool parse_duration(const char *text, uint64_t *ns)
{
	return parse_quantity(text, time_unit, ns);
}

/* Adds a list such as "0,2-5". */
bool parse_cpus(const char *text, struct cpu_list *cpus)
{
	do {
		uint64_t first = 0, last;

		text = read_number(text + strspn(text, " "), &first);
		last = first;
		if (text && *text == '-')
			text = read_number(text + 1, &last);
		if (!text || last < first || last >= MAX_CPUS)
			return false;
		for (uint64_t cpu = first; cpu <= last; cpu++) {
			cpus->count += !(cpus->bits[cpu / 8] >> cpu % 8 & 1);
			cpus->bits[cpu / 8] |= 1 << cpu % 8;
		}
	} while (*text++ == ',');
	return !text[-1];
}

/* Such as "1.5 MiB". */
struct short_text format_size(uint64_t bytes)
{
	double value = (double)bytes / 1024;
	const char *letter = size_letters;
	struct short_text out;

	for (; value >= 1024 && letter[1]; letter++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.1f %ciB", value, *letter);
	return out;
}

/* Exact, and fit to be typed: such as "256K". */
struct short_text format_size_option(uint64_t bytes)
{
	struct short_text out;
	int steps = 0;

	for (; bytes && bytes % 1024 == 0 && size_letters[steps]; steps++)
		bytes /= 1024;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%.*s", bytes, !!steps,
		 size_letters + (steps ? steps - 1 : 0));
	return out;
}
