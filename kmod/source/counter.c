// SPDX-License-Identifier: GPL-2.0-or-later
/* Performance counters for contexts. perf ends a CPU's events when it goes offline, for good. */
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "source/counter.h"

struct cpu_counters {
	struct perf_event *events[KTAPE_NR_COUNTERS]; /* readers have interrupts off */
};

struct ktape_counters {
	unsigned long chosen;
	const struct cpumask *cpus;
	struct cpu_counters __percpu *of_cpu;
};

/* A driver reads in a loop, which a nested read would make go round for ever. */
static DEFINE_PER_CPU(bool, is_reading);

#define KIND(id, type, config) \
	[KTAPE_CONTEXT_##id - KTAPE_FIRST_COUNTER] = { PERF_TYPE_##type, PERF_COUNT_##config }

static const struct {
	u32 type;
	u32 config;
} kinds[KTAPE_NR_COUNTERS] = {
	KIND(CYCLES, HARDWARE, HW_CPU_CYCLES),
	KIND(INSTRUCTIONS, HARDWARE, HW_INSTRUCTIONS),
	KIND(CACHE_REFERENCES, HARDWARE, HW_CACHE_REFERENCES),
	KIND(CACHE_MISSES, HARDWARE, HW_CACHE_MISSES),
	KIND(BRANCHES, HARDWARE, HW_BRANCH_INSTRUCTIONS),
	KIND(BRANCH_MISSES, HARDWARE, HW_BRANCH_MISSES),
	KIND(CPU_CLOCK, SOFTWARE, SW_CPU_CLOCK),
	KIND(PAGE_FAULTS, SOFTWARE, SW_PAGE_FAULTS),
	KIND(CONTEXT_SWITCHES, SOFTWARE, SW_CONTEXT_SWITCHES),
};

/* Gives @slot a counter that goes on from where the old one stopped. */
static int renew(struct perf_event **slot, unsigned int kind, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = kinds[kind].type,
		.config = kinds[kind].config,
		.pinned = 1,
	};
	struct perf_event *old = *slot, *event;

	event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	if (IS_ERR(event))
		return cpu_online(cpu) ? -EOPNOTSUPP : 0;
	if (old)
		local64_add(local64_read(&old->count), &event->count);
	/* Pairs with the dependent load in ktape_counters_read(). */
	smp_store_release(slot, event);
	if (old) {
		synchronize_rcu();
		perf_event_release_kernel(old);
	}
	/* Others may have taken every hardware counter. */
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR ? -EOPNOTSUPP : 0;
}

/* Starts whatever is not counting on an online CPU. One caller at a time. */
int ktape_counters_follow_cpus(struct ktape_counters *counters)
{
	unsigned int cpu, kind;
	int err = 0;

	for_each_cpu_and(cpu, counters->cpus, cpu_online_mask) {
		for_each_set_bit(kind, &counters->chosen, KTAPE_NR_COUNTERS) {
			struct perf_event **slot =
				&per_cpu_ptr(counters->of_cpu, cpu)->events[kind];

			if (!*slot || READ_ONCE((*slot)->state) < PERF_EVENT_STATE_INACTIVE)
				err = renew(slot, kind, cpu) ?: err;
		}
	}
	return err;
}

struct ktape_counters *ktape_counters_create(unsigned long chosen, const struct cpumask *cpus)
{
	struct ktape_counters *counters = kmalloc(sizeof(*counters), GFP_KERNEL);
	int err;

	if (!counters)
		return ERR_PTR(-ENOMEM);
	*counters = (struct ktape_counters){ chosen, cpus, alloc_percpu(struct cpu_counters) };
	if (!counters->of_cpu) {
		kfree(counters);
		return ERR_PTR(-ENOMEM);
	}
	err = ktape_counters_follow_cpus(counters);
	if (!err)
		return counters;
	ktape_counters_free(counters);
	return ERR_PTR(err);
}

void ktape_counters_free(struct ktape_counters *counters)
{
	unsigned int cpu, kind;

	if (!counters)
		return;
	for_each_possible_cpu(cpu) {
		for (kind = 0; kind < KTAPE_NR_COUNTERS; kind++) {
			struct perf_event *event = per_cpu_ptr(counters->of_cpu, cpu)->events[kind];

			if (event)
				perf_event_release_kernel(event);
		}
	}
	free_percpu(counters->of_cpu);
	kfree(counters);
}

/* Any context, with interrupts off. A counter that is not running repeats its last value. */
void ktape_counters_read(const struct ktape_counters *counters, u64 *counts)
{
	const struct cpu_counters *here = this_cpu_ptr(counters->of_cpu);
	const bool is_nested = this_cpu_xchg(is_reading, true);
	unsigned int kind;

	for_each_set_bit(kind, &counters->chosen, KTAPE_NR_COUNTERS) {
		struct perf_event *event = READ_ONCE(here->events[kind]);

		if (event && !is_nested && READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE)
			event->pmu->read(event);
		counts[kind] = event ? local64_read(&event->count) : 0;
	}
	this_cpu_write(is_reading, is_nested);
}
