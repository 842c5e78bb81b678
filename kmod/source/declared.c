// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns the table of a declared event into a class. The table may come from an
 * unprivileged program, and its names go into the metadata, so nothing in it is
 * trusted. The offsets are worked out here, as a C compiler would, and so no field
 * can overlap another or leave the record.
 */
#include <linux/err.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "source/declared.h"

struct parser {
	const struct ktape_field_attr *entry, *end; /* what is left to read */
	struct ktape_field *field; /* the next to fill */
	struct ktape_label *label;
};

/* The room that a field takes in the record. */
struct extent {
	u32 size;
	u32 align;
};

static int parse_struct(struct parser *parser, unsigned int depth, struct extent *extent);

/* The next field of the same struct. */
static struct ktape_field *next_member(struct ktape_field *field)
{
	return field + 1 + (field->type == KTAPE_TYPE_STRUCT ? field->count : 0);
}

static bool has_numbers(const struct ktape_field_attr *entry)
{
	return entry->kind == KTAPE_ATTR_NUMBER || entry->kind == KTAPE_ATTR_ARRAY ||
	       entry->kind == KTAPE_ATTR_SEQUENCE;
}

/* Checks what does not depend on the entries around it. */
static bool is_valid_entry(const struct ktape_field_attr *entry)
{
	if (entry->kind == KTAPE_ATTR_END)
		return !memchr_inv(entry, 0, sizeof(*entry));
	if (!ktape_is_identifier(entry->name, sizeof(entry->name)))
		return false;
	if (!has_numbers(entry))
		return !entry->bytes && !entry->flags;
	if (entry->flags == KTAPE_ATTR_FLOAT)
		return entry->bytes == sizeof(u32) || entry->bytes == sizeof(u64);
	return !(entry->flags & ~(KTAPE_ATTR_SIGNED | KTAPE_ATTR_HEX)) &&
	       is_power_of_2(entry->bytes) && entry->bytes <= sizeof(u64);
}

static bool can_hold(const struct ktape_field *field, s64 value)
{
	const unsigned int top = (field->bits ?: field->size * BITS_PER_BYTE) - 1;

	if (field->flags & KTAPE_FIELD_IS_SIGNED)
		return sign_extend64(value, top) == value;
	return (u64)value >> top <= 1;
}

static int parse_labels(struct parser *parser, struct ktape_field *field)
{
	const struct ktape_label *first = parser->label, *other;

	for (; parser->entry < parser->end; parser->entry++) {
		const struct ktape_field_attr *entry = parser->entry;

		if (entry->kind != KTAPE_ATTR_LABEL)
			break;
		if (field->flags & KTAPE_FIELD_IS_HEX || !can_hold(field, entry->value))
			return -EINVAL;
		for (other = first; other < parser->label; other++) {
			if (!strcmp(other->name, entry->name))
				return -EINVAL;
		}
		*parser->label++ = (struct ktape_label){ entry->name, entry->value };
		field->labels = first;
		field->nr_labels++;
	}
	return 0;
}

static int parse_number(struct parser *parser, struct ktape_field *field, u64 bits)
{
	if (field->type == KTAPE_TYPE_FLOAT)
		return bits ? -EINVAL : 0;
	if (bits > KTAPE_DECLARED_MAX_BITS || bits > field->size * BITS_PER_BYTE)
		return -EINVAL;
	field->bits = bits;
	field->width = bits;
	return parse_labels(parser, field);
}

static int parse_array(struct ktape_field *field, u64 count, struct extent *extent)
{
	if (!count)
		return -EINVAL;
	if (count > KTAPE_DECLARED_MAX_RECORD)
		return -E2BIG;
	field->place = KTAPE_PLACE_ARRAY;
	field->count = count;
	*extent = (struct extent){ count * field->size, field->size };
	return 0;
}

