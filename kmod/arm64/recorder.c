// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Recording an instruction
 *
 * An instruction is recorded in two halves. Before it runs, ktape_recorder_begin()
 * keeps its registers, encodes what is already known and makes sure of room.
 * Afterwards ktape_recorder_settle() adds the values and writes the record, or
 * forgets it if the instruction did not complete: one that faults and runs again
 * appears once.
 *
 * Settling may happen inside the scheduler and cannot wait. It does not have
 * to, since the rings have no other writer and the room is still there.
 *
 * Between two such instructions, ktape_recorder_run() has the interpreter do as many
 * as it can. Whatever is rare, such as a snapshot or a break in the flow, is left to
 * the first way, so both give the same stream.
 */
#include <linux/slab.h>

#include "arm64/mops.h"
#include "arm64/recorder.h"
#include "arm64/vector.h"

#define TASKS_HEADING "#ktape-tasks 1\n#offset\tinstruction\ttid\tpid\tcomm\n"
#define MAX_TASK_LINE 160
#define NR_SVC_ARGS 6

/* Interrupts are off for a run, and in a memory order the other streams wait for it. */
#define MAX_RUN_SIZE SZ_8K
#define MIN_RUN_SIZE SZ_1K
#define MAX_RUN_LENGTH 1024
#define MAX_ORDERED_RUN_LENGTH 256

static_assert(KTAPE_MAX_RECORD < KTAPE_XTRACE_MIN_PACKET_SIZE);

static bool lack(struct ktape_shortage *shortage, enum ktape_lack what)
{
	shortage->lack = what;
	return false;
}

static bool has_room(const struct ktape_recorder *recorder, enum ktape_xtrace_stream which,
		     u32 size, struct ktape_shortage *shortage)
{
	struct ktape_stream *stream = recorder->streams[which];

	if (likely(ktape_head_fits(&stream->ring, stream->ring.head, size)) ||
	    ktape_ring_make_room(&stream->ring, size))
		return true;
	*shortage = (struct ktape_shortage){ KTAPE_LACKS_ROOM, size, stream };
	return false;
}

/* The caller has made sure of room. */
static void append(struct ktape_stream *stream, const void *data, u32 size, u32 nr_events)
{
	struct ktape_record record = {
		.time = ktape_clock_read(&stream->channel->domain->clock),
		.size = size,
		.long_size = size,
		.nr_events = nr_events,
	};
	const unsigned int level = ktape_ring_enter(&stream->ring);
	void *room;

	if (nr_events != 1 ||
	    !ktape_ring_try_reserve(&stream->ring, record.time, S64_MAX, size, &room))
		room = ktape_ring_reserve(&stream->ring, &record);
	if (!WARN_ON_ONCE(!room))
		memcpy(room, data, size);
	ktape_ring_commit(&stream->ring, level);
}

/* For the packets that are sealed from now on. Another CPU may be adding the main core's bit. */
static void change_tag(struct ktape_stream *stream, u64 clear, u64 set)
{
	set_mask_bits(&stream->ring.tag, clear, set);
}

/* Only its writer does this while a stream is live. */
static void seal(struct ktape_stream *stream)
{
	ktape_ring_flush(&stream->ring, ktape_clock_read(&stream->channel->domain->clock));
}

static bool has_room_for_task(const struct ktape_recorder *recorder,
			      struct ktape_shortage *shortage)
{
	return likely(recorder->listed_tid == current->pid) ||
	       has_room(recorder, KTAPE_XTRACE_TASKS, MAX_TASK_LINE, shortage);
}

static noinline void list_task(struct ktape_recorder *recorder)
{
	char line[MAX_TASK_LINE];
	const int length =
		scnprintf(line, sizeof(line), "%llu\t%llu\t%d\t%d\t%*pE\n", recorder->offset,
			  recorder->nr_instructions, current->pid, current->tgid,
			  (int)strnlen(current->comm, TASK_COMM_LEN), current->comm);

	append(recorder->streams[KTAPE_XTRACE_TASKS], line, length, 0);
	recorder->listed_tid = current->pid;
}

