// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Ties a session to the hooks, the flags, the sites and the captures. A task has
 * one step flag and a site has one BRK, so one session at a time can use them.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "arm64/capture.h"
#include "arm64/flag.h"
#include "arm64/hook.h"
#include "arm64/maps.h"
#include "arm64/sites.h"
#include "arm64/step.h"

/* How long destroying waits for the last BRK to go. After that the work goes on alone. */
#define RESTORE_PATIENCE (5 * HZ)
#define MAX_RETRY_DELAY HZ

struct ktape_hints {
	struct kref refs; /* the session's, and the owner's below */
	struct ktape_step_client client;
	struct ktape_sites sites;
	struct ktape_capture capture;
	struct ktape_maps maps;
	struct mutex lock; /* @is_destroyed, against the reader's calls */
	bool is_destroyed;
	u64 nr_blind;
	u64 nr_skipped;
	unsigned long retry_delay;
};

static void retire(struct work_struct *work);

/* From creation until nothing of ours is left in any task. It pins the module. */
static struct ktape_hints *owner;
static DECLARE_WAIT_QUEUE_HEAD(owner_gone);
static DECLARE_DELAYED_WORK(retire_work, retire);

static struct ktape_hints *to_hints(struct ktape_step_client *client)
{
	return container_of(client, struct ktape_hints, client);
}

static bool client_hint(struct ktape_step_client *client, u32 opcode)
{
	struct ktape_hints *hints = to_hints(client);

	return ktape_scope_has(hints->sites.scope, current) &&
	       ktape_capture_hint(&hints->capture, opcode, raw_smp_processor_id());
}

static void client_scan(struct ktape_step_client *client)
{
	struct ktape_hints *hints = to_hints(client);

	ktape_sites_update_current(&hints->sites);
	if (ktape_scope_has(hints->sites.scope, current))
		ktape_capture_reach(&hints->capture, KTAPE_START_EXEC);
}

static bool client_start(struct ktape_step_client *client, u64 pc)
{
	struct ktape_hints *hints = to_hints(client);

	if (!ktape_sites_pass_start(&hints->sites, pc))
		return false;
	ktape_capture_reach(&hints->capture, KTAPE_START_CODE);
	return true;
}

static void client_list(struct ktape_step_client *client)
{
	ktape_maps_add_current(&to_hints(client)->maps);
}

static void client_wait(struct ktape_step_client *client, const struct ktape_shortage *shortage)
{
	ktape_capture_wait(&to_hints(client)->capture, shortage);
}

static void hints_free(struct kref *refs)
{
	struct ktape_hints *hints = container_of(refs, struct ktape_hints, refs);

	ktape_sites_free(&hints->sites);
	ktape_capture_free(&hints->capture);
	ktape_maps_free(&hints->maps);
	kfree(hints);
}

void ktape_hints_put(struct ktape_hints *hints)
{
	kref_put(&hints->refs, hints_free);
}

static int take_over(struct ktape_hints *hints)
{
	int err;

	if (cmpxchg(&owner, NULL, hints))
		return -EBUSY;
	err = ktape_hooks_install();
	if (err)
		goto err_disown;
	err = ktape_flags_start(hints->sites.scope);
	if (err)
		goto err_remove_hooks;

	__module_get(THIS_MODULE);
	kref_get(&hints->refs);
	ktape_scope_get(hints->sites.scope);
	ktape_step_set_client(&hints->client);
	ktape_sites_plant_all(&hints->sites);
	return 0;

err_remove_hooks:
	ktape_hooks_remove();
err_disown:
	xchg(&owner, NULL);
	return err;
}

/* @reader is woken when there is a file to scan, until ktape_hints_destroy(). */
struct ktape_hints *ktape_hints_create(const struct ktape_domain *domain, struct ktape_scope *scope,
				       const struct ktape_hint_ops *ops, wait_queue_head_t *reader)
{
	struct ktape_hints *hints = kzalloc(sizeof(*hints), GFP_KERNEL);
	int err;

	if (!hints)
		return ERR_PTR(-ENOMEM);
	kref_init(&hints->refs);
	mutex_init(&hints->lock);
	hints->client = (struct ktape_step_client){ client_hint, client_start, client_list,
						    client_scan, client_wait };
	ktape_maps_init(&hints->maps, domain->journal);
	ktape_sites_init(&hints->sites, scope, reader);
	err = ktape_capture_init(&hints->capture, domain, ops) ?: take_over(hints);
	if (!err)
		return hints;
	ktape_hints_put(hints);
	return ERR_PTR(err);
}

