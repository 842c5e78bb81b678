// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Most of a packed event is stretches of its record, unchanged. A plan has one step
 * for each such stretch, however many fields are in it, and one for each other field.
 */
#include <linux/slab.h>
#include <asm/word-at-a-time.h>

#include "format/encode.h"
#include "format/plan.h"

struct step {
	u32 offset;
	u32 size; /* 0 unless the step is a copy */
	const struct ktape_field *field;
};

struct ktape_plan {
	struct ktape_fields fields;
	u32 reach; /* a record must be this long for the copies to read whole words */
	const struct step *end;
	struct step steps[];
};

static u32 plain_size(const struct ktape_field *field)
{
	if (field->place > KTAPE_PLACE_ARRAY ||
	    (field->type == KTAPE_TYPE_STRING && !(field->flags & KTAPE_FIELD_IS_PADDED)))
		return 0;
	return field->size * (field->place == KTAPE_PLACE_ARRAY ? field->count : 1);
}

/* The plan refers to the fields. Returns NULL if there is no memory. */
struct ktape_plan *ktape_plan_create(const struct ktape_fields *fields)
{
	struct ktape_plan *plan = kzalloc(struct_size(plan, steps, fields->count), GFP_KERNEL);
	const struct ktape_field *field;
	struct step *next;

	if (!plan)
		return NULL;
	plan->fields = *fields;
	next = plan->steps;
	for (field = fields->list; field < fields->list + fields->count; field++) {
		const u32 size = plain_size(field);

		if (field->type == KTAPE_TYPE_STRUCT)
			continue;
		if (size && next > plan->steps && next[-1].size &&
		    next[-1].offset + next[-1].size == field->offset)
			next[-1].size += size;
		else
			*next++ = (struct step){ field->offset, size, field };
		plan->reach = max_t(u32, plan->reach,
				    next[-1].offset + ALIGN(next[-1].size, sizeof(long)));
		/* No record is long enough, which leaves bit fields to ktape_encode(). */
		if (field->bits)
			plan->reach = U32_MAX;
	}
	plan->end = next;
	return plan;
}

static noinline u8 *encode(const struct ktape_fields *fields, u8 *to, u8 *end,
			   struct ktape_source_record record)
{
	struct ktape_cursor cursor = { to, end };

	return ktape_encode(&cursor, fields, record) ? cursor.at : NULL;
}

static noinline u8 *encode_one(const struct ktape_field *field, u8 *to, u8 *end,
			       struct ktape_source_record record)
{
	return encode(&(struct ktape_fields){ field, 1 }, to, end, record);
}

static __always_inline unsigned long copy_word(u8 *to, const u8 *from)
{
	const unsigned long word = get_unaligned((const unsigned long *)from);

	put_unaligned(word, (unsigned long *)to);
	return word;
}

/* Returns NULL unless the field is a string in the record, with whole words to spare. */
static __always_inline u8 *copy_string(const struct step *step, u8 *to, const u8 *end,
				       struct ktape_source_record record)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	const struct ktape_field *field = step->field;
	unsigned long offset = step->offset, limit = field->count, length;

	if (field->type != KTAPE_TYPE_STRING || field->place > KTAPE_PLACE_DATA_LOC)
		return NULL;
	if (field->place == KTAPE_PLACE_DATA_LOC) {
		const u32 location = get_unaligned((const u32 *)(record.data + offset));

		offset = lower_16_bits(location);
		limit = upper_16_bits(location);
	}
	if (offset + limit + sizeof(long) > record.size || to + limit >= end)
		return NULL;

	for (length = 0; length < limit; length += sizeof(long)) {
		const unsigned long word = copy_word(to + length, record.data + offset + length);
		unsigned long zeros;

		if (has_zero(word, &zeros, &constants)) {
			length += find_zero(
				create_zero_mask(prep_zero_mask(word, zeros, &constants)));
			break;
		}
	}
	to += min(length, limit);
	*to = '\0';
	return to + 1;
}

/* Any context. Returns where the event's bytes end, or NULL if that would be beyond @end. */
u8 *ktape_plan_run(const struct ktape_plan *plan, u8 *to, u8 *end,
		   struct ktape_source_record record)
{
	const struct step *step, *last = plan->end;

	if (unlikely(record.size < plan->reach))
		return encode(&plan->fields, to, end, record);
	for (step = plan->steps; step < last; step++) {
		const u8 *from = record.data + step->offset;
		u8 *next = to + step->size;

		if (unlikely(!step->size)) {
			next = copy_string(step, to, end, record) ?:
				       encode_one(step->field, to, end, record);
			if (!next)
				return NULL;
		} else if (likely(next <= end)) {
			do {
				copy_word(to, from);
				from += sizeof(long);
				to += sizeof(long);
			} while (to < next);
		} else {
			return NULL;
		}
		to = next;
	}
	return to;
}