static void write_record(struct ktape_recorder *recorder, u32 size, u32 nr_instructions)
{
	if (unlikely(recorder->listed_tid != current->pid))
		list_task(recorder);
	append(recorder->streams[KTAPE_XTRACE_INSNS], recorder->record, size, nr_instructions);
	recorder->offset += size;
	WRITE_ONCE(recorder->nr_instructions, recorder->nr_instructions + nr_instructions);
	recorder->needs_registers = false;
	ktape_accord_spend(recorder->accord, nr_instructions);
}

/* A task that comes back exactly as it left leaves no mark in the stream. */
static void resume_flow(struct ktape_recorder *recorder, const struct a64_regs *regs)
{
	if (recorder->regs_tid != current->pid ||
	    memcmp(&recorder->regs, regs, offsetofend(struct a64_regs, pc))) {
		recorder->needs_pc = true;
		recorder->needs_registers = recorder->nr_instructions;
	}
	recorder->regs = *regs;
	recorder->regs_tid = current->pid;
	recorder->is_interrupted = false;
}

static void check_flow(struct ktape_recorder *recorder, const struct a64_regs *regs)
{
	if (unlikely(recorder->is_interrupted || regs->pc != recorder->regs.pc))
		resume_flow(recorder, regs);
}

/* Gets the right to record up to @count instructions, and says how many. */
static u32 claim(struct ktape_recorder *recorder, u32 count, bool touches_memory,
		 struct ktape_shortage *shortage)
{
	struct ktape_accord *accord = recorder->accord;

	count = ktape_accord_claim(accord, count);
	if (unlikely(!count))
		return lack(shortage, KTAPE_LACKS_QUOTA);
	if (likely(!accord->has_order || !touches_memory))
		return count;
	recorder->has_turn = ktape_accord_take_turn(accord, current);
	if (recorder->has_turn)
		return count;
	ktape_accord_unclaim(accord, count);
	return lack(shortage, KTAPE_LACKS_TURN);
}

static void end_claim(struct ktape_recorder *recorder, u32 nr_unused)
{
	ktape_accord_unclaim(recorder->accord, nr_unused);
	if (unlikely(recorder->has_turn))
		ktape_accord_end_turn(recorder->accord);
	recorder->has_turn = false;
}

static bool snapshot_is_due(const struct ktape_recorder *recorder)
{
	return recorder->nr_instructions >= recorder->next_snapshot ||
	       recorder->offset >= recorder->next_snapshot_offset;
}

/**
 * ktape_recorder_run() - interpret and record the current task's next instructions
 * @recorder: settled
 * @regs: the task's registers
 * @shortage: set if that is what stopped it
 *
 * Return: true if another run may follow at once.
 */
bool ktape_recorder_run(struct ktape_recorder *recorder, struct a64_regs *regs,
			struct ktape_shortage *shortage)
{
	const u32 left = ktape_ring_room_left(&recorder->streams[KTAPE_XTRACE_INSNS]->ring);
	const u32 room = left < MIN_RUN_SIZE ? MAX_RUN_SIZE : min_t(u32, left, MAX_RUN_SIZE);
	struct ktape_accord *accord = recorder->accord;
	struct a64_machine *machine = &recorder->machine;
	u8 *to = recorder->record, *end;
	u32 limit, count;

	if (accord->is_step_only || !a64_may_interpret())
		return false;
	check_flow(recorder, regs);
	if (recorder->needs_registers || snapshot_is_due(recorder) ||
	    !has_room(recorder, KTAPE_XTRACE_INSNS, room, shortage) ||
	    !has_room_for_task(recorder, shortage))
		return false;
	limit = min_t(u64, accord->has_order ? MAX_ORDERED_RUN_LENGTH : MAX_RUN_LENGTH,
		      recorder->next_snapshot - recorder->nr_instructions);
	limit = claim(recorder, limit, true, shortage);
	if (!limit)
		return false;

