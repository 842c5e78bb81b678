// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Any tracepoint
 *
 * Only the kernel's own code can turn a tracepoint's arguments into its fields. For
 * every tracepoint it has a perf probe, which builds the record in a per-CPU buffer,
 * shows it to the BPF programs of a &struct trace_event_call, and then hands it to
 * that call's perf events.
 *
 * One probe here serves them all. It passes the arguments on to the perf probe,
 * with a call of our own that has an empty array of programs and no perf events.
 * So the record is built, goes nowhere, and is still in the buffer afterwards.
 * This skips perf's sampling, with its throttling and its per-CPU events.
 *
 * The perf probe gives up silently if perf is already using the buffer. A record's
 * first word is always overwritten with a pointer for the BPF programs, so clearing
 * it beforehand shows whether there is a new record. If not, the event is counted
 * as lost.
 */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <linux/trace_events.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "source/draft.h"
#include "source/generic.h"
#include "source/tracepoint.h"

/* So that BPF can see them, no tracepoint has more than twelve, or one wider than a word. */
#define NR_NAMED_ARGS 5
#define NR_MORE_ARGS 7

typedef void (*perf_probe_t)(void *call, ulong, ulong, ulong, ulong, ulong, ulong, ulong, ulong,
			     ulong, ulong, ulong, ulong);

/* perf has a buffer for each interrupt_context_level(). */
struct buffers {
	unsigned long *at[PERF_NR_CONTEXTS];
};

static DEFINE_PER_CPU(struct buffers, buffers);

static struct trace_event_call no_listeners;

/* perf has its buffers only while it has a tracepoint event. This one is never enabled. */
static struct perf_event *anchor;
static int anchor_type;
static unsigned int nr_attached;

/* Returns NULL if perf is using its buffer. */
static noinline unsigned long *find_record(void)
{
	struct pt_regs *regs;
	unsigned long *record;
	int context;

	record = perf_trace_buf_alloc(sizeof(u64), &regs, &context);
	if (record)
		perf_trace_run_bpf_submit(record, sizeof(u64), context, &no_listeners, 1, regs,
					  this_cpu_ptr(no_listeners.perf_events), NULL);
	return record;
}

/*
 * How many arguments can be read, whether or not they were passed. It is all of
 * them unless the caller is at the very top of an interrupt stack.
 */
static __always_inline unsigned int nr_readable(const void *stack_args)
{
	const unsigned int in_page =
		(PAGE_ALIGN((ulong)stack_args) - (ulong)stack_args) / sizeof(long);
	const void *beyond = stack_args + in_page * sizeof(long);

	if (likely(in_page >= NR_MORE_ARGS) || !is_vmalloc_addr(beyond) || vmalloc_to_page(beyond))
		return NR_MORE_ARGS;
	return in_page;
}

static __always_inline bool build_record(const struct ktape_hook *hook, unsigned long *record,
					 const ulong *args)
{
	const perf_probe_t probe =
		container_of(hook->class, struct ktape_generic_class, class)->perf_probe;
	const unsigned long first_word = *record;

	*record = 0;
	pagefault_disable();
	probe(&no_listeners, args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7],
	      args[8], args[9], args[10], args[11]);
	pagefault_enable();
	if (likely(*record))
		return true;
	*record = first_word;
	return false;
}

/*
 * Interrupts are off because one that is entering or leaving counts as the context
 * that it interrupted, and its events would need the same buffer.
 */
static __always_inline void write_event(const struct ktape_hook *hook, struct ktape_stream *stream,
					const ulong *args)
{
	const unsigned int level = interrupt_context_level();
	bool *is_inside = raw_cpu_ptr(&ktape_is_inside[level]);
	unsigned long **buffer = &raw_cpu_ptr(&buffers)->at[level];
	struct ktape_draft draft = {};
	bool has_draft = false;
	unsigned long flags;

	if (unlikely(*is_inside))
		return;
	local_irq_save(flags);
	WRITE_ONCE(*is_inside, true);
	barrier();
	if (unlikely(!*buffer))
		*buffer = find_record();
	if (likely(*buffer && build_record(hook, *buffer, args))) {
		const struct ktape_source_record record = { *buffer, PERF_MAX_TRACE_SIZE };

		has_draft = ktape_hook_accepts(hook, record) &&
			    ktape_draft_begin(&draft, hook, stream, record);
	} else {
		ktape_stream_lose(stream, 1);
	}
	barrier();
	WRITE_ONCE(*is_inside, false);
	local_irq_restore(flags);

	/* This may wake the reader, which has tracepoints of its own. */
	if (has_draft)
		ktape_draft_submit(&draft);
}

