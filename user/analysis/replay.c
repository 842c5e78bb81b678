// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "analysis/integer.h"
#include "analysis/replay.h"

#define NZCV_MASK 0xf0000000

void replay_forget(struct replay *replay)
{
	memset(replay->is_known, 0, sizeof(replay->is_known));
	replay->is_known[REG_ZR] = true;
	replay->knows_next_pc = false;
	replay->vouches = false;
}

static void set(struct replay *replay, unsigned int reg, uint64_t value)
{
	replay->x[reg] = reg == REG_ZR ? 0 : value;
	replay->is_known[reg] = true;
}

static bool agrees(struct replay *replay, const char *what, uint64_t found, uint64_t expected)
{
	if (found == expected)
		return true;
	replay->what = what;
	replay->found = found;
	replay->expected = expected;
	replay_forget(replay);
	return false;
}

/* The trace shows a register's value. */
static bool observe(struct replay *replay, const char *what, unsigned int reg, uint64_t value)
{
	if (replay->is_known[reg])
		return agrees(replay, what, value, replay->x[reg]);
	set(replay, reg, value);
	return true;
}

void replay_allgpr(struct replay *replay, const uint8_t *item)
{
	replay_forget(replay);
	replay->is_running = true;
	for (unsigned int reg = 0; reg <= REG_SP; reg++)
		set(replay, reg, xtrace_word(item, reg));
}

bool replay_return(struct replay *replay, const uint8_t *item)
{
	for (unsigned int reg = 1; replay->is_running && reg <= REG_SP; reg++) {
		if (!observe(replay, "a register after the system call", reg,
			     xtrace_word(item, reg)))
			return false;
	}
	return true;
}

bool replay_snapshot(struct replay *replay, const struct xtrace_snapshot *snapshot)
{
	/* No program runs without a stack: the writer did not have the registers. */
	if (!snapshot->x[REG_SP])
		return true;
	if (!replay->is_running)
		replay_forget(replay);
	replay->is_running = true;
	for (unsigned int reg = 0; reg <= REG_SP; reg++) {
		if (!observe(replay, "a register of the snapshot", reg, snapshot->x[reg]))
			return false;
	}
	return observe(replay, "the snapshot's NZCV", REG_NZCV, snapshot->nzcv & NZCV_MASK);
}

static bool knows_sources(const struct replay *replay, const struct op *op)
{
	bool knows = true;

	for (unsigned int i = 0; i < op->sources.count; i++)
		knows &= replay->is_known[op->sources.list[i]];
	return knows;
}

static void forget_results(struct replay *replay, const struct op *op)
{
	for (unsigned int i = 0; i < op->results.count; i++)
		replay->is_known[op->results.list[i]] = false;
}

static void step_integer(struct replay *replay, const struct op *op, uint64_t pc)
{
	struct integer_result result;

	if (!knows_sources(replay, op) || !integer_compute(op->opcode, pc, replay->x, &result))
		return forget_results(replay, op);
	for (unsigned int i = 0; i < op->results.count; i++) {
		const unsigned int reg = op->results.list[i];

		set(replay, reg, reg == REG_NZCV ? result.nzcv : result.value);
	}
}

static bool step_branch(struct replay *replay, const struct op *op,
			const struct xtrace_record *record)
{
	const unsigned int reg = reg_x(RN(op->opcode));

	if (op->flow == FLOW_CONDITIONAL && knows_sources(replay, op)) {
		replay->knows_next_pc = true;
		replay->next_pc = record->pc +
				  (integer_is_taken(op->opcode, replay->x) ? op->offset : OP_SIZE);
	}
	/* Not those that authenticate, nor ERET. */
	if (IS(op->opcode, 0xff9ffc1f, 0xd61f0000) && replay->is_known[reg] &&
	    !agrees(replay, "TARGET_B", xtrace_address(record->items),
		    xtrace_untagged(replay->x[reg])))
		return false;
	if (op->results.count)
		set(replay, REG_LR, record->pc + OP_SIZE);
	return true;
}

