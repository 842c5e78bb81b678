/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which task has our single-step flag, and on behalf of which recorder. */
#ifndef KTAPE_FLAG_H
#define KTAPE_FLAG_H

#include "arm64/threads.h"

/* These change only on their own CPU, with interrupts off, unless that CPU is offline. */
struct ktape_step_cpu {
	struct task_struct *task; /* the current task, if its flag is ours */
	struct ktape_recorder *recorder; /* that task's, if it is being recorded */
	bool lacks_recorder; /* it is a thread that should be */
	struct ktape_recorder *core; /* if this CPU is capturing in core mode */
};

DECLARE_PER_CPU(struct ktape_step_cpu, ktape_step_cpu);

int ktape_flags_start(const struct ktape_scope *scope);
void ktape_flags_catch_newborns(void);
void ktape_flags_stop(void);
void ktape_flags_exempt(enum ktape_exempt role, pid_t tgid);
u64 ktape_flags_nr_blind(void);
u64 ktape_flags_nr_skipped(void);
void ktape_flags_use_threads(struct ktape_threads *pool);
void ktape_flags_renew_all(void);
void ktape_flag_renew_current(void);
void ktape_flags_capture(const struct cpumask *cpus, struct ktape_recorder *const *recorders);

/* These are about the current task, and need interrupts off. */
struct ktape_recorder *ktape_flag_renew(void);
void ktape_flag_drop(void);
void ktape_flag_note_unseen(void);

bool ktape_flag_take_scan(void);
bool ktape_flag_take_listing(void);

#endif /* KTAPE_FLAG_H */