/* The arguments that may be on the stack are variadic so that none is read unless it can be. */
static KTAPE_NO_CANARY __no_sanitize_address void probe_any(void *data, ulong a0, ulong a1,
							    ulong a2, ulong a3, ulong a4, ...)
{
	ulong args[NR_NAMED_ARGS + NR_MORE_ARGS] KTAPE_UNINITIALIZED;
	const unsigned int count = nr_readable(KTAPE_STACK_ARGS());
	const struct ktape_hook *hook = data;
	struct ktape_stream *stream;
	unsigned int n;
	va_list more;

	args[0] = a0;
	args[1] = a1;
	args[2] = a2;
	args[3] = a3;
	args[4] = a4;
	va_start(more, a4);
	if (likely(count == NR_MORE_ARGS)) {
#pragma GCC unroll 8
		for (n = 0; n < NR_MORE_ARGS; n++)
			args[NR_NAMED_ARGS + n] = va_arg(more, ulong);
	} else {
		for (n = 0; n < NR_MORE_ARGS; n++)
			args[NR_NAMED_ARGS + n] = n < count ? va_arg(more, ulong) : 0;
	}
	va_end(more);

	preempt_disable_notrace();
	stream = ktape_sink_open(hook->sink, NULL);
	if (stream)
		write_event(hook, stream, args);
	preempt_enable_notrace();
}

static int hold_buffers(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = anchor_type,
		.disabled = 1,
	};
	unsigned int cpu;

	/* A task's event would slow down every context switch. */
	do {
		cpu = raw_smp_processor_id();
		anchor = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	} while (IS_ERR(anchor) && !cpu_online(cpu));
	if (IS_ERR(anchor))
		return PTR_ERR(anchor);
	for_each_possible_cpu(cpu)
		per_cpu(buffers, cpu) = (struct buffers){};
	return 0;
}

static void release_buffers(void)
{
	ktape_probes_wait();
	perf_event_release_kernel(anchor);
}

static struct tracepoint *tracepoint_of(const struct ktape_hook *hook)
{
	return container_of(hook->class, struct ktape_generic_class, class)->tracepoint;
}

static int attach(struct ktape_hook *hook)
{
	int err = nr_attached ? 0 : hold_buffers();

	if (err)
		return err;
	err = tracepoint_probe_register_prio(tracepoint_of(hook), probe_any, hook,
					     TRACEPOINT_DEFAULT_PRIO +
						     ktape_sink_priority(hook->sink));
	nr_attached += !err;
	if (!nr_attached)
		release_buffers();
	return err;
}

static void detach(struct ktape_hook *hook)
{
	tracepoint_probe_unregister(tracepoint_of(hook), probe_any, hook);
	if (!--nr_attached)
		release_buffers();
}

const struct ktape_class_ops ktape_generic_ops = { .attach = attach, .detach = detach };

/* The anchor gives its tracepoint a probe, so the best is one that fires only during boot. */
void __init ktape_generic_offer_anchor(const struct trace_event_call *call)
{
	if (!anchor_type || !strcmp(call->tp->name, "initcall_level"))
		anchor_type = call->event.type;
}

int __init ktape_generic_probes_init(void)
{
	/* An array ends at its first item that has no program. */
	struct bpf_prog_array *programs = kzalloc(struct_size(programs, items, 1), GFP_KERNEL);

	RCU_INIT_POINTER(no_listeners.prog_array, programs);
	no_listeners.perf_events = alloc_percpu(struct hlist_head);
	if (programs && no_listeners.perf_events)
		return 0;
	ktape_generic_probes_exit();
	return -ENOMEM;
}

void ktape_generic_probes_exit(void)
{
	kfree(rcu_access_pointer(no_listeners.prog_array));
	free_percpu(no_listeners.perf_events);
}
