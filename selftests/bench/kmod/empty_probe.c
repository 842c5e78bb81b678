// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Probes that do nothing: what the kernel charges any tracer for reaching a tracepoint.
 * They leave no evidence of having run, so count=1 attaches counting probes in the same way.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

static char *workload = "";
module_param(workload, charp, 0444);
MODULE_PARM_DESC(workload, "getppid or sched_switch");

static bool count;
module_param(count, bool, 0444);
MODULE_PARM_DESC(count, "Count the workload's events");

/* The benchmark's guest has one CPU. */
static unsigned long nr_events;
module_param(nr_events, ulong, 0444);
MODULE_PARM_DESC(nr_events, "Events counted so far");

static void ignore_syscall(void *data, struct pt_regs *regs, long nr_or_ret)
{
}

static void count_syscall(void *data, struct pt_regs *regs, long nr_or_ret)
{
	if (syscall_get_nr(current, regs) == __NR_getppid)
		nr_events++;
}

static void ignore_switch(void *data, bool preempt, struct task_struct *prev,
			  struct task_struct *next, unsigned int prev_state)
{
}

static void count_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	nr_events++;
}

static struct probe {
	const char *workload;
	const char *name;
	void *ignore;
	void *count;
	struct tracepoint *attached_to;
} probes[] = {
	{ "getppid", "sys_enter", ignore_syscall, count_syscall },
	{ "getppid", "sys_exit", ignore_syscall, count_syscall },
	{ "sched_switch", "sched_switch", ignore_switch, count_switch },
};

static void *probe_function(const struct probe *probe)
{
	return count ? probe->count : probe->ignore;
}

static void attach_if_named(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe_function(probe), NULL))
		probe->attached_to = tracepoint;
}

static void detach_all(void)
{
	struct probe *probe;

	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		if (probe->attached_to)
			tracepoint_probe_unregister(probe->attached_to, probe_function(probe),
						    NULL);
	}
	tracepoint_synchronize_unregister();
}

static int __init empty_probe_init(void)
{
	struct probe *probe;
	int err = -EINVAL;

	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		if (strcmp(probe->workload, workload))
			continue;
		for_each_kernel_tracepoint(attach_if_named, probe);
		if (!probe->attached_to) {
			detach_all();
			return -ENOENT;
		}
		err = 0;
	}
	return err;
}

module_init(empty_probe_init);
module_exit(detach_all);
MODULE_DESCRIPTION("Empty tracepoint probes, the floor of ktape's benchmark");
MODULE_LICENSE("GPL");
