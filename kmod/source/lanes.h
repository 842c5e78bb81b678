/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An XRay or ovni channel as the sources see it: which thread has which lane. */
#ifndef KTAPE_LANES_H
#define KTAPE_LANES_H

#include "format/legend.h"
#include "format/xray.h"
#include "source/sink.h"
#include "source/syscall.h"

#define KTAPE_LANE_SLOT_BITS 14
#define KTAPE_LANE_TIDS (KTAPE_IDLE_TID + CONFIG_NR_CPUS) /* with one for each idle task */

/* What a writer wants with a lane. */
enum ktape_purpose {
	KTAPE_TO_OPEN, /* needs every gate open */
	KTAPE_TO_CLOSE, /* needs only the session to run */
	KTAPE_TO_LEAVE_CPU, /* needs nothing: a stream must not keep a CPU that its thread has left */
};

struct ktape_lane_seat {
	struct ktape_lane lane;
	const struct task_struct *task; /* NULL while it is free */
	struct list_head link; /* then among the free ones */
	u32 slot;
};

/**
 * struct ktape_lanes - a channel's lanes
 * @syscalls: the hooks of their entries
 * @gates: the channel's streams for each CPU, which have no buffers
 * @clock: the session's
 * @loom: for ovni
 * @channel: whose pool the lanes write to
 * @audience: the threads that get one
 * @is_ovni: or else XRay
 * @is_running: it is in the list of those that follow the scheduler
 * @has_syscalls: the probes for system calls are attached
 * @link: in that list
 * @nr_functions: how many have an XRay id
 * @reach: how far a seat has ever been from the slot that its task hashes to
 * @lock: guards @free, and changes to @reach and @slots
 * @free: the longest free comes first, so that dead threads stay in a flight recorder
 * @nobody: stands in every empty slot
 * @slots: a hash table of the seats that are taken
 * @legend: what the streams' numbers stand for
 * @unserved: the threads that found no seat, by their ids
 * @seats: one for each of the pool's streams
 */
struct ktape_lanes {
	const struct ktape_hook *syscalls[KTAPE_SYSCALL_SLOTS];
	struct ktape_stream __percpu *gates;
	const struct ktape_clock *clock;
	struct ktape_loom loom;
	struct ktape_channel *channel;
	const struct ktape_audience *audience;
	bool is_ovni;
	bool is_running;
	bool has_syscalls;
	struct list_head link;
	u32 nr_functions;
	u32 reach;

	arch_spinlock_t lock ____cacheline_aligned;
	struct list_head free;

	struct ktape_lane_seat nobody ____cacheline_aligned;
	struct ktape_lane_seat *slots[1 << KTAPE_LANE_SLOT_BITS];
	struct ktape_legend legend;
	DECLARE_BITMAP(unserved, KTAPE_LANE_TIDS);
	struct ktape_lane_seat seats[];
};

/* A probe on a function that ktape itself calls must not write to any lane. */
DECLARE_PER_CPU(bool, ktape_lanes_are_busy);

/* lanes.c */
const struct ktape_framing *ktape_lanes_framing(void);
struct ktape_lanes *ktape_lanes_create(struct ktape_channel *channel,
				       const struct ktape_audience *audience,
				       struct ktape_metadata *legend);
void ktape_lanes_free(struct ktape_lanes *lanes);
void ktape_lanes_lose(struct ktape_lanes *lanes, unsigned long nr_events);

/* These need the lanes entered. @task is running on this CPU, or about to, or never again. */
u64 ktape_lanes_pass_gate(const struct ktape_lanes *lanes, const struct task_struct *task,
			  enum ktape_purpose purpose, unsigned long gate);
struct ktape_lane *ktape_lanes_find_slowly(const struct ktape_lanes *lanes,
					   const struct task_struct *task);
struct ktape_lane *ktape_lanes_take(struct ktape_lanes *lanes, const struct task_struct *task,
				    u64 time);
u64 ktape_lanes_vacate(struct ktape_lanes *lanes, struct ktape_lane *lane, u64 time,
		       enum ktape_thread_end end);

/* lane_sched.c. A session stops them once its gates are shut, and closes them after its probes. */
int ktape_lanes_start(struct ktape_lanes *lanes);
void ktape_lanes_stop(struct ktape_lanes *lanes);
void ktape_lanes_close(struct ktape_lanes *lanes);

/* lane_syscall.c */
extern const struct ktape_class_ops ktape_lane_syscall_ops;
void ktape_lanes_detach_syscalls(struct ktape_lanes *lanes);

/* lane_hook.c */
extern const struct ktape_class_ops ktape_lane_idle_ops;
int ktape_lanes_declare_call(struct ktape_hook *hook);

/* Interrupts are off, and this CPU has not entered already. */
static __always_inline void ktape_lanes_enter(void)
{
	raw_cpu_write(ktape_lanes_are_busy, true);
	barrier();
}

