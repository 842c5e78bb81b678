// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Firing
 *
 * A trigger fires in any context, perhaps on a machine that will never run a task
 * again. So all that decides what the buffers keep is done on the spot, with atomic
 * operations: the gates open or close, or the rings are pinned. An interrupt then
 * starts any timer, and a worker does what needs locks.
 */
#include "compat.h"
#include "control/trigger.h"
#include "source/mark.h"

/*
 * The interrupt can itself be a trigger's cause. So that those two cannot keep a CPU
 * for ever, there are only this many until the worker has run, and it does the rest.
 */
#define MAX_KICKS 8

/* Several CPUs may be here at once. The last to leave has seen the last phase. */
static void update_gates(struct ktape_triggers *triggers)
{
	enum ktape_phase phase;

	do {
		phase = READ_ONCE(triggers->phase);
		ktape_session_set_gates(triggers->session, cpu_possible_mask, KTAPE_GATE_TRIGGER,
					!ktape_phase_records(phase));
		/* Pairs with the swap in change_phase(). */
		smp_mb__after_atomic();
	} while (phase != READ_ONCE(triggers->phase));
}

static bool change_phase(struct ktape_triggers *triggers, enum ktape_phase from,
			 enum ktape_phase to)
{
	return from != to && cmpxchg(&triggers->phase, from, to) == from;
}

static bool can_fire(const struct ktape_trap *trap)
{
	return ktape_trap_is_set(trap) &&
	       (!trap->attr.limit || atomic64_read(&trap->nr_fired) < trap->attr.limit);
}

static bool can_start(const struct ktape_triggers *triggers)
{
	const struct ktape_trap *trap;

	ktape_for_each_trap(trap, triggers) {
		if (can_fire(trap) && trap->attr.action == KTAPE_ACTION_START)
			return true;
	}
	return false;
}

/* Only what a program or the kernel does over and over begins a wait for the next start. */
static bool stops_for_good(const struct ktape_trap *trap)
{
	return trap->attr.cause >= KTAPE_CAUSE_SYSFS || !can_start(trap->triggers);
}

static enum ktape_phase next_phase(const struct ktape_trap *trap, enum ktape_phase phase)
{
	const bool keeps = trap->attr.keep_ns;

	if (trap->attr.action == KTAPE_ACTION_START) {
		if (phase != KTAPE_PHASE_WAITING)
			return phase;
		return keeps ? KTAPE_PHASE_CLOSING : KTAPE_PHASE_OPEN;
	}
	if (!stops_for_good(trap)) {
		if (phase == KTAPE_PHASE_OPEN && keeps)
			return KTAPE_PHASE_CLOSING;
		return phase <= KTAPE_PHASE_CLOSING && !keeps ? KTAPE_PHASE_WAITING : phase;
	}
	return keeps && ktape_phase_records(phase) ? KTAPE_PHASE_ENDING : KTAPE_PHASE_ENDED;
}

/* Returns false if the action has nothing to do now. */
static bool claim(struct ktape_trap *trap)
{
	struct ktape_triggers *triggers = trap->triggers;
	enum ktape_phase phase, next;

	if (trap->attr.action == KTAPE_ACTION_SNAPSHOT) {
		if (ktape_snapshot_request(triggers->session, trap->attr.number))
			return true;
		atomic64_inc(&trap->nr_missed);
		return false;
	}
	do {
		phase = READ_ONCE(triggers->phase);
		next = next_phase(trap, phase);
	} while (next != phase && !change_phase(triggers, phase, next));
	return next != phase;
}

static void carry_out(const struct ktape_trap *trap)
{
	const bool is_snapshot = trap->attr.action == KTAPE_ACTION_SNAPSHOT;
	struct ktape_triggers *triggers = trap->triggers;
	struct ktape_delay *delay = is_snapshot ? &triggers->snapshot : &triggers->stop;

	if (trap->attr.action == KTAPE_ACTION_START) {
		WRITE_ONCE(triggers->has_opened, true);
		WRITE_ONCE(triggers->starts_xtrace, !ktape_cause_is_hint(trap->attr.cause));
	}
	if (!is_snapshot)
		update_gates(triggers);
	if (trap->attr.keep_ns)
		atomic64_set(&delay->wanted_ns, trap->attr.keep_ns);
	else if (is_snapshot)
		ktape_snapshot_freeze(triggers->session);
	/* Pairs with the swap in follow_later(), even if there is no kick to spare. */
	smp_mb();
	if (atomic_add_unless(&triggers->nr_kicks, 1, MAX_KICKS))
		irq_work_queue(&triggers->kick);
}

/* @cause is for the trace. Returns true if the trigger did anything. */
bool ktape_trap_fire(struct ktape_trap *trap, const char *cause)
{
	struct ktape_triggers *triggers = trap->triggers;
	bool has_fired = false;

	preempt_disable_notrace();
	/* Pairs with the release in ktape_firing_arm(). */
	if (smp_load_acquire(&triggers->is_armed) && can_fire(trap) && claim(trap)) {
		atomic64_inc(&trap->nr_fired);
		ktape_mark_trigger(triggers->marks, &trap->attr, cause);
		carry_out(trap);
		has_fired = true;
	}
	preempt_enable_notrace();
	return has_fired;
}

static bool answers_to(const struct ktape_trap *trap, enum ktape_cause cause)
{
	return ktape_trap_is_set(trap) &&
	       (trap->attr.cause == cause ||
		(trap->attr.cause == KTAPE_CAUSE_HINT && ktape_cause_is_hint(cause)));
}

/* Returns true if one of the triggers with that cause and action did anything. */
static bool fire_all(struct ktape_triggers *triggers, enum ktape_cause cause,
		     enum ktape_action action, bool *has_any)
{
	static const char *const names[] = { KTAPE_CAUSE_NAMES };
	struct ktape_trap *trap;
	bool has_fired = false;