	end = to + min_t(u64, room - A64_MAX_INTERPRETED,
			 recorder->next_snapshot_offset - recorder->offset);
	machine->needs_pc = recorder->needs_pc;
	machine->time = accord->time;
	count = a64_interpret(machine, regs, limit, &to, end);
	if (recorder->has_turn)
		accord->time = machine->time;
	if (count) {
		write_record(recorder, to - recorder->record, count);
		recorder->needs_pc = machine->needs_pc;
		recorder->regs = *regs;
	}
	end_claim(recorder, limit - count);
	return count == limit || to >= end;
}

static u8 *put_svc(u8 *to, const struct ktape_fetched *next, const struct a64_regs *regs)
{
	unsigned int i;

	to = ktape_xtrace_put_value(to, KTAPE_XTRACE_SVCARG, regs->x[8]);
	for (i = 0; i < NR_SVC_ARGS; i++)
		to = ktape_xtrace_put_value(to, KTAPE_XTRACE_SVCARG, regs->x[i]);
	if (!next->has_iovecs)
		return to;
	to = ktape_xtrace_put_value(to, KTAPE_XTRACE_SYSCALL_VEC, next->nr_iovecs);
	return ktape_xtrace_put(to, next->iovecs, next->nr_iovecs * sizeof(*next->iovecs));
}

static bool begin_snapshot(struct ktape_recorder *recorder, const void *snapshot, u64 offset,
			   struct ktape_shortage *shortage)
{
	struct ktape_xtrace_snapshot_head *head = (void *)recorder->snapshot;
	const u32 size = KTAPE_XTRACE_SNAPSHOT_SIZE(recorder->accord->vector_length);

	if (!has_room(recorder, KTAPE_XTRACE_SNAPSHOTS, size, shortage) ||
	    (recorder->offset >= recorder->next_part_offset &&
	     !has_room(recorder, KTAPE_XTRACE_INSNS, KTAPE_MAX_PACKET_SIZE, shortage)))
		return false;
	if (!snapshot)
		return lack(shortage, KTAPE_LACKS_SNAPSHOT);
	memcpy(recorder->snapshot, snapshot, size);
	head->offset = cpu_to_le64(offset);
	head->user_instructions = cpu_to_le64(recorder->nr_instructions);
	head->all_instructions = head->user_instructions;
	recorder->needs_pc = true;
	return true;
}

/* The instruction that has a snapshot is about to be written, perhaps to a new part. */
static void pass_snapshot(struct ktape_recorder *recorder)
{
	struct ktape_stream *stream = recorder->streams[KTAPE_XTRACE_INSNS];
	const struct ktape_accord *accord = recorder->accord;

	if (recorder->offset >= recorder->next_part_offset) {
		change_tag(stream, 0, KTAPE_XTRACE_TAG_SPLIT);
		seal(stream);
		change_tag(stream, KTAPE_XTRACE_TAG_SPLIT, 0);
		recorder->next_part_offset = recorder->offset + accord->part_stride;
	}
	if (recorder->nr_instructions == recorder->next_snapshot)
		recorder->next_snapshot += accord->snapshot_interval;
	recorder->next_snapshot_offset =
		min(recorder->offset + accord->snapshot_stride, recorder->next_part_offset);
}

static bool touches_memory(const struct a64_insn *insn)
{
	return insn->kind >= A64_LOAD || insn->kind == A64_DC_ZERO || insn->kind == A64_SCALABLE ||
	       insn->kind == A64_MOPS;
}

static u32 begin_items(struct ktape_recorder *recorder, const struct ktape_fetched *next,
		       const struct a64_regs *regs)
{
	if (unlikely(next->insn.kind == A64_SCALABLE))
		return ktape_scalable_begin(&recorder->scalable, next->opcode, regs);
	return unlikely(next->insn.kind == A64_MOPS) ? KTAPE_MOPS_MAX_ITEMS_SIZE :
						       A64_MAX_ITEMS_SIZE;
}

/**
 * ktape_recorder_begin() - get ready to record the current task's next instruction
 * @recorder: settled
 * @next: the instruction
 * @regs: the registers before it
 * @shortage: set if something is lacking
 *
 * Return: false if there is a shortage.
 */
