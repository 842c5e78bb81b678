// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * QEMU reports that an instruction begins, but neither its end nor any exception. Both are worked
 * out from where the CPU comes next. If that is one of the kernel's vectors, ELR_EL1 says where it
 * would have gone, and an instruction that it would have come back to has not run.
 */
#include <inttypes.h>

#include "arm64/items.h"
#include "daemon/xtrace.h"
#include "qemu/calls.h"
#include "qemu/order.h"
#include "qemu/recorder.h"
#include "qemu/settings.h"
#include "qemu/snapshot.h"

#define VECTOR_SIZE 0x80
#define VECTORS_SIZE 0x800
#define VECTORS_BY_ORIGIN 0x200 /* each begins with that for synchronous exceptions */

#define NO_PC 1

static uint64_t snapshot_count(const struct stream *stream)
{
	return settings.counts_all ? stream->nr_instructions : stream->nr_user_instructions;
}

/* The guest's processes and their names cannot be seen from here. */
static void put_task(struct stream *stream, uint32_t tid)
{
	char line[XTRACE_MAX_TASK_LINE];

	stream->tid = tid;
	stream_add(stream, FILE_TASKS, line,
		   snprintf(line, sizeof(line), "%" PRIu64 "\t%" PRIu64 "\t%u\t%u\t?\n",
			    stream_offset(stream), stream->nr_instructions, tid, tid));
}

static void put_break(struct stream *stream, const struct a64_regs *regs)
{
	if (stream->nr_instructions)
		stream->at = ktape_xtrace_put_allgpr(stream->at, regs->x);
	stream->is_broken = false;
	stream->next_pc = NO_PC;
}

static void put_snapshot(struct recorder *self, struct stream *stream)
{
	self->snapshot->offset = stream_offset(stream);
	self->snapshot->user_instructions = stream->nr_user_instructions;
	self->snapshot->all_instructions = stream->nr_instructions;
	stream_add(stream, FILE_SNAPSHOTS, self->snapshot,
		   KTAPE_XTRACE_SNAPSHOT_SIZE(self->vector_length));
	stream->snapshot_at += settings.interval;
	stream->next_pc = NO_PC;
}

/* Writes the pending instruction, up to its items. */
static void commit(struct recorder *self, struct stream *stream)
{
	const union instruction insn = self->insn;
	uint8_t *token;

	self->is_pending = false;
	if (unlikely(stream->at > stream->buffer + SINK_BUFFER_SIZE - SINK_ROOM)) {
		stream_flush(stream);
		self->needs_rules |= sink_has_failed();
	}
	if (unlikely(stream->is_broken)) {
		if (stream->tid != self->tid || !stream->nr_instructions)
			put_task(stream, self->tid);
		put_break(stream, &self->before);
	}
	if (unlikely(self->has_snapshot))
		put_snapshot(self, stream);
	token = stream->at;
	stream->at =
		ktape_xtrace_put_inst(token, self->pc != stream->next_pc, self->pc, insn.opcode);
	*token |= insn.level << KTAPE_XTRACE_LEVEL_SHIFT;
	stream->next_pc = is_branch(insn) ? NO_PC : self->pc + A64_INSN_SIZE;
	stream->level = insn.level;
	stream->nr_instructions++;
	stream->nr_user_instructions += insn.level == LEVEL_USER;
}

/* Writes TIME too. The turn ends first, since the rest may wait for the disk. */
static void commit_in_order(struct recorder *self, struct stream *stream)
{
	const uint64_t time = settings.has_order ? order_end_turn(self) : 0;

	commit(self, stream);
	if (settings.has_order)
		stream->at = ktape_xtrace_put_value(stream->at, KTAPE_XTRACE_TIME, time);
}

static void drop_pending(struct recorder *self)
{
	self->is_pending = false;
	order_pass(self);
}

static void commit_access(struct recorder *self, struct stream *stream)
{
	if (accesses_are_short(&self->accesses, self->insn)) {
		order_pass(self);
		commit(self, stream);
		self->nr_incomplete++;
		return;
	}
	commit_in_order(self, stream);
	stream->at = accesses_put(stream->at, &self->accesses, self->insn);
}

static void put_return(struct recorder *self, struct stream *stream, bool is_interrupted)
{
	guest_read_general(&self->before);
	if (is_interrupted)
		self->before.x[GUEST_SP] = guest_read(GUEST_SP_EL0);
	stream->at = ktape_xtrace_put_value(stream->at, KTAPE_XTRACE_SVCRET, self->before.x[0]);
	put_break(stream, &self->before);
	stream->level = LEVEL_USER;
}

static bool is_eret(uint32_t opcode)
{
	return IS(opcode, 0xfffff3e0, 0xd69f03e0);
}

/* @flags is where the instruction's PSTATE is now. */
static void put_values(struct recorder *self, struct stream *stream, uint64_t next_pc,
		       enum guest_register flags)
{
	const struct a64_insn insn = { .kind = self->insn.kind, .reg[0] = RT(self->insn.opcode) };
	struct a64_regs *after = &self->before;

	after->pc = next_pc;
	if (insn.kind == A64_SELECT || insn.kind == A64_RNDR)
		after->pstate = guest_read(flags);
	if (insn.kind == A64_MRS || insn.kind == A64_RNDR || insn.kind == A64_DC_ZERO)
		after->x[insn.reg[0]] = guest_read_data(insn.reg[0]);
	stream->at = a64_put_items(stream->at, &insn, &(struct a64_outcome){ .after = after });
	if (is_eret(self->insn.opcode) && call_returns_to(self->tid, next_pc))
		put_return(self, stream, flags == GUEST_SPSR_EL1);
}

