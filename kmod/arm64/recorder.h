/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the instructions that one CPU steps into its three xtrace streams. */
#ifndef KTAPE_RECORDER_H
#define KTAPE_RECORDER_H

#include "arm64/fetch.h"
#include "arm64/hint.h"
#include "arm64/items.h"

enum ktape_xtrace_stream {
	KTAPE_XTRACE_INSNS,
	KTAPE_XTRACE_SNAPSHOTS,
	KTAPE_XTRACE_TASKS,
};

/* In overwrite mode, so that a stream has somewhere to begin. */
#define KTAPE_SNAPSHOTS_PER_BUFFER 16

/* The most that one instruction puts in the stream: an SVC with a full iovec array. */
#define KTAPE_MAX_RECORD                                                                     \
	(KTAPE_XTRACE_ALLGPR_SIZE + KTAPE_XTRACE_PCINST_SIZE + 8 * KTAPE_XTRACE_VALUE_SIZE + \
	 UIO_MAXIOV * sizeof(struct iovec) + A64_MAX_ITEMS_SIZE)

/*
 * While its CPU is stepping, only that CPU uses a recorder, with interrupts
 * off. The rest of the time it belongs to whoever begins and ends captures.
 */
struct ktape_recorder {
	/* The instruction that has begun, or the last one that was recorded. */
	bool is_pending;
	bool is_incomplete;
	bool needs_snapshot;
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
	u64 snapshot_offset; /* of the latest */

	/* The exclusive monitor that each step would clear. Closed if its size is 0. */
	u64 monitor_address;
	u32 monitor_size;
	u64 monitor_value[2];

	struct ktape_stream *streams[KTAPE_XTRACE_CHANNELS];
	u64 snapshot_stride; /* the most bytes from one snapshot to the next */
	u32 vector_length;
	u64 nr_incomplete;
	u32 incomplete_opcode;
	u64 nr_skipped;

	u8 vectors[32][16] __aligned(16);
	u8 record[KTAPE_MAX_RECORD];
	u8 snapshot[] __aligned(8);
};

/* Room that a recorder lacks. */
struct ktape_shortage {
	struct ktape_stream *stream;
	u32 size;
};

struct ktape_recorder *ktape_recorder_create(struct ktape_channel *const *channels,
					     unsigned int cpu, u32 vector_length);
bool ktape_recorder_can_open(const struct ktape_recorder *recorder,
			     struct ktape_shortage *shortage);
void ktape_recorder_open(struct ktape_recorder *recorder, u32 capture);
void ktape_recorder_add_tag(struct ktape_recorder *recorder, u64 bits);
void ktape_recorder_close(struct ktape_recorder *recorder, enum ktape_xtrace_end end);

bool ktape_recorder_begin(struct ktape_recorder *recorder, const struct ktape_fetched *next,
			  const struct a64_regs *regs, struct ktape_shortage *shortage);
int ktape_recorder_store_exclusive(struct ktape_recorder *recorder, struct a64_regs *regs);
void ktape_recorder_settle(struct ktape_recorder *recorder, const struct a64_regs *regs);
void ktape_recorder_interrupt(struct ktape_recorder *recorder, const struct a64_regs *regs);
bool ktape_recorder_return(struct ktape_recorder *recorder, const struct pt_regs *regs,
			   struct ktape_shortage *shortage);

static inline bool ktape_recorder_snapshot_is_due(const struct ktape_recorder *recorder)
{
	return READ_ONCE(recorder->nr_instructions) % KTAPE_XTRACE_SNAPSHOT_INTERVAL == 0 ||
	       recorder->offset - recorder->snapshot_offset >= recorder->snapshot_stride;
}

/* The current task has run a new program, and is worth a new line in the task list. */
static inline void ktape_recorder_note_exec(struct ktape_recorder *recorder)
{
	recorder->listed_tid = 0;
}

#endif /* KTAPE_RECORDER_H */