bool ktape_recorder_begin(struct ktape_recorder *recorder, const struct ktape_fetched *next,
			  const struct a64_regs *regs, struct ktape_shortage *shortage)
{
	u8 *to = recorder->record;

	check_flow(recorder, regs);
	if (unlikely(recorder->needs_registers))
		to = ktape_xtrace_put_allgpr(to, regs->x);
	recorder->needs_snapshot = snapshot_is_due(recorder);
	if (unlikely(recorder->needs_snapshot) &&
	    !begin_snapshot(recorder, next->snapshot, recorder->offset + (to - recorder->record),
			    shortage))
		return false;

	to = ktape_xtrace_put_inst(to, recorder->needs_pc, regs->pc, next->opcode);
	if (unlikely(next->insn.kind == A64_SVC))
		to = put_svc(to, next, regs);
	if (!has_room(recorder, KTAPE_XTRACE_INSNS,
		      to - recorder->record + KTAPE_XTRACE_VALUE_SIZE +
			      begin_items(recorder, next, regs),
		      shortage) ||
	    !has_room_for_task(recorder, shortage) ||
	    !claim(recorder, 1, touches_memory(&next->insn), shortage))
		return false;
	if (unlikely(recorder->has_turn))
		to = ktape_xtrace_put_value(to, KTAPE_XTRACE_TIME, recorder->accord->time);

	recorder->record_size = to - recorder->record;
	recorder->is_stepped = true;
	recorder->opcode = next->opcode;
	recorder->insn = next->insn;
	recorder->is_incomplete = next->is_incomplete;
	memcpy(recorder->memory, next->memory, sizeof(recorder->memory));
	/* Another stream may have written there since. */
	if (unlikely(recorder->has_turn) && a64_discards_a_load(&next->insn))
		ktape_user_peek_again(next->insn.address, recorder->memory,
				      a64_access_size(&next->insn));
	recorder->is_pending = true;
	return true;
}

/**
 * ktape_recorder_store_exclusive() - run the exclusive store that has begun
 * @recorder: its recorder
 * @regs: the task's registers
 *
 * Every exception clears the CPU's monitor, so a stepped exclusive store could
 * never succeed. This one does if memory still holds what the task loaded.
 *
 * Return: 0 if the instruction is done, 1 if the CPU should run it and let it
 * fail, or -EFAULT if the page is not writable now.
 */
int ktape_recorder_store_exclusive(struct ktape_recorder *recorder, struct a64_regs *regs)
{
	const struct a64_insn *insn = &recorder->insn;
	const u32 size = a64_access_size(insn);
	u64 wanted[2] = {};
	int status;

	if (recorder->monitor_size != size || recorder->monitor_address != insn->address ||
	    !IS_ALIGNED(insn->address, size))
		return 1;
	a64_get_stored((u8 *)wanted, insn, regs);
	status = ktape_user_swap(insn->address, size, recorder->monitor_value, wanted);
	if (status < 0)
		return status;
	recorder->has_stored = !status;
	recorder->is_stepped = false;
	if (insn->rs != A64_ZR)
		regs->x[insn->rs] = status;
	ktape_user_skip(regs);
	return 0;
}

/**
 * ktape_recorder_copy() - run the memory copy or set that has begun, or a part of it
 * @recorder: its recorder
 * @regs: the task's registers
 * @fault: set along with -EFAULT
 *
 * Return: 0 if there is something to record, or -EFAULT.
 */
int ktape_recorder_copy(struct ktape_recorder *recorder, struct a64_regs *regs,
			struct ktape_fault *fault)
{
	u8 *end = ktape_mops_run(recorder->record + recorder->record_size, recorder->opcode, regs,
				 &recorder->machine.pages, fault);

	if (!end)
		return -EFAULT;
	recorder->record_size = end - recorder->record;
	recorder->is_stepped = false;
	regs->pstate &= ~DBG_SPSR_SS;
	return 0;
}

