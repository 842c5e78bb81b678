/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows one virtual CPU from instruction to instruction, and writes to the stream that it has. */
#ifndef KTAPE_QEMU_RECORDER_H
#define KTAPE_QEMU_RECORDER_H

#include <stdatomic.h>

#include "qemu/accesses.h"
#include "qemu/own_lock.h"
#include "qemu/sink.h"

struct recorder {
	/* Its own thread holds this in each callback, so that another can take the stream away. */
	struct own_lock lock;
	atomic_bool needs_rules; /* before its next instruction */
	struct stream *_Atomic stream;
	uint32_t tid;
	bool is_exiting; /* that thread */
	uint32_t nr_idle; /* callbacks without a stream */
	uint64_t page; /* of the current block, with the low bits of a PC that is misaligned */

	/* An instruction is written once it is known to have completed. */
	bool is_pending;
	bool has_snapshot;
	union instruction insn;
	uint64_t pc;
	struct a64_regs before; /* if the flow is broken */
	struct ktape_xtrace_snapshot_head *snapshot;
	uint32_t vector_length;

	uint64_t nr_incomplete;
	uint64_t nr_left_out;
	struct accesses accesses;
} __attribute__((aligned(64)));

/* The first four are for the CPU itself, with the lock. */

/* It has come to @insn, which tells how the one before ended. */
void recorder_arrive(struct recorder *recorder, union instruction insn);
/* It is about to run it. */
void recorder_begin(struct recorder *recorder, union instruction insn);
void recorder_access(struct recorder *recorder, bool is_store, uint64_t address, const void *value,
		     unsigned int size);
/* It runs @count instructions that cannot be recorded. */
void recorder_miss(struct recorder *recorder, uint32_t count);
/* Under the rules' lock. Another thread seizes the recorder's too, and gives no @stream. */
void recorder_switch(struct recorder *recorder, struct stream *stream);

#endif /* KTAPE_QEMU_RECORDER_H */
