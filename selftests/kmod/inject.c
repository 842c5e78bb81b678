// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fires numbered events from task, interrupt and NMI context at once.
 * They pose as system calls whose numbers have no name, which nothing else
 * makes. Writing N to the parameter "burst" fires N from the calling task, and
 * reading it gives the totals. On x86 another CPU sends the NMIs. With "pmu",
 * they are a cycle counter's overflows, if the kernel makes those NMIs.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "inject.h"

#define PERIOD_US 100
#define PERIOD_CYCLES 2000000

static struct tracepoint *sys_enter;
static void (*ctf_probe)(void *data, struct pt_regs *regs, long number);
static unsigned int produced[NR_CONTEXTS], nested[NR_CONTEXTS], depth;
static int target_cpu;

static bool pmu;
module_param(pmu, bool, 0400);

/* The tracepoint's other probes, such as XRay's, rightly count on a task with interrupts on. */
static void find_ctf_probe(void)
{
	struct tracepoint_func *probe;
	char name[32];

	ctf_probe = NULL;
	preempt_disable();
	for (probe = rcu_dereference_raw(sys_enter->funcs); probe && probe->func; probe++) {
		snprintf(name, sizeof(name), "%ps", probe->func);
		if (!strcmp(name, "probe_enter [ktape]"))
			ctf_probe = probe->func;
	}
	preempt_enable();
}

static void fire(enum inject_context context)
{
	const long number = INJECT_NUMBER(context, produced[context]++);
	struct tracepoint_func *probe;

	preempt_disable();
	nested[context] += READ_ONCE(depth) > 0;
	WRITE_ONCE(depth, depth + 1);
	for (probe = rcu_dereference_raw(sys_enter->funcs); probe && probe->func; probe++) {
		if (probe->func == ctf_probe)
			ctf_probe(probe->data, task_pt_regs(current), number);
	}
	WRITE_ONCE(depth, depth - 1);
	preempt_enable();
}

static void on_interrupt(void *unused)
{
	fire(CONTEXT_IRQ);
}

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	if (smp_processor_id() != target_cpu)
		return NMI_DONE;
	fire(CONTEXT_NMI);
	return NMI_HANDLED;
}
#endif

#ifdef CONFIG_PERF_EVENTS
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	if (in_nmi())
		fire(CONTEXT_NMI);
}

static struct perf_event *start_counter(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_HARDWARE,
					.config = PERF_COUNT_HW_CPU_CYCLES,
					.sample_period = PERIOD_CYCLES };

	return pmu ? perf_event_create_kernel_counter(&attr, target_cpu, NULL, on_overflow, NULL) :
		     NULL;
}
#else
#define start_counter() NULL
#endif

/* Runs on another CPU. */
static int pester(void *unused)
{
	while (!kthread_should_stop()) {
		smp_call_function_single(target_cpu, on_interrupt, NULL, true);
#ifdef CONFIG_X86
		apic->send_IPI_mask(cpumask_of(target_cpu), NMI_VECTOR);
#endif
		udelay(PERIOD_US);
		cond_resched();
	}
	return 0;
}

/* The caller is pinned to a CPU. Goes on past @text until each context has nested. */
static int burst_set(const char *text, const struct kernel_param *param)
{
	const enum inject_context deepest = IS_ENABLED(CONFIG_X86) ? CONTEXT_NMI : CONTEXT_IRQ;
	struct perf_event *counter;
	struct task_struct *thread;
	unsigned int count, i;

	if (kstrtouint(text, 0, &count) || num_online_cpus() < 2)
		return -EINVAL;
	find_ctf_probe();
	target_cpu = raw_smp_processor_id();
	thread = kthread_create(pester, NULL, "pester");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	kthread_bind(thread, cpumask_any_but(cpu_online_mask, target_cpu));
	wake_up_process(thread);
	counter = start_counter();

	for (i = 0; i < count || !READ_ONCE(nested[CONTEXT_IRQ]) || !READ_ONCE(nested[deepest]);
	     i++) {
		fire(CONTEXT_TASK);
		cond_resched();
	}
	if (!IS_ERR_OR_NULL(counter))
		perf_event_release_kernel(counter);
	kthread_stop(thread);
	msleep(20); /* for the last NMI */
	return 0;
}

static int burst_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%u %u %u\n", produced[CONTEXT_TASK], produced[CONTEXT_IRQ],
			  produced[CONTEXT_NMI]);
}

static const struct kernel_param_ops burst_ops = { .set = burst_set, .get = burst_get };
module_param_cb(burst, &burst_ops, NULL, 0600);

static void count_probes(struct tracepoint *tracepoint, void *count)
{
	struct tracepoint_func *probe;

	rcu_read_lock();
	for (probe = rcu_dereference_raw(tracepoint->funcs); probe && probe->func; probe++)
		++*(unsigned int *)count;
	rcu_read_unlock();
}

/* How many probes the kernel's tracepoints have, all together. */
static int probes_get(char *buffer, const struct kernel_param *param)
{
	unsigned int count = 0;

	for_each_kernel_tracepoint(count_probes, &count);
	return sysfs_emit(buffer, "%u\n", count);
}

static const struct kernel_param_ops probes_ops = { .get = probes_get };
module_param_cb(probes, &probes_ops, NULL, 0400);

static void find_sys_enter(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sys_enter"))
		sys_enter = tracepoint;
}

static int __init inject_init(void)
{
	for_each_kernel_tracepoint(find_sys_enter, NULL);
	if (!sys_enter)
		return -ENODEV;
#ifdef CONFIG_X86
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
#else
	return 0;
#endif
}

static void __exit inject_exit(void)
{
#ifdef CONFIG_X86
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
#endif
}

module_init(inject_init);
module_exit(inject_exit);

MODULE_DESCRIPTION("Nested writers for ktape's tests");
MODULE_LICENSE("GPL");
