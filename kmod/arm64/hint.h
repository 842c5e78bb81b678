/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a session sees of hints and xtrace. Without them, creation fails and the rest is unused. */
#ifndef KTAPE_HINT_H
#define KTAPE_HINT_H

#include <linux/wait.h>

#include "format/tsdl.h"
#include "source/scope.h"

/* An xtrace channel and its two companions, in the order of enum ktape_format. */
#define KTAPE_XTRACE_CHANNELS 3

struct ktape_hints;

struct ktape_hint_ops {
	/* Opens or closes the session's gated channels on @cpus. */
	void (*gate)(const struct ktape_domain *domain, const struct cpumask *cpus, bool open);
	/* The current task has run a hint that counts. */
	void (*hit)(const struct ktape_domain *domain, enum ktape_cause cause);
	/* It is not waiting for a trigger, nor has one stopped it. */
	bool (*is_recording)(const struct ktape_domain *domain);
	/* A snapshot has been read since that time, in jiffies, so its pins will move. */
	bool (*is_copying)(const struct ktape_domain *domain, unsigned long since);
	/* xtrace has recorded as much as it may: stop the session, soon. */
	void (*finish)(const struct ktape_domain *domain);
};

/* The processes that are never stepped. */
enum ktape_exempt {
	KTAPE_EXEMPT_READER,
	KTAPE_EXEMPT_COPIER, /* of a snapshot */
	KTAPE_NR_EXEMPT,
};

#ifdef KTAPE_HINTS

struct ktape_hints *ktape_hints_create(const struct ktape_domain *domain, struct ktape_scope *scope,
				       const struct ktape_hint_ops *ops, wait_queue_head_t *reader);
int ktape_hints_add_xtrace(struct ktape_hints *hints, const struct ktape_channel_attr *attr, u32 id,
			   struct ktape_channel **channels);
void ktape_hints_run(struct ktape_hints *hints, bool run);
void ktape_hints_capture(struct ktape_hints *hints, bool capture);
void ktape_hints_destroy(struct ktape_hints *hints);
void ktape_hints_put(struct ktape_hints *hints);
void ktape_hints_count(const struct ktape_hints *hints, struct ktape_session_info *info);
void ktape_hints_exempt(struct ktape_hints *hints, enum ktape_exempt role, pid_t tgid);
struct ktape_metadata *ktape_hints_maps(struct ktape_hints *hints);

bool ktape_hints_has_scans(const struct ktape_hints *hints);
struct file *ktape_hints_next_scan(struct ktape_hints *hints, u32 *cookie);
int ktape_hints_end_scan(struct ktape_hints *hints, const struct ktape_scan *scan);
void ktape_hints_exit(void);

#else

static inline void ktape_hints_exit(void)
{
}

static inline struct ktape_hints *ktape_hints_create(const struct ktape_domain *domain,
						     struct ktape_scope *scope,
						     const struct ktape_hint_ops *ops,
						     wait_queue_head_t *reader)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline int ktape_hints_add_xtrace(struct ktape_hints *hints,
					 const struct ktape_channel_attr *attr, u32 id,
					 struct ktape_channel **channels)
{
	return -EOPNOTSUPP;
}

static inline void ktape_hints_run(struct ktape_hints *hints, bool run)
{
}

static inline void ktape_hints_capture(struct ktape_hints *hints, bool capture)
{
}

static inline void ktape_hints_destroy(struct ktape_hints *hints)
{
}

static inline void ktape_hints_put(struct ktape_hints *hints)
{
}

static inline void ktape_hints_count(const struct ktape_hints *hints,
				     struct ktape_session_info *info)
{
}

static inline void ktape_hints_exempt(struct ktape_hints *hints, enum ktape_exempt role, pid_t tgid)
{
}

static inline struct ktape_metadata *ktape_hints_maps(struct ktape_hints *hints)
{
	return NULL;
}

static inline bool ktape_hints_has_scans(const struct ktape_hints *hints)
{
	return false;
}

static inline struct file *ktape_hints_next_scan(struct ktape_hints *hints, u32 *cookie)
{
	return ERR_PTR(-EAGAIN);
}

static inline int ktape_hints_end_scan(struct ktape_hints *hints, const struct ktape_scan *scan)
{
	return -ENOENT;
}

#endif /* KTAPE_HINTS */
#endif /* KTAPE_HINT_H */
