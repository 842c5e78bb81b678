/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an event looks like. Its source hands over a record, laid out as the source
 * pleases. A table of fields says where each value is in it, and from that one
 * table come the event's bytes, its metadata, its description and its filters.
 */
#ifndef KTAPE_FIELD_H
#define KTAPE_FIELD_H

#include <linux/bits.h>
#include <linux/minmax.h>
#include <linux/overflow.h>
#include <linux/types.h>

#include "compat.h"
#include "format/text.h"

#define KTAPE_MAX_STRUCT_DEPTH 4

enum ktape_type {
	KTAPE_TYPE_INTEGER,
	KTAPE_TYPE_FLOAT,
	KTAPE_TYPE_STRING,
	KTAPE_TYPE_STRUCT, /* no value of its own: it holds the next @count fields */
} __packed;

/* What is at a field's offset. A string ends at its NUL or at the end of its place. */
enum ktape_place {
	KTAPE_PLACE_VALUE, /* one number */
	KTAPE_PLACE_ARRAY, /* @count numbers or characters */
	KTAPE_PLACE_DATA_LOC, /* a u32: the bytes << 16 | their offset in the record */
	KTAPE_PLACE_REL_LOC, /* likewise, but the offset counts from after the u32 */
	KTAPE_PLACE_SPAN, /* a struct ktape_span of numbers */
	KTAPE_PLACE_POINTER, /* the address of a string in the kernel; it may be bad */
	KTAPE_PLACE_USER, /* the same in the current task's memory */
} __packed;

#define KTAPE_FIELD_IS_SIGNED BIT(0)
#define KTAPE_FIELD_IS_HEX BIT(1)
#define KTAPE_FIELD_IS_TASK_ID BIT(2) /* in the initial PID namespace */
#define KTAPE_FIELD_IS_PADDED BIT(3) /* a string in an array, all of which is recorded */

struct ktape_span {
	const void *data;
	u64 count;
};

struct ktape_label {
	const char *name;
	s64 value;
};

/**
 * struct ktape_field - one field of an event
 * @name: a C identifier, unique in its struct
 * @labels: if the integer is an enumeration, @nr_labels names that need no quoting
 * @offset: in the record, also for a member of a struct
 * @count: see @type and @place; a struct counts its members' members too
 * @nr_labels: see @labels
 * @type: what it is
 * @place: where it is
 * @size: the bytes of each number: 1, 2, 4 or 8
 * @flags: KTAPE_FIELD_IS_*
 * @bits: if not 0, only this many low bits of the one integer count; at most 32
 * @width: the bits that it then takes in a trace; more than @bits only in the last of
 *         a run of such fields in a struct, which must end on a whole byte
 */
struct ktape_field {
	const char *name;
	const struct ktape_label *labels;
	u32 offset;
	u32 count;
	u16 nr_labels;
	enum ktape_type type;
	enum ktape_place place;
	u8 size;
	u8 flags;
	u8 bits;
	u8 width;
};

struct ktape_fields {
	const struct ktape_field *list;
	u32 count;
};

/* An event as its source has it. Nothing beyond @size bytes is read, except through pointers. */
struct ktape_source_record {
	const void *data;
	size_t size;
};

/* Initialisers, for a record that is a struct @_record. */
#define KTAPE_INTEGER_FIELD(_name, _record, _member, _flags)                           \
	{                                                                              \
		.name = _name, .offset = offsetof(_record, _member),                   \
		.size = sizeof_field(_record, _member),                                \
		.flags = (_flags) | (is_signed_type(typeof(((_record *)0)->_member)) ? \
					     KTAPE_FIELD_IS_SIGNED :                   \
					     0)                                        \
	}
#define KTAPE_STRING_FIELD(_name, _record, _member, _place, _flags)                 \
	{                                                                           \
		.name = _name, .offset = offsetof(_record, _member),                \
		.count = sizeof_field(_record, _member), .type = KTAPE_TYPE_STRING, \
		.place = KTAPE_PLACE_##_place, .size = 1, .flags = (_flags)         \
	}
#define KTAPE_FIELDS(array)              \
	{                                \
		array, ARRAY_SIZE(array) \
	}

/* In a record of registers, where the low @size bytes of word @n are. */
#define KTAPE_WORD_OFFSET(n, size) \
	((n) * sizeof(long) + (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? sizeof(long) - (size) : 0))

/* Has the field a varying number of numbers? A trace then gives that number first. */
static inline bool ktape_field_is_sequence(const struct ktape_field *field)
{
	return field->type != KTAPE_TYPE_STRING && field->place > KTAPE_PLACE_ARRAY;
}

/* The bytes of that number in the aligned layout, where no padding may follow it. */
static inline u32 ktape_field_length_size(const struct ktape_field *field)
{
	return max_t(u32, field->size, sizeof(u32));
}

static inline bool ktape_field_is_scalar(const struct ktape_field *field)
{
	return field->type == KTAPE_TYPE_INTEGER && field->place == KTAPE_PLACE_VALUE;
}

/* The value of a scalar, extended to 64 bits according to its sign. */
static __always_inline u64 ktape_field_integer(const struct ktape_field *field, const void *record)
{
	const void *at = record + field->offset;
	const unsigned int spare = 64 - (field->bits ?: field->size * BITS_PER_BYTE);
	u64 value;

	if (field->size == sizeof(u64))
		value = get_unaligned((const u64 *)at);
	else if (field->size == sizeof(u32))
		value = get_unaligned((const u32 *)at);
	else
		value = field->size == sizeof(u16) ? get_unaligned((const u16 *)at) :
						     *(const u8 *)at;
	value <<= spare;
	return field->flags & KTAPE_FIELD_IS_SIGNED ? (u64)((s64)value >> spare) : value >> spare;
}

bool ktape_is_word(const char *name, size_t size, const char *marks);
bool ktape_is_identifier(const char *name, size_t size);
bool ktape_field_names_clash(const struct ktape_field *a, const struct ktape_field *b);
bool ktape_field_is_repeated(const struct ktape_field *field, const struct ktape_field *first);
char ktape_field_letter(const struct ktape_field *field);
u32 ktape_fields_alignment(const struct ktape_field *fields, u32 count);
const struct ktape_field *ktape_fields_find(const struct ktape_fields *fields, const char *path);
int ktape_fields_describe(const struct ktape_fields *fields, struct ktape_textbuf *text);

#endif /* KTAPE_FIELD_H */
