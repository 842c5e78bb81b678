// SPDX-License-Identifier: GPL-2.0-or-later
/* Questions about tables of fields. */
#include <linux/ctype.h>
#include <linux/string.h>

#include "format/field.h"

/* Does @name end within @size bytes, after one or more letters, digits and characters of @marks? */
bool ktape_is_word(const char *name, size_t size, const char *marks)
{
	size_t i;

	for (i = 0; i < size && name[i]; i++) {
		if (!(isascii(name[i]) && isalnum(name[i])) && !strchr(marks, name[i]))
			return false;
	}
	return i && i < size;
}

/* Is it a C identifier that ends within @size bytes, and no keyword with a '_' in front? */
bool ktape_is_identifier(const char *name, size_t size)
{
	static const char *const keywords[] = { "Bool", "Complex", "Imaginary" };

	return ktape_is_word(name, size, "_") && !isdigit(name[0]) &&
	       match_string(keywords, ARRAY_SIZE(keywords), name) < 0;
}

static const char *stem(const struct ktape_field *field)
{
	return field->name + strspn(field->name, "_");
}

/* A trace gives the count of the sequence NAME in a field _NAME_length. */
static bool names_length_of(const struct ktape_field *field, const struct ktape_field *sequence)
{
	const size_t length = strlen(stem(sequence));

	return ktape_field_is_sequence(sequence) && field->name[0] == '_' &&
	       !strncmp(stem(field), stem(sequence), length) &&
	       !strcmp(stem(field) + length, length ? "_length" : "length");
}

/* Would a reader refuse these two in one struct? Some confuse names that differ in leading '_'s. */
bool ktape_field_names_clash(const struct ktape_field *a, const struct ktape_field *b)
{
	return !strcmp(stem(a), stem(b)) || names_length_of(a, b) || names_length_of(b, a);
}

/* Does @field clash with one before it, in a table from @first that has no structs? */
bool ktape_field_is_repeated(const struct ktape_field *field, const struct ktape_field *first)
{
	while (first < field && !ktape_field_names_clash(field, first))
		first++;
	return first < field;
}

/* The alignment of a struct of these fields, in the aligned layout. */
u32 ktape_fields_alignment(const struct ktape_field *fields, u32 count)
{
	const struct ktape_field *field;
	u32 alignment = 1;

	for (field = fields; field < fields + count; field++) {
		if (ktape_field_is_sequence(field))
			alignment = max(alignment, ktape_field_length_size(field));
		else if (field->type <= KTAPE_TYPE_FLOAT && !field->bits)
			alignment = max_t(u32, alignment, field->size);
	}
	return alignment;
}

static u32 nr_members(const struct ktape_field *field)
{
	return field->type == KTAPE_TYPE_STRUCT ? field->count : 0;
}

/* @path is "name" or "outer.inner". Returns NULL if there is no such field. */
const struct ktape_field *ktape_fields_find(const struct ktape_fields *fields, const char *path)
{
	const struct ktape_field *field = fields->list, *end = field + fields->count;

	while (field < end) {
		const size_t length = str_has_prefix(path, field->name);

		if (length && !path[length])
			return field;
		if (length && path[length] == '.') {
			path += length + 1;
			end = field + nr_members(field) + 1;
			field++;
		} else {
			field += nr_members(field) + 1;
		}
	}
	return NULL;
}

/* The letter that starts the name of a number's type, as in "s32" and "x64". */
char ktape_field_letter(const struct ktape_field *field)
{
	if (field->type == KTAPE_TYPE_FLOAT)
		return 'f';
	if (field->flags & KTAPE_FIELD_IS_HEX)
		return 'x';
	return field->flags & KTAPE_FIELD_IS_SIGNED ? 's' : 'u';
}

static int describe_type(const struct ktape_field *field, struct ktape_textbuf *text)
{
	char suffix[16] = "";

	if (field->type == KTAPE_TYPE_STRING)
		return ktape_text_add(text, "string\tstring\n");
	if (field->nr_labels)
		return ktape_text_add(text, "integer\tenum\n");
	if (field->place == KTAPE_PLACE_ARRAY)
		snprintf(suffix, sizeof(suffix), "[%u]", field->count);
	else if (ktape_field_is_sequence(field))
		strscpy(suffix, "[]", sizeof(suffix));
	return ktape_text_add(
		text, "%s\t%c%d%s\n", ktape_field_is_scalar(field) ? "integer" : "other",
		ktape_field_letter(field), field->bits ?: field->size * BITS_PER_BYTE, suffix);
}

/* A line for each field, as EVENT_DESCRIBE gives them. */
int ktape_fields_describe(const struct ktape_fields *fields, struct ktape_textbuf *text)
{
	const struct ktape_field *field, *outer;

	for (field = fields->list; field < fields->list + fields->count; field++) {
		if (field->type == KTAPE_TYPE_STRUCT)
			continue;
		if (ktape_text_add(text, "\t"))
			return -ENOMEM;
		for (outer = fields->list; outer < field; outer++) {
			if (field <= outer + nr_members(outer) &&
			    ktape_text_add(text, "%s.", outer->name))
				return -ENOMEM;
		}
		if (ktape_text_add(text, "%s\t", field->name) || describe_type(field, text))
			return -ENOMEM;
	}
	return 0;
}
