/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows a task's registers from a snapshot or an ALLGPR, with the trace's own loads for input.
 * A wrong value is found out when it reaches an address, a store, a branch or the next snapshot,
 * whoever else writes to memory. What is not worked out makes its results unknown.
 */
#ifndef KTAPE_ANALYSIS_REPLAY_H
#define KTAPE_ANALYSIS_REPLAY_H

#include "analysis/op.h"
#include "read/xtrace_reader.h"

#define REPLAY_VECTOR_SIZE 16

struct replay {
	bool is_running;
	bool knows_next_pc;
	bool vouches; /* the last instruction stored only what its registers were known to hold */
	bool is_known[REG_ZA + 1];
	uint64_t next_pc;
	uint64_t x[REG_NZCV + 1];
	uint8_t v[32][REPLAY_VECTOR_SIZE];

	/* After a function has returned false. */
	const char *what;
	uint64_t found;
	uint64_t expected;
};

/* These return false if the trace contradicts the registers, which are then all unknown. */
bool replay_snapshot(struct replay *replay, const struct xtrace_snapshot *snapshot);
/* @item is the ALLGPR after a system call that keeps all but X0. */
bool replay_return(struct replay *replay, const uint8_t *item);
/* @record has the items that @op calls for. */
bool replay_step(struct replay *replay, const struct op *op, const struct xtrace_record *record);

void replay_allgpr(struct replay *replay, const uint8_t *item);
void replay_forget(struct replay *replay);

#endif /* KTAPE_ANALYSIS_REPLAY_H */
