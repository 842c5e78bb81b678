/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Thread mode: which threads are to be recorded, and which recorder each has. */
#ifndef KTAPE_THREADS_H
#define KTAPE_THREADS_H

#include <linux/hashtable.h>

#include "arm64/recorders.h"

/* A recorder of the pool. A thread keeps it until it exits or the capture ends. */
struct ktape_seat {
	struct hlist_node node;
	struct list_head link;
	const struct task_struct *task;
	struct ktape_recorder *recorder;
};

struct ktape_threads {
	const struct ktape_scope *scope;
	bool are_together; /* a hint is for its whole process */
	struct work_struct *deserted; /* scheduled when an exit closes the last region */

	/* Interrupts are off for this, and the scheduler takes it. Readers of a flag do without. */
	raw_spinlock_t lock;
	bool is_capturing;
	bool wants_all;
	u32 nr_open;
	u64 nr_unserved;
	struct list_head free; /* the one that has been free the longest comes first */
	DECLARE_HASHTABLE(taken, 8);
	DECLARE_BITMAP(open, PID_MAX_LIMIT); /* the threads or processes between two hints */
	DECLARE_BITMAP(unserved, PID_MAX_LIMIT);
	struct ktape_seat seats[];
};

struct ktape_threads *ktape_threads_create(const struct ktape_recorders *recorders,
					   const struct ktape_scope *scope,
					   struct work_struct *deserted);

/* The capture's lock keeps these apart. */
bool ktape_threads_toggle(struct ktape_threads *threads);
void ktape_threads_forget_hints(struct ktape_threads *threads);
struct ktape_recorder *ktape_threads_next_free(struct ktape_threads *threads);
void ktape_threads_seat_current(struct ktape_threads *threads, struct ktape_recorder *recorder);
void ktape_threads_close_all(struct ktape_threads *threads, enum ktape_xtrace_end end);

/* Any context but NMI. */
bool ktape_threads_want(const struct ktape_threads *threads, const struct task_struct *task);
struct ktape_recorder *ktape_threads_find(struct ktape_threads *threads,
					  const struct task_struct *task);
void ktape_threads_note_exec(struct ktape_threads *threads, pid_t old_tid);
void ktape_threads_note_exit(struct ktape_threads *threads);

#endif /* KTAPE_THREADS_H */
