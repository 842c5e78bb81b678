// SPDX-License-Identifier: GPL-2.0-or-later
/* Whose events count: a process tree, followed through fork and exec, and a cgroup. */
#include <linux/cgroup.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <trace/events/sched.h>

#include "source/scope.h"
#include "source/tracepoint.h"

/* A dead process keeps its bit until its id is used again, which comes through here. */
static void probe_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct ktape_scope *scope = data;
	const bool inside = ktape_scope_has(scope, parent);

	if (inside != ktape_scope_has(scope, child))
		assign_bit(child->tgid, scope->processes, inside);
}

static const struct ktape_probe fork_probe = KTAPE_PROBE(sched_process_fork, probe_fork);

static bool descends_from(const struct task_struct *task, const struct task_struct *root)
{
	while (task->pid && task->tgid != root->tgid)
		task = rcu_dereference(task->real_parent);
	return task->pid;
}

static int add_tree(struct ktape_scope *scope, pid_t pid)
{
	struct task_struct *root, *task;

	rcu_read_lock();
	root = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (root) {
		for_each_process(task) {
			if (descends_from(task, root))
				set_bit(task->tgid, scope->processes);
		}
	}
	rcu_read_unlock();
	return root ? 0 : -ESRCH;
}

/* @pid is in the caller's namespace. */
struct ktape_scope *ktape_scope_create(pid_t pid)
{
	struct ktape_scope *scope = vzalloc(sizeof(*scope));
	int err;

	if (!scope)
		return ERR_PTR(-ENOMEM);
	refcount_set(&scope->refs, 1);
	err = ktape_probe_attach(&fork_probe, scope, 0);
	if (err) {
		vfree(scope);
		return ERR_PTR(err);
	}
	err = add_tree(scope, pid);
	if (err) {
		ktape_scope_put(scope);
		return ERR_PTR(err);
	}
	return scope;
}

void ktape_scope_put(struct ktape_scope *scope)
{
	if (scope && refcount_dec_and_test(&scope->refs)) {
		ktape_probes_detach(&fork_probe, 1, scope);
		vfree(scope);
	}
}

/* The cgroup is @path in the caller's cgroup namespace or, if that is NULL, the directory @fd. */
int ktape_audience_set_cgroup(struct ktape_audience *audience, int fd, const char *path)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = path ? cgroup_get_from_path(path) : cgroup_get_from_fd(fd);

	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	audience->cgroup = cgroup;
	return 0;
#else
	return -EOPNOTSUPP;
#endif
}

void ktape_audience_clear(struct ktape_audience *audience)
{
#ifdef CONFIG_CGROUPS
	if (audience->cgroup)
		cgroup_put(audience->cgroup);
#endif
	*audience = (struct ktape_audience){};
}

/* Any context, with preemption off. */
bool ktape_audience_has(const struct ktape_audience *audience, const struct task_struct *task)
{
	if (audience->scope && !ktape_scope_has(audience->scope, task))
		return false;
	return !audience->cgroup ||
	       task_under_cgroup_hierarchy((struct task_struct *)task, audience->cgroup);
}
