/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_COUNTER_H
#define KTAPE_COUNTER_H

#include <linux/cpumask.h>
#include <linux/err.h>

#include <ktape/uapi.h>

#define KTAPE_FIRST_COUNTER KTAPE_CONTEXT_CYCLES
#define KTAPE_NR_COUNTERS (KTAPE_NR_CONTEXTS - KTAPE_FIRST_COUNTER)

/* Some of each CPU's performance counters. */
struct ktape_counters;

#ifdef CONFIG_PERF_EVENTS

struct ktape_counters *ktape_counters_create(unsigned long chosen, const struct cpumask *cpus);
void ktape_counters_free(struct ktape_counters *counters);
int ktape_counters_follow_cpus(struct ktape_counters *counters);
void ktape_counters_read(const struct ktape_counters *counters, u64 *counts);

#else

static inline struct ktape_counters *ktape_counters_create(unsigned long chosen,
							   const struct cpumask *cpus)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void ktape_counters_free(struct ktape_counters *counters)
{
}

static inline int ktape_counters_follow_cpus(struct ktape_counters *counters)
{
	return 0;
}

static inline void ktape_counters_read(const struct ktape_counters *counters, u64 *counts)
{
}

#endif
#endif /* KTAPE_COUNTER_H */
