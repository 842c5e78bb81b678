// SPDX-License-Identifier: GPL-2.0-or-later
/* Applies a list of patterns and a filter to a channel, once all of both has been checked. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/control.h"
#include "lib/filter.h"
#include "lib/modules.h"
#include "lib/select.h"

#define USER_PREFIX "user:"

static const char default_patterns[] =
	"sched_switch sched_waking sched_wakeup sched_wakeup_new sched_migrate_task\n"
	"sched_process_fork sched_process_exec sched_process_exit sched_process_free\n"
	"irq_handler_entry irq_handler_exit softirq_entry softirq_exit softirq_raise\n"
	"syscalls:* " KTAPE_ALL_USER_EVENTS;

struct rule {
	char pattern[KTAPE_PATTERN_SIZE];
	size_t offset; /* of the pattern in the list */
	bool enables;
	bool is_pending;
	struct ktape_listed_event *events; /* that it matches now */
};

struct plan {
	int fd;
	uint32_t channel;
	bool is_default;
	struct rule *rules;
	size_t nr_rules;
	struct filter *filter; /* or NULL */
	struct filter_targets targets; /* the events are collected only for a filter */
	struct ktape_message *message;
};

static int out_of_memory(const struct plan *plan)
{
	return ktape_refuse(plan->message, -ENOMEM, "out of memory");
}

static int add_rule(struct plan *plan, const char *list, size_t offset, size_t end)
{
	struct rule rule = { .enables = list[offset] != '!' }, *rules;

	offset += !rule.enables;
	rule.is_pending = list[offset] == '+';
	rule.offset = offset + rule.is_pending;
	if (rule.offset == end)
		return ktape_refuse(plan->message, -EINVAL,
				    "'!' and '+' go right before a pattern, as in '!sched_waking'");
	if (end - rule.offset >= sizeof(rule.pattern))
		return ktape_refuse(
			plan->message, -ENAMETOOLONG,
			"the pattern '%.20s...' has more than %zu characters; shorten it with a *",
			list + rule.offset, sizeof(rule.pattern) - 1);
	memcpy(rule.pattern, list + rule.offset, end - rule.offset);

	rules = reallocarray(plan->rules, plan->nr_rules + 1, sizeof(*rules));
	if (!rules)
		return out_of_memory(plan);
	plan->rules = rules;
	rules[plan->nr_rules++] = rule;
	return 0;
}

static int split(struct plan *plan, const char *list)
{
	for (size_t at = 0, end;; at = end) {
		int err;

		at += strspn(list + at, KTAPE_PATTERN_SEPARATORS);
		if (!list[at])
			return 0;
		end = at + strcspn(list + at, KTAPE_PATTERN_SEPARATORS);
		err = add_rule(plan, list, at, end);
		if (err)
			return err;
	}
}

/* Is the pattern's group named after a module that has yet to bring any events? */
static bool awaits_module(const struct plan *plan, const struct rule *rule)
{
	char group[KTAPE_PATTERN_SIZE];
	struct ktape_listed_event *events;
	int count;

	snprintf(group, sizeof(group), "%.*s", (int)strcspn(rule->pattern, ":"), rule->pattern);
	count = ktape_describe(plan->fd, plan->channel, group, &events);
	free(events);
	if (count || !ktape_module_is_dormant(group))
		return false;
	if (rule->enables)
		ktape_words_add_line(plan->message,
				     "the module %s is not loaded; '%s' takes effect when it is",
				     group, rule->pattern);
	return true;
}

static int look_up(struct plan *plan, struct rule *rule)
{
	const bool is_user = !strncmp(rule->pattern, USER_PREFIX, strlen(USER_PREFIX));
	const int count = ktape_describe(plan->fd, plan->channel, rule->pattern, &rule->events);

	if (count < 0)
		return ktape_refuse(plan->message, count, "cannot look up '%s': %s", rule->pattern,
				    strerror(-count));
	/* The defaults do without what a kernel lacks, and leave no name in a filter unchecked. */
	if (plan->is_default) {
		rule->is_pending = !count;
		return 0;
	}
	if (!count && !is_user && !rule->is_pending) {
		/* An exception to events that are yet to come cannot match anything either. */
		rule->is_pending =
			(!rule->enables && plan->targets.awaited) || awaits_module(plan, rule);
		if (!rule->is_pending)
			return ktape_refuse_at(plan->message, KTAPE_INPUT_PATTERNS, rule->offset,
					       -ENOENT, "no event matches '%s'", rule->pattern);
	}
	if (rule->enables && (!count || (is_user && strpbrk(rule->pattern, "*?["))))
		plan->targets.awaited = rule->pattern;
	return 0;
}

