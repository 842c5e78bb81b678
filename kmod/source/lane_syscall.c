// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * System calls as XRay functions and as ovni marks. An exit closes whichever is open, whatever
 * number it has by then, and its probe stays until the session stops.
 */
#include <trace/events/syscalls.h>

#include "source/lanes.h"
#include "source/tracepoint.h"

/* The lanes are entered. */
static noinline KTAPE_NO_CANARY void enter_slowly(struct ktape_lanes *lanes,
						  const struct ktape_hook *hook,
						  struct pt_regs *regs)
{
	unsigned long args[KTAPE_SYSCALL_ARGS] KTAPE_UNINITIALIZED;
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane = ktape_lanes_admit(lanes, &at);

	if (lane && lanes->is_ovni) {
		ktape_ovni_enter_call(lane, at, hook->id);
	} else if (lane) {
		syscall_get_arguments(current, regs, args);
		ktape_xray_enter(lane, at.time, at.cpu, hook->xray,
				 (struct ktape_frame){ 0, hook->id, KTAPE_CALL_SYSTEM }, args);
	}
}

static noinline void enter_filtered(struct ktape_lanes *lanes, const struct ktape_hook *hook,
				    struct pt_regs *regs, long nr)
{
	struct ktape_syscall_record record = { .id = nr };

	ktape_syscall_get_arguments(record.args, regs,
				    ktape_syscall_slot(ktape_syscall_is_compat(), nr));
	ktape_lanes_enter_irq();
	if (ktape_hook_accepts(hook, (struct ktape_source_record){ &record, sizeof(record) }))
		enter_slowly(lanes, hook, regs);
	ktape_lanes_leave_irq();
}

static __always_inline void enter(struct ktape_lanes *lanes, struct pt_regs *regs, long nr,
				  bool is_ovni)
{
	/* Pairs with the release in set_hook(). */
	const struct ktape_hook *hook = smp_load_acquire(
		&lanes->syscalls[ktape_syscall_slot(ktape_syscall_is_compat(), nr)]);
	unsigned long args[KTAPE_SYSCALL_ARGS] KTAPE_UNINITIALIZED;
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	if (!hook)
		return;
	if (unlikely(rcu_access_pointer(hook->filter))) {
		enter_filtered(lanes, hook, regs, nr);
		return;
	}
	ktape_lanes_enter_irq();
	if (unlikely(!ktape_lanes_try(lanes, &lane, &at) ||
		     !(is_ovni ? ktape_ovni_can_call(lane, at.cpu) :
				 ktape_xray_can_enter(lane, at.time, at.cpu, hook->xray)))) {
		enter_slowly(lanes, hook, regs);
	} else if (is_ovni) {
		ktape_ovni_put_call(lane, at, hook->id);
	} else {
		if (hook->xray->nr_arguments)
			syscall_get_arguments(current, regs, args);
		ktape_xray_put_entry(lane, at.time, hook->xray,
				     (struct ktape_frame){ 0, hook->id, KTAPE_CALL_SYSTEM }, args);
	}
	ktape_lanes_leave_irq();
}

static KTAPE_NO_CANARY void probe_enter_xray(void *lanes, struct pt_regs *regs, long nr)
{
	enter(lanes, regs, nr, false);
}

static KTAPE_NO_CANARY void probe_enter_ovni(void *lanes, struct pt_regs *regs, long nr)
{
	enter(lanes, regs, nr, true);
}

/* The lanes are entered. The kernel function that has called the tracepoint may be recorded too. */
static noinline void leave_slowly(const struct ktape_lanes *lanes)
{
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane = ktape_lanes_resume(lanes, &at);
	u32 depth;

	if (!lane)
		return;
	if (lanes->is_ovni) {
		ktape_ovni_leave_call(lane, at);
		return;
	}
	depth = lane->depth;
	while (depth && lane->frames[depth - 1].kind == KTAPE_CALL_KERNEL)
		depth--;
	if (depth && lane->frames[depth - 1].kind == KTAPE_CALL_SYSTEM)
		ktape_xray_unwind(lane, at.time, at.cpu, depth - 1);
}

static void probe_exit_xray(void *lanes, struct pt_regs *regs, long ret)
{
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	ktape_lanes_enter_irq();
	if (likely(ktape_lanes_try(lanes, &lane, &at) && lane->depth &&
		   lane->frames[lane->depth - 1].kind == KTAPE_CALL_SYSTEM &&
		   ktape_xray_is_ready(lane, at.time, at.cpu)))
		ktape_xray_put_exit(lane, at.time);
	else
		leave_slowly(lanes);
	ktape_lanes_leave_irq();
}

static void probe_exit_ovni(void *lanes, struct pt_regs *regs, long ret)
{
	struct ktape_moment at KTAPE_UNINITIALIZED;
	struct ktape_lane *lane;

	ktape_lanes_enter_irq();
	if (likely(ktape_lanes_try(lanes, &lane, &at) && lane->call &&
		   !ktape_ovni_is_off_cpu(lane)))
		ktape_ovni_put_return(lane, at);
	else
		leave_slowly(lanes);
	ktape_lanes_leave_irq();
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
