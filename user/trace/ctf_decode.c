// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "trace/ctf_decode.h"
#include "trace/window.h"

/* A struct that is being decoded. */
struct frame {
	const struct frame *outer;
	const struct value *value;
	uint32_t nr_done;
};

static bool decode_compound(struct decoder *decoder, const struct frame *frame,
			    const struct type *type, struct value *value);

const char *ctf_decode_fault(enum decode_fault fault)
{
	static const char *const texts[] = {
		[DECODE_OK] = "takes no room",
		[DECODE_SHORT] = "goes on past the packet's content",
		[DECODE_TOO_MUCH] = "has too many fields",
		[DECODE_NO_FIELD] = "lacks the field that gives a length or a variant's choice",
		[DECODE_NO_CHOICE] = "has a tag that chooses nothing in its variant",
	};

	return texts[fault];
}

static bool give_up(struct decoder *decoder, enum decode_fault fault)
{
	decoder->fault = fault;
	return false;
}

static inline struct value *allocate(struct decoder *decoder, uint64_t count)
{
	struct value *values = decoder->free;

	if (count > (uint64_t)(decoder->end - values) || decoder->work < (int64_t)count) {
		give_up(decoder, DECODE_TOO_MUCH);
		return NULL;
	}
	decoder->work -= count;
	decoder->free += count;
	return values;
}

static inline bool decode_integer(struct decoder *decoder, const struct type *type,
				  struct value *value)
{
	const uint64_t position = align_up(decoder->position, type->align);
	const unsigned int bits = type->bits;
	uint64_t number;

	if (position + bits > decoder->limit)
		return give_up(decoder, DECODE_SHORT);
	number = load_bits(decoder->data, position - decoder->first, bits, type->is_big_endian);
	value->u = type->is_signed ? (uint64_t)((int64_t)(number << (64 - bits)) >> (64 - bits)) :
				     number;
	decoder->position = position + bits;
	return true;
}

/* Takes @size bytes, or for a string up to its NUL. */
static inline bool decode_text(struct decoder *decoder, bool is_string, uint64_t size,
			       struct value *value)
{
	const uint64_t position = align_up(decoder->position, 8);
	uint64_t room;

	if (position > decoder->limit)
		return give_up(decoder, DECODE_SHORT);
	room = (decoder->limit - position) / 8;
	if (size > room)
		return give_up(decoder, DECODE_SHORT);
	value->text = (const char *)decoder->data + (position - decoder->first) / 8;
	value->count = strnlen(value->text, is_string ? room : size);
	if (is_string && value->count == room)
		return give_up(decoder, DECODE_SHORT);
	decoder->position = position + 8 * (is_string ? value->count + 1 : size);
	return true;
}

static inline bool decode_value(struct decoder *decoder, const struct frame *frame,
				const struct type *type, struct value *value)
{
	value->type = type;
	if (type->kind == TYPE_INTEGER)
		return decode_integer(decoder, type, value);
	if (type->kind == TYPE_STRING)
		return decode_text(decoder, true, 0, value);
	return decode_compound(decoder, frame, type, value);
}

static inline bool decode_struct(struct decoder *decoder, const struct frame *outer,
				 const struct type *type, struct value *value)
{
	struct value *items = allocate(decoder, type->count);
	struct frame frame = { outer, value, 0 };

	*value = list_value(type, items, type->count);
	if (!items)
		return false;
	decoder->position = align_up(decoder->position, type->align);
	for (uint32_t i = 0; i < type->count; frame.nr_done = ++i) {
		if (!decode_value(decoder, &frame, type->members[i].type, &items[i]))
			return false;
	}
	return true;
}

static const struct value *find_member(struct decoder *decoder, const struct value *owner,
				       uint32_t count, const char *name)
{
	if (!owner->type || owner->type->kind != TYPE_STRUCT)
		return NULL;
	for (count = MIN(count, owner->count); count--; decoder->work--) {
		if (owner->type->members[count].name == name)
			return &owner->items[count];
	}
	return NULL;
}

