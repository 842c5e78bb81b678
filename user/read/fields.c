// SPDX-License-Identifier: GPL-2.0-or-later
/* The reverse of add_struct() in kmod/format/tsdl.c. */
#include <limits.h>
#include <stddef.h>
#include <sys/param.h>

#include <ktape/uapi.h>

#include "read/fields.h"

#define MAX_DEPTH 8

struct parser {
	struct text *text;
	const struct ctf_aliases *aliases;
	struct ctf_fields *fields;
};

/* What matters of a struct's members to the one after them. */
struct members {
	const struct ctf_field *last;
	struct text last_name;
	uint32_t loose_bits;
};

static bool parse_alignment(struct text *text, uint8_t *bytes)
{
	uint64_t bits;

	if (!text_take_number(text, 64, &bits))
		return false;
	*bytes = bits / CHAR_BIT;
	return bits == 1 || (*bytes && powerof2(bits));
}

static bool parse_integer(struct text *text, struct ctf_field *field)
{
	uint64_t bits;

	if (!text_take(text, "integer { size =") || !text_take_number(text, 64, &bits) || !bits ||
	    !text_take(text, "; align =") || !parse_alignment(text, &field->alignment) ||
	    !(text_take(text, "; signed = false ;") || text_take(text, "; signed = true ;")))
		return false;
	field->bits = bits;
	if (field->alignment && (bits % CHAR_BIT || bits / CHAR_BIT % field->alignment))
		return false;
	return text_take(text, "}") || text_take(text, "base = 16 ; }") ||
	       text_take(text, "encoding = UTF8 ; }") ||
	       text_take(text, "map = clock.monotonic.value ; }");
}

bool ctf_parse_alias(struct text *text, struct ctf_aliases *aliases)
{
	struct ctf_alias alias = { .type = { .kind = CTF_NUMBERS, .count = 1 } };

	if (aliases->count == CTF_MAX_ALIASES || !parse_integer(text, &alias.type) ||
	    !text_take(text, ":=") || !text_take_word(text, &alias.name))
		return false;
	aliases->list[aliases->count++] = alias;
	return text_take(text, ";");
}

static bool parse_integer_or_alias(struct parser *parser, struct ctf_field *field)
{
	const struct ctf_aliases *aliases = parser->aliases;
	struct text rest = *parser->text, name;

	if (!text_take_word(&rest, &name))
		return false;
	for (uint32_t i = 0; i < aliases->count; i++) {
		if (text_equals(name, aliases->list[i].name)) {
			*field = aliases->list[i].type;
			*parser->text = rest;
			return true;
		}
	}
	return parse_integer(parser->text, field);
}

static bool parse_float(struct text *text, struct ctf_field *field)
{
	if (text_take(text, "{ exp_dig = 8 ; mant_dig = 24 ; align ="))
		field->bits = 32;
	else if (text_take(text, "{ exp_dig = 11 ; mant_dig = 53 ; align ="))
		field->bits = 64;
	else
		return false;
	return parse_alignment(text, &field->alignment) && field->alignment &&
	       field->alignment <= field->bits / CHAR_BIT && text_take(text, "; }");
}

static bool skip_labels(struct text *text)
{
	uint64_t value;

	if (!text_take(text, "{"))
		return false;
	do {
		if (!text_skip_string(text) || !(text_take(text, "= -") || text_take(text, "=")) ||
		    !text_take_number(text, UINT64_MAX, &value) || !text_take(text, ","))
			return false;
	} while (!text_take(text, "}"));
	return true;
}

static bool parse_simple_type(struct parser *parser, struct ctf_field *field)
{
	struct text *text = parser->text;

	if (text_take(text, "string")) {
		*field = (struct ctf_field){ .kind = CTF_STRING, .alignment = 1 };
		return true;
	}
	*field = (struct ctf_field){ .kind = CTF_NUMBERS, .count = 1 };
	if (text_take(text, "floating_point"))
		return parse_float(text, field);
	if (text_take(text, "enum :"))
		return parse_integer_or_alias(parser, field) && skip_labels(text);
	return parse_integer_or_alias(parser, field);
}

static bool is_length(const struct ctf_field *field)
{
	return field->kind == CTF_NUMBERS && field->count == 1 && field->alignment &&
	       (field->bits == 32 || field->bits == 64);
}

/* What is between the brackets. */
static bool parse_count(struct text *text, struct ctf_field *field, const struct members *before)
{
	struct text name;
	uint64_t count;

	if (field->kind != CTF_NUMBERS || !field->alignment)
		return false;
	if (text_take_number(text, KTAPE_MAX_PACKET_SIZE, &count)) {
		field->count = count;
		return true;
	}
	field->kind = CTF_SEQUENCE;
	return before->last && is_length(before->last) &&
	       field->alignment <= before->last->alignment && text_take_word(text, &name) &&
	       text_equals(name, before->last_name);
}

/* What follows a member's type. */
static bool parse_declarator(struct text *text, struct ctf_field *field, struct members *members)
{
	struct text name;

	if ((field->alignment && members->loose_bits) || !text_take_word(text, &name))
		return false;
	if (text_take(text, "[") && !(parse_count(text, field, members) && text_take(text, "]")))
		return false;
	*members = (struct members){ field, name, (members->loose_bits + field->bits) % CHAR_BIT };
	return text_take(text, ";");
}

static struct ctf_field *add_field(struct ctf_fields *fields)
{
	return fields->count < CTF_MAX_FIELDS ? &fields->list[fields->count++] : NULL;
}

/* What follows "struct {". */
static bool parse_struct(struct parser *parser, struct ctf_field *outer, unsigned int depth)
{
	const uint32_t first = parser->fields->count;
	struct text *text = parser->text;
	struct members members = {};
	uint8_t alignment = 1;

	*outer = (struct ctf_field){ .kind = CTF_STRUCT, .alignment = 1 };
	while (!text_take(text, "}")) {
		struct ctf_field *field = add_field(parser->fields);

		if (!field || depth == MAX_DEPTH)
			return false;
		if (!(text_take(text, "struct {") ? parse_struct(parser, field, depth + 1) :
						    parse_simple_type(parser, field)) ||
		    !parse_declarator(text, field, &members))
			return false;
		alignment = MAX(alignment, field->alignment);
	}
	outer->count = parser->fields->count - first;
	if (text_take(text, "align (") &&
	    !(parse_alignment(text, &outer->alignment) && text_take(text, ")")))
		return false;
	return !members.loose_bits && outer->alignment >= alignment;
}

bool ctf_parse_fields(struct text *text, const struct ctf_aliases *aliases,
		      struct ctf_fields *fields)
{
	struct parser parser = { text, aliases, fields };

	fields->count = 1;
	return text_take(text, "struct {") && parse_struct(&parser, fields->list, 0);
}
