// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "timeline/print.h"

/* JSON's readers round large numbers, so an address is a string there. */
static void print_number(struct out *out, const struct value *value)
{
	const struct type *type = value->type;
	const bool is_json = out->quoting != FOR_TERMINAL;
	char *to;

	if (type->base == 10 || (is_json && type->base != 16)) {
		print_integer(out, value);
		return;
	}
	to = out_room(out);
	*to = '"';
	to += is_json;
	*to++ = '0';
	*to++ = type->base == 16 ? 'x' : type->base == 8 ? 'o' : 'b';
	to = put_radix(to, value->u & (UINT64_MAX >> (64 - type->bits)), __builtin_ctz(type->base));
	*to = '"';
	out->at = to + is_json;
}

static void print_enum(struct out *out, const struct value *value)
{
	const struct label *label = value_label(value);

	if (out->quoting == FOR_TERMINAL) {
		print_number(out, value);
		if (!label)
			return;
		out_char(out, '(');
		out_name(out, label->name);
		out_char(out, ')');
		return;
	}
	out_text(out, "{\"value\": ");
	print_number(out, value);
	out_text(out, ", \"label\": ");
	if (label)
		out_string(out, label->name);
	else
		out_text(out, "null");
	out_char(out, '}');
}

/* With as few digits as give the same number back. */
static void print_float(struct out *out, const struct value *value)
{
	const bool is_single = value->type->bits == 32;
	char text[40];

	for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value->real);
		if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value->real)
			break;
	}
	if (isfinite(value->real) || out->quoting == FOR_TERMINAL)
		out_text(out, text);
	else
		out_string(out, text);
}

static void print_bytes(struct out *out, const struct value *value)
{
	const char *quote = out->quoting == FOR_TERMINAL ? "" : "\"";

	out_text(out, quote);
	for (uint32_t i = 0; i < value->count; i++) {
		const uint8_t byte = value->text[i];

		out->at = put_radix(put_radix(out_room(out), byte >> 4, 4), byte & 0xf, 4);
	}
	out_text(out, quote);
}

static void print_list(struct out *out, const struct value *value)
{
	const bool is_struct = value->type->kind == TYPE_STRUCT;

	out_char(out, is_struct ? '{' : '[');
	for (uint32_t i = 0; i < value->count; i++) {
		if (i && (!is_struct || out->quoting != FOR_TERMINAL))
			out_char(out, ',');
		if (i)
			out_char(out, ' ');
		if (is_struct)
			print_member(out, value->type->members[i].name, &value->items[i]);
		else
			print_value(out, &value->items[i]);
	}
	out_char(out, is_struct ? '}' : ']');
}

void print_value(struct out *out, const struct value *value)
{
	switch (value->type->kind) {
	case TYPE_INTEGER:
		(value->type->count ? print_enum : print_number)(out, value);
		break;
	case TYPE_FLOAT:
		print_float(out, value);
		break;
	case TYPE_STRING:
	case TYPE_TEXT:
		out_quoted(out, value->text, value->count);
		break;
	case TYPE_BYTES:
		print_bytes(out, value);
		break;
	case TYPE_ARRAY:
	case TYPE_STRUCT:
		print_list(out, value);
		break;
	case TYPE_VARIANT:
		print_value(out, value->items);
	}
}

void print_id(struct out *out, int32_t id)
{
	if (id != NO_ID)
		out_signed(out, id);
	else if (out->quoting == FOR_TERMINAL)
		out_char(out, '?');
	else
		out_text(out, "null");
}

void print_identity(struct out *out, const struct identity *task)
{
	out_name(out, *task->name ? task->name : "?");
	out_char(out, '/');
	if (task->tid == NO_ID)
		out_char(out, '?');
	else
		out_signed(out, task->tid);
}

void print_identity_members(struct out *out, const struct identity *task)
{
	out_text(out, "\"tid\": ");
	print_id(out, task->tid);
	out_text(out, ", \"pid\": ");
	print_id(out, task->pid);
	out_text(out, ", \"comm\": ");
	if (*task->name)
		out_string(out, task->name);
	else
		out_text(out, "null");
}
