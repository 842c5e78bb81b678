/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SCOPE_H
#define KTAPE_SCOPE_H

#include <linux/bitmap.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/threads.h>

struct cgroup;

/* A process and its descendants, as a bit for each process id: no lock and no allocation. */
struct ktape_scope {
	refcount_t refs;
	DECLARE_BITMAP(processes, PID_MAX_LIMIT);
};

struct ktape_scope *ktape_scope_create(pid_t pid);
void ktape_scope_put(struct ktape_scope *scope);

static inline struct ktape_scope *ktape_scope_get(struct ktape_scope *scope)
{
	refcount_inc(&scope->refs);
	return scope;
}

static __always_inline bool ktape_scope_has(const struct ktape_scope *scope,
					    const struct task_struct *task)
{
	return test_bit(task->tgid, scope->processes);
}

/* The tasks whose events a session records: those that pass both tests. */
struct ktape_audience {
	const struct ktape_scope *scope; /* or NULL */
	struct cgroup *cgroup; /* or NULL */
};

int ktape_audience_set_cgroup(struct ktape_audience *audience, int fd, const char *path);
void ktape_audience_clear(struct ktape_audience *audience);
bool ktape_audience_has(const struct ktape_audience *audience, const struct task_struct *task);

/* The same without a call. It also says no if only the cgroup could tell. */
static __always_inline bool ktape_audience_surely_has(const struct ktape_audience *audience,
						      const struct task_struct *task)
{
	return audience->scope && !audience->cgroup && ktape_scope_has(audience->scope, task);
}

#endif /* KTAPE_SCOPE_H */
