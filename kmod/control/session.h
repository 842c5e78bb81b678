/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SESSION_H
#define KTAPE_SESSION_H

#include <linux/kref.h>
#include <linux/list.h>
#include <linux/notifier.h>

#include "arm64/hint.h"
#include "control/snapshot.h"
#include "source/selection.h"

struct ktape_triggers;

struct ktape_session_request {
	struct ktape_session_attr attr;
	const struct cpumask *cpus;
	const char *cgroup_path; /* if not NULL, it stands in for @attr.cgroup */
	bool is_modules_own; /* the module makes it while loading, and destroys it */
};

/*
 * A session's name and sysfs directory last until it is destroyed. Its buffers
 * last until the final reference goes, so that a reader can finish.
 */
struct ktape_session {
	struct kref refs;
	struct list_head link;
	struct list_head nodes; /* its sysfs directories, newest first */
	char name[KTAPE_NAME_SIZE];
	u32 flags;
	bool pins_module;
	struct ktape_domain domain;
	struct ktape_scope *scope;
	struct ktape_audience audience;
	struct ktape_metadata metadata;
	struct ktape_metadata legend;
	wait_queue_head_t changed; /* whatever its file polls for */
	struct work_struct cpu_came;
	struct work_struct xtrace_done;
	struct notifier_block power;
	struct mutex clock_lock; /* the gates that follow the clock; never held for long */

	struct mutex lock; /* the fields below; taken before any stream's lock */
	enum ktape_state state;
	bool has_started; /* from then on, @hints stays, and only the triggers add a channel */
	bool owes_dump; /* of the machine's state */
	bool is_triggered; /* a trigger has stopped it */
	bool is_locked_down; /* or the kernel's lockdown has */
	bool is_watched;
	int marks_error; /* it can leave the triggers' channel half made */
	u32 nr_channels;
	struct ktape_channel *channels[KTAPE_MAX_CHANNELS];
	struct ktape_selection *selections[KTAPE_MAX_CHANNELS]; /* NULL for xtrace */
	struct ktape_lanes *lanes; /* of its XRay or ovni channel */
	struct ktape_hints *hints;
	struct ktape_triggers *triggers;
	struct ktape_snapshot_state snapshot;
	struct pid *reader;
	unsigned int nr_open_streams; /* a watcher counts as one */

	/* For the context of that name. Probes write it, so it is far from all that they read. */
	atomic64_t sequence;
};

struct ktape_session *ktape_session_create(const struct ktape_session_request *request);
struct ktape_session *ktape_session_find(const char *name);
void ktape_session_put(struct ktape_session *session);
void ktape_session_destroy(struct ktape_session *session);

void ktape_sessions_allow(void);
int ktape_check_lockdown(void);
bool ktape_name_is_valid(const char *name);
int ktape_session_need_hints(struct ktape_session *session);
void ktape_session_set_gates(struct ktape_session *session, const struct cpumask *cpus,
			     enum ktape_gate gate, bool set);
int ktape_session_run(struct ktape_session *session, bool run);
void ktape_session_info(struct ktape_session *session, struct ktape_session_info *info);
void ktape_session_heed_lockdown(struct ktape_session *session);
int ktape_session_add_reader(struct ktape_session *session, bool is_watcher);
void ktape_session_remove_reader(struct ktape_session *session);

/* For the triggers, with the session locked. */
int ktape_session_start_waiting(struct ktape_session *session);
int ktape_session_dump_state(struct ktape_session *session);
void ktape_session_stop_triggered(struct ktape_session *session);

/* channels.c */
int ktape_session_add_channel(struct ktape_session *session, const struct ktape_channel_attr *attr);
struct ktape_selection *ktape_session_need_marks(struct ktape_session *session);
void ktape_session_free_channels(struct ktape_session *session);
struct ktape_channel *ktape_session_channel(struct ktape_session *session, u32 id);
struct ktape_selection *ktape_session_selection(struct ktape_session *session, u32 id);
int ktape_session_switch(struct ktape_session *session, u32 id, const struct ktape_switch *request);
int ktape_session_add_function(struct ktape_session *session,
			       const struct ktape_function_attr *attr);
bool ktape_session_has_new_streams(struct ktape_session *session);

/* machine.c */
void ktape_session_watch_machine(struct ktape_session *session);
void ktape_session_follow_clock(struct ktape_session *session);
void ktape_session_unwatch_machine(struct ktape_session *session);

static inline struct ktape_session *ktape_session_get(struct ktape_session *session)
{
	kref_get(&session->refs);
	return session;
}

/* Once set, a session's hints last as long as it does. */
static inline struct ktape_hints *ktape_session_hints(const struct ktape_session *session)
{
	/* Pairs with the release in ktape_session_need_hints(). */
	return smp_load_acquire(&session->hints);
}

#endif /* KTAPE_SESSION_H */
