// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hottest events have probes that write straight into the ring. Where a filter,
 * a context or the layout forbids that, the same probe takes a detour: it writes
 * the same bytes to a small stage, as a record for the general writer.
 */
#include "source/builtin.h"
#include "source/hook.h"
#include "source/lanes.h"

static_assert(KTAPE_NR_EVENTS <= KTAPE_FIRST_FREE_ID);

struct builtin_class {
	struct ktape_class class;
	const struct ktape_probe *probe;
};

struct stages {
	unsigned int depth;
	struct stage {
		const struct ktape_hook *hook;
		u8 record[KTAPE_MIN_EVENT_SIZE];
	} levels[KTAPE_RING_LEVELS];
};

static struct builtin_class classes[KTAPE_NR_EVENTS];
static DEFINE_PER_CPU(struct stages, stages);

DEFINE_PER_CPU(struct ktape_stream, ktape_detour) = { .gate = BIT(KTAPE_GATE_DETOUR) };

static void *begin_detour(const struct ktape_hook *hook, struct ktape_stream *stream)
{
	struct stages *here = raw_cpu_ptr(&stages);
	const unsigned int depth = READ_ONCE(here->depth);

	if (unlikely(depth == KTAPE_RING_LEVELS)) {
		ktape_stream_lose(stream, 1);
		return NULL;
	}
	/* Not atomic: whoever interrupts this leaves the count as they found it. */
	WRITE_ONCE(here->depth, depth + 1);
	barrier();
	here->levels[depth].hook = hook;
	return here->levels[depth].record;
}

void ktape_direct_end_detour(void)
{
	struct stages *here = raw_cpu_ptr(&stages);
	const unsigned int depth = READ_ONCE(here->depth) - 1;
	const struct stage *stage = &here->levels[depth];
	const struct ktape_source_record record = { stage->record, sizeof(stage->record) };

	if (ktape_hook_accepts(stage->hook, record))
		ktape_write_accepted(stage->hook, raw_cpu_ptr(stage->hook->sink->streams), record);
	barrier();
	WRITE_ONCE(here->depth, depth);
}

/* All that ktape_direct_begin() does not do inline. @way is where the hook led it. */
void *ktape_direct_begin_slow(const struct ktape_hook *hook, struct ktape_stream *way,
			      const struct task_struct *subject, u32 id, u32 size)
{
	struct ktape_stream *stream = ktape_sink_open(hook->sink, subject);
	struct ktape_ring *ring = &way->ring;
	unsigned int level;
	void *payload;
	u64 time;

	if (!stream)
		return NULL;
	if (stream != way)
		return begin_detour(hook, stream);
	if (unlikely(test_bit(KTAPE_GATE_ABSENT, &stream->gate))) {
		ktape_stream_lose(stream, 1);
		return NULL;
	}

	time = ktape_clock_read(&stream->channel->domain->clock);
	level = ktape_ring_enter(ring);
	if (!level && ktape_ctf_try_reserve(ring, time, id, size, &payload))
		return payload;
	payload = ktape_ctf_reserve(ring, time, id, size);
	if (!payload)
		ktape_ring_commit(ring, level);
	return payload;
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
