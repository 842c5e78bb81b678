/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that have probes of their own, and how such a probe writes. */
#ifndef KTAPE_EVENT_H
#define KTAPE_EVENT_H

#include "format/ctf.h"
#include "ring/channel.h"
#include "source/scope.h"
#include "source/tracepoint.h"

/* CTF event ids. System calls take the ids from KTAPE_NR_EVENTS upwards. */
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
	KTAPE_NR_EVENTS,
};

struct ktape_event {
	enum ktape_event_id id;
	struct ktape_probe probe; /* the tracepoint's name is the event's */
	const char *fields; /* TSDL */
};

struct ktape_event_group {
	const char *name;
	const struct ktape_event *events;
	unsigned int nr_events;
};

extern const struct ktape_event_group ktape_sched_events, ktape_irq_events;

/* What each probe gets as its first argument. */
struct ktape_sink {
	struct ktape_stream __percpu *streams;
	const struct ktape_scope *scope; /* if the streams have KTAPE_GATE_FOLLOW */
};

/*
 * An event being written. Probes keep it in registers, so it never leaves the
 * functions below.
 */
struct ktape_write {
	struct ktape_ring *ring;
	void *payload;
	unsigned int level;
};

void *ktape_event_begin_slow(const struct ktape_sink *sink, const struct task_struct *subject,
			     u32 id, u32 size);

static __always_inline void ktape_event_end(const struct ktape_write *write)
{
	ktape_ring_commit(write->ring, write->level);
	preempt_enable_notrace();
}

/**
 * ktape_event_begin() - start writing an event on this CPU
 * @write: filled in
 * @sink: the probe's first argument
 * @subject: a task that the event is about, besides the current one, or NULL
 * @id: its CTF id
 * @size: the bytes of its payload
 *
 * Context: Any, NMI included.
 * Return: true if the caller must fill in @write->payload and call ktape_event_end().
 */
static __always_inline bool ktape_event_begin(struct ktape_write *write,
					      const struct ktape_sink *sink,
					      const struct task_struct *subject, u32 id, u32 size)
{
	struct ktape_stream *stream;

	preempt_disable_notrace();
	stream = raw_cpu_ptr(sink->streams);
	write->ring = &stream->ring;
	if (likely(!READ_ONCE(stream->gate))) {
		write->level = ktape_ring_enter(write->ring);
		if (likely(!write->level && ktape_ctf_try_reserve(write->ring, ktape_counter_read(),
								  id, size, &write->payload)))
			return true;
		ktape_ring_commit(write->ring, write->level);
	}

	write->level = READ_ONCE(write->ring->nesting);
	write->payload = ktape_event_begin_slow(sink, subject, id, size);
	if (!write->payload)
		preempt_enable_notrace();
	return write->payload;
}

/* Writes an event whose payload is the object @value, of a constant size. */
#define ktape_event_emit(sink, id, value)                                             \
	do {                                                                          \
		const typeof(value) __value = (value);                                \
		struct ktape_write __write;                                           \
                                                                                      \
		if (ktape_event_begin(&__write, sink, NULL, id, sizeof(__value))) {   \
			__builtin_memcpy(__write.payload, &__value, sizeof(__value)); \
			ktape_event_end(&__write);                                    \
		}                                                                     \
	} while (0)

/* Fills @length + 1 bytes, where @length came from strnlen(). */
static __always_inline void ktape_event_put_string(char *to, const char *from, size_t length)
{
	memcpy(to, from, length);
	to[length] = '\0';
}

#endif /* KTAPE_EVENT_H */
