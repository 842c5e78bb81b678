// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hottest events have probes that write straight into the ring. Where a filter,
 * a context or the layout forbids that, the same probe takes a detour: it writes
 * the same bytes to its stack, as a record for the general writer.
 */
#include "source/builtin.h"
#include "source/hook.h"
#include "source/lanes.h"

static_assert(KTAPE_NR_EVENTS <= KTAPE_FIRST_FREE_ID);

struct builtin_class {
	struct ktape_class class;
	const struct ktape_probe *probe;
};

static struct builtin_class classes[KTAPE_NR_EVENTS];

DEFINE_PER_CPU(struct ktape_stream, ktape_detour) = { .gate = BIT(KTAPE_GATE_DETOUR) };

static void copy_to_ring(struct ktape_stream *stream, u32 id, const void *record, u32 size)
{
	const u64 time = ktape_clock_read(&stream->channel->domain->clock);
	struct ktape_ring *ring = &stream->ring;
	const unsigned int level = ktape_ring_enter(ring);
	void *payload;

	if (level || !ktape_ctf_try_reserve(ring, time, id, size, &payload))
		payload = ktape_ctf_reserve(ring, time, id, size);
	if (payload && size)
		memcpy(payload, record, size);
	ktape_ring_commit(ring, level);
}

void ktape_direct_settle(struct ktape_ring *ring)
{
	ktape_ring_settle(ring);
	preempt_enable_notrace();
}

static __always_inline void write_slowly(const struct ktape_hook *hook, struct ktape_stream *stream,
					 u32 id, const void *record, u32 size)
{
	const struct ktape_source_record whole = { record, KTAPE_MIN_EVENT_SIZE };

	if (READ_ONCE(hook->direct) != hook->sink->streams) {
		if (ktape_hook_accepts(hook, whole))
			ktape_write_accepted(hook, stream, whole);
	} else if (unlikely(test_bit(KTAPE_GATE_ABSENT, &stream->gate))) {
		ktape_stream_lose(stream, 1);
	} else {
		copy_to_ring(stream, id, record, size);
	}
}

/* @record can be read up to KTAPE_MIN_EVENT_SIZE, since filters and plans load whole words. */
void ktape_direct_end_slowly(const struct ktape_hook *hook, u32 id, const void *record, u32 size,
			     const struct task_struct *subject, struct ktape_ring *entered)
{
	struct ktape_stream *stream;

	if (entered)
		ktape_ring_commit(entered, 0);
	stream = ktape_sink_open(hook->sink, subject);
	if (stream)
		write_slowly(hook, stream, id, record, size);
	preempt_enable_notrace();
}

KTAPE_NO_CANARY void ktape_direct_end_word(const struct ktape_hook *hook, u32 id, u64 word,
					   u32 size, struct ktape_ring *entered)
{
	u64 record[KTAPE_MIN_EVENT_SIZE / sizeof(u64)] KTAPE_UNINITIALIZED;

	record[0] = word;
	ktape_direct_end_slowly(hook, id, record, size, NULL, entered);
}

static const struct ktape_probe *probe_of(const struct ktape_hook *hook)
{
	return container_of(hook->class, struct builtin_class, class)->probe;
}

static int attach(struct ktape_hook *hook)
{
	return ktape_probe_attach(probe_of(hook), hook, ktape_sink_priority(hook->sink));
}

static void detach(struct ktape_hook *hook)
{
	ktape_probe_detach(probe_of(hook), hook);
}

static void __init add_group(const struct ktape_builtin_group *group)
{
	static const struct ktape_class_ops ops = { .attach = attach, .detach = detach };
	const struct ktape_builtin *event;

	for (event = group->events; event < group->events + group->nr_events; event++) {
		classes[event->id] = (struct builtin_class){
			.class = { .ops = &ops,
				   .group = group->name,
				   .name = event->probe.tracepoint,
				   .title = event->probe.tracepoint,
				   .fields = event->fields,
				   .fixed_id = event->id + 1 },
			.probe = &event->probe,
		};
		ktape_class_add(&classes[event->id].class);
	}
}

void __init ktape_builtins_init(void)
{
	static const enum ktape_event_id of_ovni[] __initconst = {
		KTAPE_EVENT_SCHED_SWITCH,
		KTAPE_EVENT_SCHED_MIGRATE_TASK,
		KTAPE_EVENT_SCHED_PROCESS_FORK,
		KTAPE_EVENT_SCHED_PROCESS_EXIT,
	};

	mutex_lock(&ktape_catalog_lock);
	add_group(&ktape_sched_events);
	add_group(&ktape_irq_events);
	/* ovni records these whatever the patterns say. */
	for (unsigned int i = 0; i < ARRAY_SIZE(of_ovni); i++) {
		classes[of_ovni[i]].class.lane_ops = &ktape_lane_idle_ops;
		classes[of_ovni[i]].class.is_ovni_only = true;
	}
	mutex_unlock(&ktape_catalog_lock);
}
