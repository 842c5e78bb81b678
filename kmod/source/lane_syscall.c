// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * System calls as XRay functions and as ovni marks. An exit closes whichever is open, whatever
 * number it has by then, and its probe stays until the session stops.
 */
#include <trace/events/syscalls.h>

#include "source/lanes.h"
#include "source/tracepoint.h"

/* This and leave_slowly() begin with interrupts off, and turn them on. */
static noinline KTAPE_NO_CANARY void enter_slowly(struct ktape_lanes *lanes, struct pt_regs *regs,
						  const struct ktape_hook *hook)
{
	unsigned long args[KTAPE_SYSCALL_ARGS] KTAPE_UNINITIALIZED;
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	ktape_lanes_enter();
	lane = ktape_lanes_admit(lanes, &at);
	if (lane && lanes->is_ovni) {
		ktape_ovni_enter_call(lane, at, hook->id);
	} else if (lane) {
		syscall_get_arguments(current, regs, args);
		ktape_xray_enter(lane, at.time, at.cpu, hook->xray,
				 (struct ktape_frame){ 0, hook->id, KTAPE_CALL_SYSTEM }, args);
	}
	ktape_lanes_leave_irq();
}

/* The kernel function that has called the tracepoint may be recorded too. */
static void leave_xray(struct ktape_lane *lane, struct ktape_moment at)
{
	u32 depth = lane->depth;

	while (depth && lane->frames[depth - 1].kind == KTAPE_CALL_KERNEL)
		depth--;
	if (depth && lane->frames[depth - 1].kind == KTAPE_CALL_SYSTEM)
		ktape_xray_unwind(lane, at.time, at.cpu, depth - 1);
}

static noinline void leave_slowly(const struct ktape_lanes *lanes)
{
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	ktape_lanes_enter();
	lane = ktape_lanes_resume(lanes, &at);
	if (lane && lanes->is_ovni)
		ktape_ovni_leave_call(lane, at);
	else if (lane)
		leave_xray(lane, at);
	ktape_lanes_leave_irq();
}

static __always_inline const struct ktape_hook *hook_at(const struct ktape_lanes *lanes,
							unsigned long slot)
{
	/* Pairs with the release in set_hook(). */
	return smp_load_acquire(&lanes->syscalls[slot]);
}

static noinline void enter_unusual(struct ktape_lanes *lanes, struct pt_regs *regs, long nr)
{
	const unsigned long slot = ktape_syscall_slot(ktape_syscall_is_compat(), nr);
	const struct ktape_hook *hook = hook_at(lanes, slot);
	struct ktape_syscall_record record = { .id = nr };
	bool is_accepted;

	if (!hook)
		return;
	ktape_syscall_get_arguments(record.args, regs, slot);
	ktape_lanes_enter_irq();
	is_accepted =
		ktape_hook_accepts(hook, (struct ktape_source_record){ &record, sizeof(record) });
	if (is_accepted)
		enter_slowly(lanes, regs, hook);
	else
		ktape_lanes_leave_irq();
}

static __always_inline bool try_enter(const struct ktape_lanes *lanes,
				      const struct ktape_stream *here,
				      const struct ktape_hook *hook, bool is_ovni)
{
	static const struct ktape_xray_function no_arguments = { .nr_arguments = 0 };
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	if ((!is_ovni && hook->xray->nr_arguments) || !ktape_lanes_try(lanes, here, &lane, &at))
		return false;
	if (is_ovni && likely(ktape_ovni_can_call(lane, at.cpu)))
		ktape_ovni_put_call(lane, at, hook->id);
	else if (!is_ovni && likely(ktape_xray_can_enter(lane, at.time, at.cpu, &no_arguments)))
		ktape_xray_put_entry(lane, at.time, &no_arguments,
				     (struct ktape_frame){ 0, hook->id, KTAPE_CALL_SYSTEM }, NULL);
	else
		return false;
	return true;
}

static __always_inline void enter(struct ktape_lanes *lanes, struct pt_regs *regs, long nr,
				  bool is_ovni)
{
	const struct ktape_hook *hook;
	struct ktape_stream *here;
	bool is_written;

	if (unlikely(!ktape_syscall_is_own_slot(nr))) {
		enter_unusual(lanes, regs, nr);
		return;
	}
	hook = hook_at(lanes, nr);
	if (!hook)
		return;
	if (unlikely(rcu_access_pointer(hook->filter))) {
		enter_unusual(lanes, regs, nr);
		return;
	}
	here = ktape_lanes_hold(lanes);
	is_written = try_enter(lanes, here, hook, is_ovni);
	ktape_lanes_unhold(here);
	if (likely(is_written))
		local_irq_enable();
	else
		enter_slowly(lanes, regs, hook);
}

