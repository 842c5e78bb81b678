// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Loads against stores
 *
 * What system calls and breaks in the flow may have changed is forgotten. If a load
 * then differs from what memory is known to hold, either the trace is wrong or
 * someone else has written. The load is
 *
 * - unexplained, if it may be of what the kernel keeps up to date for the program;
 * - wrong, if the trace holds every writer of the address space, in order;
 * - unexplained, if the program has synchronised meanwhile, as it must to see another
 *   thread's data, or if there is a sign of another writer, who may race with it;
 * - and otherwise on trial. A twin of the registers takes the old value in place of
 *   the loaded one. If what follows refutes the twin, the program really saw what
 *   the trace says, and so there is another writer after all.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/checker.h"
#include "base/alloc.h"

#define MAX_ACCESS (1 << XTRACE_MAX_SCALE)
#define MAX_SHOWN_BYTES 16
#define MAX_TRIED_ITEMS 256
#define MAX_ZERO_SIZE 2048
#define MRS_TPIDR_EL0 0xd53bd040
/* The C library keeps its struct rseq this near to the thread pointer. */
#define RSEQ_REACH 4096

struct trial {
	struct replay twin;
	struct xtrace_record record; /* only its place is of use */
	char charge[256];
};

static void end_trial(struct stream_checker *checker, bool is_acquitted)
{
	struct trial *trial = checker->memory.trial;

	if (!trial)
		return;
	if (is_acquitted) {
		checker->memory.space->has_other_writers = true;
		checker->capture->totals->nr_unexplained_loads++;
	} else {
		xtrace_complain(checker->reader.stream, &trial->record, "%s", trial->charge);
	}
	free(trial);
	checker->memory.trial = NULL;
}

/* It is unknown when the kernel writes, between this stream's last TIME and its next. */
static void forget(struct stream_checker *checker, uint64_t address, uint64_t size)
{
	struct memory_checker *memory = &checker->memory;

	address = xtrace_untagged(address);
	shadow_forget(&memory->space->shadow, address, size);
	if (!size || !checker->capture->is_ordered)
		return;
	memory->late.size = memory->late.size && (memory->late.address != address ||
						  memory->late.size != size) ?
				    SYSCALL_ANY_SIZE :
				    size;
	memory->late.address = address;
}

void memory_switch_task(struct stream_checker *checker)
{
	struct capture_checker *capture = checker->capture;
	struct space *space = spaces_enter(capture, checker->reader.task.pid);

	end_trial(checker, false);
	checker->memory.is_in_call &= space == checker->memory.space && !capture->is_core;
	checker->memory.space = space;
	forget(checker, 0, SYSCALL_ANY_SIZE);
}

static void describe(char *to, size_t room, const uint8_t *item, const uint8_t *expected)
{
	const uint8_t *found = xtrace_access_bytes(item);
	const uint32_t size = MIN(xtrace_access_size(item), MAX_SHOWN_BYTES);
	char hex[2][2 * MAX_SHOWN_BYTES + 1];
	uint32_t start = 0;

	while (start + size < xtrace_access_size(item) &&
	       !memcmp(found + start, expected + start, size))
		start += size;
	for (uint32_t i = 0; i < size; i++) {
		sprintf(hex[0] + 2 * i, "%02x", found[start + size - 1 - i]);
		sprintf(hex[1] + 2 * i, "%02x", expected[start + size - 1 - i]);
	}
	snprintf(to, room, "the load from %#" PRIx64 " gives 0x%s, but memory held 0x%s",
		 xtrace_word(item, 0) + start, hex[0], hex[1]);
}

static void begin_trial(struct stream_checker *checker, const struct op *op, const uint8_t *item,
			const uint8_t *expected, bool has_defence)
{
	struct xtrace_record altered = checker->reader.record;
	struct trial *trial = or_exit(malloc(sizeof(*trial)));
	const size_t size = altered.end - altered.items;
	uint8_t items[MAX_TRIED_ITEMS];

	trial->record = altered;
	trial->twin = checker->replay;
	describe(trial->charge, sizeof(trial->charge), item, expected);
	checker->memory.trial = trial;
	if (!has_defence || size > sizeof(items))
		return end_trial(checker, false);
	memcpy(items, altered.items, size);
	memcpy(items + (xtrace_access_bytes(item) - altered.items), expected,
	       xtrace_access_size(item));
	altered.items = items;
	altered.end = items + size;
	if (!replay_step(&trial->twin, op, &altered))
		end_trial(checker, true);
}