/* Reads one field, with its labels or its members. */
static int parse_field(struct parser *parser, unsigned int depth, struct extent *extent)
{
	const struct ktape_field_attr *entry = parser->entry++;
	struct ktape_field *field;
	int err;

	if (entry->kind == KTAPE_ATTR_LABEL)
		return -EINVAL;
	field = parser->field++;
	field->name = entry->name;
	field->type = entry->flags & KTAPE_ATTR_FLOAT ? KTAPE_TYPE_FLOAT : KTAPE_TYPE_INTEGER;
	field->size = entry->bytes ?: sizeof(char);
	field->flags = (entry->flags & KTAPE_ATTR_SIGNED ? KTAPE_FIELD_IS_SIGNED : 0) |
		       (entry->flags & KTAPE_ATTR_HEX ? KTAPE_FIELD_IS_HEX : 0);

	switch (entry->kind) {
	case KTAPE_ATTR_NUMBER:
		*extent = (struct extent){ field->size, field->size };
		return parse_number(parser, field, entry->value);
	case KTAPE_ATTR_TEXT:
		field->type = KTAPE_TYPE_STRING;
		fallthrough;
	case KTAPE_ATTR_ARRAY:
		return parse_array(field, entry->value, extent);
	case KTAPE_ATTR_SEQUENCE:
		field->place = KTAPE_PLACE_SPAN;
		*extent = (struct extent){ sizeof(struct ktape_span), sizeof(u64) };
		break;
	case KTAPE_ATTR_STRING:
		field->type = KTAPE_TYPE_STRING;
		field->place = KTAPE_PLACE_POINTER;
		*extent = (struct extent){ sizeof(u64), sizeof(u64) };
		break;
	case KTAPE_ATTR_STRUCT:
		if (depth == KTAPE_MAX_STRUCT_DEPTH)
			return -E2BIG;
		err = parse_struct(parser, depth + 1, extent);
		if (err)
			return err;
		field->type = KTAPE_TYPE_STRUCT;
		field->count = parser->field - (field + 1);
		if (!field->count)
			return -EINVAL;
		break;
	default:
		return -EINVAL;
	}
	return entry->value ? -EINVAL : 0;
}

static bool has_unique_name(const struct ktape_field *field, struct ktape_field *first)
{
	struct ktape_field *other;

	for (other = first; other < field; other = next_member(other)) {
		if (ktape_field_names_clash(field, other))
			return false;
	}
	return true;
}

/* Widens the last of each run of bit fields in a struct, to end the run on a whole byte. */
static void pad_bit_fields(struct ktape_field *field, const struct ktape_field *end)
{
	unsigned int run = 0;

	for (; field < end; field = next_member(field)) {
		run += field->bits;
		if (field->bits && (field + 1 == end || !field[1].bits)) {
			field->width += round_up(run, BITS_PER_BYTE) - run;
			run = 0;
		}
	}
}

/* Reads fields up to their end, and gives them offsets from the start of their struct. */
static int parse_struct(struct parser *parser, unsigned int depth, struct extent *extent)
{
	struct ktape_field *const first = parser->field;
	u32 size = 0, align = 1;

	while (parser->entry < parser->end && parser->entry->kind != KTAPE_ATTR_END) {
		struct ktape_field *field = parser->field;
		struct extent member;
		const int err = parse_field(parser, depth, &member);

		if (err)
			return err;
		if (!has_unique_name(field, first))
			return -EINVAL;
		size = ALIGN(size, member.align);
		for (; field < parser->field; field++)
			field->offset += size;
		size += member.size;
		align = max(align, member.align);
	}
	if (parser->entry == parser->end)
		return -EINVAL;
	parser->entry++;
	pad_bit_fields(first, parser->field);
	*extent = (struct extent){ ALIGN(size, align), align };
	return 0;
}

