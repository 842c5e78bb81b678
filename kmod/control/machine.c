// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps a session right while CPUs come online and the system sleeps. */
#include <linux/cpu.h>
#include <linux/suspend.h>

#include "control/session.h"
#include "control/sysfs.h"

/* The CPU's buffers are there already. This is the rest, which the hotplug lock forbids. */
static void cpu_came(struct work_struct *work)
{
	struct ktape_session *session = container_of(work, struct ktape_session, cpu_came);
	u32 id;

	/* Wait until it is online. */
	cpus_read_lock();
	cpus_read_unlock();

	mutex_lock(&session->lock);
	for (id = 0; id < session->nr_channels && session->state != KTAPE_STATE_DESTROYED; id++) {
		ktape_sysfs_add_streams(session, session->channels[id]);
		if (session->selections[id] && session->selections[id]->sink.contexts)
			ktape_contexts_follow_cpus(session->selections[id]->sink.contexts);
	}
	mutex_unlock(&session->lock);
	wake_up_all(&session->changed);
}

/* The gates say whether the probes may read the counter, and change while both ways agree. */
void ktape_session_follow_clock(struct ktape_session *session)
{
	mutex_lock(&session->clock_lock);
	ktape_session_set_gates(session, cpu_possible_mask, KTAPE_GATE_CLOCK,
				!ktape_clock_is_counter(&session->domain.clock));
	mutex_unlock(&session->clock_lock);
}

static int power_changed(struct notifier_block *block, unsigned long action, void *unused)
{
	struct ktape_session *session = container_of(block, struct ktape_session, power);

	if (action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE)
		ktape_clock_suspend(&session->domain.clock);
	else if (action == PM_POST_SUSPEND || action == PM_POST_HIBERNATION)
		ktape_clock_resume(&session->domain.clock);
	ktape_session_follow_clock(session);
	return NOTIFY_OK;
}

/* The session has no channels yet. */
void ktape_session_watch_machine(struct ktape_session *session)
{
	mutex_init(&session->clock_lock);
	INIT_WORK(&session->cpu_came, cpu_came);
	session->domain.cpu_came = &session->cpu_came;
	session->power.notifier_call = power_changed;
	register_pm_notifier(&session->power);
}

void ktape_session_unwatch_machine(struct ktape_session *session)
{
	unregister_pm_notifier(&session->power);
	/* Its streams are finished, so a hotplug operation that begins after this leaves it alone. */
	cpus_read_lock();
	cpus_read_unlock();
	cancel_work_sync(&session->cpu_came);
}
