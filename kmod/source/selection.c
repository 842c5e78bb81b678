// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Matches users' patterns against the events, declares the chosen ones in the
 * metadata, and keeps attached exactly the probes that a running channel needs.
 */
#include <linux/glob.h>
#include <linux/slab.h>

#include "format/tsdl.h"
#include "source/selection.h"
#include "source/syscall.h"

#define SYSCALL_GROUP "syscalls"

/* An item is what can be switched: an event, by its id, or one edge of a system call slot. */
#define NR_ITEMS (KTAPE_NR_EVENTS + KTAPE_SYSCALL_EDGES * KTAPE_SYSCALL_SLOTS)
/* Likewise, a probe for each event and then one for each edge. */
#define NR_PROBES (KTAPE_NR_EVENTS + KTAPE_SYSCALL_EDGES)

struct ktape_selection {
	struct ktape_syscall_sink syscalls;
	struct ktape_textbuf *metadata;
	u32 channel;
	bool running;
	DECLARE_BITMAP(enabled, NR_ITEMS);
	DECLARE_BITMAP(declared, NR_ITEMS);
	DECLARE_BITMAP(attached, NR_PROBES);
};

struct item {
	const char *group;
	const char *name;
	const struct ktape_event *event; /* NULL for a system call */
	enum ktape_syscall_edge edge;
	unsigned int slot;
};

static const struct ktape_event_group *const groups[] = { &ktape_sched_events, &ktape_irq_events };
static const char *const edge_prefixes[] = { "sys_enter_", "sys_exit_" };

static unsigned int syscall_item(enum ktape_syscall_edge edge, unsigned int slot)
{
	return KTAPE_NR_EVENTS + edge * KTAPE_SYSCALL_SLOTS + slot;
}

/* Returns false if item @index stands for nothing. */
static bool get_item(unsigned int index, struct item *item)
{
	unsigned int group, i;

	if (index >= KTAPE_NR_EVENTS) {
		index -= KTAPE_NR_EVENTS;
		*item = (struct item){ .group = SYSCALL_GROUP };
		item->edge = index / KTAPE_SYSCALL_SLOTS;
		item->slot = index % KTAPE_SYSCALL_SLOTS;
		item->name = ktape_syscall_name(item->slot);
		return item->name;
	}
	for (group = 0; group < ARRAY_SIZE(groups); group++) {
		for (i = 0; i < groups[group]->nr_events; i++) {
			const struct ktape_event *event = &groups[group]->events[i];

			if (event->id == index) {
				*item = (struct item){ .group = groups[group]->name,
						       .name = event->probe.tracepoint,
						       .event = event };
				return true;
			}
		}
	}
	return false;
}

/*
 * A system call answers to the kernel's names, such as sys_enter_read, and to
 * its own. A bare glob skips the latter, or "sched_*" would bring sched_yield.
 */
static bool matches(const char *pattern, const struct item *item)
{
	const char *colon = strchr(pattern, ':');
	char text[KTAPE_PATTERN_SIZE];

	if (colon) {
		strscpy(text, pattern, min_t(size_t, colon - pattern + 1, sizeof(text)));
		if (!glob_match(text, item->group))
			return false;
		pattern = colon + 1;
	} else if (!strcmp(pattern, item->group)) {
		return true;
	}

	if (item->event)
		return glob_match(pattern, item->name);
	if (colon ? glob_match(pattern, item->name) : !strcmp(pattern, item->name))
		return true;
	/* "syscalls:*exit*" asks for calls by their own names, not for every exit. */
	if (colon && !str_has_prefix(pattern, "sys_"))
		return false;
	snprintf(text, sizeof(text), "%s%s", edge_prefixes[item->edge], item->name);
	return glob_match(pattern, text);
}

bool ktape_pattern_matches_any(const char *pattern)
{
	struct item item;
	unsigned int i;

	for (i = 0; i < NR_ITEMS; i++) {
		if (get_item(i, &item) && matches(pattern, &item))
			return true;
	}
	return false;
}

/* Most names have a slot in both rows, and are listed for the first. */
static bool repeats_a_name(const struct item *item)
{
	unsigned int slot;

	if (item->event || item->slot < KTAPE_SYSCALL_ROW)
		return false;
	for (slot = 0; slot < KTAPE_SYSCALL_ROW; slot++) {
		const char *name = ktape_syscall_name(slot);

		if (name && !strcmp(name, item->name))
			return true;
	}
	return false;
}

/* One "group:name" on each line, for every event. */
int ktape_event_list(struct ktape_textbuf *text)
{
	struct item item;
	unsigned int i;

	for (i = 0; i < syscall_item(KTAPE_SYSCALL_EXIT, 0); i++) {
		if (get_item(i, &item) && !repeats_a_name(&item) &&
		    ktape_text_add(text, "%s:%s\n", item.group, item.name))
			return -ENOMEM;
	}
	return 0;
}