static bool step_system(struct replay *replay, const struct op *op, const uint8_t *item)
{
	const unsigned int rt = reg_x(RD(op->opcode));

	if (op->value_token == KTAPE_XTRACE_SVCARG) {
		for (unsigned int i = 0; i < XTRACE_NR_SVCARGS; i++, item += XTRACE_ITEM_HEAD) {
			if (!observe(replay, "an SVCARG", i ? i - 1 : 8, xtrace_word(item, 0)))
				return false;
		}
		return true;
	}
	forget_results(replay, op);
	if (!op->value_token || (FLAG(op->opcode, 21) && rt == REG_ZR))
		return true;
	return observe(replay, xtrace_token_name(*item), rt, xtrace_word(item, 0));
}

static bool check_address(struct replay *replay, const struct op *op, uint64_t address, uint64_t pc)
{
	uint64_t offset = op->offset;

	switch (op->addressing) {
	case ADDRESS_LITERAL:
		return agrees(replay, "the address", address, pc + offset);
	case ADDRESS_OTHER:
		return true;
	case ADDRESS_POST_INDEX:
		offset = 0;
		break;
	case ADDRESS_REGISTER:
		if (!replay->is_known[op->index])
			return true;
		offset = integer_extend(replay->x[op->index], FIELD(op->opcode, 15, 13))
			 << (FLAG(op->opcode, 12) ? op->scale : 0);
		break;
	default:
		break;
	}
	if (replay->is_known[op->base])
		return agrees(replay, "the address", address, replay->x[op->base] + offset);
	set(replay, op->base, address - offset);
	return true;
}

static uint64_t little_endian(const uint8_t *bytes, unsigned int size)
{
	uint64_t value = 0;

	/* Constant sizes make single loads. */
	if (size >= 8)
		memcpy(&value, bytes, 8);
	else if (size == 4)
		memcpy(&value, bytes, 4);
	else if (size == 2)
		memcpy(&value, bytes, 2);
	else
		memcpy(&value, bytes, 1);
	return le64toh(value);
}

static uint64_t value_of(const uint8_t *item)
{
	return little_endian(xtrace_access_bytes(item), xtrace_access_size(item));
}

static bool check_stored(struct replay *replay, unsigned int reg, const uint8_t *item)
{
	const unsigned int size = xtrace_access_size(item);
	const uint8_t *bytes = xtrace_access_bytes(item);

	replay->vouches &= replay->is_known[reg];
	if (!replay->is_known[reg]) {
		if (reg < REG_V0 && size == sizeof(uint64_t))
			set(replay, reg, value_of(item));
		if (size == REPLAY_VECTOR_SIZE) {
			memcpy(replay->v[reg - REG_V0], bytes, size);
			replay->is_known[reg] = true;
		}
		return true;
	}
	if (reg < REG_V0)
		return agrees(replay, "the stored value", value_of(item),
			      low_bits(replay->x[reg], 8 * size));
	for (unsigned int at = 0; at < size; at += sizeof(uint64_t)) {
		if (!agrees(replay, "the stored value", little_endian(bytes + at, size),
			    little_endian(replay->v[reg - REG_V0] + at, size)))
			return false;
	}
	return true;
}

static void set_loaded(struct replay *replay, const struct op *op, unsigned int reg,
		       const uint8_t *item)
{
	const unsigned int size = xtrace_access_size(item);

	if (reg >= REG_V0) {
		memset(replay->v[reg - REG_V0], 0, REPLAY_VECTOR_SIZE);
		memcpy(replay->v[reg - REG_V0], xtrace_access_bytes(item), size);
		replay->is_known[reg] = true;
	} else if (op->signed_bits) {
		set(replay, reg, low_bits(signed_bits(value_of(item), 8 * size), op->signed_bits));
	} else {
		set(replay, reg, value_of(item));
	}
}

/* Of a CAS, which compares it and then loads into it. */
static unsigned int compared(const struct op *op, unsigned int piece)
{
	return reg_x(RM(op->opcode) | piece);
}

static bool check_cas(struct replay *replay, const struct op *op, const uint8_t *load,
		      bool has_stored)
{
	bool is_equal = true;

	for (unsigned int i = 0; i < op->count; i++, load += xtrace_item_size(load)) {
		if (!replay->is_known[compared(op, i)])
			return true;
		is_equal &= low_bits(replay->x[compared(op, i)], 8 << op->scale) == value_of(load);
	}
	return agrees(replay, "the success of the compare-and-swap", has_stored, is_equal);
}

