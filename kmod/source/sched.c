// SPDX-License-Identifier: GPL-2.0-or-later
/* Scheduler events, with the field names that Trace Compass looks for. */
#include <linux/binfmts.h>
#include <linux/limits.h>
#include <linux/mm.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "source/event.h"

#define COMM_SIZE 16

/* Values of prev_state that are not the kernel's. Trace Compass sees the low ten bits. */
#define STATE_DEAD 64
#define STATE_PREEMPTED 2048

#define TASK_FIELDS(prefix) "text8 _" prefix "comm[16]; s32 _" prefix "tid; s16 _" prefix "prio;"

struct task_fields {
	char comm[COMM_SIZE];
	s32 tid;
	s16 prio;
} __packed;

static __always_inline void put_comm(char *to, const struct task_struct *task)
{
	__builtin_memcpy(to, task->comm, COMM_SIZE);
}

static __always_inline void put_task(struct task_fields *to, const struct task_struct *task)
{
	put_comm(to->comm, task);
	to->tid = task->pid;
	to->prio = task->prio;
}

static __always_inline u16 switch_state(bool preempt, unsigned int state)
{
	const u16 known = state & (TASK_NORMAL | __TASK_STOPPED | __TASK_TRACED | TASK_NOLOAD);

	if (preempt)
		return STATE_PREEMPTED;
	if (likely(known || !state))
		return known;
	return state & TASK_DEAD ? STATE_DEAD : TASK_UNINTERRUPTIBLE;
}

#define SWITCH_FIELDS TASK_FIELDS("prev_") " u16 _prev_state; " TASK_FIELDS("next_")

struct switch_event {
	struct task_fields prev;
	u16 prev_state;
	struct task_fields next;
} __packed;

static void probe_switch(void *sink, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	const u16 state = switch_state(preempt, prev_state);
	struct switch_event *event;
	struct ktape_write write;

	if (!ktape_event_begin(&write, sink, next, KTAPE_EVENT_SCHED_SWITCH, sizeof(*event)))
		return;
	event = write.payload;
	put_task(&event->prev, prev);
	event->prev_state = state;
	put_task(&event->next, next);
	ktape_event_end(&write);
}

#define WAKE_FIELDS TASK_FIELDS("") " u16 _target_cpu;"

struct wake_event {
	struct task_fields task;
	u16 target_cpu;
} __packed;

static __always_inline void write_wake(void *sink, u32 id, const struct task_struct *task)
{
	struct wake_event *event;
	struct ktape_write write;

	if (!ktape_event_begin(&write, sink, task, id, sizeof(*event)))
		return;
	event = write.payload;
	put_task(&event->task, task);
	event->target_cpu = task_cpu(task);
	ktape_event_end(&write);
}

static void probe_waking(void *sink, struct task_struct *task)
{
	write_wake(sink, KTAPE_EVENT_SCHED_WAKING, task);
}

static void probe_wakeup(void *sink, struct task_struct *task)
{
	write_wake(sink, KTAPE_EVENT_SCHED_WAKEUP, task);
}

static void probe_wakeup_new(void *sink, struct task_struct *task)
{
	write_wake(sink, KTAPE_EVENT_SCHED_WAKEUP_NEW, task);
}

#define MIGRATE_FIELDS TASK_FIELDS("") " u16 _orig_cpu; u16 _dest_cpu;"

struct migrate_event {
	struct task_fields task;
	u16 orig_cpu;
	u16 dest_cpu;
} __packed;

static void probe_migrate(void *sink, struct task_struct *task, int dest_cpu)
{
	struct migrate_event *event;
	struct ktape_write write;

	if (!ktape_event_begin(&write, sink, task, KTAPE_EVENT_SCHED_MIGRATE_TASK, sizeof(*event)))
		return;
	event = write.payload;
	put_task(&event->task, task);
	event->orig_cpu = task_cpu(task);
	event->dest_cpu = dest_cpu;
	ktape_event_end(&write);
}

