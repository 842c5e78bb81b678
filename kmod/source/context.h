/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_CONTEXT_H
#define KTAPE_CONTEXT_H

#include <linux/sched.h>

#include "format/field.h"
#include "source/counter.h"

#define KTAPE_MAX_FRAMES 64

/* The record that a channel's contexts are encoded from. Only the chosen ones are filled in. */
struct ktape_context_values {
	s32 tid, pid, vtid, vpid;
	char comm[TASK_COMM_LEN];
	u8 mode;
	u16 node;
	u32 size;
	u64 sequence;
	u64 counts[KTAPE_NR_COUNTERS];
	struct ktape_span kernel_stack, user_stack;
	unsigned long kernel_frames[KTAPE_MAX_FRAMES], user_frames[KTAPE_MAX_FRAMES];
};

/* What one channel adds to each of its events. */
struct ktape_contexts;

struct ktape_contexts *ktape_contexts_create(u64 chosen, const struct cpumask *cpus,
					     atomic64_t *sequence);
void ktape_contexts_free(struct ktape_contexts *contexts);
void ktape_contexts_follow_cpus(struct ktape_contexts *contexts);
const struct ktape_fields *ktape_contexts_fields(const struct ktape_contexts *contexts);
void ktape_contexts_read(const struct ktape_contexts *contexts, struct ktape_context_values *values,
			 u32 event_size);

#endif /* KTAPE_CONTEXT_H */
