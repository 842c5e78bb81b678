/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads and CPUs of the traced machines, in a bounded amount of memory. */
#ifndef KTAPE_TIMELINE_TASKS_H
#define KTAPE_TIMELINE_TASKS_H

#include "trace/trace.h"

#define MAX_TASKS (1 << 17) /* beyond this, the dead are forgotten, and then any */
#define MAX_MODEL_CPUS 16384
#define TASK_NAME_SIZE 24

enum task_state {
	TASK_UNSEEN,
	TASK_RUNNING,
	TASK_WOKEN, /* this and the next wait for a CPU */
	TASK_PREEMPTED,
	TASK_ASLEEP,
};

struct identity {
	int32_t tid; /* 0 for a CPU's idle task; either can be NO_ID */
	int32_t pid;
	char name[TASK_NAME_SIZE]; /* padded with NULs */
};

struct waker {
	bool is_known;
	int32_t cpu;
	struct identity task;
	const char *interrupt; /* that the task was in, or NULL */
};

/* A call, or an interrupt, that has begun. */
struct frame {
	const char *name;
	int64_t begin;
	uint32_t epoch;
	uint32_t slot; /* for the observer */
	int32_t number; /* of an interrupt */
	bool is_syscall;
};

struct task {
	struct task *next;
	const struct host *host;
	struct identity id;
	int32_t priority;
	enum task_state state;
	bool is_dead;
	bool is_uninterruptible; /* while it is asleep */
	int64_t since; /* it has been in that state */
	bool is_in_doubt; /* it may have run since, unseen */
	bool is_followed; /* all its switches are recorded, even if not every task's are */
	struct cpu *cpu; /* where it runs or waits, or NULL */
	struct cpu *earlier_cpu; /* where it waited until @moved_at, or NULL */
	int64_t moved_at;
	struct waker waker;

	struct frame *frames;
	uint16_t depth;
	uint16_t max_depth;
	uint32_t slot; /* for the observer */
};

struct cpu {
	const struct host *host;
	int32_t number;
	struct task *task; /* @stranger while it is unknown */
	int64_t since;
	int64_t known_since; /* no switch is missing from then on */
	struct frame interrupts[2]; /* a soft one and a hard one; without a name if there is none */
	struct task idle;
	struct task stranger;
	uint32_t slot; /* for the observer */
};

struct tasks {
	struct task **all;
	size_t count;
	size_t hand; /* where the search for one to forget goes on */
	uint64_t nr_forgotten;
	const struct task *in_hand; /* and so not to be forgotten */
	struct task **buckets;
	uint64_t seed;
	size_t nr_frames; /* that there is room for, in all */
	struct table cpus;
};

struct task *tasks_find(const struct tasks *tasks, const struct host *host, int32_t tid);
/* It takes the place of any other of that id. Tasks that are on no CPU may be forgotten for it. */
struct task *tasks_add(struct tasks *tasks, const struct host *host, int32_t tid);
/* A number beyond the limit, like NO_ID, gives a CPU that stands for any. */
struct cpu *tasks_get_cpu(struct tasks *tasks, const struct host *host, int32_t number);
struct cpu *tasks_cpu_at(const struct tasks *tasks, size_t index);
/* Returns NULL if the task's stack, or all stacks together, are too deep. */
struct frame *task_push(struct tasks *tasks, struct task *task);
void tasks_free(struct tasks *tasks);

static inline bool task_is_waiting(const struct task *task)
{
	return task->state == TASK_WOKEN || task->state == TASK_PREEMPTED;
}

static inline void task_set_name(struct task *task, const char *name, size_t length)
{
	memset(task->id.name, 0, TASK_NAME_SIZE);
	memcpy(task->id.name, name, length < TASK_NAME_SIZE ? length : TASK_NAME_SIZE - 1);
}

#endif /* KTAPE_TIMELINE_TASKS_H */