	ktape_for_each_trap(trap, triggers) {
		if (!answers_to(trap, cause) || trap->attr.action != action)
			continue;
		*has_any = true;
		if (!has_fired || action == KTAPE_ACTION_SNAPSHOT)
			has_fired = ktape_trap_fire(trap, names[cause]);
	}
	return has_fired;
}

/* Returns false if no trigger has that cause. One cause for both starts and stops in turn. */
bool ktape_triggers_fire(struct ktape_triggers *triggers, enum ktape_cause cause)
{
	bool has_any = false;

	if (!fire_all(triggers, cause, KTAPE_ACTION_START, &has_any))
		fire_all(triggers, cause, KTAPE_ACTION_STOP, &has_any);
	fire_all(triggers, cause, KTAPE_ACTION_SNAPSHOT, &has_any);
	return has_any;
}

static enum hrtimer_restart stop_expired(struct hrtimer *timer)
{
	struct ktape_triggers *triggers = container_of(timer, struct ktape_triggers, stop.timer);

	if (change_phase(triggers, KTAPE_PHASE_CLOSING,
			 can_start(triggers) ? KTAPE_PHASE_WAITING : KTAPE_PHASE_ENDED) ||
	    change_phase(triggers, KTAPE_PHASE_ENDING, KTAPE_PHASE_ENDED))
		update_gates(triggers);
	schedule_work(&triggers->work);
	return HRTIMER_NORESTART;
}

static enum hrtimer_restart snapshot_expired(struct hrtimer *timer)
{
	struct ktape_triggers *triggers =
		container_of(timer, struct ktape_triggers, snapshot.timer);

	ktape_snapshot_freeze(triggers->session);
	schedule_work(&triggers->work);
	return HRTIMER_NORESTART;
}

static void start_delay(struct ktape_delay *delay)
{
	const u64 ns = atomic64_xchg(&delay->wanted_ns, 0);

	if (ns)
		hrtimer_start(&delay->timer, ns, HRTIMER_MODE_REL_HARD);
}

/* Returns true if it had yet to expire. */
static bool cancel_delay(struct ktape_delay *delay)
{
	const bool was_wanted = atomic64_xchg(&delay->wanted_ns, 0);

	return hrtimer_cancel(&delay->timer) || was_wanted;
}

static void kicked(struct irq_work *kick)
{
	struct ktape_triggers *triggers = container_of(kick, struct ktape_triggers, kick);

	start_delay(&triggers->stop);
	start_delay(&triggers->snapshot);
	schedule_work(&triggers->work);
}

static void follow_phase(struct ktape_triggers *triggers)
{
	struct ktape_session *session = triggers->session;
	enum ktape_phase phase;

	start_delay(&triggers->stop);
	start_delay(&triggers->snapshot);
	/* The last start trigger has been removed, or was used up just as a stop fired. */
	if (!can_start(triggers))
		change_phase(triggers, KTAPE_PHASE_WAITING, KTAPE_PHASE_ENDED);
	phase = READ_ONCE(triggers->phase);

	if (READ_ONCE(triggers->has_opened))
		ktape_session_dump_state(session);
	if (phase == KTAPE_PHASE_ENDED)
		ktape_session_stop_triggered(session);
	else if (session->hints && !ktape_phase_records(phase))
		ktape_hints_capture(session->hints, false);
	else if (session->hints && xchg(&triggers->starts_xtrace, false))
		ktape_hints_capture(session->hints, true);
}

/* Brings the session up to date with what has fired. */
void ktape_firing_follow(struct ktape_triggers *triggers)
{
	lockdep_assert_held(&triggers->session->lock);
	if (triggers->is_armed)
		follow_phase(triggers);
	ktape_snapshot_follow(triggers->session);
}

static void follow_later(struct work_struct *work)
{
	struct ktape_triggers *triggers = container_of(work, struct ktape_triggers, work);

	atomic_xchg(&triggers->nr_kicks, 0);
	mutex_lock(&triggers->session->lock);
	ktape_firing_follow(triggers);
	mutex_unlock(&triggers->session->lock);
}

void ktape_firing_init(struct ktape_triggers *triggers)
{
	hrtimer_setup(&triggers->stop.timer, stop_expired, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	hrtimer_setup(&triggers->snapshot.timer, snapshot_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_HARD);
	triggers->kick = IRQ_WORK_INIT_HARD(kicked);
	INIT_WORK(&triggers->work, follow_later);
}

/* The session's streams are live. It waits if it has a start trigger, or if it @must_wait. */
void ktape_firing_arm(struct ktape_triggers *triggers, bool must_wait)
{
	triggers->has_opened = !must_wait && !can_start(triggers);
	triggers->starts_xtrace = false;
	WRITE_ONCE(triggers->phase, triggers->has_opened ? KTAPE_PHASE_OPEN : KTAPE_PHASE_WAITING);
	update_gates(triggers);
	/* Pairs with the acquire in ktape_trap_fire(). */
	smp_store_release(&triggers->is_armed, true);
}

/* The caller then waits with ktape_probes_wait(), and calls ktape_firing_cancel(). */
void ktape_firing_disarm(struct ktape_triggers *triggers)
{
	WRITE_ONCE(triggers->is_armed, false);
}

/* The session has stopped, so a snapshot has no more of its stretch to wait for. */
void ktape_firing_cancel(struct ktape_triggers *triggers)
{
	irq_work_sync(&triggers->kick);
	cancel_delay(&triggers->stop);
	if (cancel_delay(&triggers->snapshot))
		ktape_snapshot_freeze(triggers->session);
	ktape_snapshot_follow(triggers->session);
}
