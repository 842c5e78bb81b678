// SPDX-License-Identifier: GPL-2.0-or-later
/* Interrupt and soft interrupt events. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "source/event.h"

#define MAX_NAME_LENGTH 255

struct handler_entry_event {
	s32 irq;
	char name[];
} __packed;

static void probe_handler_entry(void *sink, int irq, struct irqaction *action)
{
	const char *name = action->name ?: "";
	const size_t length = strnlen(name, MAX_NAME_LENGTH);
	struct handler_entry_event *event;
	struct ktape_write write;

	if (!ktape_event_begin(&write, sink, NULL, KTAPE_EVENT_IRQ_HANDLER_ENTRY,
			       sizeof(*event) + length + 1))
		return;
	event = write.payload;
	event->irq = irq;
	ktape_event_put_string(event->name, name, length);
	ktape_event_end(&write);
}

static void probe_handler_exit(void *sink, int irq, struct irqaction *action, int ret)
{
	const struct {
		s32 irq;
		u8 ret;
	} __packed event = { irq, ret };

	ktape_event_emit(sink, KTAPE_EVENT_IRQ_HANDLER_EXIT, event);
}

static void probe_softirq_entry(void *sink, unsigned int vec)
{
	ktape_event_emit(sink, KTAPE_EVENT_SOFTIRQ_ENTRY, (u8)vec);
}

static void probe_softirq_exit(void *sink, unsigned int vec)
{
	ktape_event_emit(sink, KTAPE_EVENT_SOFTIRQ_EXIT, (u8)vec);
}

static void probe_softirq_raise(void *sink, unsigned int vec)
{
	ktape_event_emit(sink, KTAPE_EVENT_SOFTIRQ_RAISE, (u8)vec);
}

static const struct ktape_event events[] = {
	{ KTAPE_EVENT_IRQ_HANDLER_ENTRY, KTAPE_PROBE(irq_handler_entry, probe_handler_entry),
	  "s32 _irq; string _name;" },
	{ KTAPE_EVENT_IRQ_HANDLER_EXIT, KTAPE_PROBE(irq_handler_exit, probe_handler_exit),
	  "s32 _irq; u8 _ret;" },
	{ KTAPE_EVENT_SOFTIRQ_ENTRY, KTAPE_PROBE(softirq_entry, probe_softirq_entry), "u8 _vec;" },
	{ KTAPE_EVENT_SOFTIRQ_EXIT, KTAPE_PROBE(softirq_exit, probe_softirq_exit), "u8 _vec;" },
	{ KTAPE_EVENT_SOFTIRQ_RAISE, KTAPE_PROBE(softirq_raise, probe_softirq_raise), "u8 _vec;" },
};

const struct ktape_event_group ktape_irq_events = { "irq", events, ARRAY_SIZE(events) };
