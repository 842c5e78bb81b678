// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Crashes the kernel when one of its parameters is written.
 *
 * "panic" has CPUs 0 and 1 emit numbered events, each from a task and a timer, and
 * CPU 0 panic while they do. Its value says from where: "task", "irq" or, on x86,
 * "nmi". An interrupt waits until it lands in a half-written record of a channel
 * called "torn", and then writes some packets of its own behind that.
 *
 * "oops" emits one event, and has a thread that holds no locks follow a null pointer.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <ktape/event.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "compat.h"
#include "inject.h"
#include "source/declared.h"
#include "source/sink.h"

#define NR_WRITERS 2
#define PERIOD_NS NSEC_PER_MSEC
#define WARM_UP_EVENTS 5000
#define LAST_WORDS 600

KTAPE_EVENT(crash, tick, KTAPE_STRING(from) KTAPE_INT(u32, n) KTAPE_STRING(filler));
KTAPE_EVENT(crash, oops, KTAPE_INT(u32, n));

static struct ktape_event_handle *const events[] = {
	KTAPE_HANDLE(crash, tick),
	KTAPE_HANDLE(crash, oops),
};

static const char *const context_names[NR_CONTEXTS] = { "task", "irq", "nmi" };

struct count {
	u32 begun;
	u32 finished;
};

/* The truth, which a test finds in the dump by its mark. Under kdump no code could print it. */
static struct {
	char mark[16];
	struct count counts[NR_WRITERS][NR_CONTEXTS];
} ledger __aligned(64);

static struct hrtimer timers[NR_WRITERS];
static enum inject_context culprit;
static const struct ktape_ring *torn_ring;

static void tick(enum inject_context context)
{
	struct count *count = &ledger.counts[raw_smp_processor_id()][context];
	const u32 n = count->begun;

	WRITE_ONCE(count->begun, n + 1);
	ktape_trace(crash, tick, context_names[context], n, &"abcdefg"[n % 7]);
	WRITE_ONCE(count->finished, n + 1);
}

static bool is_emitting(unsigned int cpu, enum inject_context context)
{
	const struct count *count = &ledger.counts[cpu][context];

	return READ_ONCE(count->begun) != READ_ONCE(count->finished);
}

static bool is_time_for(enum inject_context context)
{
	return context == culprit && raw_smp_processor_id() == 0 &&
	       READ_ONCE(ledger.counts[0][CONTEXT_TASK].finished) >= WARM_UP_EVENTS &&
	       READ_ONCE(ledger.counts[1][CONTEXT_TASK].finished) >= WARM_UP_EVENTS &&
	       is_emitting(1, CONTEXT_TASK);
}

/* Has the task, and nothing else, reserved a record that it has not committed? */
static bool is_torn(const struct ktape_ring *ring)
{
	const u64 head = READ_ONCE(ring->head);

	return !is_emitting(0, CONTEXT_IRQ) && READ_ONCE(ring->nesting) == 1 &&
	       head != READ_ONCE(ring->committed) && (head >> KTAPE_HEAD_SLOT_SHIFT) / 2 == 0;
}

static void interrupt(enum inject_context context)
{
	unsigned int i;

	if (is_time_for(context) && is_torn(torn_ring)) {
		for (i = 0; i < LAST_WORDS; i++)
			tick(context);
		panic("ktape's test, in %s context", context_names[context]);
	}
	tick(context);
}

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	if (raw_smp_processor_id() != 0)
		return NMI_DONE;
	interrupt(CONTEXT_NMI);
	return NMI_HANDLED;
}

static int nmi_prepare(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
}

static void nmi_send(void)
{
	apic->send_IPI_mask(cpumask_of(0), NMI_VECTOR);
}
#else
static int nmi_prepare(void)
{
	return -EOPNOTSUPP;
}

static void nmi_send(void)
{
}
#endif

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	interrupt(CONTEXT_IRQ);
	hrtimer_forward_now(timer, PERIOD_NS);
	return HRTIMER_RESTART;
}

static int writer(void *data)
{
	struct hrtimer *timer = data;

	hrtimer_setup(timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(timer, PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
	while (!is_time_for(CONTEXT_TASK)) {
		tick(CONTEXT_TASK);
		if (culprit == CONTEXT_NMI && raw_smp_processor_id() != 0)
			nmi_send();
		cond_resched();
	}
	/* A panic ends with interrupts on, and the ledger would run ahead of a stopped session. */
	hrtimer_cancel(timer);
	panic("ktape's test, in task context");
}

/* No session may come or go meanwhile. */
static const struct ktape_ring *find_torn_ring(void)
{
	const struct ktape_declared *declared;
	const struct ktape_hook *hook;

	declared = rcu_dereference_raw(KTAPE_HANDLE(crash, tick)->declared);
	list_for_each_entry(hook, &declared->class.hooks, link) {
		if (!strcmp(hook->sink->channel->attr.name, "torn"))
			return &per_cpu_ptr(hook->sink->streams, 0)->ring;
	}
	return NULL;
}

/* Returns only if it fails. */
static int panic_set(const char *text, const struct kernel_param *param)
{
	const int context = sysfs_match_string(context_names, text);
	unsigned int cpu;

	torn_ring = find_torn_ring();
	if (context < 0 || num_online_cpus() < NR_WRITERS)
		return -EINVAL;
	if (context != CONTEXT_TASK && !torn_ring)
		return -ENOENT;
	if (context == CONTEXT_NMI && nmi_prepare())
		return -EOPNOTSUPP;

	culprit = context;
	/* Put together here, so that no copy of the module's file has it. */
	strscpy(ledger.mark, "ledger of ", sizeof(ledger.mark));
	strlcat(ledger.mark, THIS_MODULE->name, sizeof(ledger.mark));
	for (cpu = 0; cpu < NR_WRITERS; cpu++)
		kthread_run_on_cpu(writer, &timers[cpu], cpu, "crash/%u");
	for (;;)
		ssleep(1);
}

static const struct kernel_param_ops panic_ops = { .set = panic_set };
module_param_cb(panic, &panic_ops, NULL, 0200);

static int follow_null(void *started)
{
	static u32 *nowhere, count;

	complete(started);
	ktape_trace(crash, oops, count++);
	return *READ_ONCE(nowhere); /* NOLINT(clang-analyzer-core.NullDereference) */
}

/* Returns when the thread has died. */
static int oops_set(const char *text, const struct kernel_param *param)
{
	DECLARE_COMPLETION_ONSTACK(started);
	struct task_struct *thread = kthread_create(follow_null, &started, "crash/oops");

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	get_task_struct(thread);
	wake_up_process(thread);
	wait_for_completion(&started);
	kthread_stop(thread);
	put_task_struct(thread);
	return 0;
}

static const struct kernel_param_ops oops_ops = { .set = oops_set };
module_param_cb(oops, &oops_ops, NULL, 0200);

static int __init crash_init(void)
{
	return ktape_events_register(events, ARRAY_SIZE(events));
}

static void __exit crash_exit(void)
{
	ktape_events_unregister(events, ARRAY_SIZE(events));
}

module_init(crash_init);
module_exit(crash_exit);

MODULE_DESCRIPTION("Panics and oopses for ktape's tests");
MODULE_LICENSE("GPL");