static int parse_table(struct ktape_declared *declared)
{
	struct parser parser = { declared->entries, declared->entries + declared->attr.nr_entries };
	unsigned int nr_fields = 0, nr_labels = 0;
	const struct ktape_field_attr *entry;
	struct extent record;
	int err;

	for (entry = parser.entry; entry < parser.end; entry++) {
		if (!is_valid_entry(entry))
			return -EINVAL;
		if (entry->kind == KTAPE_ATTR_LABEL)
			nr_labels++;
		else if (entry->kind != KTAPE_ATTR_END)
			nr_fields++;
	}
	if (nr_fields > KTAPE_DECLARED_MAX_FIELDS)
		return -E2BIG;

	parser.field = kcalloc(nr_fields, sizeof(*parser.field), GFP_KERNEL);
	parser.label = kcalloc(nr_labels, sizeof(*parser.label), GFP_KERNEL);
	declared->class.fields = (struct ktape_fields){ parser.field, nr_fields };
	declared->labels = parser.label;
	declared->memory += nr_fields * sizeof(*parser.field) + nr_labels * sizeof(*parser.label);
	if (!parser.field || !parser.label)
		return -ENOMEM;

	err = parse_struct(&parser, 0, &record);
	if (err)
		return err;
	if (record.size > KTAPE_DECLARED_MAX_RECORD)
		return -E2BIG;
	/* An empty struct has no bytes in C, and one in C++. */
	if (parser.entry != parser.end || (record.size ?: 1) != (declared->attr.record_size ?: 1))
		return -EINVAL;
	declared->record_size = record.size;
	return 0;
}

static int declared_attach(struct ktape_hook *hook)
{
	struct ktape_declared *declared = container_of(hook->class, struct ktape_declared, class);

	declared->nr_attached++;
	WRITE_ONCE(*declared->status, 1);
	return 0;
}

static void declared_detach(struct ktape_hook *hook)
{
	struct ktape_declared *declared = container_of(hook->class, struct ktape_declared, class);

	if (!--declared->nr_attached)
		WRITE_ONCE(*declared->status, 0);
}

static const struct ktape_class_ops declared_ops = {
	.attach = declared_attach,
	.detach = declared_detach,
};

struct ktape_declared *ktape_declared_create(const struct ktape_event_attr *attr,
					     const struct ktape_field_attr *entries)
{
	struct ktape_declared *declared;
	const size_t size = struct_size(declared, entries, attr->nr_entries);
	int err;

	if (attr->flags || !ktape_is_identifier(attr->provider, sizeof(attr->provider)) ||
	    !ktape_is_identifier(attr->name, sizeof(attr->name)))
		return ERR_PTR(-EINVAL);
	if (attr->nr_entries > KTAPE_DECLARED_MAX_ENTRIES)
		return ERR_PTR(-E2BIG);
	declared = kvzalloc(size, GFP_KERNEL);
	if (!declared)
		return ERR_PTR(-ENOMEM);

	declared->memory = size;
	declared->attr = *attr;
	memcpy(declared->entries, entries, flex_array_size(declared, entries, attr->nr_entries));
	snprintf(declared->title, sizeof(declared->title), "%s:%s", attr->provider, attr->name);
	declared->class.title = declared->title;
	declared->class.ops = &declared_ops;
	err = parse_table(declared);
	if (err) {
		ktape_declared_free(declared);
		return ERR_PTR(err);
	}
	return declared;
}

/* Would its events pass, in a pattern or in a trace, for those that ktape itself names? */
bool ktape_provider_is_reserved(const char *provider)
{
	static const char *const groups[] = { KTAPE_USER_GROUP, KTAPE_SYSCALL_GROUP, "function" };

	return match_string(groups, ARRAY_SIZE(groups), provider) >= 0 ||
	       str_has_prefix(provider, "sys_") || str_has_prefix(provider, "compat_sys_") ||
	       str_has_prefix(provider, "exit_syscall");
}

void ktape_declared_free(struct ktape_declared *declared)
{
	kfree(declared->class.fields.list);
	kfree(declared->labels);
	kvfree(declared);
}

bool ktape_declared_equal(const struct ktape_declared *a, const struct ktape_declared *b)
{
	return a->attr.nr_entries == b->attr.nr_entries && !strcmp(a->title, b->title) &&
	       !memcmp(a->entries, b->entries, flex_array_size(a, entries, a->attr.nr_entries));
}