static bool holds_every_writer(const struct capture_checker *checker, const struct space *space)
{
	if (checker->writers != WRITERS_BY_EVIDENCE)
		return checker->writers == WRITERS_TRACED;
	return space->is_all_traced && !space->has_other_writers &&
	       (space->has_threads ? checker->is_ordered : space->is_born_traced);
}

/* The vDSO's data, the CPU's number in struct rseq, or the view of a file. */
static bool may_be_kernels(const struct stream_checker *checker, const uint8_t *item)
{
	const struct memory_checker *memory = &checker->memory;

	return memory->space->has_shared_views ||
	       space_may_be_vdso(memory->space, checker->reader.record.pc) ||
	       xtrace_address(item) - memory->thread_pointer + RSEQ_REACH < 2 * RSEQ_REACH;
}

/* Threads do race for plain variables, but hardly for a function's own frame. */
static bool may_be_raced(const struct capture_checker *checker, const struct space *space,
			 const struct op *op)
{
	if (checker->writers == WRITERS_ANY)
		return true;
	return op->base != REG_SP &&
	       (space->has_other_writers || (space->has_threads && !checker->is_ordered));
}

static void check_load(struct stream_checker *checker, const struct op *op, const uint8_t *item)
{
	const struct capture_checker *capture = checker->capture;
	struct space *space = checker->memory.space;
	uint8_t expected[MAX_ACCESS];
	const struct shadow_comparison comparison =
		shadow_load(&space->shadow, xtrace_address(item), xtrace_access_bytes(item),
			    xtrace_access_size(item), expected);
	bool is_closed;

	capture->totals->nr_loads++;
	capture->totals->nr_checked_loads += comparison.is_any_known;
	if (!comparison.differs)
		return;
	is_closed = holds_every_writer(capture, space);
	if ((!comparison.is_written && may_be_kernels(checker, item)) ||
	    (!is_closed && (!comparison.is_recent || may_be_raced(capture, space, op) ||
			    checker->memory.trial))) {
		capture->totals->nr_unexplained_loads++;
		return;
	}
	end_trial(checker, false);
	begin_trial(checker, op, item, expected, !is_closed && !comparison.is_hearsay);
}

void memory_before(struct stream_checker *checker, const struct op *op)
{
	const struct xtrace_record *record = &checker->reader.record;
	struct memory_checker *memory = &checker->memory;

	memory->is_in_call = false;
	if (memory->trial && !replay_step(&memory->trial->twin, op, record))
		end_trial(checker, true);
	if ((op->opcode & ~31) == MRS_TPIDR_EL0)
		memory->thread_pointer = xtrace_word(record->items, 0);
	if (op->is_ordering)
		shadow_synchronise(&memory->space->shadow);
	if (!op->access)
		return;
	if (memory->late.size) {
		shadow_forget(&memory->space->shadow, memory->late.address, memory->late.size);
		memory->late.size = 0;
	}
	for_each_xtrace_item(item, record) {
		if (xtrace_is_load(item))
			check_load(checker, op, item);
	}
}

static void zero_block(struct shadow *shadow, uint64_t address, uint32_t size)
{
	static const uint8_t zeros[MAX_ZERO_SIZE];

	if (size)
		shadow_store(shadow, address & -(uint64_t)size, zeros, size, true);
	else
		shadow_forget(shadow, address & -(uint64_t)MAX_ZERO_SIZE, MAX_ZERO_SIZE);
}

static void apply_call(struct stream_checker *checker, uint64_t result)
{
	const struct syscall_effect effect = syscall_effect(&checker->memory.call, result);
	struct space *space = checker->memory.space;

	forget(checker, effect.address, effect.size);
	if (effect.waits)
		shadow_synchronise(&space->shadow);
	space->has_threads |= effect.starts_thread;
	space->has_shared_views |= effect.maps_shared;
	space->has_other_writers |= effect.lets_others_write;
	/* Only threads that start together take their offspring along. */
	space->is_all_traced &= !effect.starts_thread || checker->capture->summary.is_together;
}

static void begin_call(struct stream_checker *checker)
{
	const uint8_t *item = checker->reader.record.items;
	struct syscall *call = &checker->memory.call;

	call->number = (uint32_t)xtrace_word(item, 0);
	for (unsigned int i = 1; i < XTRACE_NR_SVCARGS; i++)
		call->args[i - 1] = xtrace_word(item + i * XTRACE_ITEM_HEAD, 0);
	checker->memory.is_in_call = true;
	apply_call(checker, 0);
}