/* Follows the names down from a struct, of which only a part may have been decoded. */
static const struct value *descend(struct decoder *decoder, const struct frame *innermost,
				   const struct value *value, const struct reference *reference)
{
	for (uint32_t i = 0; value && i < reference->nr_names; i++) {
		const bool is_last = i + 1 == reference->nr_names;
		const struct frame *frame = innermost;

		while (frame && frame->value != value)
			frame = frame->outer;
		value = find_member(decoder, value, frame ? frame->nr_done + !is_last : UINT32_MAX,
				    reference->names[i]);
	}
	return value && value->type->kind == TYPE_INTEGER ? value : NULL;
}

static const struct value *resolve(struct decoder *decoder, const struct frame *innermost,
				   const struct reference *reference)
{
	const struct value *found = NULL;

	if (reference && reference->scope <= decoder->scope) {
		found = descend(decoder, innermost, &decoder->scopes[reference->scope], reference);
	} else if (reference && reference->scope == NR_SCOPES) {
		for (const struct frame *frame = innermost; frame && !found; frame = frame->outer)
			found = descend(decoder, innermost, frame->value, reference);
		for (enum scope scope = decoder->scope; scope && !found; scope--)
			found = descend(decoder, NULL, &decoder->scopes[scope - 1], reference);
	}
	if (!found)
		give_up(decoder, DECODE_NO_FIELD);
	return found;
}

static bool decode_array(struct decoder *decoder, const struct frame *frame,
			 const struct type *type, struct value *value)
{
	const struct value *length =
		type->reference ? resolve(decoder, frame, type->reference) : NULL;
	const uint64_t count = length ? length->u : type->count;
	struct value *items;

	if (type->reference && !length)
		return false;
	if (type->kind == TYPE_TEXT)
		return decode_text(decoder, false, count, value);
	decoder->position = align_up(decoder->position, type->align);
	items = allocate(decoder, count);
	*value = list_value(type, items, count);
	for (uint64_t i = 0; items && i < count; i++) {
		if (!decode_value(decoder, frame, type->element, &items[i]))
			return false;
	}
	return items;
}

static bool decode_variant(struct decoder *decoder, const struct frame *frame,
			   const struct type *type, struct value *value)
{
	const struct value *tag = resolve(decoder, frame, type->reference);
	const struct label *label = tag ? value_label(tag) : NULL;
	struct value *item;

	if (!label)
		return tag && give_up(decoder, DECODE_NO_CHOICE);
	decoder->work -= label - tag->type->labels;
	for (uint32_t i = 0; i < type->count; i++, decoder->work--) {
		const char *name = type->members[i].name;

		if (name != label->name && (*name != '_' || strcmp(name + 1, label->name)))
			continue;
		item = allocate(decoder, 1);
		*value = list_value(type, item, i);
		return item && decode_value(decoder, frame, type->members[i].type, item);
	}
	return give_up(decoder, DECODE_NO_CHOICE);
}

static bool decode_float(struct decoder *decoder, const struct type *type, struct value *value)
{
	union {
		uint32_t bits;
		float real;
	} single;

	if (!decode_integer(decoder, type, value))
		return false;
	single.bits = value->u;
	if (type->bits == 32)
		value->real = single.real;
	return true;
}

static bool decode_compound(struct decoder *decoder, const struct frame *frame,
			    const struct type *type, struct value *value)
{
	switch (type->kind) {
	case TYPE_FLOAT:
		return decode_float(decoder, type, value);
	case TYPE_STRUCT:
		return decode_struct(decoder, frame, type, value);
	case TYPE_VARIANT:
		return decode_variant(decoder, frame, type, value);
	default:
		return decode_array(decoder, frame, type, value);
	}
}

bool ctf_decode(struct decoder *decoder, enum scope scope, const struct type *type)
{
	decoder->scope = scope;
	decoder->scopes[scope].type = NULL;
	if (type && !decode_struct(decoder, NULL, type, &decoder->scopes[scope]))
		return false;
	return decoder->position <= decoder->limit || give_up(decoder, DECODE_SHORT);
}
