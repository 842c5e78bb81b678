/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that have probes of their own, and how such a probe writes. */
#ifndef KTAPE_BUILTIN_H
#define KTAPE_BUILTIN_H

#include "format/ctf.h"
#include "source/sink.h"
#include "source/tracepoint.h"

/* The CTF ids of these events, in every channel. */
enum ktape_event_id {
	KTAPE_EVENT_SCHED_SWITCH,
	KTAPE_EVENT_SCHED_WAKING,
	KTAPE_EVENT_SCHED_WAKEUP,
	KTAPE_EVENT_SCHED_WAKEUP_NEW,
	KTAPE_EVENT_SCHED_MIGRATE_TASK,
	KTAPE_EVENT_SCHED_PROCESS_FORK,
	KTAPE_EVENT_SCHED_PROCESS_EXEC,
	KTAPE_EVENT_SCHED_PROCESS_EXIT,
	KTAPE_EVENT_SCHED_PROCESS_FREE,
	KTAPE_EVENT_IRQ_HANDLER_ENTRY,
	KTAPE_EVENT_IRQ_HANDLER_EXIT,
	KTAPE_EVENT_SOFTIRQ_ENTRY,
	KTAPE_EVENT_SOFTIRQ_EXIT,
	KTAPE_EVENT_SOFTIRQ_RAISE,
	KTAPE_EVENT_SCHED_PI_SETPRIO,
	KTAPE_NR_EVENTS,
};

/* Its probe gets a hook as the first argument, and writes a record that is also the packed event. */
struct ktape_builtin {
	enum ktape_event_id id;
	struct ktape_probe probe; /* the tracepoint's name is the event's */
	struct ktape_fields fields;
};

#define KTAPE_BUILTIN(id, name, probe, fields)                                   \
	{                                                                        \
		KTAPE_EVENT_##id, KTAPE_PROBE(name, probe), KTAPE_FIELDS(fields) \
	}

struct ktape_builtin_group {
	const char *name;
	const struct ktape_builtin *events;
	unsigned int nr_events;
};

extern const struct ktape_builtin_group ktape_sched_events, ktape_irq_events;

void ktape_builtins_init(void);

/* Where a hook's @direct leads if its events need the general writer. */
DECLARE_PER_CPU(struct ktape_stream, ktape_detour);

/* As a level: the payload is not in a ring, but on its way to the general writer. */
#define KTAPE_LEVEL_DETOUR UINT_MAX

/*
 * An event being written. Probes keep it in registers, so it never leaves the
 * functions below.
 */
struct ktape_write {
	struct ktape_ring *ring;
	void *payload;
	unsigned int level;
};

void *ktape_direct_begin_slow(const struct ktape_hook *hook, struct ktape_stream *stream,
			      const struct task_struct *subject, u32 id, u32 size);
void ktape_direct_end_detour(void);

static __always_inline void ktape_direct_end(const struct ktape_write *write)
{
	if (unlikely(write->level == KTAPE_LEVEL_DETOUR))
		ktape_direct_end_detour();
	else
		ktape_ring_commit(write->ring, write->level);
	preempt_enable_notrace();
}

/**
 * ktape_direct_begin() - start writing an event on this CPU
 * @write: filled in
 * @hook: the probe's first argument
 * @subject: a task that the event is about, besides the current one, or NULL
 * @id: its CTF id
 * @size: the bytes of its payload, at most %KTAPE_MIN_EVENT_SIZE
 *
 * Context: Any, NMI included.
 * Return: true if the caller must fill in @write->payload and call ktape_direct_end().
 */
static __always_inline bool ktape_direct_begin(struct ktape_write *write,
					       const struct ktape_hook *hook,
					       const struct task_struct *subject, u32 id, u32 size)
{
	struct ktape_stream *stream;

	preempt_disable_notrace();
	stream = raw_cpu_ptr(READ_ONCE(hook->direct));
	write->ring = &stream->ring;
	if (likely(!READ_ONCE(stream->gate))) {
		write->level = ktape_ring_enter(write->ring);
		if (likely(!write->level && ktape_ctf_try_reserve(write->ring, ktape_counter_read(),
								  id, size, &write->payload)))
			return true;
		ktape_ring_commit(write->ring, write->level);
	}

	write->level = stream->channel ? READ_ONCE(write->ring->nesting) : KTAPE_LEVEL_DETOUR;
	write->payload = ktape_direct_begin_slow(hook, stream, subject, id, size);
	if (!write->payload)
		preempt_enable_notrace();
	return write->payload;
}

/* Writes an event whose payload is the object @value, of a constant size. */
#define ktape_direct_write(hook, id, value)                                           \
	do {                                                                          \
		const typeof(value) __value = (value);                                \
		struct ktape_write __write KTAPE_UNINITIALIZED;                       \
                                                                                      \
		if (ktape_direct_begin(&__write, hook, NULL, id, sizeof(__value))) {  \
			__builtin_memcpy(__write.payload, &__value, sizeof(__value)); \
			ktape_direct_end(&__write);                                   \
		}                                                                     \
	} while (0)

#endif /* KTAPE_BUILTIN_H */
