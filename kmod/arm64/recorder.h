/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the instructions of one CPU or one thread into its three xtrace streams. */
#ifndef KTAPE_RECORDER_H
#define KTAPE_RECORDER_H

#include "arm64/accord.h"
#include "arm64/fetch.h"
#include "arm64/hint.h"
#include "arm64/interpret/interpret.h"
#include "arm64/scalable.h"
#include "arm64/user.h"

enum ktape_xtrace_stream {
	KTAPE_XTRACE_INSNS,
	KTAPE_XTRACE_SNAPSHOTS,
	KTAPE_XTRACE_TASKS,
};

/* In overwrite mode, so that a stream has somewhere to begin. */
#define KTAPE_SNAPSHOTS_PER_BUFFER 16

#define KTAPE_SVCRET_SIZE (KTAPE_XTRACE_VALUE_SIZE + KTAPE_XTRACE_ALLGPR_SIZE)

/* The most that one instruction puts in the stream: an SVC with a full iovec array. */
#define KTAPE_MAX_RECORD                                                                     \
	(KTAPE_XTRACE_ALLGPR_SIZE + KTAPE_XTRACE_PCINST_SIZE + 8 * KTAPE_XTRACE_VALUE_SIZE + \
	 UIO_MAXIOV * sizeof(struct iovec) + A64_MAX_ITEMS_SIZE)

/*
 * While it is capturing, only the CPU that has it or its thread uses a recorder, with
 * interrupts off. The rest of the time it belongs to whoever begins and ends captures.
 */
struct ktape_recorder {
	/* The instruction that has begun, or the last one that was recorded. */
	bool is_pending;
	bool is_incomplete;
	bool needs_snapshot;
	bool is_stepped; /* the CPU runs it */
	bool has_turn; /* in the memory order */
	bool has_stored; /* we ran it, and it was an exclusive store that succeeded */
	u32 opcode;
	struct a64_insn insn;
	u8 memory[A64_MAX_ACCESS];
	u32 record_size;

	/* The flow so far. */
	struct a64_regs regs; /* what the next instruction starts from, if nothing intervenes */
	pid_t regs_tid;
	pid_t listed_tid; /* the last task in the task list */
	bool is_interrupted; /* something may have intervened */
	bool needs_pc;
	bool needs_registers;
	u64 nr_instructions;
	u64 offset;
	u64 next_snapshot; /* the count of instructions at which one is due */
	u64 next_snapshot_offset; /* or the offset */
	u64 next_part_offset;

	/* The exclusive monitor that each step would clear. Closed if its size is 0. */
	u64 monitor_address;
	u32 monitor_size;
	u64 monitor_value[2];

	struct ktape_stream *streams[KTAPE_XTRACE_CHANNELS];
	struct ktape_accord *accord;
	u64 nr_steps;
	u64 nr_incomplete;
	u32 incomplete_opcode;

	struct a64_machine machine;
	struct ktape_scalable scalable;
	u8 vectors[32][16] __aligned(16);
	u8 record[KTAPE_MAX_RECORD];
	u8 snapshot[] __aligned(8);
};

enum ktape_lack {
	KTAPE_LACKS_NOTHING,
	KTAPE_LACKS_RECORDER,
	KTAPE_LACKS_ROOM,
	KTAPE_LACKS_SNAPSHOT,
	KTAPE_LACKS_TURN,
	KTAPE_LACKS_QUOTA,
};

/* Why a task's recording cannot go on. */
struct ktape_shortage {
	enum ktape_lack lack;
	u32 size; /* of the room, and where */
	struct ktape_stream *stream;
};

struct ktape_recorder *ktape_recorder_create(struct ktape_channel *const *channels,
					     unsigned int number, struct ktape_accord *accord);
bool ktape_recorder_can_open(const struct ktape_recorder *recorder,
			     struct ktape_shortage *shortage);
void ktape_recorder_open(struct ktape_recorder *recorder, u64 tag);
void ktape_recorder_add_tag(struct ktape_recorder *recorder, u64 bits);
void ktape_recorder_close(struct ktape_recorder *recorder, enum ktape_xtrace_end end);

bool ktape_recorder_run(struct ktape_recorder *recorder, struct a64_regs *regs,
			struct ktape_shortage *shortage);
bool ktape_recorder_begin(struct ktape_recorder *recorder, const struct ktape_fetched *next,
			  const struct a64_regs *regs, struct ktape_shortage *shortage);
int ktape_recorder_store_exclusive(struct ktape_recorder *recorder, struct a64_regs *regs);
int ktape_recorder_copy(struct ktape_recorder *recorder, struct a64_regs *regs,
			struct ktape_fault *fault);
void ktape_recorder_settle(struct ktape_recorder *recorder, const struct a64_regs *regs);
void ktape_recorder_interrupt(struct ktape_recorder *recorder, const struct a64_regs *regs);
bool ktape_recorder_return(struct ktape_recorder *recorder, const struct pt_regs *regs,
			   struct ktape_shortage *shortage);

/* The current task has run a new program, and is worth a new line in the task list. */
static inline void ktape_recorder_note_exec(struct ktape_recorder *recorder)
{
	recorder->listed_tid = 0;
}

#endif /* KTAPE_RECORDER_H */
