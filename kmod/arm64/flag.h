/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which task has our single-step flag, and on behalf of which recorder. */
#ifndef KTAPE_FLAG_H
#define KTAPE_FLAG_H

#include "arm64/recorder.h"
#include "source/scope.h"

/* Both change only on their own CPU, with interrupts off, unless that CPU is offline. */
struct ktape_step_cpu {
	struct task_struct *task; /* the current task, if its flag is ours */
	struct ktape_recorder *recorder; /* if this CPU is capturing */
};

DECLARE_PER_CPU(struct ktape_step_cpu, ktape_step_cpu);

int ktape_flags_start(const struct ktape_scope *scope);
void ktape_flags_catch_newborns(void);
void ktape_flags_stop(void);
void ktape_flags_exempt(enum ktape_exempt role, pid_t tgid);
u64 ktape_flags_nr_blind(void);
void ktape_flags_capture(const struct cpumask *cpus, struct ktape_recorder *const *recorders);

/* These are about the current task, and need interrupts off. */
struct ktape_recorder *ktape_flag_renew(void);
void ktape_flag_drop(void);
void ktape_flag_note_unseen(void);

bool ktape_flag_take_scan(void);

#endif /* KTAPE_FLAG_H */
