// SPDX-License-Identifier: GPL-2.0-or-later
/* Sessions: their names, and starting and stopping them. */
#include <linux/module.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uuid.h>

#include "control/sysfs.h"
#include "control/trigger.h"
#include "source/lanes.h"
#include "source/state.h"
#include "source/tracepoint.h"

#define SESSION_FLAGS                                                             \
	(KTAPE_SESSION_PERSIST | KTAPE_SESSION_FOLLOW | KTAPE_SESSION_HINT_GATE | \
	 KTAPE_SESSION_CGROUP)
#define FLAGS_NEEDING_PID (KTAPE_SESSION_FOLLOW | KTAPE_SESSION_HINT_GATE)

static DEFINE_MUTEX(sessions_lock); /* taken before any session's lock */
static LIST_HEAD(sessions);
static bool are_allowed;

/* A session cannot keep a module whose init then fails. */
void __init ktape_sessions_allow(void)
{
	WRITE_ONCE(are_allowed, true);
}

/* A trace shows kernel memory as tracefs does, so confidentiality lockdown forbids both. */
int ktape_check_lockdown(void)
{
	return security_locked_down(LOCKDOWN_TRACEFS);
}

/* Names become file names, in sysfs and in traces. */
bool ktape_name_is_valid(const char *name)
{
	return ktape_is_word(name, KTAPE_NAME_SIZE, "_-.") && !strchr("-.", name[0]);
}

static struct ktape_session *find_locked(const char *name)
{
	struct ktape_session *session;

	lockdep_assert_held(&sessions_lock);
	list_for_each_entry(session, &sessions, link) {
		if (!strncmp(session->name, name, KTAPE_NAME_SIZE))
			return session;
	}
	return NULL;
}

struct ktape_session *ktape_session_find(const char *name)
{
	struct ktape_session *session;

	mutex_lock(&sessions_lock);
	session = find_locked(name);
	if (session)
		ktape_session_get(session);
	mutex_unlock(&sessions_lock);
	return session ?: ERR_PTR(-ENOENT);
}

void ktape_session_set_gates(struct ktape_session *session, const struct cpumask *cpus,
			     enum ktape_gate gate, bool set)
{
	struct ktape_channel *channel;
	u32 id;

	for (id = 0; (channel = ktape_session_channel(session, id)); id++) {
		/* Triggers go on looking at the events that are not recorded. */
		if (!(channel->attr.flags & KTAPE_CHANNEL_TRIGGERS) ||
		    (gate != KTAPE_GATE_HINT && gate != KTAPE_GATE_TRIGGER))
			ktape_channel_set_gate(channel, cpus, gate, set);
	}
}

static struct ktape_session *session_of(const struct ktape_domain *domain)
{
	return container_of(domain, struct ktape_session, domain);
}

static void hint_gate(const struct ktape_domain *domain, const struct cpumask *cpus, bool open)
{
	struct ktape_session *session = session_of(domain);

	if (session->flags & KTAPE_SESSION_HINT_GATE)
		ktape_session_set_gates(session, cpus, KTAPE_GATE_HINT, !open);
}

static void hint_hit(const struct ktape_domain *domain, enum ktape_cause cause)
{
	struct ktape_triggers *triggers = ktape_session_triggers(session_of(domain));

	if (triggers)
		ktape_triggers_fire(triggers, cause);
}

static bool is_recording(const struct ktape_domain *domain)
{
	const struct ktape_triggers *triggers = ktape_session_triggers(session_of(domain));

	return !triggers || ktape_phase_records(READ_ONCE(triggers->phase));
}

static bool is_copying(const struct ktape_domain *domain, unsigned long since)
{
	return time_in_range(READ_ONCE(session_of(domain)->snapshot.copied_at), since + 1, jiffies);
}

static void finish(const struct ktape_domain *domain)
{
	schedule_work(&session_of(domain)->xtrace_done);
}

static void stop_at_limit(struct work_struct *work)
{
	struct ktape_session *session = container_of(work, struct ktape_session, xtrace_done);

	mutex_lock(&session->lock);
	if (session->state == KTAPE_STATE_RUNNING) {
		ktape_session_stop_triggered(session);
		ktape_snapshot_follow(session);
	}
	mutex_unlock(&session->lock);
}

