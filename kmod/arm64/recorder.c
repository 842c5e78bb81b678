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
 */
#include <linux/slab.h>

#include "arm64/recorder.h"
#include "arm64/user.h"
#include "arm64/vector.h"

#define TASKS_HEADING "#ktape-tasks 1\n#offset\tinstruction\ttid\tpid\tcomm\n"
#define MAX_TASK_LINE 160
#define SVCRET_SIZE (KTAPE_XTRACE_VALUE_SIZE + KTAPE_XTRACE_ALLGPR_SIZE)
#define NR_SVC_ARGS 6

static_assert(KTAPE_MAX_RECORD < KTAPE_XTRACE_MIN_PACKET_SIZE);

static bool has_room(const struct ktape_recorder *recorder, enum ktape_xtrace_stream which,
		     u32 size, struct ktape_shortage *shortage)
{
	struct ktape_stream *stream = recorder->streams[which];

	if (likely(ktape_head_fits(&stream->ring, stream->ring.head, size)) ||
	    ktape_ring_make_room(&stream->ring, size))
		return true;
	*shortage = (struct ktape_shortage){ stream, size };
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
	const u32 size = KTAPE_XTRACE_SNAPSHOT_SIZE(recorder->vector_length);

	if (!snapshot || !has_room(recorder, KTAPE_XTRACE_SNAPSHOTS, size, shortage))
		return false;
	memcpy(recorder->snapshot, snapshot, size);
	head->offset = cpu_to_le64(offset);
	head->user_instructions = cpu_to_le64(recorder->nr_instructions);
	head->all_instructions = head->user_instructions;
	recorder->needs_pc = true;
	return true;
}

/**
 * ktape_recorder_begin() - get ready to record the current task's next instruction
 * @recorder: settled
 * @next: the instruction
 * @regs: the registers before it
 * @shortage: set if a stream lacks room
 *
 * Return: false if there is a shortage, or if a snapshot is due and @next has none.
 */
bool ktape_recorder_begin(struct ktape_recorder *recorder, const struct ktape_fetched *next,
			  const struct a64_regs *regs, struct ktape_shortage *shortage)
{
	u8 *to = recorder->record;

	if (unlikely(recorder->is_interrupted || regs->pc != recorder->regs.pc))
		resume_flow(recorder, regs);
	if (unlikely(recorder->needs_registers))
		to = ktape_xtrace_put_allgpr(to, regs->x);
	recorder->needs_snapshot = ktape_recorder_snapshot_is_due(recorder);
	if (unlikely(recorder->needs_snapshot) &&
	    !begin_snapshot(recorder, next->snapshot, recorder->offset + (to - recorder->record),
			    shortage))
		return false;

	to = ktape_xtrace_put_inst(to, recorder->needs_pc, regs->pc, next->opcode);
	if (unlikely(next->insn.kind == A64_SVC))
		to = put_svc(to, next, regs);
	recorder->record_size = to - recorder->record;
	if (!has_room(recorder, KTAPE_XTRACE_INSNS, recorder->record_size + A64_MAX_ITEMS_SIZE,
		      shortage) ||
	    !has_room_for_task(recorder, shortage))
		return false;

	recorder->opcode = next->opcode;
	recorder->insn = next->insn;
	recorder->is_incomplete = next->is_incomplete;
	memcpy(recorder->memory, next->memory, sizeof(recorder->memory));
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
	if (insn->rs != A64_ZR)
		regs->x[insn->rs] = status;
	ktape_user_skip(regs);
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
	const u8 *end;

	if (insn->kind >= A64_LOAD && insn->bank != A64_GENERAL)
		ktape_vectors_read(recorder->vectors);
	end = a64_put_items(recorder->record + recorder->record_size, insn, &outcome);
	write_record(recorder, end - recorder->record, 1);
	if (unlikely(recorder->needs_snapshot)) {
		append(recorder->streams[KTAPE_XTRACE_SNAPSHOTS], recorder->snapshot,
		       KTAPE_XTRACE_SNAPSHOT_SIZE(recorder->vector_length), 0);
		recorder->snapshot_offset = recorder->offset;
	}
	if (unlikely(recorder->is_incomplete)) {
		WRITE_ONCE(recorder->nr_incomplete, recorder->nr_incomplete + 1);
		WRITE_ONCE(recorder->incomplete_opcode, recorder->opcode);
	}
	follow_flow(recorder, &outcome);
}

