// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a record into the bytes of a CTF struct. tsdl.c declares the same bytes. */
#include <linux/string.h>

#include "format/encode.h"
#include "format/fetch.h"

static __always_inline size_t room(const struct ktape_cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Pads with zeros, in the aligned layout only. Like all below, returns false if out of room. */
bool ktape_cursor_align(struct ktape_cursor *cursor, u32 alignment)
{
	const u32 padding = -(unsigned long)cursor->at & (alignment - 1);

	if (!cursor->is_aligned || !padding)
		return true;
	if (padding > room(cursor))
		return false;
	memset(cursor->at, 0, padding);
	cursor->at += padding;
	return true;
}

static __always_inline bool put_number(struct ktape_cursor *cursor, const void *from, u32 size)
{
	u8 *to;

	if ((cursor->is_aligned && !ktape_cursor_align(cursor, size)) || size > room(cursor))
		return false;
	to = cursor->at;
	cursor->at += size;
	if (size == sizeof(u64))
		put_unaligned(get_unaligned((const u64 *)from), (u64 *)to);
	else if (size == sizeof(u32))
		put_unaligned(get_unaligned((const u32 *)from), (u32 *)to);
	else if (size == sizeof(u16))
		put_unaligned(get_unaligned((const u16 *)from), (u16 *)to);
	else
		*to = *(const u8 *)from;
	return true;
}

static bool put_numbers(struct ktape_cursor *cursor, const void *data, u32 size, u64 count)
{
	if (!ktape_cursor_align(cursor, size) || count > room(cursor) / size)
		return false;
	if (count)
		memcpy(cursor->at, data, count * size);
	cursor->at += count * size;
	return true;
}

static bool put_sequence(struct ktape_cursor *cursor, const struct ktape_field *field,
			 struct ktape_span span)
{
	const u32 narrow = span.count;
	const bool is_wide = cursor->is_aligned && ktape_field_length_size(field) > sizeof(narrow);

	return (is_wide ? put_number(cursor, &span.count, sizeof(span.count)) :
			  put_number(cursor, &narrow, sizeof(narrow))) &&
	       put_numbers(cursor, span.data, field->size, span.count);
}

static bool put_string(struct ktape_cursor *cursor, const struct ktape_field *field,
		       struct ktape_source_record record)
{
	const u32 length = ktape_fetch_string(field, record, (char *)cursor->at, room(cursor));

	if (length == room(cursor))
		return false;
	cursor->at[length] = '\0';
	cursor->at += length + 1;
	return true;
}

/* @used is how many bits of the byte at the cursor are taken. */
static bool put_bits(struct ktape_cursor *cursor, u64 value, u32 width, u32 *used)
{
	const bool is_big_endian = IS_ENABLED(CONFIG_CPU_BIG_ENDIAN);
	u32 i;

	if (DIV_ROUND_UP(*used + width, BITS_PER_BYTE) > room(cursor))
		return false;
	for (i = 0; i < width; i++) {
		const u8 bit = value >> (is_big_endian ? width - 1 - i : i) & 1;

		if (!*used)
			*cursor->at = 0;
		*cursor->at |= bit << (is_big_endian ? BITS_PER_BYTE - 1 - *used : *used);
		*used = (*used + 1) % BITS_PER_BYTE;
		cursor->at += !*used;
	}
	return true;
}

static bool put_field(struct ktape_cursor *cursor, const struct ktape_field *field,
		      struct ktape_source_record record, u32 *bits_used)
{
	struct ktape_span span;

	if (likely(ktape_field_is_scalar(field) && !field->bits))
		return put_number(cursor, record.data + field->offset, field->size);
	if (field->type == KTAPE_TYPE_STRUCT)
		return ktape_cursor_align(cursor, ktape_fields_alignment(field + 1, field->count));
	if (field->type == KTAPE_TYPE_STRING && !(field->flags & KTAPE_FIELD_IS_PADDED))
		return put_string(cursor, field, record);
	if (field->bits)
		return put_bits(cursor, ktape_field_integer(field, record.data), field->width,
				bits_used);
	span = ktape_fetch_span(field, record);
	if (ktape_field_is_sequence(field))
		return put_sequence(cursor, field, span);
	return put_numbers(cursor, span.data, field->size, span.count);
}

/**
 * ktape_encode() - append a record's fields
 * @cursor: already aligned for the struct, and moved on
 * @fields: the table
 * @record: what it describes
 *
 * Context: Any, NMI included.
 * Return: false if they do not fit.
 */
bool ktape_encode(struct ktape_cursor *cursor, const struct ktape_fields *fields,
		  struct ktape_source_record record)
{
	const struct ktape_field *field, *end = fields->list + fields->count;
	u32 bits_used = 0;

	for (field = fields->list; field < end; field++) {
		if (!put_field(cursor, field, record, &bits_used))
			return false;
	}
	return true;
}
