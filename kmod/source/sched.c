// SPDX-License-Identifier: GPL-2.0-or-later
/* Scheduler events, with the field names that Trace Compass looks for. */
#include <linux/binfmts.h>
#include <linux/mm.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "source/builtin.h"

#define COMM_SIZE 16

/* Values of prev_state that are not the kernel's. Trace Compass sees the low ten bits. */
#define STATE_DEAD 64
#define STATE_PREEMPTED 2048

#define INTEGER(name, record, member) KTAPE_INTEGER_FIELD(name, struct record, member, 0)
#define TASK_ID(name, record, member) \
	KTAPE_INTEGER_FIELD(name, struct record, member, KTAPE_FIELD_IS_TASK_ID)
#define COMM(name, record, member) \
	KTAPE_STRING_FIELD(name, struct record, member, ARRAY, KTAPE_FIELD_IS_PADDED)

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

struct switch_event {
	struct task_fields prev;
	u16 prev_state;
	struct task_fields next;
} __packed;

static const struct ktape_field switch_fields[] = {
	COMM("prev_comm", switch_event, prev.comm),
	TASK_ID("prev_tid", switch_event, prev.tid),
	INTEGER("prev_prio", switch_event, prev.prio),
	INTEGER("prev_state", switch_event, prev_state),
	COMM("next_comm", switch_event, next.comm),
	TASK_ID("next_tid", switch_event, next.tid),
	INTEGER("next_prio", switch_event, next.prio),
};

static __always_inline void put_switch(struct switch_event *event, const struct task_struct *prev,
				       u16 state, const struct task_struct *next)
{
	put_task(&event->prev, prev);
	event->prev_state = state;
	put_task(&event->next, next);
}

static noinline KTAPE_NO_CANARY void switch_slowly(const struct ktape_hook *hook, u16 state,
						   const struct task_struct *prev,
						   const struct task_struct *next,
						   struct ktape_ring *entered)
{
	ktape_direct_fill_slowly(entered, hook, next, KTAPE_EVENT_SCHED_SWITCH,
				 sizeof(struct switch_event), put_switch, prev, state, next);
}

static void probe_switch(void *hook, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	const u16 state = switch_state(preempt, prev_state);
	struct ktape_write write KTAPE_UNINITIALIZED;

	if (ktape_direct_begin(&write, hook, KTAPE_EVENT_SCHED_SWITCH,
			       sizeof(struct switch_event))) {
		put_switch(write.payload, prev, state, next);
		ktape_direct_end(&write);
	} else {
		switch_slowly(hook, state, prev, next, write.ring);
	}
}

struct wake_event {
	struct task_fields task;
	u16 target_cpu;
} __packed;

static const struct ktape_field wake_fields[] = {
	COMM("comm", wake_event, task.comm),
	TASK_ID("tid", wake_event, task.tid),
	INTEGER("prio", wake_event, task.prio),
	INTEGER("target_cpu", wake_event, target_cpu),
};

static __always_inline void put_wake(struct wake_event *event, const struct task_struct *task)
{
	put_task(&event->task, task);
	event->target_cpu = task_cpu(task);
}

static __always_inline void write_wake(void *hook, u32 id, const struct task_struct *task)
{
	ktape_direct_write(hook, task, id, sizeof(struct wake_event), put_wake, task);
}

static KTAPE_NO_CANARY void probe_waking(void *hook, struct task_struct *task)
{
	write_wake(hook, KTAPE_EVENT_SCHED_WAKING, task);
}

static KTAPE_NO_CANARY void probe_wakeup(void *hook, struct task_struct *task)
{
	write_wake(hook, KTAPE_EVENT_SCHED_WAKEUP, task);
}

static void probe_wakeup_new(void *hook, struct task_struct *task)
{
	write_wake(hook, KTAPE_EVENT_SCHED_WAKEUP_NEW, task);
}

struct migrate_event {
	struct task_fields task;
	u16 orig_cpu;
	u16 dest_cpu;
} __packed;

static const struct ktape_field migrate_fields[] = {
	COMM("comm", migrate_event, task.comm),	      TASK_ID("tid", migrate_event, task.tid),
	INTEGER("prio", migrate_event, task.prio),    INTEGER("orig_cpu", migrate_event, orig_cpu),
	INTEGER("dest_cpu", migrate_event, dest_cpu),
};

static void put_migration(struct migrate_event *event, const struct task_struct *task, int dest_cpu)
{
	put_task(&event->task, task);
	event->orig_cpu = task_cpu(task);
	event->dest_cpu = dest_cpu;
}

static void probe_migrate(void *hook, struct task_struct *task, int dest_cpu)
{
	ktape_direct_write(hook, task, KTAPE_EVENT_SCHED_MIGRATE_TASK, sizeof(struct migrate_event),
			   put_migration, task, dest_cpu);
}

struct kin_fields {
	char comm[COMM_SIZE];
	s32 tid;
	s32 pid;
} __packed;

struct fork_event {
	struct kin_fields parent, child;
} __packed;