int ktape_session_need_hints(struct ktape_session *session)
{
	static const struct ktape_hint_ops ops = {
		.gate = hint_gate,
		.hit = hint_hit,
		.is_recording = is_recording,
		.is_copying = is_copying,
		.finish = finish,
	};
	struct ktape_hints *hints;

	if (session->hints)
		return 0;
	if (!session->scope)
		return -EINVAL;
	hints = ktape_hints_create(&session->domain, session->scope, &ops, &session->changed);
	if (IS_ERR(hints))
		return PTR_ERR(hints);
	/* Pairs with the acquire in ktape_session_hints(). */
	smp_store_release(&session->hints, hints);
	return 0;
}

static void session_free(struct kref *refs)
{
	struct ktape_session *session = container_of(refs, struct ktape_session, refs);

	cancel_work_sync(&session->xtrace_done);
	ktape_session_unwatch_machine(session);
	if (session->triggers)
		ktape_triggers_free(session->triggers);
	ktape_session_free_channels(session);
	if (session->hints)
		ktape_hints_put(session->hints);
	ktape_text_free(&session->metadata.text);
	ktape_text_free(&session->legend.text);
	ktape_journal_free(session->domain.journal);
	free_cpumask_var(session->domain.cpus);
	kfree(session);
}

void ktape_session_put(struct ktape_session *session)
{
	kref_put(&session->refs, session_free);
}

/* Takes away all that the session has put on tasks and tracepoints. It is stopped. */
static void let_go(struct ktape_session *session)
{
	if (session->hints)
		ktape_hints_destroy(session->hints);
	ktape_audience_clear(&session->audience);
	ktape_scope_put(session->scope);
	session->scope = NULL;
}

static int begin_journal(struct ktape_session *session)
{
	struct ktape_domain *domain = &session->domain;
	struct ktape_dump_session record = {
		.clock_hz = domain->clock.hz,
		.realtime_offset_ns = domain->clock.realtime_offset_ns,
		.monotonic_offset_ns = domain->clock.monotonic_offset_ns,
	};

	memcpy(record.name, session->name, sizeof(record.name));
	memcpy(record.uuid, domain->uuid, sizeof(record.uuid));
	domain->journal = ktape_journal_create();
	if (!domain->journal)
		return -ENOMEM;
	return ktape_journal_add(domain->journal, KTAPE_DUMP_SESSION, &record, sizeof(record), NULL,
				 0);
}

static int session_setup(struct ktape_session *session, const struct ktape_session_attr *attr,
			 const char *cgroup_path)
{
	generate_random_uuid(session->domain.uuid);
	if (begin_journal(session) ||
	    ktape_tsdl_init(&session->metadata, &session->domain, session->name))
		return -ENOMEM;
	mutex_init(&session->legend.lock);
	session->legend.journal = session->domain.journal;
	if (attr->flags & KTAPE_SESSION_CGROUP) {
		const int err =
			ktape_audience_set_cgroup(&session->audience, attr->cgroup, cgroup_path);

		if (err)
			return err;
	}
	if (attr->pid) {
		struct ktape_scope *scope = ktape_scope_create(attr->pid);

		if (IS_ERR(scope))
			return PTR_ERR(scope);
		session->scope = scope;
		session->audience.scope = attr->flags & KTAPE_SESSION_FOLLOW ? scope : NULL;
	}
	return session->flags & KTAPE_SESSION_HINT_GATE ? ktape_session_need_hints(session) : 0;
}

static void unpin_module(const struct ktape_session *session)
{
	if (session->pins_module)
		module_put(THIS_MODULE);
}

/* The list keeps a reference to the session and to the module until it is destroyed. */
static int session_publish(struct ktape_session *session)
{
	int err;

	/* A write to sysfs does not pin the module, which may be on its way out. */
	if (session->pins_module && (!READ_ONCE(are_allowed) || !try_module_get(THIS_MODULE)))
		return -ENODEV;
	mutex_lock(&sessions_lock);
	err = find_locked(session->name) ? -EEXIST : ktape_sysfs_add_session(session);
	if (!err) {
		list_add_tail(&ktape_session_get(session)->link, &sessions);
		ktape_journal_link(session->domain.journal);
	}
	mutex_unlock(&sessions_lock);
	if (err)
		unpin_module(session);
	return err;
}

struct ktape_session *ktape_session_create(const struct ktape_session_request *request)
{
	const struct ktape_session_attr *attr = &request->attr;
	struct ktape_session *session;
	int err = ktape_check_lockdown();