static void probe_enter_xray(void *lanes, struct pt_regs *regs, long nr)
{
	enter(lanes, regs, nr, false);
}

static void probe_enter_ovni(void *lanes, struct pt_regs *regs, long nr)
{
	enter(lanes, regs, nr, true);
}

static __always_inline bool try_leave(const struct ktape_lanes *lanes,
				      const struct ktape_stream *here, bool is_ovni)
{
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	if (!ktape_lanes_try(lanes, here, &lane, &at))
		return false;
	if (is_ovni && likely(lane->call && !ktape_ovni_is_off_cpu(lane)))
		ktape_ovni_put_return(lane, at);
	else if (!is_ovni &&
		 likely(lane->depth && lane->frames[lane->depth - 1].kind == KTAPE_CALL_SYSTEM &&
			ktape_xray_is_ready(lane, at.time, at.cpu)))
		ktape_xray_put_exit(lane, at.time);
	else
		return false;
	return true;
}

static __always_inline void leave(const struct ktape_lanes *lanes, bool is_ovni)
{
	struct ktape_stream *here = ktape_lanes_hold(lanes);
	const bool is_written = try_leave(lanes, here, is_ovni);

	ktape_lanes_unhold(here);
	if (likely(is_written))
		local_irq_enable();
	else
		leave_slowly(lanes);
}

static void probe_exit_xray(void *lanes, struct pt_regs *regs, long ret)
{
	leave(lanes, false);
}

static void probe_exit_ovni(void *lanes, struct pt_regs *regs, long ret)
{
	leave(lanes, true);
}

static const struct ktape_probe *probes_of(const struct ktape_lanes *lanes)
{
	static const struct ktape_probe probes[][KTAPE_SYSCALL_EDGES] = {
		{ KTAPE_PROBE(sys_exit, probe_exit_xray),
		  KTAPE_PROBE(sys_enter, probe_enter_xray) },
		{ KTAPE_PROBE(sys_exit, probe_exit_ovni),
		  KTAPE_PROBE(sys_enter, probe_enter_ovni) },
	};

	return probes[lanes->is_ovni];
}

static unsigned int slot_of(const struct ktape_hook *hook)
{
	return container_of(hook->class, struct ktape_syscall_class, class)->slot;
}

/* A mark's value cannot be 0. */
static int declare(struct ktape_hook *hook)
{
	struct ktape_lanes *lanes = hook->sink->lanes;

	if (!lanes->is_ovni)
		return ktape_lanes_declare_call(hook);
	hook->id = slot_of(hook) + 1;
	return ktape_legend_add_syscall(&lanes->legend, hook->id, hook->class->family,
					slot_of(hook) >= KTAPE_SYSCALL_ROW);
}

static void set_hook(struct ktape_lanes *lanes, unsigned int own, const struct ktape_hook *hook)
{
	int slot;

	ktape_syscall_for_each_slot(slot, own) {
		/* Pairs with the acquire in enter(). */
		smp_store_release(&lanes->syscalls[slot], hook);
	}
}

static int attach(struct ktape_hook *hook)
{
	struct ktape_lanes *lanes = hook->sink->lanes;

	if (!lanes->has_syscalls) {
		const int err = ktape_probes_attach(probes_of(lanes), KTAPE_SYSCALL_EDGES, lanes);

		if (err)
			return err;
		lanes->has_syscalls = true;
	}
	set_hook(lanes, slot_of(hook), hook);
	return 0;
}

static void detach(struct ktape_hook *hook)
{
	set_hook(hook->sink->lanes, slot_of(hook), NULL);
}

const struct ktape_class_ops ktape_lane_syscall_ops = { .declare = declare,
							.attach = attach,
							.detach = detach };

/* The session is stopping, and is locked. */
void ktape_lanes_detach_syscalls(struct ktape_lanes *lanes)
{
	unsigned int i;

	for (i = 0; lanes->has_syscalls && i < KTAPE_SYSCALL_EDGES; i++)
		ktape_probe_detach(&probes_of(lanes)[i], lanes);
	lanes->has_syscalls = false;
}
