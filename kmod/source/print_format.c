// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A field's type does not say whether its bytes are text, or its value an address.
 * The tracepoint's print format does. That is a printf format in quotes, and then
 * C expressions that name fields as REC->name or as __get_something(name).
 */
#include <linux/ctype.h>
#include <linux/string.h>

#include "source/print_format.h"

/* @at is on an opening quote. Returns where its string or character ends. */
static const char *skip_literal(const char *at)
{
	const char quote = *at++;

	while (*at && *at != quote)
		at += at[0] == '\\' && at[1] ? 2 : 1;
	return at;
}

/* Returns the comma after the expression at @at, or the final NUL. */
static const char *skip_expression(const char *at)
{
	int depth = 0;

	for (; *at && (depth || *at != ','); at += !!*at) {
		if (*at == '"' || *at == '\'')
			at = skip_literal(at);
		else if (*at == '(' || *at == '{')
			depth++;
		else if (*at == ')' || *at == '}')
			depth--;
	}
	return at;
}

static size_t name_length(const char *at)
{
	size_t length = 0;

	while (isalnum(at[length]) || at[length] == '_')
		length++;
	return length;
}

/* The first word on a field counts, unless another shows it as text. */
static void note(const struct ktape_fields *fields, enum ktape_shown *shown, const char *name,
		 bool is_dynamic, enum ktape_shown how)
{
	const size_t length = name_length(name);
	u32 i;

	/* What is done with a part says nothing of whether the whole is text. */
	if ((name[length] == '[' || name[length] == '.') && how == KTAPE_SHOWN_TEXT)
		return;
	for (i = 0; i < fields->count; i++) {
		const struct ktape_field *field = &fields->list[i];

		if (!strncmp(field->name, name, length) && !field->name[length] &&
		    (field->place > KTAPE_PLACE_ARRAY) == is_dynamic &&
		    (!shown[i] || how == KTAPE_SHOWN_TEXT))
			shown[i] = how;
	}
}

/* Notes the fields in one expression, which is printed with @conversion. */
static void read_expression(const char *at, const char *end, char conversion,
			    const struct ktape_fields *fields, enum ktape_shown *shown)
{
	enum ktape_shown how = strchr("pxX", conversion) ? KTAPE_SHOWN_HEX : KTAPE_SHOWN_NUMBER;

	if (conversion == 's')
		how = KTAPE_SHOWN_TEXT;
	while (at < end) {
		const size_t length = name_length(at);

		if (str_has_prefix(at, "REC->")) {
			note(fields, shown, at + strlen("REC->"), false, how);
		} else if (str_has_prefix(at, "__get_") && at[length] == '(') {
			const bool is_mask = strnstr(at, "mask", length);

			if (!strnstr(at, "_len", length))
				note(fields, shown, skip_spaces(at + length + 1), true,
				     is_mask ? KTAPE_SHOWN_HEX : how);
		} else if (str_has_prefix(at, "__print_symbolic")) {
			how = KTAPE_SHOWN_NUMBER;
		} else if (str_has_prefix(at, "__print_")) {
			how = KTAPE_SHOWN_HEX;
		} else if (length && at[length] == '(' && how == KTAPE_SHOWN_TEXT) {
			/* Some function makes the text, out of who knows what. */
			how = KTAPE_SHOWN_NOT;
		}
		at += length ?: 1;
	}
}

/* Sets @shown, which starts zeroed, for each field that @format prints. Names and places are set. */
void ktape_print_format_read(const char *format, const struct ktape_fields *fields,
			     enum ktape_shown *shown)
{
	const char *format_end = skip_expression(format);
	const char *argument = format_end;

	while (*argument && (format = strnchr(format, format_end - format, '%'))) {
		const size_t length = strspn(format + 1, "-+ #0123456789.*hlLzZjt") + 1;
		const char conversion = format[length];
		size_t i;

		if (format + length >= format_end)
			break;
		for (i = 1; i < length; i++) {
			if (format[i] == '*' && *argument)
				argument = skip_expression(argument + 1);
		}
		format += length + 1;
		if (conversion != '%' && *argument) {
			const char *start = argument + 1;

			argument = skip_expression(start);
			read_expression(start, argument, conversion, fields, shown);
		}
	}
}