	if (err)
		return ERR_PTR(err);
	if (attr->flags & ~SESSION_FLAGS || !ktape_name_is_valid(attr->name) || attr->pid < 0 ||
	    attr->clock > KTAPE_CLOCK_BOOT || (attr->flags & FLAGS_NEEDING_PID && !attr->pid))
		return ERR_PTR(-EINVAL);

	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return ERR_PTR(-ENOMEM);
	kref_init(&session->refs);
	mutex_init(&session->lock);
	init_waitqueue_head(&session->changed);
	INIT_WORK(&session->xtrace_done, stop_at_limit);
	INIT_LIST_HEAD(&session->link);
	INIT_LIST_HEAD(&session->nodes);
	strscpy(session->name, attr->name, sizeof(session->name));
	session->flags = attr->flags;
	session->pins_module = !request->is_modules_own;
	if (!zalloc_cpumask_var(&session->domain.cpus, GFP_KERNEL)) {
		kfree(session);
		return ERR_PTR(-ENOMEM);
	}
	cpumask_copy(session->domain.cpus, request->cpus);
	ktape_clock_init(&session->domain.clock, attr->clock);

	err = session_setup(session, attr, request->cgroup_path);
	ktape_session_watch_machine(session);
	err = err ?: session_publish(session);
	if (!err)
		return session;
	let_go(session);
	ktape_session_put(session);
	return ERR_PTR(err);
}

static void set_states(const struct ktape_session *session, enum ktape_stream_state state)
{
	u32 id;

	for (id = 0; id < session->nr_channels; id++)
		ktape_channel_set_state(session->channels[id], state);
}

/* Function probes have no priorities, and the newest runs first. */
static int run_selections(const struct ktape_session *session, bool run)
{
	struct ktape_triggers *triggers = session->triggers;
	int err = triggers ? ktape_triggers_run(triggers, false, run) : 0;
	u32 id;

	for (id = 0; id < session->nr_channels && !err; id++) {
		if (session->selections[id])
			err = ktape_selection_run(session->selections[id], run);
	}
	return !err && triggers ? ktape_triggers_run(triggers, true, run) : err;
}

/* Once after each start. */
int ktape_session_dump_state(struct ktape_session *session)
{
	int err = 0;
	u32 id;

	for (id = 0; id < session->nr_channels && session->owes_dump && !err; id++) {
		if (session->channels[id]->attr.flags & KTAPE_CHANNEL_STATE_DUMP)
			err = ktape_state_dump(session->selections[id]);
	}
	session->owes_dump = false;
	return err;
}

static void stop_locked(struct ktape_session *session)
{
	ktape_session_set_gates(session, session->domain.cpus, KTAPE_GATE_STOPPED, true);
	if (session->triggers)
		ktape_firing_disarm(session->triggers);
	if (session->hints)
		ktape_hints_run(session->hints, false);
	if (session->lanes)
		ktape_lanes_stop(session->lanes);
	run_selections(session, false);
	ktape_probes_wait();
	if (session->lanes)
		ktape_lanes_close(session->lanes);
	set_states(session, KTAPE_STREAM_QUIET);
	if (session->triggers)
		ktape_firing_cancel(session->triggers);
	WRITE_ONCE(session->state, KTAPE_STATE_STOPPED);
}

/* A daemon that drains nothing gets a snapshot, since the session may be started again. */
void ktape_session_stop_triggered(struct ktape_session *session)
{
	stop_locked(session);
	if (session->is_watched && session->flags & KTAPE_SESSION_PERSIST)
		session->snapshot.is_owed = true;
	WRITE_ONCE(session->is_triggered, true);
	wake_up_all(&session->changed);
}

/*
 * The gates open after the probes are attached, so that on each CPU all events begin
 * at one moment. The state dump follows, so that no change falls between it and them.
 */
static int start_locked(struct ktape_session *session, bool must_wait)
{
	struct ktape_triggers *triggers = session->triggers;
	int err = ktape_check_lockdown();

	if (err)
		return err;
	session->has_started = true;
	session->owes_dump = true;
	WRITE_ONCE(session->is_triggered, false);
	set_states(session, KTAPE_STREAM_LIVE);
	if (triggers)
		ktape_firing_arm(triggers, must_wait);
	err = session->lanes ? ktape_lanes_start(session->lanes) : 0;
	err = err ?: run_selections(session, true);
	if (!err) {
		ktape_session_set_gates(session, session->domain.cpus, KTAPE_GATE_STOPPED, false);
		if (!triggers || READ_ONCE(triggers->has_opened))
			err = ktape_session_dump_state(session);
	}
	if (err) {
		stop_locked(session);
		return err;
	}
	if (session->hints)
		ktape_hints_run(session->hints, true);
	WRITE_ONCE(session->state, KTAPE_STATE_RUNNING);
	return 0;
}

int ktape_session_start_waiting(struct ktape_session *session)
{
	return start_locked(session, true);
}