#define KIN_FIELDS(prefix) "text8 _" prefix "comm[16]; s32 _" prefix "tid; s32 _" prefix "pid;"
#define FORK_FIELDS KIN_FIELDS("parent_") " " KIN_FIELDS("child_")

struct kin_fields {
	char comm[COMM_SIZE];
	s32 tid;
	s32 pid;
} __packed;

static void put_kin(struct kin_fields *to, const struct task_struct *task)
{
	put_comm(to->comm, task);
	to->tid = task->pid;
	to->pid = task->tgid;
}

static void probe_fork(void *sink, struct task_struct *parent, struct task_struct *child)
{
	struct ktape_write write;
	struct kin_fields *event;

	if (!ktape_event_begin(&write, sink, NULL, KTAPE_EVENT_SCHED_PROCESS_FORK,
			       2 * sizeof(*event)))
		return;
	event = write.payload;
	put_kin(&event[0], parent);
	put_kin(&event[1], child);
	ktape_event_end(&write);
}

#define EXEC_FIELDS "s32 _tid; s32 _old_tid; string _filename;"

struct exec_event {
	s32 tid;
	s32 old_tid;
	char filename[];
} __packed;

static void probe_exec(void *sink, struct task_struct *task, pid_t old_tid,
		       struct linux_binprm *bprm)
{
	const size_t length = strnlen(bprm->filename, PATH_MAX);
	struct exec_event *event;
	struct ktape_write write;

	if (!ktape_event_begin(&write, sink, NULL, KTAPE_EVENT_SCHED_PROCESS_EXEC,
			       sizeof(*event) + length + 1))
		return;
	event = write.payload;
	event->tid = task->pid;
	event->old_tid = old_tid;
	ktape_event_put_string(event->filename, bprm->filename, length);
	ktape_event_end(&write);
}

static void write_task(void *sink, u32 id, const struct task_struct *task)
{
	struct ktape_write write;

	if (!ktape_event_begin(&write, sink, task, id, sizeof(struct task_fields)))
		return;
	put_task(write.payload, task);
	ktape_event_end(&write);
}

static void probe_exit(void *sink, KTAPE_SCHED_EXIT_ARGS(task))
{
	write_task(sink, KTAPE_EVENT_SCHED_PROCESS_EXIT, task);
}

static void probe_free(void *sink, struct task_struct *task)
{
	write_task(sink, KTAPE_EVENT_SCHED_PROCESS_FREE, task);
}

static const struct ktape_event events[] = {
	{ KTAPE_EVENT_SCHED_SWITCH, KTAPE_PROBE(sched_switch, probe_switch), SWITCH_FIELDS },
	{ KTAPE_EVENT_SCHED_WAKING, KTAPE_PROBE(sched_waking, probe_waking), WAKE_FIELDS },
	{ KTAPE_EVENT_SCHED_WAKEUP, KTAPE_PROBE(sched_wakeup, probe_wakeup), WAKE_FIELDS },
	{ KTAPE_EVENT_SCHED_WAKEUP_NEW, KTAPE_PROBE(sched_wakeup_new, probe_wakeup_new),
	  WAKE_FIELDS },
	{ KTAPE_EVENT_SCHED_MIGRATE_TASK, KTAPE_PROBE(sched_migrate_task, probe_migrate),
	  MIGRATE_FIELDS },
	{ KTAPE_EVENT_SCHED_PROCESS_FORK, KTAPE_PROBE(sched_process_fork, probe_fork),
	  FORK_FIELDS },
	{ KTAPE_EVENT_SCHED_PROCESS_EXEC, KTAPE_PROBE(sched_process_exec, probe_exec),
	  EXEC_FIELDS },
	{ KTAPE_EVENT_SCHED_PROCESS_EXIT, KTAPE_PROBE(sched_process_exit, probe_exit),
	  TASK_FIELDS("") },
	{ KTAPE_EVENT_SCHED_PROCESS_FREE, KTAPE_PROBE(sched_process_free, probe_free),
	  TASK_FIELDS("") },
};

const struct ktape_event_group ktape_sched_events = { "sched", events, ARRAY_SIZE(events) };
