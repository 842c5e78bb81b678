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

/*
 * An event on its way straight into the ring. Each function below that is not inline ends the
 * write, so a probe needs nothing after calling one. It then saves no register, and has no frame.
 * All work in any context, NMI included.
 */
struct ktape_write {
	struct ktape_ring *ring; /* if it has been entered */
	void *payload;
};

void ktape_direct_settle(struct ktape_ring *ring);
void ktape_direct_end_slowly(const struct ktape_hook *hook, u32 id, const void *record, u32 size,
			     const struct task_struct *subject, struct ktape_ring *entered);
void ktape_direct_end_word(const struct ktape_hook *hook, u32 id, u64 word, u32 size,
			   struct ktape_ring *entered);

static __always_inline bool ktape_direct_passes(const struct ktape_hook *hook, unsigned long gate)
{
	return likely(!gate) || (gate == BIT(KTAPE_GATE_FOLLOW) &&
				 ktape_audience_surely_has(hook->sink->audience, current));
}

/**
 * ktape_direct_begin() - start writing an event on this CPU
 * @write: filled in
 * @hook: the probe's first argument
 * @id: its CTF id
 * @size: the bytes of its payload, at most %KTAPE_MIN_EVENT_SIZE
 *
 * Return: true if the caller must fill in @write->payload and call ktape_direct_end().
 * Otherwise it must give the payload to ktape_direct_end_slowly().
 */
static __always_inline bool ktape_direct_begin(struct ktape_write *write,
					       const struct ktape_hook *hook, u32 id, u32 size)
{
	struct ktape_stream *stream;

	preempt_disable_notrace();
	stream = raw_cpu_ptr(READ_ONCE(hook->direct));
	write->ring = NULL;
	if (unlikely(!ktape_direct_passes(hook, READ_ONCE(stream->gate)) ||
		     !ktape_ring_enter_alone(&stream->ring)))
		return false;
	write->ring = &stream->ring;
	return likely(ktape_ctf_try_reserve(write->ring, ktape_counter_read(), id, size,
					    &write->payload));
}

static __always_inline void ktape_direct_end(const struct ktape_write *write)
{
	if (ktape_ring_leave(write->ring))
		ktape_direct_settle(write->ring);
	else
		preempt_enable_notrace();
}

/* Ends a write that got no room. @fill gets the payload's address, and then the other arguments. */
#define ktape_direct_fill_slowly(entered, hook, subject, id, size, fill, ...)         \
	do {                                                                          \
		u64 __record[KTAPE_MIN_EVENT_SIZE / sizeof(u64)] KTAPE_UNINITIALIZED; \
                                                                                      \
		fill((void *)__record, __VA_ARGS__);                                  \
		ktape_direct_end_slowly(hook, id, __record, size, subject, entered);  \
	} while (0)

/* A whole write. @subject is a task that the event is about besides the current one, or NULL. */
#define ktape_direct_write(hook, subject, id, size, fill, ...)                                \
	do {                                                                                  \
		struct ktape_write __write KTAPE_UNINITIALIZED;                               \
                                                                                              \
		if (ktape_direct_begin(&__write, hook, id, size)) {                           \
			fill(__write.payload, __VA_ARGS__);                                   \
			ktape_direct_end(&__write);                                           \
		} else {                                                                      \
			ktape_direct_fill_slowly(__write.ring, hook, subject, id, size, fill, \
						 __VA_ARGS__);                                \
		}                                                                             \
	} while (0)

/* The same for a payload of at most eight bytes, whose @size is a constant. */
static __always_inline void ktape_direct_write_small(const struct ktape_hook *hook, u32 id,
						     const void *payload, u32 size)
{
	struct ktape_write write KTAPE_UNINITIALIZED;
	u64 word = 0;

	if (ktape_direct_begin(&write, hook, id, size)) {
		__builtin_memcpy(write.payload, payload, size);
		ktape_direct_end(&write);
	} else {
		__builtin_memcpy(&word, payload, size);
		ktape_direct_end_word(hook, id, word, size, write.ring);
	}
}

#endif /* KTAPE_BUILTIN_H */