static bool has_every_syscall(const struct ktape_selection *selection)
{
	struct item item;
	unsigned int i;

	for (i = KTAPE_NR_EVENTS; i < NR_ITEMS; i++) {
		if (get_item(i, &item) && !test_bit(i, selection->enabled))
			return false;
	}
	return true;
}

/* One pattern on each line; together they select what is enabled. */
int ktape_selection_list(const struct ktape_selection *selection, struct ktape_textbuf *text)
{
	const bool every_syscall = has_every_syscall(selection);
	struct item item;
	unsigned int i;

	for_each_set_bit(i, selection->enabled, every_syscall ? KTAPE_NR_EVENTS : NR_ITEMS) {
		const char *prefix = "";

		if (!get_item(i, &item) || repeats_a_name(&item))
			continue;
		if (!item.event) {
			if (!test_bit(syscall_item(!item.edge, item.slot), selection->enabled))
				prefix = edge_prefixes[item.edge];
			else if (item.edge == KTAPE_SYSCALL_EXIT)
				continue;
		}
		if (ktape_text_add(text, "%s:%s%s\n", item.group, prefix, item.name))
			return -ENOMEM;
	}
	return every_syscall ? ktape_text_add(text, SYSCALL_GROUP ":*\n") : 0;
}

/* Returns probe @index, and says whether any enabled item needs it. */
static const struct ktape_probe *get_probe(const struct ktape_selection *selection,
					   unsigned int index, bool *needed)
{
	unsigned int first, end;
	struct item item;

	if (index < KTAPE_NR_EVENTS) {
		*needed = test_bit(index, selection->enabled);
		return get_item(index, &item) ? &item.event->probe : NULL;
	}
	index -= KTAPE_NR_EVENTS;
	first = syscall_item(index, 0);
	end = first + KTAPE_SYSCALL_SLOTS;
	*needed = find_next_bit(selection->enabled, end, first) < end;
	return &ktape_syscall_probes[index];
}

static int update_probes(struct ktape_selection *selection)
{
	unsigned int i;

	/* One pointer serves both kinds of probe. */
	BUILD_BUG_ON(offsetof(struct ktape_syscall_sink, sink));

	for (i = 0; i < NR_PROBES; i++) {
		bool needed;
		const struct ktape_probe *probe = get_probe(selection, i, &needed);

		needed &= selection->running;
		if (needed == test_bit(i, selection->attached))
			continue;
		if (needed) {
			const int err = ktape_probe_attach(probe, &selection->syscalls);

			if (err)
				return err;
		} else {
			ktape_probe_detach(probe, &selection->syscalls);
		}
		__assign_bit(i, selection->attached, needed);
	}
	return 0;
}

static int declare(struct ktape_selection *selection, const struct item *item)
{
	if (!item->event)
		return ktape_syscall_declare(selection->metadata, selection->channel, item->slot,
					     item->edge);
	return ktape_tsdl_add_event(selection->metadata, selection->channel, item->event->id, "",
				    item->name, item->event->fields);
}

/* An event is in the metadata before any probe can write it. */
int ktape_selection_switch(struct ktape_selection *selection, const char *pattern, bool enable)
{
	int err = -ENOENT;
	struct item item;
	unsigned int i;

	for (i = 0; i < NR_ITEMS; i++) {
		if (!get_item(i, &item) || !matches(pattern, &item))
			continue;
		err = enable && !test_bit(i, selection->declared) ? declare(selection, &item) : 0;
		if (err)
			break;
		if (enable)
			__set_bit(i, selection->declared);
		__assign_bit(i, selection->enabled, enable);
		if (!item.event)
			ktape_syscall_switch(&selection->syscalls, item.slot, item.edge, enable);
	}
	return update_probes(selection) ?: err;
}

/* Stopping cannot fail. The caller then waits with ktape_probes_wait(). */
int ktape_selection_run(struct ktape_selection *selection, bool run)
{
	selection->running = run;
	return update_probes(selection);
}

struct ktape_selection *ktape_selection_create(const struct ktape_channel *channel,
					       const struct ktape_scope *scope,
					       struct ktape_textbuf *metadata)
{
	struct ktape_selection *selection = kzalloc(sizeof(*selection), GFP_KERNEL);

	if (!selection || ktape_tsdl_add_stream(metadata, channel->id)) {
		kfree(selection);
		return NULL;
	}
	selection->syscalls.sink.streams = channel->streams;
	selection->syscalls.sink.scope = scope;
	selection->metadata = metadata;
	selection->channel = channel->id;
	return selection;
}

void ktape_selection_free(struct ktape_selection *selection)
{
	kfree(selection);
}
