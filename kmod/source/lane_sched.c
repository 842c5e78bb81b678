// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Lanes follow their threads through the scheduler. One probe serves all channels, since
 * sessions can share an ovni loom, where a CPU must be left before it is taken.
 */
#include <linux/binfmts.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <trace/events/sched.h>

#include "source/lanes.h"
#include "source/tracepoint.h"

static DEFINE_MUTEX(running_lock);
static LIST_HEAD(running);

static noinline void bury(struct ktape_lanes *lanes, const struct task_struct *task)
{
	struct ktape_lane *lane = ktape_lanes_find(lanes, task);

	if (lane)
		raw_cpu_ptr(lanes->gates)->left_at = ktape_lanes_vacate(
			lanes, lane, ktape_clock_read(lanes->clock), KTAPE_THREAD_EXITED);
	else if (test_bit(task->pid, lanes->unserved))
		clear_bit(task->pid, lanes->unserved);
}

static __always_inline void switch_out(struct ktape_lanes *lanes, const struct task_struct *task)
{
	struct ktape_lane *lane = ktape_lanes_find(lanes, task);
	struct ktape_stream *here = raw_cpu_ptr(lanes->gates);
	struct ktape_moment at KTAPE_UNINITIALIZED;

	if (!lane)
		return;
	if (unlikely(ktape_ovni_is_off_cpu(lane))) {
		if (ktape_lanes_now(lanes, task, KTAPE_TO_OPEN, &at))
			ktape_lane_lose(lane, 1);
	} else if (ktape_lanes_now_at(lanes, here, task, KTAPE_TO_LEAVE_CPU, &at)) {
		ktape_ovni_switch_out(lane, at);
		here->left_at = lane->time;
	}
}

static __always_inline void switch_in(struct ktape_lanes *lanes, const struct task_struct *task)
{
	struct ktape_moment at KTAPE_UNINITIALIZED;
	const struct ktape_stream *here = raw_cpu_ptr(lanes->gates);
	struct ktape_lane *lane;

	if (!ktape_lanes_now_at(lanes, here, task, KTAPE_TO_OPEN, &at))
		return;
	/* Readers replay events of one time in any order, and a clock can be coarse. */
	at.time = max(at.time, here->left_at) + lanes->loom.one_ns;
	lane = ktape_lanes_get(lanes, task, at.time);
	if (lane && ktape_ovni_is_off_cpu(lane))
		ktape_ovni_switch_in(lane, at);
}

static void probe_switch(void *unused, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	struct ktape_lanes *lanes;

	ktape_lanes_enter();
	list_for_each_entry_lockless(lanes, &running, link) {
		if (unlikely(prev_state & TASK_DEAD))
			bury(lanes, prev);
		else if (lanes->is_ovni)
			switch_out(lanes, prev);
	}
	list_for_each_entry_lockless(lanes, &running, link) {
		if (lanes->is_ovni)
			switch_in(lanes, next);
	}
	ktape_lanes_leave();
}

static void probe_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	const struct {
		s32 cpu;
		u64 tag;
	} __packed creation = { KTAPE_OVNI_VIRTUAL_CPU, child->pid };
	struct ktape_lanes *lanes;
	struct ktape_moment at KTAPE_UNINITIALIZED;

	ktape_lanes_enter_irq();
	list_for_each_entry_lockless(lanes, &running, link) {
		struct ktape_lane *lane = lanes->is_ovni ? ktape_lanes_admit(lanes, &at) : NULL;

		if (lane)
			ktape_ovni_emit(lane, at, "OHC", &creation, sizeof(creation), false);
	}
	ktape_lanes_leave_irq();
}

static bool is_in_user_call(const struct ktape_lane *lane)
{
	u32 i;

	for (i = 0; i < lane->depth; i++) {
		if (lane->frames[i].kind == KTAPE_CALL_USER)
			return true;
	}
	return false;
}

/* A thread that runs a new program takes over its leader's id, and so needs another stream. */
static void change_id(struct ktape_lanes *lanes, struct ktape_lane *lane, u64 time, pid_t old_tid)
{
	assign_bit(current->pid, lanes->unserved, test_and_clear_bit(old_tid, lanes->unserved));
	if (!lane)
		return;
	raw_cpu_ptr(lanes->gates)->left_at =
		ktape_lanes_vacate(lanes, lane, time, KTAPE_THREAD_EXITED);
	if (lanes->is_ovni)
		switch_in(lanes, current);
}

/* The old program's functions will not return. */
static void probe_exec(void *unused, struct task_struct *task, pid_t old_tid,
		       struct linux_binprm *bprm)
{
	struct ktape_moment at = {};
	struct ktape_lanes *lanes;

	ktape_lanes_enter_irq();
	list_for_each_entry_lockless(lanes, &running, link) {
		struct ktape_lane *lane = ktape_lanes_resume(lanes, &at);

		if (lane && !lanes->is_ovni && (is_in_user_call(lane) || old_tid != task->pid))
			ktape_xray_unwind(lane, at.time, at.cpu, 0);
		if (old_tid != task->pid)
			change_id(lanes, lane, at.time, old_tid);
	}
	ktape_lanes_leave_irq();
}

static const struct ktape_probe probes[] = {
	KTAPE_PROBE(sched_switch, probe_switch),
	KTAPE_PROBE(sched_process_fork, probe_fork),
	KTAPE_PROBE(sched_process_exec, probe_exec),
};

int ktape_lanes_start(struct ktape_lanes *lanes)
{
	int err = 0;

	if (atomic64_read(&lanes->channel->tally.unserved))
		bitmap_zero(lanes->unserved, KTAPE_LANE_TIDS);
	mutex_lock(&running_lock);
	if (list_empty(&running))
		err = ktape_probes_attach(probes, ARRAY_SIZE(probes), NULL);
	if (!err)
		list_add_tail_rcu(&lanes->link, &running);
	WRITE_ONCE(lanes->is_running, !err);
	mutex_unlock(&running_lock);
	return err;
}

static void stop_current(void *data)
{
	struct ktape_lanes *lanes = data;
	struct ktape_lane *lane;

	ktape_lanes_enter();
	lane = ktape_lanes_find(lanes, current);
	if (lane)
		ktape_lanes_vacate(lanes, lane, ktape_clock_read(lanes->clock),
				   KTAPE_THREAD_STOPPED);
	ktape_lanes_leave();
}

/* Running threads end where they are. The gates let no other onto a CPU after that. */
void ktape_lanes_stop(struct ktape_lanes *lanes)
{
	unsigned int i;

	if (!lanes->is_running)
		return;
	WRITE_ONCE(lanes->is_running, false);
	on_each_cpu(stop_current, lanes, true);
	ktape_lanes_detach_syscalls(lanes);
	mutex_lock(&running_lock);
	list_del_rcu(&lanes->link);
	for (i = 0; list_empty(&running) && i < ARRAY_SIZE(probes); i++)
		ktape_probe_detach(&probes[i], NULL);
	mutex_unlock(&running_lock);
}

/* No probe is using the lanes any more. */
void ktape_lanes_close(struct ktape_lanes *lanes)
{
	const u64 now = ktape_clock_read(lanes->clock);
	struct ktape_lane_seat *seat;

	for (seat = lanes->seats; seat < lanes->seats + lanes->channel->stream_limit; seat++) {
		if (!seat->task)
			continue;
		ktape_lanes_enter_irq();
		ktape_lanes_vacate(lanes, &seat->lane, now, KTAPE_THREAD_STOPPED);
		ktape_lanes_leave_irq();
	}
}