static void follow_flow(struct ktape_recorder *recorder, const struct a64_outcome *outcome)
{
	const struct a64_insn *insn = &recorder->insn;

	recorder->needs_pc = outcome->after->pc != outcome->before->pc + A64_INSN_SIZE;
	switch (insn->kind) {
	case A64_SVC:
		/* The kernel may be changing the registers. They count from its return. */
		recorder->regs_tid = 0;
		recorder->is_interrupted = true;
		recorder->monitor_size = 0;
		fallthrough;
	case A64_BRANCH:
	case A64_BRANCH_REGISTER:
		recorder->needs_pc = true;
		break;
	case A64_LOAD_EXCLUSIVE:
		recorder->monitor_address = insn->address;
		recorder->monitor_size = a64_access_size(insn);
		memset(recorder->monitor_value, 0, sizeof(recorder->monitor_value));
		a64_get_loaded((u8 *)recorder->monitor_value, insn, outcome);
		break;
	case A64_STORE_EXCLUSIVE:
	case A64_CLREX:
		recorder->has_stored = false;
		recorder->monitor_size = 0;
		break;
	default:
		break;
	}
	recorder->regs = *outcome->after;
}

static void commit(struct ktape_recorder *recorder, const struct a64_regs *regs)
{
	const struct a64_insn *insn = &recorder->insn;
	const struct a64_outcome outcome = { &recorder->regs, regs, recorder->vectors,
					     recorder->memory, recorder->has_stored };
	u8 *items = recorder->record + recorder->record_size;
	const u8 *end;

	if (insn->kind >= A64_LOAD && insn->bank != A64_GENERAL)
		ktape_vectors_read(recorder->vectors);
	end = unlikely(insn->kind == A64_SCALABLE) ?
		      ktape_scalable_put_items(items, &recorder->scalable) :
		      a64_put_items(items, insn, &outcome);
	if (unlikely(recorder->needs_snapshot))
		pass_snapshot(recorder);
	write_record(recorder, end - recorder->record, 1);
	if (unlikely(recorder->needs_snapshot))
		append(recorder->streams[KTAPE_XTRACE_SNAPSHOTS], recorder->snapshot,
		       KTAPE_XTRACE_SNAPSHOT_SIZE(recorder->accord->vector_length), 0);
	if (unlikely(recorder->has_turn))
		recorder->accord->time++;
	WRITE_ONCE(recorder->nr_steps, recorder->nr_steps + recorder->is_stepped);
	if (unlikely(recorder->is_incomplete)) {
		WRITE_ONCE(recorder->nr_incomplete, recorder->nr_incomplete + 1);
		WRITE_ONCE(recorder->incomplete_opcode, recorder->opcode);
	}
	follow_flow(recorder, &outcome);
}

/* Records the pending instruction if it has completed, which clears the step bit, or drops it. */
void ktape_recorder_settle(struct ktape_recorder *recorder, const struct a64_regs *regs)
{
	const bool is_done = !(regs->pstate & DBG_SPSR_SS) || regs->pc != recorder->regs.pc;

	lockdep_assert_irqs_disabled();
	if (!recorder->is_pending)
		return;
	recorder->is_pending = false;
	if (is_done)
		commit(recorder, regs);
	end_claim(recorder, !is_done);
}

/* Settles, because the task is about to lose the CPU or have its registers changed. */
void ktape_recorder_interrupt(struct ktape_recorder *recorder, const struct a64_regs *regs)
{
	ktape_recorder_settle(recorder, regs);
	recorder->is_interrupted = true;
	recorder->monitor_size = 0;
}

/* A program never sees these: it gets EINTR, or its SVC runs again. */
static bool is_restart_code(long result)
{
	return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND ||
	       result == -ERESTART_RESTARTBLOCK;
}

/* Records the end of the current task's system call. Returns false if there is a shortage. */
bool ktape_recorder_return(struct ktape_recorder *recorder, const struct pt_regs *regs,
			   struct ktape_shortage *shortage)
{
	u8 *to = recorder->record;

	/* A stream starts with an instruction. */
	if (!recorder->nr_instructions)
		return true;
	if (!has_room(recorder, KTAPE_XTRACE_INSNS, KTAPE_SVCRET_SIZE, shortage) ||
	    !has_room_for_task(recorder, shortage))
		return false;