/* Adds the rule's events to the targets, or takes them out. */
static int update_targets(struct plan *plan, const struct rule *rule)
{
	struct filter_targets *targets = &plan->targets;
	const struct ktape_listed_event **events;
	size_t nr_earlier = targets->count;

	for (const struct ktape_listed_event *event = rule->events; event; event = event->next) {
		size_t i = 0;

		while (i < nr_earlier && strcmp(targets->events[i]->name, event->name))
			i++;
		if (i < nr_earlier && !rule->enables) {
			targets->events[i] = targets->events[--targets->count];
			nr_earlier--;
		} else if (i == nr_earlier && rule->enables) {
			events = reallocarray(targets->events, targets->count + 1, sizeof(*events));
			if (!events)
				return out_of_memory(plan);
			targets->events = events;
			events[targets->count++] = event;
		}
	}
	return 0;
}

static int make_plan(struct plan *plan, const char *patterns, const char *filter)
{
	int err;

	ktape_words_clear(plan->message);
	if (filter) {
		plan->filter = malloc(sizeof(*plan->filter));
		if (!plan->filter)
			return out_of_memory(plan);
		err = ktape_filter_parse(plan->filter, filter, plan->message);
		if (err)
			return err;
	}
	plan->is_default = !patterns;
	err = split(plan, patterns ?: default_patterns);
	for (size_t i = 0; !err && i < plan->nr_rules; i++) {
		err = look_up(plan, &plan->rules[i]);
		if (!err && filter)
			err = update_targets(plan, &plan->rules[i]);
	}
	if (err || !filter)
		return err;
	return ktape_filter_check(plan->filter, &plan->targets, plan->message);
}

static void free_plan(struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_rules; i++)
		free(plan->rules[i].events);
	free(plan->rules);
	free(plan->targets.events);
	free(plan->filter);
}

/* Returns the file of the program. */
static int load_filter(const struct plan *plan)
{
	struct bpf_insn *insns;
	const int count = ktape_filter_emit(plan->filter, &insns);
	int fd;

	if (count < 0)
		return out_of_memory(plan);
	fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "ktape_filter", "GPL", insns, count, NULL);
	fd = fd < 0 ? -errno : fd;
	free(insns);
	if (fd >= 0)
		return fd;
	return ktape_refuse(
		plan->message, fd,
		"cannot load the filter: %s; it needs CONFIG_BPF_EVENTS, and permission to call bpf()",
		strerror(-fd));
}

static int apply(const struct plan *plan, const struct rule *rule, int program)
{
	struct ktape_event_switch request = {
		.channel = plan->channel,
		.enable = rule->enables,
		.flags = rule->is_pending ? KTAPE_SWITCH_PENDING : 0,
	};
	int err;

	if (plan->filter && rule->enables) {
		request.flags |= KTAPE_SWITCH_FILTER;
		request.filter = program;
		request.nr_operands = plan->filter->nr_operands;
		request.operands = (uintptr_t)plan->filter->operands;
	}
	err = ktape_switch_pattern(plan->fd, rule->pattern, &request);
	if (!err)
		return 0;
	return ktape_refuse(plan->message, err, "cannot %s '%s': %s",
			    rule->enables ? "enable" : "disable", rule->pattern, strerror(-err));
}

static int carry_out(const struct plan *plan)
{
	const int program = plan->filter ? load_filter(plan) : 0;
	int err = 0;

	if (program < 0)
		return program;
	for (size_t i = 0; !err && i < plan->nr_rules; i++)
		err = apply(plan, &plan->rules[i], program);
	if (plan->filter)
		close(program);
	return err;
}

int ktape_channel_select(int session, uint32_t channel, const char *patterns, const char *filter,
			 struct ktape_message *message)
{
	struct plan plan = { .fd = session, .channel = channel, .message = message };
	const int err = make_plan(&plan, patterns, filter) ?: carry_out(&plan);

	free_plan(&plan);
	return err;
}

int ktape_select_check(int device, const char *patterns, const char *filter,
		       struct ktape_message *message)
{
	struct plan plan = { .fd = device, .message = message };
	const int err = make_plan(&plan, patterns, filter);

	free_plan(&plan);
	return err;
}