static const struct ktape_field fork_fields[] = {
	COMM("parent_comm", fork_event, parent.comm),
	TASK_ID("parent_tid", fork_event, parent.tid),
	TASK_ID("parent_pid", fork_event, parent.pid),
	COMM("child_comm", fork_event, child.comm),
	TASK_ID("child_tid", fork_event, child.tid),
	TASK_ID("child_pid", fork_event, child.pid),
};

static void put_kin(struct kin_fields *to, const struct task_struct *task)
{
	put_comm(to->comm, task);
	to->tid = task->pid;
	to->pid = task->tgid;
}

static void put_fork(struct fork_event *event, const struct task_struct *parent,
		     const struct task_struct *child)
{
	put_kin(&event->parent, parent);
	put_kin(&event->child, child);
}

static void probe_fork(void *hook, struct task_struct *parent, struct task_struct *child)
{
	ktape_direct_write(hook, NULL, KTAPE_EVENT_SCHED_PROCESS_FORK, sizeof(struct fork_event),
			   put_fork, parent, child);
}

/* This one has no bound on its size, and so takes the general writer. */
struct exec_record {
	s32 tid;
	s32 old_tid;
	const char *filename;
};

static const struct ktape_field exec_fields[] = {
	TASK_ID("tid", exec_record, tid),
	TASK_ID("old_tid", exec_record, old_tid),
	KTAPE_STRING_FIELD("filename", struct exec_record, filename, POINTER, 0),
};

static void probe_exec(void *hook, struct task_struct *task, pid_t old_tid,
		       struct linux_binprm *bprm)
{
	const struct exec_record record = { task->pid, old_tid, bprm->filename };

	preempt_disable_notrace();
	ktape_write(hook, &record, sizeof(record));
	preempt_enable_notrace();
}

struct task_event {
	struct task_fields task;
} __packed;

static const struct ktape_field task_event_fields[] = {
	COMM("comm", task_event, task.comm),
	TASK_ID("tid", task_event, task.tid),
	INTEGER("prio", task_event, task.prio),
};

static void write_task(void *hook, u32 id, const struct task_struct *task)
{
	ktape_direct_write(hook, task, id, sizeof(struct task_fields), put_task, task);
}

static void probe_exit(void *hook, KTAPE_SCHED_EXIT_ARGS(task))
{
	write_task(hook, KTAPE_EVENT_SCHED_PROCESS_EXIT, task);
}

static void probe_free(void *hook, struct task_struct *task)
{
	write_task(hook, KTAPE_EVENT_SCHED_PROCESS_FREE, task);
}

struct setprio_event {
	char comm[COMM_SIZE];
	s32 tid;
	s16 oldprio;
	s16 newprio;
} __packed;

static const struct ktape_field setprio_fields[] = {
	COMM("comm", setprio_event, comm),
	TASK_ID("tid", setprio_event, tid),
	INTEGER("oldprio", setprio_event, oldprio),
	INTEGER("newprio", setprio_event, newprio),
};

static void put_setprio(struct setprio_event *event, const struct task_struct *task,
			const struct task_struct *donor)
{
	put_comm(event->comm, task);
	event->tid = task->pid;
	event->oldprio = task->prio;
	event->newprio = donor ? min(task->normal_prio, donor->prio) : task->normal_prio;
}

/* Trace Compass fails on an event of this name that has no tid. */
static void probe_setprio(void *hook, struct task_struct *task, struct task_struct *donor)
{
	ktape_direct_write(hook, task, KTAPE_EVENT_SCHED_PI_SETPRIO, sizeof(struct setprio_event),
			   put_setprio, task, donor);
}

static const struct ktape_builtin events[] = {
	KTAPE_BUILTIN(SCHED_SWITCH, sched_switch, probe_switch, switch_fields),
	KTAPE_BUILTIN(SCHED_WAKING, sched_waking, probe_waking, wake_fields),
	KTAPE_BUILTIN(SCHED_WAKEUP, sched_wakeup, probe_wakeup, wake_fields),
	KTAPE_BUILTIN(SCHED_WAKEUP_NEW, sched_wakeup_new, probe_wakeup_new, wake_fields),
	KTAPE_BUILTIN(SCHED_MIGRATE_TASK, sched_migrate_task, probe_migrate, migrate_fields),
	KTAPE_BUILTIN(SCHED_PROCESS_FORK, sched_process_fork, probe_fork, fork_fields),
	KTAPE_BUILTIN(SCHED_PROCESS_EXEC, sched_process_exec, probe_exec, exec_fields),
	KTAPE_BUILTIN(SCHED_PROCESS_EXIT, sched_process_exit, probe_exit, task_event_fields),
	KTAPE_BUILTIN(SCHED_PROCESS_FREE, sched_process_free, probe_free, task_event_fields),
	KTAPE_BUILTIN(SCHED_PI_SETPRIO, sched_pi_setprio, probe_setprio, setprio_fields),
};

const struct ktape_builtin_group ktape_sched_events = { "sched", events, ARRAY_SIZE(events) };
