// SPDX-License-Identifier: GPL-2.0-or-later
/* Attaches probes to the kernel's tracepoints by name, since few of them are exported. */
#include <linux/rcupdate.h>
#include <linux/string.h>

#include "source/tracepoint.h"

struct lookup {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tracepoint, void *data)
{
	struct lookup *lookup = data;

	if (!lookup->found && !strcmp(tracepoint->name, lookup->name))
		lookup->found = tracepoint;
}

static struct tracepoint *find(const struct ktape_probe *probe)
{
	struct lookup lookup = { .name = probe->tracepoint };

	for_each_kernel_tracepoint(compare, &lookup);
	return lookup.found;
}

/* Of a tracepoint's probes, those with a higher @priority run first. The usual one is 0. */
int ktape_probe_attach(const struct ktape_probe *probe, void *data, int priority)
{
	struct tracepoint *tracepoint = find(probe);

	if (!tracepoint)
		return -EOPNOTSUPP;
	return tracepoint_probe_register_prio(tracepoint, probe->func, data,
					      TRACEPOINT_DEFAULT_PRIO + priority);
}

/* The probe may still be running: see ktape_probes_wait(). */
void ktape_probe_detach(const struct ktape_probe *probe, void *data)
{
	tracepoint_probe_unregister(find(probe), probe->func, data);
}

/* All or none. */
int ktape_probes_attach(const struct ktape_probe *probes, unsigned int nr, void *data)
{
	unsigned int i;

	for (i = 0; i < nr; i++) {
		const int err = ktape_probe_attach(&probes[i], data, 0);

		if (err) {
			ktape_probes_detach(probes, i, data);
			return err;
		}
	}
	return 0;
}

/* Returns when none of them is running any more. */
void ktape_probes_detach(const struct ktape_probe *probes, unsigned int nr, void *data)
{
	while (nr)
		ktape_probe_detach(&probes[--nr], data);
	ktape_probes_wait();
}

/* Waits for every probe that is running now, and for every other writer, which has preemption off. */
void ktape_probes_wait(void)
{
	const unsigned long before = get_state_synchronize_rcu();

	tracepoint_synchronize_unregister();
	cond_synchronize_rcu(before);
}