int ktape_session_run(struct ktape_session *session, bool run)
{
	int err = 0;

	mutex_lock(&session->lock);
	if (session->state == KTAPE_STATE_DESTROYED)
		err = -ENODEV;
	else if (run && session->state == KTAPE_STATE_STOPPED)
		err = start_locked(session, false);
	else if (!run && session->state == KTAPE_STATE_RUNNING)
		stop_locked(session);
	mutex_unlock(&session->lock);
	return err;
}

/* Nothing tells a module when lockdown begins, so a reader asks before each packet. */
void ktape_session_heed_lockdown(struct ktape_session *session)
{
	if (READ_ONCE(session->state) != KTAPE_STATE_RUNNING || !ktape_check_lockdown())
		return;
	mutex_lock(&session->lock);
	if (session->state == KTAPE_STATE_RUNNING) {
		session->is_locked_down = true;
		ktape_session_stop_triggered(session);
	}
	mutex_unlock(&session->lock);
}

/* The caller holds a reference, and is an operation that the module's exit waits for. */
void ktape_session_destroy(struct ktape_session *session)
{
	bool is_first;

	mutex_lock(&session->lock);
	is_first = session->state != KTAPE_STATE_DESTROYED;
	if (session->state == KTAPE_STATE_RUNNING)
		stop_locked(session);
	WRITE_ONCE(session->state, KTAPE_STATE_DESTROYED);
	if (is_first) {
		let_go(session);
		set_states(session, KTAPE_STREAM_FINISHED);
	}
	mutex_unlock(&session->lock);
	if (!is_first)
		return;
	wake_up_all(&session->changed);

	/* Removal waits for sysfs operations, which take the session's lock. */
	mutex_lock(&sessions_lock);
	ktape_sysfs_remove(session);
	list_del(&session->link);
	ktape_journal_unlink(session->domain.journal);
	mutex_unlock(&sessions_lock);
	unpin_module(session);
	ktape_session_put(session);
}

static u32 status_of(const struct ktape_session *session)
{
	const struct ktape_triggers *triggers = session->triggers;
	const bool is_waiting =
		triggers && triggers->is_armed && READ_ONCE(triggers->phase) == KTAPE_PHASE_WAITING;
	const u32 stopper =
		session->is_locked_down ? KTAPE_STATUS_LOCKED_DOWN : KTAPE_STATUS_TRIGGERED;

	return (session->is_watched ? KTAPE_STATUS_WATCHED : 0) |
	       (is_waiting ? KTAPE_STATUS_WAITING : 0) | (session->is_triggered ? stopper : 0) |
	       (session->snapshot.is_held ? KTAPE_STATUS_HOLDING : 0);
}

void ktape_session_info(struct ktape_session *session, struct ktape_session_info *info)
{
	const struct ktape_clock *clock = &session->domain.clock;

	mutex_lock(&session->lock);
	info->flags = session->flags;
	info->state = session->state;
	info->nr_channels = session->nr_channels;
	info->reader = pid_vnr(session->reader);
	info->clock_hz = clock->hz;
	info->realtime_offset_ns = clock->realtime_offset_ns;
	info->monotonic_offset_ns = clock->monotonic_offset_ns;
	memcpy(info->uuid, session->domain.uuid, sizeof(info->uuid));
	info->status = status_of(session);
	if (session->hints)
		ktape_hints_count(session->hints, info);
	mutex_unlock(&session->lock);
}

static void set_reader(struct ktape_session *session, struct task_struct *task)
{
	put_pid(session->reader);
	session->reader = task ? get_pid(task_tgid(task)) : NULL;
	if (session->hints)
		ktape_hints_exempt(session->hints, KTAPE_EXEMPT_READER, task ? task->tgid : 0);
}

/* Whoever watches the session or opens its first stream is its reader, and is never stepped. */
int ktape_session_add_reader(struct ktape_session *session, bool is_watcher)
{
	int err = ktape_check_lockdown();

	if (err)
		return err;
	mutex_lock(&session->lock);
	if (session->is_watched || (is_watcher && session->nr_open_streams)) {
		err = -EBUSY;
	} else if (!session->nr_open_streams++) {
		session->is_watched = is_watcher;
		set_reader(session, current);
	}
	mutex_unlock(&session->lock);
	return err;
}

void ktape_session_remove_reader(struct ktape_session *session)
{
	mutex_lock(&session->lock);
	if (!--session->nr_open_streams) {
		session->is_watched = false;
		set_reader(session, NULL);
	}
	mutex_unlock(&session->lock);
}