static __always_inline void ktape_lanes_leave(void)
{
	barrier();
	raw_cpu_write(ktape_lanes_are_busy, false);
}

/* For task context, with interrupts on. */
static __always_inline void ktape_lanes_enter_irq(void)
{
	local_irq_disable();
	ktape_lanes_enter();
}

static __always_inline void ktape_lanes_leave_irq(void)
{
	ktape_lanes_leave();
	local_irq_enable();
}

/* Sets @at to here and now, unless a gate keeps @task out. @here is this CPU's of the gates. */
static __always_inline bool ktape_lanes_now_at(const struct ktape_lanes *lanes,
					       const struct ktape_stream *here,
					       const struct task_struct *task,
					       enum ktape_purpose purpose, struct ktape_moment *at)
{
	const unsigned long gate = READ_ONCE(here->gate);

	if (likely(!gate)) {
		at->time = ktape_counter_read();
	} else {
		at->time = ktape_lanes_pass_gate(lanes, task, purpose, gate);
		if (!at->time)
			return false;
	}
	at->loom = &lanes->loom;
	at->cpu = here->cpu;
	return true;
}

static __always_inline bool ktape_lanes_now(const struct ktape_lanes *lanes,
					    const struct task_struct *task,
					    enum ktape_purpose purpose, struct ktape_moment *at)
{
	return ktape_lanes_now_at(lanes, raw_cpu_ptr(lanes->gates), task, purpose, at);
}

/* A task's struct is larger than 2 KiB, so neighbours in memory do not collide. */
static __always_inline u32 ktape_lanes_home(const struct task_struct *task)
{
	return (unsigned long)task / SZ_2K % BIT(KTAPE_LANE_SLOT_BITS);
}

/* A task's seat never moves, and only that task's own CPU gives or takes it. */
static __always_inline struct ktape_lane *ktape_lanes_find(const struct ktape_lanes *lanes,
							   const struct task_struct *task)
{
	struct ktape_lane_seat *seat = READ_ONCE(lanes->slots[ktape_lanes_home(task)]);

	return likely(READ_ONCE(seat->task) == task) ? &seat->lane :
						       ktape_lanes_find_slowly(lanes, task);
}

/* Likewise, but seats a task that has no lane yet. */
static __always_inline struct ktape_lane *ktape_lanes_get(struct ktape_lanes *lanes,
							  const struct task_struct *task, u64 time)
{
	struct ktape_lane_seat *seat = READ_ONCE(lanes->slots[ktape_lanes_home(task)]);

	return likely(READ_ONCE(seat->task) == task) ? &seat->lane :
						       ktape_lanes_take(lanes, task, time);
}

/* Cheaper than entering, for a writer that calls nothing. Task context, with interrupts on. */
static __always_inline struct ktape_stream *ktape_lanes_hold(const struct ktape_lanes *lanes)
{
	struct ktape_stream *here;

	local_irq_disable();
	here = raw_cpu_ptr(lanes->gates);
	WRITE_ONCE(here->is_held, true);
	barrier();
	return here;
}

/* Leaves interrupts off. */
static __always_inline void ktape_lanes_unhold(struct ktape_stream *here)
{
	barrier();
	WRITE_ONCE(here->is_held, false);
}

/* Has the caller, whose interrupts are off, come in the middle of a write? */
static __always_inline bool ktape_lanes_are_taken(const struct ktape_lanes *lanes)
{
	return raw_cpu_read(ktape_lanes_are_busy) || READ_ONCE(raw_cpu_ptr(lanes->gates)->is_held);
}

/* The common case of the next two: no gate is closed, and the seat is at home. */
static __always_inline bool ktape_lanes_try(const struct ktape_lanes *lanes,
					    const struct ktape_stream *here,
					    struct ktape_lane **lane, struct ktape_moment *at)
{
	const struct task_struct *task = current;
	struct ktape_lane_seat *seat = READ_ONCE(lanes->slots[ktape_lanes_home(task)]);

	if (unlikely(READ_ONCE(here->gate) || READ_ONCE(seat->task) != task))
		return false;
	*at = (struct ktape_moment){ &lanes->loom, ktape_counter_read(), here->cpu };
	*lane = &seat->lane;
	return true;
}

/* The current task's lane, if it may open something now. */
static __always_inline struct ktape_lane *ktape_lanes_admit(struct ktape_lanes *lanes,
							    struct ktape_moment *at)
{
	return ktape_lanes_now(lanes, current, KTAPE_TO_OPEN, at) ?
		       ktape_lanes_get(lanes, current, at->time) :
		       NULL;
}

/* Likewise, if it may close something. */
static __always_inline struct ktape_lane *ktape_lanes_resume(const struct ktape_lanes *lanes,
							     struct ktape_moment *at)
{
	return ktape_lanes_now(lanes, current, KTAPE_TO_CLOSE, at) ?
		       ktape_lanes_find(lanes, current) :
		       NULL;
}

#endif /* KTAPE_LANES_H */