static bool check_stores(struct replay *replay, const struct op *op, const uint8_t *load,
			 const uint8_t *store, const uint8_t *end)
{
	replay->vouches = op->access != ACCESS_ATOMIC || replay->is_known[op->operand];
	if (op->access == ACCESS_ATOMIC)
		return !replay->vouches ||
		       agrees(replay, "the stored value", value_of(store),
			      low_bits(integer_atomic(op->opcode, op->scale, value_of(load),
						      replay->x[op->operand]),
				       8 << op->scale));
	if (op->access == ACCESS_CAS && !check_cas(replay, op, load, store < end))
		return false;
	for (unsigned int i = 0; store < end; i++, store += XTRACE_ITEM_HEAD + (1 << op->scale)) {
		if (!check_stored(replay, op->data[i], store))
			return false;
	}
	return true;
}

static void update_base(struct replay *replay, const struct op *op)
{
	replay->x[op->base] += op->offset + replay->x[op->index];
	replay->is_known[op->base] &=
		replay->is_known[op->index] && op->addressing != ADDRESS_OTHER;
}

static bool step_access(struct replay *replay, const struct op *op,
			const struct xtrace_record *record, const uint8_t *item)
{
	const size_t stride = XTRACE_ITEM_HEAD + (1 << op->scale);
	const bool is_exclusive = op->access == ACCESS_STORE_EXCLUSIVE;
	const unsigned int nr_loads = is_exclusive || op->access == ACCESS_STORE ? 0 : op->count;
	const uint8_t *first = is_exclusive ? item + XTRACE_ITEM_HEAD : item;

	if (first < record->end && !check_address(replay, op, xtrace_word(first, 0), record->pc))
		return false;
	if (op->has_data && op->access != ACCESS_LOAD &&
	    !check_stores(replay, op, first, first + nr_loads * stride, record->end))
		return false;
	if (op->updates_base)
		update_base(replay, op);
	if (is_exclusive)
		set(replay, op->operand, xtrace_word(item, 0));
	if (!op->has_data)
		forget_results(replay, op);
	for (unsigned int i = 0; op->has_data && i < nr_loads; i++)
		set_loaded(replay, op, op->access == ACCESS_CAS ? compared(op, i) : op->data[i],
			   first + i * stride);
	/* Whether the value or the address wins is unpredictable. */
	for (unsigned int i = 0; op->updates_base && op->has_data && i < nr_loads; i++)
		replay->is_known[op->base] &= op->data[i] != op->base;
	return true;
}

static void step_other(struct replay *replay, const struct op *op)
{
	forget_results(replay, op);
	if (op->updates_base)
		replay->is_known[op->base] = false;
	/* The decoder is not exact about these. */
	if (op->class == CLASS_SVE || op->class == CLASS_SME)
		memset(&replay->is_known[REG_NZCV], 0, REG_P0 - REG_NZCV);
}

bool replay_step(struct replay *replay, const struct op *op, const struct xtrace_record *record)
{
	const uint8_t *item =
		record->items + (record->time == XTRACE_NO_TIME ? 0 : XTRACE_ITEM_HEAD);

	replay->vouches = false;
	if (!replay->is_running)
		return true;
	if (replay->knows_next_pc && !agrees(replay, "the address after the conditional branch",
					     record->pc, replay->next_pc))
		return false;
	replay->knows_next_pc = false;
	if (op->has_flags_item && op->class != CLASS_SYSTEM &&
	    !observe(replay, "FLAGS", REG_NZCV, xtrace_word(item, 0)))
		return false;

	if (op->is_vague) {
		replay_forget(replay);
		return true;
	}
	if (op->class == CLASS_INTEGER) {
		step_integer(replay, op, record->pc);
		return true;
	}
	if (op->access >= ACCESS_LOAD)
		return step_access(replay, op, record, item);
	if (op->class == CLASS_BRANCH)
		return step_branch(replay, op, record);
	if (op->class == CLASS_SYSTEM)
		return step_system(replay, op, item);
	step_other(replay, op);
	return true;
}
