// SPDX-License-Identifier: GPL-2.0-or-later
/* Has an instruction exactly the items that its opcode calls for, in their order? */
#include <inttypes.h>

#include "analysis/checker.h"

struct cursor {
	struct stream_checker *checker;
	const uint8_t *at;
	const uint8_t *end;
};

static bool is_next(const struct cursor *cursor, uint8_t token)
{
	return cursor->at < cursor->end && *cursor->at == token;
}

static bool take_optional(struct cursor *cursor, uint8_t token)
{
	if (!is_next(cursor, token))
		return false;
	cursor->at += xtrace_item_size(cursor->at);
	return true;
}

static bool take(struct cursor *cursor, uint8_t token)
{
	if (take_optional(cursor, token))
		return true;
	if (cursor->at == cursor->end)
		complain(cursor->checker, "%s (token 0x%02x) is missing", xtrace_token_name(token),
			 token);
	else
		complain(cursor->checker, "%s (token 0x%02x) is where %s (0x%02x) belongs",
			 xtrace_token_name(*cursor->at), *cursor->at, xtrace_token_name(token),
			 token);
	return false;
}

static bool take_pieces(struct cursor *cursor, const struct op *op, uint8_t token,
			const uint8_t *first)
{
	for (unsigned int i = 0; i < op->count; i++) {
		const uint8_t *item = cursor->at;
		uint64_t address;

		if (!take(cursor, token + (op->scale << KTAPE_XTRACE_SIZE_SHIFT)))
			return false;
		address = xtrace_word(first, 0) + (i << op->scale);
		if (xtrace_word(item, 0) != address) {
			complain(cursor->checker, "a %s is at %#" PRIx64 " instead of %#" PRIx64,
				 xtrace_token_name(token), xtrace_word(item, 0), address);
			return false;
		}
	}
	return true;
}

static bool take_accesses(struct cursor *cursor, const struct op *op)
{
	const uint8_t *first = cursor->at;

	switch (op->access) {
	case ACCESS_LOAD:
		return take_pieces(cursor, op, KTAPE_XTRACE_LOAD, first);
	case ACCESS_STORE:
		return take_pieces(cursor, op, KTAPE_XTRACE_STORE, first);
	case ACCESS_STORE_EXCLUSIVE:
		return take(cursor, KTAPE_XTRACE_STXR) &&
		       (xtrace_word(first, 0) ||
			take_pieces(cursor, op, KTAPE_XTRACE_STORE, cursor->at));
	case ACCESS_ATOMIC:
	case ACCESS_CAS:
		return take_pieces(cursor, op, KTAPE_XTRACE_LOAD, first) &&
		       ((op->access == ACCESS_CAS && cursor->at == cursor->end) ||
			take_pieces(cursor, op, KTAPE_XTRACE_STORE, first));
	default:
		while (cursor->at < cursor->end &&
		       (xtrace_is_load(cursor->at) ||
			(op->access == ACCESS_SOME && xtrace_is_store(cursor->at))))
			cursor->at += xtrace_item_size(cursor->at);
		return true;
	}
}

static bool take_values(struct cursor *cursor, const struct op *op)
{
	if (op->value_token != KTAPE_XTRACE_SVCARG)
		return (!op->value_token || take(cursor, op->value_token)) &&
		       (!op->has_flags_item || take(cursor, KTAPE_XTRACE_FLAGS));
	for (unsigned int i = 0; i < XTRACE_NR_SVCARGS; i++) {
		if (!take(cursor, KTAPE_XTRACE_SVCARG))
			return false;
	}
	take_optional(cursor, KTAPE_XTRACE_SYSCALL_VEC);
	return true;
}

bool check_items(struct stream_checker *checker, const struct op *op)
{
	const struct xtrace_record *record = &checker->reader.record;
	struct cursor cursor = { checker, record->items, record->end };

	if (record->is_cut)
		return false;
	if (cursor.at == cursor.end && !(op->access | op->value_token | op->has_flags_item))
		return true;
	/* An access of no elements needs no place in the order. */
	if (checker->has_time && (op->access || op->class == CLASS_COPY) &&
	    !take_optional(&cursor, KTAPE_XTRACE_TIME) && op->access && cursor.at < cursor.end)
		return take(&cursor, KTAPE_XTRACE_TIME);
	if (op->access > ACCESS_ZERO ? !take_accesses(&cursor, op) : !take_values(&cursor, op))
		return false;
	if (cursor.at == cursor.end)
		return true;
	complain(checker, "%s (token 0x%02x) does not belong to this instruction%s",
		 xtrace_token_name(*cursor.at), *cursor.at,
		 *cursor.at == KTAPE_XTRACE_TIME && !checker->has_time ?
			 ", in a stream without memory order" :
			 "");
	return false;
}