void memory_after(struct stream_checker *checker, const struct op *op)
{
	const struct xtrace_record *record = &checker->reader.record;
	struct shadow *shadow = &checker->memory.space->shadow;

	if (op->flow == FLOW_SVC)
		return begin_call(checker);
	if (op->flow == FLOW_UNKNOWN ||
	    (op->access == ACCESS_SOME && record->end - record->items <= (long)XTRACE_ITEM_HEAD))
		forget(checker, 0, SYSCALL_ANY_SIZE);
	if (!op->access || op->class == CLASS_LOAD)
		return;
	for_each_xtrace_item(item, record) {
		if (*item == KTAPE_XTRACE_DC)
			zero_block(shadow, xtrace_address(item), checker->reader.zero_size);
		if (!xtrace_is_store(item))
			continue;
		shadow_store(shadow, xtrace_address(item), xtrace_access_bytes(item),
			     xtrace_access_size(item), checker->replay.vouches);
		checker->capture->totals->nr_stores++;
		checker->capture->totals->nr_checked_stores += checker->replay.vouches;
	}
}

/* In core mode the task may have left in one call, and come back from another. */
static bool returns_from_call(const struct stream_checker *checker, const uint8_t *allgpr)
{
	const struct syscall *call = &checker->memory.call;

	for (unsigned int reg = 1; reg < 6; reg++) {
		if (xtrace_word(allgpr, reg) != call->args[reg])
			return false;
	}
	return (uint32_t)xtrace_word(allgpr, 8) == call->number &&
	       !(checker->capture->is_core && checker->memory.space->has_several_streams);
}

/* A program begins with nothing in its registers but the stack pointer. */
static void look_for_birth(struct stream_checker *checker, const uint64_t *x)
{
	static const uint64_t zeros[REG_SP];

	if (checker->capture->is_core || !x[REG_SP] || memcmp(x, zeros, sizeof(zeros)))
		return;
	checker->memory.space->is_born_traced = true;
	checker->memory.space->is_all_traced = true;
}

void memory_snapshot(struct stream_checker *checker)
{
	struct memory_checker *memory = &checker->memory;

	end_trial(checker,
		  memory->trial && !replay_snapshot(&memory->trial->twin, &checker->snapshot));
	if (!checker->reader.record.number) {
		memory->thread_pointer = checker->snapshot.tpidr_el0;
		look_for_birth(checker, checker->snapshot.x);
	}
}

static void end_call(struct stream_checker *checker, const uint8_t *allgpr)
{
	struct memory_checker *memory = &checker->memory;

	if (!checker->capture->is_core && !syscall_effect(&memory->call, 0).sets_registers) {
		end_trial(checker, memory->trial && !replay_return(&memory->trial->twin, allgpr));
		if (!replay_return(&checker->replay, allgpr))
			complain_of_replay(checker);
	}
	end_trial(checker, false);
	apply_call(checker, xtrace_word(allgpr, 0));
}

void memory_break(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;
	struct memory_checker *memory = &checker->memory;
	const bool is_allgpr = record->token == KTAPE_XTRACE_ALLGPR;
	const bool is_return = memory->is_in_call && is_allgpr && checker->flow.is_broken &&
			       checker->flow.needs_allgpr;
	uint64_t x[REG_SP + 1];

	if (record->token == KTAPE_XTRACE_SVCRET)
		return;
	memory->is_in_call = false;
	if (is_return && returns_from_call(checker, record->items))
		return end_call(checker, record->items);
	end_trial(checker, false);
	forget(checker, 0, SYSCALL_ANY_SIZE);
	/* The thread may have been untraced for a while. */
	memory->space->is_all_traced &= checker->capture->summary.is_together;
	if (!is_allgpr)
		return;
	for (unsigned int reg = 0; reg <= REG_SP; reg++)
		x[reg] = xtrace_word(record->items, reg);
	look_for_birth(checker, x);
}

/* The thread may go on untraced, while the others are still recorded. */
void memory_end(struct stream_checker *checker)
{
	struct memory_checker *memory = &checker->memory;

	end_trial(checker, false);
	if (memory->space && checker->capture->is_ordered &&
	    !(memory->is_in_call && syscall_effect(&memory->call, 0).ends_thread))
		memory->space->has_other_writers |= memory->space->has_threads;
}