static void complete(struct recorder *self, struct stream *stream, uint64_t next_pc,
		     enum guest_register flags)
{
	if (is_access(self->insn)) {
		commit_access(self, stream);
		return;
	}
	(self->insn.kind == A64_DC_ZERO ? commit_in_order : commit)(self, stream);
	if (self->insn.kind == A64_MOPS || self->insn.kind == A64_UNKNOWN)
		self->nr_incomplete++;
	else if (self->insn.kind > A64_BRANCH)
		put_values(self, stream, next_pc, flags);
}

static bool is_vector(uint64_t pc, enum level level)
{
	return level == LEVEL_KERNEL && !(pc % VECTOR_SIZE) &&
	       pc - pc % VECTORS_SIZE == guest_read(GUEST_VBAR_EL1) &&
	       (guest_read(GUEST_PSTATE) & PSTATE_DAIF) == PSTATE_DAIF;
}

/* One translation serves every address that its code is mapped at, so only the PC tells which. */
static void find_page(struct recorder *self)
{
	self->page = guest_read(GUEST_PC) & ~(uint64_t)(GUEST_PAGE_SIZE - A64_INSN_SIZE);
}

static uint64_t pc_of(const struct recorder *self, union instruction insn)
{
	return self->page + (uint64_t)insn.place * A64_INSN_SIZE;
}

/* Most blocks follow a branch to one of two known addresses, and need no look at the PC. */
static bool follows_branch(struct recorder *self, union instruction insn)
{
	const uint32_t op = self->insn.opcode;
	uint64_t target, next = self->pc + A64_INSN_SIZE;
	const uint32_t offset = insn.place * A64_INSN_SIZE;

	if (!self->is_pending || self->insn.kind != A64_BRANCH || !(offset % VECTOR_SIZE))
		return false;
	target = self->pc +
		 A64_INSN_SIZE * (IS(op, 0x7c000000, 0x14000000) ? SIGNED_FIELD(op, 25, 0) :
				  IS(op, 0x7e000000, 0x36000000) ? SIGNED_FIELD(op, 18, 5) :
								   SIGNED_FIELD(op, 23, 5));
	if ((target % GUEST_PAGE_SIZE == offset) == (next % GUEST_PAGE_SIZE == offset))
		return false;
	self->page = (target % GUEST_PAGE_SIZE == offset ? target : next) - offset;
	return true;
}

static void enter_block(struct recorder *self, struct stream *stream, union instruction insn)
{
	uint64_t pc, next_pc;
	bool is_exception, is_fault;

	if (!follows_branch(self, insn))
		find_page(self);
	pc = insn.level == LEVEL_FOREIGN ? guest_read(GUEST_ELR_EL1) : pc_of(self, insn);
	is_exception = is_vector(pc, insn.level);
	is_fault = is_exception && !(pc % VECTORS_BY_ORIGIN);
	next_pc = is_exception ? guest_read(GUEST_ELR_EL1) : pc;

	/* QEMU also starts an instruction again for reasons of its own. */
	if (next_pc == self->pc && (is_fault || !is_branch(self->insn)))
		drop_pending(self);
	if (self->is_pending)
		complete(self, stream, next_pc, is_exception ? GUEST_SPSR_EL1 : GUEST_PSTATE);
	stream->is_broken |= is_exception || insn.level != stream->level;
	/* The CPU has been reset. */
	if (!is_branch(self->insn) && next_pc != self->pc && next_pc != self->pc + A64_INSN_SIZE) {
		stream->is_broken = true;
		self->needs_rules = true;
	}
}

void recorder_arrive(struct recorder *self, union instruction insn)
{
	struct stream *stream = self->stream;

	if (!stream)
		return;
	if (insn.is_first)
		enter_block(self, stream, insn);
	else if (self->is_pending)
		complete(self, stream, pc_of(self, insn), GUEST_PSTATE);
}

void recorder_begin(struct recorder *self, union instruction insn)
{
	struct stream *stream = self->stream;

	if (!stream)
		return;
	if (unlikely(insn.level == LEVEL_FOREIGN)) {
		recorder_miss(self, 1);
		return;
	}
	self->insn = insn;
	self->pc = pc_of(self, insn);
	self->is_pending = true;
	if (unlikely(stream->is_broken))
		guest_read_general(&self->before);
	self->has_snapshot =
		snapshot_count(stream) >= stream->snapshot_at &&
		(settings.counts_all || insn.level == LEVEL_USER || !stream->nr_instructions);
	if (unlikely(self->has_snapshot))
		snapshot_take(self->snapshot, self->vector_length);

	if (settings.has_order && (is_access(insn) || insn.kind == A64_DC_ZERO))
		order_await_turn(self);
	if (is_access(insn)) {
		accesses_begin(&self->accesses, insn);
	} else if (unlikely(insn.kind == A64_SVC)) {
		commit(self, stream);
		stream->at = call_put_arguments(stream->at, self->tid, self->pc);
	}
}

void recorder_access(struct recorder *self, bool is_store, uint64_t address, const void *value,
		     unsigned int size)
{
	if (self->is_pending && is_access(self->insn) &&
	    accesses_add(&self->accesses, self->insn, is_store, address, value, size))
		commit_access(self, self->stream);
}

void recorder_miss(struct recorder *self, uint32_t count)
{
	if (!self->stream)
		return;
	self->nr_left_out += count + self->is_pending;
	drop_pending(self);
	self->stream->is_broken = true;
}

void recorder_switch(struct recorder *self, struct stream *stream)
{
	drop_pending(self);
	self->stream = stream;
	if (!stream)
		return;
	stream->is_broken = true;
	find_page(self);
}