static void retire(struct work_struct *work)
{
	struct ktape_hints *hints = owner;

	if (!ktape_sites_restore(&hints->sites)) {
		hints->retry_delay =
			min_t(unsigned long, 2 * hints->retry_delay + 1, MAX_RETRY_DELAY);
		queue_delayed_work(system_long_wq, &retire_work, hints->retry_delay);
		return;
	}
	ktape_step_set_client(NULL);
	ktape_flags_stop();
	ktape_hooks_remove();
	ktape_scope_put(hints->sites.scope);
	ktape_hints_put(hints);
	/* ktape_hints_exit() waits for the rest of this function. */
	module_put(THIS_MODULE);
	xchg(&owner, NULL);
	wake_up_all(&owner_gone);
}

/*
 * The session is stopped, and has no more use for its scope. Whatever could be
 * held up by a traced task's page fault is left to retire().
 */
void ktape_hints_destroy(struct ktape_hints *hints)
{
	ktape_scans_close(&hints->sites.scans);
	ktape_step_wait_for_waiters();
	ktape_maps_close(&hints->maps);
	ktape_flags_catch_newborns();

	mutex_lock(&hints->lock);
	hints->nr_blind = ktape_flags_nr_blind();
	hints->nr_skipped = ktape_flags_nr_skipped();
	WRITE_ONCE(hints->is_destroyed, true);
	mutex_unlock(&hints->lock);

	queue_delayed_work(system_long_wq, &retire_work, 0);
	wait_event_timeout(owner_gone, READ_ONCE(owner) != hints, RESTORE_PATIENCE);
}

void ktape_hints_exit(void)
{
	cancel_delayed_work_sync(&retire_work);
}

/* Fills in @channels. */
int ktape_hints_add_xtrace(struct ktape_hints *hints, const struct ktape_channel_attr *attr, u32 id,
			   struct ktape_channel **channels)
{
	struct ktape_capture *capture = &hints->capture;
	int err = capture->recorders ? -EEXIST : 0;

	if (!err && attr->start == KTAPE_START_CODE)
		err = ktape_sites_set_start(&hints->sites, attr->start_address);
	err = err ?: ktape_capture_add_xtrace(capture, attr, id, hints->sites.scope);
	if (!err)
		memcpy(channels, capture->recorders->channels,
		       sizeof(capture->recorders->channels));
	return err;
}

void ktape_hints_run(struct ktape_hints *hints, bool run)
{
	const bool wants_start = run && hints->capture.start == KTAPE_START_CODE;

	ktape_capture_enable(&hints->capture, run);
	WRITE_ONCE(hints->sites.wants_start, wants_start);
	if (wants_start)
		ktape_sites_plant_all(&hints->sites);
}

void ktape_hints_capture(struct ktape_hints *hints, bool capture)
{
	ktape_capture_force(&hints->capture, capture);
}

/* The session's lock keeps this and the next apart from ktape_hints_destroy(). */
void ktape_hints_exempt(struct ktape_hints *hints, enum ktape_exempt role, pid_t tgid)
{
	if (!hints->is_destroyed)
		ktape_flags_exempt(role, tgid);
	if (role == KTAPE_EXEMPT_READER && !tgid)
		ktape_scans_reoffer(&hints->sites.scans);
}

void ktape_hints_count(const struct ktape_hints *hints, struct ktape_session_info *info)
{
	ktape_capture_count(&hints->capture, info);
	info->hint_sites = READ_ONCE(hints->sites.scans.nr_sites);
	info->hint_blind = atomic64_read(&hints->sites.scans.nr_missed) +
			   (hints->is_destroyed ? hints->nr_blind : ktape_flags_nr_blind());
	info->xtrace_skipped = hints->is_destroyed ? hints->nr_skipped : ktape_flags_nr_skipped();
	if (READ_ONCE(hints->maps.is_cut))
		info->status |= KTAPE_STATUS_MAPS_CUT;
}

struct ktape_metadata *ktape_hints_maps(struct ktape_hints *hints)
{
	return &hints->maps.lines;
}

bool ktape_hints_has_scans(const struct ktape_hints *hints)
{
	return READ_ONCE(hints->sites.scans.nr_untaken);
}

struct file *ktape_hints_next_scan(struct ktape_hints *hints, u32 *cookie)
{
	return ktape_scans_next(&hints->sites.scans, cookie);
}

/* Tasks that wait for the answer plant for themselves. This is for those that do not wait. */
int ktape_hints_end_scan(struct ktape_hints *hints, const struct ktape_scan *scan)
{
	const int err = ktape_scans_answer(&hints->sites.scans, scan);

	mutex_lock(&hints->lock);
	if (!err && scan->nr_sites && !hints->is_destroyed)
		ktape_sites_plant_all(&hints->sites);
	mutex_unlock(&hints->lock);
	return err;
}
