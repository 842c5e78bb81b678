// SPDX-License-Identifier: GPL-2.0-or-later
/* Interrupt and soft interrupt events. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "source/builtin.h"

#define MAX_NAME_LENGTH 255

struct handler_entry_event {
	s32 irq;
	char name[MAX_NAME_LENGTH + 1];
} __packed;

static const struct ktape_field handler_entry_fields[] = {
	KTAPE_INTEGER_FIELD("irq", struct handler_entry_event, irq, 0),
	KTAPE_STRING_FIELD("name", struct handler_entry_event, name, ARRAY, 0),
};

static noinline void write_long_entry(const struct ktape_hook *hook, int irq, const char *name)
{
	struct handler_entry_event event = { .irq = irq };

	strscpy(event.name, name, sizeof(event.name));
	preempt_disable_notrace();
	ktape_write(hook, &event, sizeof(event));
	preempt_enable_notrace();
}

static __always_inline void put_entry(void *to, s32 irq, const char *name, size_t length)
{
	char *own_name = to + offsetof(struct handler_entry_event, name);

	put_unaligned(irq, (s32 *)to);
	memcpy(own_name, name, length);
	own_name[length] = '\0';
}

static void probe_handler_entry(void *hook, int irq, struct irqaction *action)
{
	const char *name = action->name ?: "";
	const size_t length = strnlen(name, MAX_NAME_LENGTH);
	const u32 size = offsetof(struct handler_entry_event, name) + length + 1;

	if (unlikely(size > KTAPE_MIN_EVENT_SIZE))
		write_long_entry(hook, irq, name);
	else
		ktape_direct_write(hook, NULL, KTAPE_EVENT_IRQ_HANDLER_ENTRY, size, put_entry, irq,
				   name, length);
}

struct handler_exit_event {
	s32 irq;
	u8 ret;
} __packed;

static const struct ktape_field handler_exit_fields[] = {
	KTAPE_INTEGER_FIELD("irq", struct handler_exit_event, irq, 0),
	KTAPE_INTEGER_FIELD("ret", struct handler_exit_event, ret, 0),
};

static void probe_handler_exit(void *hook, int irq, struct irqaction *action, int ret)
{
	const struct handler_exit_event event = { irq, ret };

	ktape_direct_write_small(hook, KTAPE_EVENT_IRQ_HANDLER_EXIT, &event, sizeof(event));
}

static const struct ktape_field softirq_fields[] = { { .name = "vec", .size = sizeof(u8) } };

static void write_softirq(void *hook, u32 id, u8 vec)
{
	ktape_direct_write_small(hook, id, &vec, sizeof(vec));
}

static void probe_softirq_entry(void *hook, unsigned int vec)
{
	write_softirq(hook, KTAPE_EVENT_SOFTIRQ_ENTRY, vec);
}

static void probe_softirq_exit(void *hook, unsigned int vec)
{
	write_softirq(hook, KTAPE_EVENT_SOFTIRQ_EXIT, vec);
}

static void probe_softirq_raise(void *hook, unsigned int vec)
{
	write_softirq(hook, KTAPE_EVENT_SOFTIRQ_RAISE, vec);
}

static const struct ktape_builtin events[] = {
	KTAPE_BUILTIN(IRQ_HANDLER_ENTRY, irq_handler_entry, probe_handler_entry,
		      handler_entry_fields),
	KTAPE_BUILTIN(IRQ_HANDLER_EXIT, irq_handler_exit, probe_handler_exit, handler_exit_fields),
	KTAPE_BUILTIN(SOFTIRQ_ENTRY, softirq_entry, probe_softirq_entry, softirq_fields),
	KTAPE_BUILTIN(SOFTIRQ_EXIT, softirq_exit, probe_softirq_exit, softirq_fields),
	KTAPE_BUILTIN(SOFTIRQ_RAISE, softirq_raise, probe_softirq_raise, softirq_fields),
};

const struct ktape_builtin_group ktape_irq_events = { "irq", events, ARRAY_SIZE(events) };