/* Records the pending instruction if it has completed, which clears the step bit, or drops it. */
void ktape_recorder_settle(struct ktape_recorder *recorder, const struct a64_regs *regs)
{
	lockdep_assert_irqs_disabled();
	if (!recorder->is_pending)
		return;
	recorder->is_pending = false;
	if (!(regs->pstate & DBG_SPSR_SS) || regs->pc != recorder->regs.pc)
		commit(recorder, regs);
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
	if (!has_room(recorder, KTAPE_XTRACE_INSNS, SVCRET_SIZE, shortage) ||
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
	write_record(recorder, SVCRET_SIZE, 0);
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
void ktape_recorder_open(struct ktape_recorder *recorder, u32 capture)
{
	const struct ktape_xtrace_header header = {
		.magic = { 'X', 'T', 'R', 'C' },
		.version = cpu_to_le64(KTAPE_XTRACE_VERSION),
		.kind = KTAPE_XTRACE_KIND_CORE,
		.vector_bits = cpu_to_le32(recorder->vector_length * BITS_PER_BYTE),
	};
	unsigned int i;

	memset(recorder, 0, offsetof(struct ktape_recorder, streams));
	recorder->is_interrupted = true;
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++) {
		struct ktape_ring *ring = &recorder->streams[i]->ring;

		ring->tag = capture;
		ring->origin = ring->sealed_bytes;
	}

	preempt_disable();
	append(recorder->streams[KTAPE_XTRACE_INSNS], "", 0, 0);
	append(recorder->streams[KTAPE_XTRACE_SNAPSHOTS], &header, sizeof(header), 0);
	append(recorder->streams[KTAPE_XTRACE_TASKS], TASKS_HEADING, strlen(TASKS_HEADING), 0);
	preempt_enable();
}

/* For the packets that are sealed from now on. The CPU may be stepping. */
void ktape_recorder_add_tag(struct ktape_recorder *recorder, u64 bits)
{
	unsigned int i;

	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++) {
		struct ktape_ring *ring = &recorder->streams[i]->ring;

		WRITE_ONCE(ring->tag, ring->tag | bits);
	}
}

void ktape_recorder_close(struct ktape_recorder *recorder, enum ktape_xtrace_end end)
{
	unsigned int i;

	ktape_recorder_add_tag(recorder, (u64)end << KTAPE_XTRACE_TAG_END_SHIFT);
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++) {
		mutex_lock(&recorder->streams[i]->lock);
		ktape_stream_flush(recorder->streams[i]);
		mutex_unlock(&recorder->streams[i]->lock);
	}
}

/* The caller frees it with kvfree(). */
struct ktape_recorder *ktape_recorder_create(struct ktape_channel *const *channels,
					     unsigned int cpu, u32 vector_length)
{
	const struct ktape_channel_attr *attr = &channels[KTAPE_XTRACE_INSNS]->attr;
	struct ktape_recorder *recorder;
	unsigned int i;

	recorder = kvzalloc_node(sizeof(*recorder) + KTAPE_XTRACE_SNAPSHOT_SIZE(vector_length),
				 GFP_KERNEL, cpu_to_node(cpu));
	if (!recorder)
		return NULL;
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++)
		recorder->streams[i] = per_cpu_ptr(channels[i]->streams, cpu);
	recorder->vector_length = vector_length;
	recorder->snapshot_stride = attr->mode == KTAPE_MODE_OVERWRITE ?
					    attr->buffer_size / KTAPE_SNAPSHOTS_PER_BUFFER :
					    U64_MAX;
	return recorder;
}