	memcpy(&recorder->regs, &regs->user_regs, sizeof(recorder->regs));
	if (in_syscall(regs) && is_restart_code(regs->regs[0]))
		recorder->regs.x[0] = -EINTR;
	recorder->regs_tid = current->pid;
	recorder->is_interrupted = true;
	recorder->needs_pc = true;
	to = ktape_xtrace_put_value(to, KTAPE_XTRACE_SVCRET, recorder->regs.x[0]);
	ktape_xtrace_put_allgpr(to, recorder->regs.x);
	write_record(recorder, KTAPE_SVCRET_SIZE, 0);
	return true;
}

/* Between captures every stream is closed, and needs a free packet to open. */
bool ktape_recorder_can_open(const struct ktape_recorder *recorder, struct ktape_shortage *shortage)
{
	return has_room(recorder, KTAPE_XTRACE_INSNS, 1, shortage) &&
	       has_room(recorder, KTAPE_XTRACE_SNAPSHOTS, 1, shortage) &&
	       has_room(recorder, KTAPE_XTRACE_TASKS, 1, shortage);
}

/* Opens a packet in each stream, so that each can report the end whatever happens. */
void ktape_recorder_open(struct ktape_recorder *recorder, u64 tag)
{
	const struct ktape_accord *accord = recorder->accord;
	const struct ktape_xtrace_header header = {
		.magic = { 'X', 'T', 'R', 'C' },
		.version = cpu_to_le64(KTAPE_XTRACE_VERSION),
		.kind = KTAPE_XTRACE_TAG_TID(tag) ? KTAPE_XTRACE_KIND_THREAD :
						    KTAPE_XTRACE_KIND_CORE,
		.has_memory_order = accord->has_order,
		.vector_bits = cpu_to_le32(accord->vector_length * BITS_PER_BYTE),
	};
	unsigned int i;

	memset(recorder, 0, offsetof(struct ktape_recorder, streams));
	recorder->is_interrupted = true;
	recorder->next_part_offset = accord->part_stride;
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++) {
		struct ktape_ring *ring = &recorder->streams[i]->ring;

		ring->tag = tag;
		ring->origin = ring->sealed_bytes;
	}

	preempt_disable();
	append(recorder->streams[KTAPE_XTRACE_INSNS], "", 0, 0);
	append(recorder->streams[KTAPE_XTRACE_SNAPSHOTS], &header, sizeof(header), 0);
	append(recorder->streams[KTAPE_XTRACE_TASKS], TASKS_HEADING, strlen(TASKS_HEADING), 0);
	preempt_enable();
}

/* It may be capturing. */
void ktape_recorder_add_tag(struct ktape_recorder *recorder, u64 bits)
{
	unsigned int i;

	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++)
		change_tag(recorder->streams[i], 0, bits);
}

/* Any context but NMI. */
void ktape_recorder_close(struct ktape_recorder *recorder, enum ktape_xtrace_end end)
{
	unsigned int i;

	ktape_recorder_add_tag(recorder, (u64)end << KTAPE_XTRACE_TAG_END_SHIFT);
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++)
		seal(recorder->streams[i]);
}

/* For the streams that have that @number. The caller frees it with kvfree(). */
struct ktape_recorder *ktape_recorder_create(struct ktape_channel *const *channels,
					     unsigned int number, struct ktape_accord *accord)
{
	const int node = channels[KTAPE_XTRACE_INSNS]->pool ? NUMA_NO_NODE : cpu_to_node(number);
	struct ktape_recorder *recorder;
	unsigned int i;

	recorder =
		kvzalloc_node(sizeof(*recorder) + KTAPE_XTRACE_SNAPSHOT_SIZE(accord->vector_length),
			      GFP_KERNEL, node);
	if (!recorder)
		return NULL;
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++)
		recorder->streams[i] = ktape_channel_stream(channels[i], number);
	recorder->accord = accord;
	a64_machine_init(&recorder->machine, accord->has_order);
	return recorder;
}
