/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session's triggers: trigger.c keeps them, and firing.c carries out their actions. */
#ifndef KTAPE_TRIGGER_H
#define KTAPE_TRIGGER_H

#include <linux/hrtimer.h>

#include "control/session.h"

/* The first three record. The second and third are the stretch that a trigger keeps. */
enum ktape_phase {
	KTAPE_PHASE_OPEN,
	KTAPE_PHASE_CLOSING, /* a start trigger may follow */
	KTAPE_PHASE_ENDING,
	KTAPE_PHASE_WAITING,
	KTAPE_PHASE_ENDED, /* the session is about to stop */
};

static inline bool ktape_phase_records(enum ktape_phase phase)
{
	return phase < KTAPE_PHASE_WAITING;
}

static inline bool ktape_cause_is_hint(enum ktape_cause cause)
{
	return cause >= KTAPE_CAUSE_HINT && cause <= KTAPE_CAUSE_HINT_13;
}

struct ktape_trap {
	struct ktape_triggers *triggers;
	struct ktape_trigger attr; /* without its counts; its number is 0 for a request */
	bool is_set;
	atomic64_t nr_fired;
	atomic64_t nr_missed;
	struct ktape_tripwire wire;
	struct ktape_selection *selection; /* for events; it lasts as long as the session */
};

/* A timer that any context can ask for. */
struct ktape_delay {
	struct hrtimer timer;
	atomic64_t wanted_ns;
};

struct ktape_triggers {
	struct ktape_session *session;
	struct ktape_sink *marks;
	struct ktape_trap traps[KTAPE_MAX_TRIGGERS];
	struct notifier_block oops;
	struct notifier_block panic;

	bool is_armed; /* firing has preemption off, and looks at this first */
	bool has_opened;
	int starts_xtrace; /* the latest start was not a hint's, which sees to that itself */
	enum ktape_phase phase;
	struct ktape_delay stop;
	struct ktape_delay snapshot;
	atomic_t nr_kicks; /* since the work last ran */
	struct irq_work kick;
	struct work_struct work;
};

#define ktape_for_each_trap(trap, triggers) \
	for ((trap) = (triggers)->traps; (trap) < (triggers)->traps + KTAPE_MAX_TRIGGERS; (trap)++)

/* trigger.c */
int ktape_trigger_add(struct ktape_session *session, const struct ktape_trigger *attr);
int ktape_trigger_remove(struct ktape_session *session, u32 number);
int ktape_trigger_info(struct ktape_session *session, struct ktape_trigger *info);
struct ktape_selection *ktape_trigger_selection(struct ktape_session *session, u32 number);
int ktape_trigger_request(struct ktape_session *session, const struct ktape_trigger *attr,
			  const char *cause);
int ktape_triggers_write(struct ktape_session *session);
int ktape_triggers_run(struct ktape_triggers *triggers, bool starters, bool run);
void ktape_triggers_free(struct ktape_triggers *triggers);

/* firing.c. The first two work in any context, and the rest need the session's lock. */
bool ktape_trap_fire(struct ktape_trap *trap, const char *cause);
bool ktape_triggers_fire(struct ktape_triggers *triggers, enum ktape_cause cause);
void ktape_firing_init(struct ktape_triggers *triggers);
void ktape_firing_arm(struct ktape_triggers *triggers, bool must_wait);
void ktape_firing_disarm(struct ktape_triggers *triggers);
void ktape_firing_cancel(struct ktape_triggers *triggers);
void ktape_firing_follow(struct ktape_triggers *triggers);

/* Once set, a session's triggers last as long as it does. */
static inline struct ktape_triggers *ktape_session_triggers(const struct ktape_session *session)
{
	/* Pairs with the release in need_triggers(). */
	return smp_load_acquire(&session->triggers);
}

static inline bool ktape_trap_is_set(const struct ktape_trap *trap)
{
	/* Pairs with the release in add_locked(). */
	return smp_load_acquire(&trap->is_set);
}

#endif /* KTAPE_TRIGGER_H */
