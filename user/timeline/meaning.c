// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/alloc.h"
#include "base/array.h"
#include "timeline/meaning.h"

#define FUNCTION_PREFIX "function:"

/* A field's name follows $ for a text, # for an integer, or ? for an integer that may be absent. */
static const struct {
	const char *name;
	enum role role;
	const char *fields[MAX_ROLE_FIELDS];
} known_events[] = {
	{ "sched_switch",
	  ROLE_SWITCH,
	  { "$prev_comm", "#prev_tid", "#prev_state", "$next_comm", "#next_tid", "?prev_prio",
	    "?next_prio" } },
	{ "sched_waking", ROLE_WAKING, { "$comm", "#tid", "?target_cpu" } },
	{ "sched_wakeup", ROLE_WAKEUP, { "$comm", "#tid", "?target_cpu" } },
	{ "sched_wakeup_new", ROLE_WAKEUP, { "$comm", "#tid", "?target_cpu" } },
	{ "sched_migrate_task", ROLE_MIGRATE, { "$comm", "#tid", "#dest_cpu" } },
	{ "sched_process_fork", ROLE_FORK, { "$child_comm", "#child_tid", "?child_pid" } },
	{ "lttng_statedump_process_state", ROLE_TASK, { "$name", "#tid", "?pid" } },
	{ "sched_process_exec", ROLE_EXEC, { "$filename", "#tid" } },
	{ "sched_process_exit", ROLE_EXIT, { "$comm", "#tid" } },
	{ "irq_handler_entry", ROLE_IRQ, { "$name", "#irq" } },
	{ "irq_handler_exit", ROLE_IRQ_EXIT, {} },
	{ "softirq_entry", ROLE_SOFTIRQ, { "#vec" } },
	{ "irq_softirq_entry", ROLE_SOFTIRQ, { "#vec" } },
	{ "softirq_exit", ROLE_SOFTIRQ_EXIT, {} },
	{ "irq_softirq_exit", ROLE_SOFTIRQ_EXIT, {} },
	{ "softirq_raise", ROLE_DETAIL, {} },
	{ "mark", ROLE_MARK, { "$text" } },
	{ "custom_event", ROLE_MARK, { "$text" } },
	{ "OHx", ROLE_RUN, {} },
	{ "OHr", ROLE_RUN, {} },
	{ "OHp", ROLE_PAUSE, {} },
	{ "OHc", ROLE_PAUSE, {} },
	{ "OHe", ROLE_END, {} },
	{ "OAs", ROLE_MOVE, {} },
	{ "OHw", ROLE_DETAIL, {} },
	{ "KCO", ROLE_PREEMPT, {} },
	{ "KCI", ROLE_RESUME, {} },
	{ "OM[", ROLE_PUSH, { "$label", "$title", "#value" } },
	{ "OM]", ROLE_POP, { "$label", "$title", "#value" } },
	{ "OM=", ROLE_SET, { "$label", "$title", "#value" } },
};

static int find_field(const struct type *type, const char *field)
{
	const int index = type_find(type, field + 1);

	if (*field != '$')
		return type_find_integer(type, field + 1);
	return index >= 0 && type_is_text(type->members[index].type) ? index : -1;
}

static bool find_known(struct meaning *meaning, const struct event_class *class)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const char *const *fields = known_events[i].fields;

		if (strcmp(class->name, known_events[i].name))
			continue;
		for (int field = 0; field < MAX_ROLE_FIELDS && fields[field]; field++) {
			meaning->fields[field] = find_field(class->payload, fields[field]);
			if (meaning->fields[field] < 0 && *fields[field] != '?')
				return false;
		}
		meaning->role = known_events[i].role;
		return true;
	}
	return false;
}

static const char *after(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) ? NULL : name + strlen(prefix);
}

static const char *syscall_of(const char *name)
{
	name = after(name, "compat_") ?: name;
	return after(name, "sys_") ?: after(name, "syscall_entry_");
}

static bool has_class(struct pool *pool, const char *prefix, const char *name, const char *suffix)
{
	char *text = format_text("%s%s%s", prefix, name, suffix);
	const bool found = pool_find_name(pool, text, strlen(text), false);

	free(text);
	return found;
}

static void find_syscall(struct meaning *meaning, const char *name, struct pool *pool)
{
	const char *entered = syscall_of(name);
	const char *left = after(name, "exit_syscall_") ?:
				   after(after(name, "compat_") ?: name, "syscall_exit_");

	if (!entered && !left)
		return;
	meaning->is_syscall = true;
	meaning->name = pool_name(pool, entered ?: left);
	meaning->role = entered ? ROLE_CALL : ROLE_RETURN;
}

static void find_function(struct meaning *meaning, const char *label, const struct stream *stream)
{
	static const char *const endings[] = { "_entry", "_return", "_tail_exit" };
	struct pool *pool = &stream->trace->set->pool;

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		const size_t length = strlen(label) - strlen(endings[i]);

		if (strlen(label) < strlen(endings[i]) || strcmp(label + length, endings[i]))
			continue;
		meaning->name = pool_find_name(pool, label, length, true);
		/* An entry that no return will follow is only a moment. */
		if (i || has_class(pool, FUNCTION_PREFIX, meaning->name, "_return"))
			meaning->role = i ? ROLE_RETURN : ROLE_CALL;
		meaning->is_syscall = stream->is_per_thread && syscall_of(meaning->name);
		if (meaning->is_syscall)
			meaning->name = pool_name(pool, syscall_of(meaning->name));
	}
}

static void find_contexts(struct meaning *meaning, const struct stream *stream)
{
	/* Where the kernel's events give the threads, ids from another namespace would mislead. */
	const bool takes_virtual = !stream->channel->has_switches;
	const char *const names[NR_CONTEXTS][2] = {
		[CONTEXT_TID] = { "#tid", takes_virtual ? "#vtid" : "#tid" },
		[CONTEXT_PID] = { "#pid", takes_virtual ? "#vpid" : "#pid" },
		[CONTEXT_CPU] = { "#cpu_id", "#cpu_id" },
		[CONTEXT_COMM] = { "$comm", "$procname" },
	};

	for (enum context context = 0; context < NR_CONTEXTS; context++) {
		int index = find_field(stream->context, names[context][0]);

		index = index < 0 ? find_field(stream->context, names[context][1]) : index;
		meaning->contexts[context] = index;
		meaning->has_contexts |= index >= 0;
	}
}

struct meaning meaning_of(const struct event_class *class, const struct stream *stream)
{
	const char *label = after(class->name, FUNCTION_PREFIX);
	struct meaning meaning = { .role = ROLE_NONE };

	find_contexts(&meaning, stream);
	if (label)
		find_function(&meaning, label, stream);
	else if (!find_known(&meaning, class))
		find_syscall(&meaning, class->name, &stream->trace->set->pool);
	if (meaning.role == ROLE_NONE && strstr(class->name, "statedump"))
		meaning.role = ROLE_STATE_DUMP;
	return meaning;
}
