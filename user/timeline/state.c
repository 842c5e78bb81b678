// SPDX-License-Identifier: GPL-2.0-or-later
/* The tree of values that a trace's state rules build. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "../../kmod/format/state_rules.h"
#include "base/alloc.h"
#include "base/array.h"
#include "timeline/print.h"
#include "timeline/reports.h"
#include "timeline/rules.h"
#include "trace/driver.h"

#define MAX_NODES (1 << 20)
#define MAX_TEXT_MEMORY (32 << 20)
#define MAX_TEXT 4096

/* For traces that bring no rules, after ktape's own. */
static const char *const foreign_rules[] = {
	"irq_softirq_entry: cpu[cpu]/softirq = vec",
	"irq_softirq_exit: cpu[cpu]/softirq = none",
	"syscall_entry_*: thread[cpu[cpu]/thread]/syscall = event",
	"syscall_exit_*: thread[cpu[cpu]/thread]/syscall = none",
	"compat_syscall_entry_*: thread[cpu[cpu]/thread]/syscall = event",
	"compat_syscall_exit_*: thread[cpu[cpu]/thread]/syscall = none",
	"OHx: thread[tid]/state = 'running'",
	"OHx: thread[tid]/cpu = cpu",
	"OHr: thread[tid]/state = 'running'",
	"OHp: thread[tid]/state = 'paused'",
	"OHc: thread[tid]/state = 'cooling'",
	"OHw: thread[tid]/state = 'warming'",
	"OHe: thread[tid] = none",
	"OAs: thread[tid]/cpu = cpu",
	"OM=: thread[tid]/mark[type] = value",
};

enum atom_kind {
	ATOM_NONE,
	ATOM_SIGNED,
	ATOM_UNSIGNED,
	ATOM_ADDRESS,
	ATOM_TEXT,
};

struct atom {
	enum atom_kind kind;
	union {
		uint64_t number;
		const char *text;
	};
};

struct node {
	const char *name;
	struct atom index;
	struct atom value;
	void *children; /* a tree of tsearch() */
};

struct rule_list {
	struct rule *rules;
	size_t count;
	bool is_set;
};

struct state {
	struct walk *walk;
	struct out *out;
	struct pool pool;
	struct node *roots; /* by host */
	struct rule current; /* has the path of a CPU's thread */
	struct rule_list *by_trace;
	struct rule_list *by_class;
	size_t nr_classes;
	bool is_full;
	bool has_applied;

	const char *host; /* these are for printing */
	const struct node *path[MAX_PATH_STEPS];
	unsigned int depth;
	bool has_printed;
};

/* tdestroy() has no way to pass it. */
static size_t nr_nodes;

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left, *b = right;
	const struct atom *x = &a->index, *y = &b->index;

	if (a->name != b->name)
		return strcmp(a->name, b->name);
	if (!x->kind != !y->kind || (x->kind == ATOM_TEXT) != (y->kind == ATOM_TEXT))
		return x->kind < y->kind ? -1 : 1;
	return x->kind == ATOM_TEXT ? strcmp(x->text, y->text) :
				      (x->number > y->number) - (x->number < y->number);
}

static void free_node(void *node)
{
	tdestroy(((struct node *)node)->children, free_node);
	free(node);
	nr_nodes--;
}

static struct atom text_atom(struct state *state, const char *text, size_t length)
{
	const char *kept = pool_find_name(&state->pool, text, MIN(length, MAX_TEXT),
					  state->pool.size < MAX_TEXT_MEMORY);

	state->is_full |= !kept;
	return (struct atom){ ATOM_TEXT, .text = kept ?: "?" };
}

static struct atom id_atom(int32_t id)
{
	return (struct atom){ id == NO_ID ? ATOM_NONE : ATOM_SIGNED, .number = id };
}

static struct atom field_atom(struct state *state, const char *name)
{
	const struct machine *machine = &state->walk->machine;
	const struct value *payload = &machine->event->scopes[SCOPE_PAYLOAD], *value;
	int index;

	if (!strcmp(name, "cpu"))
		return id_atom(machine->cpu->number);
	if (!strcmp(name, "event"))
		return (struct atom){ ATOM_TEXT, .text = machine->event->class->name };
	index = type_find(payload->type, name);
	if (index < 0)
		return id_atom(strcmp(name, "tid") ? NO_ID : machine->task->id.tid);
	value = &payload->items[index];
	if (type_is_text(value->type))
		return text_atom(state, value->text, value->count);
	if (value->type->kind != TYPE_INTEGER)
		return (struct atom){};
	return (struct atom){ value->type->base == 16 ? ATOM_ADDRESS :
			      value->type->is_signed  ? ATOM_SIGNED :
							ATOM_UNSIGNED,
			      .number = value->u };
}

static struct atom evaluate(struct state *state, const struct term *term);

static struct node *add_child(struct state *state, struct node *parent, const struct node *key)
{
	struct node *node;

	state->is_full |= nr_nodes == MAX_NODES;
	if (nr_nodes == MAX_NODES)
		return NULL;
	node = or_exit(malloc(sizeof(*node)));
	*node = *key;
	or_exit(tsearch(node, &parent->children, compare_nodes));
	nr_nodes++;
	return node;
}

static struct node *find_node(struct state *state, const struct term *path, bool makes,
			      struct node **parent)
{
	struct node *node = &state->roots[state->walk->machine.cpu->host->index];

	for (uint32_t i = 0; node && i < path->nr_steps; i++) {
		struct node key = { .name = path->steps[i].name }, **found;

		if (path->steps[i].index)
			key.index = evaluate(state, path->steps[i].index);
		if (path->steps[i].index && !key.index.kind)
			return NULL;
		*parent = node;
		found = tfind(&key, &node->children, compare_nodes);
		node = found ? *found : makes ? add_child(state, node, &key) : NULL;
	}
	return node;
}

static struct atom evaluate(struct state *state, const struct term *term)
{
	const struct node *node;

	switch (term->kind) {
	case TERM_NUMBER:
		return (struct atom){ ATOM_SIGNED, .number = term->number };
	case TERM_WORD:
		return (struct atom){ ATOM_TEXT, .text = term->name };
	case TERM_FIELD:
		return field_atom(state, term->name);
	default:
		node = find_node(state, term, false, &(struct node *){ NULL });
		return node ? node->value : (struct atom){};
	}
}

static void apply(struct state *state, const struct rule *rule)
{
	const bool removes = rule->value->kind == TERM_FIELD && !strcmp(rule->value->name, "none");
	const struct atom value = removes ? (struct atom){} : evaluate(state, rule->value);
	struct node *parent = NULL;
	struct node *node =
		removes || value.kind ? find_node(state, rule->path, !removes, &parent) : NULL;

	state->has_applied = true;
	if (node && parent && removes) {
		tdelete(node, &parent->children, compare_nodes);
		free_node(node);
	} else if (node) {
		node->value = value;
	}
}

static void add_rule(struct rule_list *list, const struct rule *rule)
{
	list->rules = grow(list->rules, list->count, sizeof(*rule));
	list->rules[list->count++] = *rule;
}

static void parse_rules(struct state *state, struct trace *trace, struct rule_list *list,
			const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count && state->pool.size < MAX_TEXT_MEMORY / 2; i++) {
		struct rule rule;
		const char *fault = rule_parse(&rule, texts[i], &state->pool);

		if (fault)
			set_problem(trace->set, trace->path, NULL, 0,
				    "the state rule '%.200s' makes no sense from its byte %td on",
				    texts[i], fault - texts[i]);
		else
			add_rule(list, &rule);
	}
}

static void load_rules(struct state *state, struct trace *trace, struct rule_list *list)
{
	const struct setting *setting;
	unsigned int number = 0;
	char key[32];

	for (;; number++) {
		snprintf(key, sizeof(key), "state_rule_%u", number);
		setting = trace_setting(trace, key);
		if (!setting || !setting->text)
			break;
		parse_rules(state, trace, list, &setting->text, 1);
	}
	if (number)
		return;
	parse_rules(state, trace, list, ktape_state_rules, ARRAY_SIZE(ktape_state_rules));
	parse_rules(state, trace, list, foreign_rules, ARRAY_SIZE(foreign_rules));
}

static const struct rule_list *rules_for(struct state *state, const struct event *event)
{
	const struct trace_set *set = &state->walk->set;
	const char *name = event->class->name;
	const struct rule_list *all = state->by_trace;
	struct rule_list *list;

	for (; state->nr_classes <= event->class->index; state->nr_classes++) {
		state->by_class = grow(state->by_class, state->nr_classes, sizeof(*list));
		state->by_class[state->nr_classes] = (struct rule_list){};
	}
	list = &state->by_class[event->class->index];
	if (list->is_set)
		return list;
	list->is_set = true;
	while (set->traces[all - state->by_trace] != event->stream->trace)
		all++;
	for (const struct rule *rule = all->rules; rule && rule < all->rules + all->count; rule++) {
		if (rule->is_prefix ? strncmp(name, rule->event, strlen(rule->event)) :
				      strcmp(name, rule->event))
			continue;
		state->pool.size += 2 * sizeof(*rule);
		state->is_full |= state->pool.size >= MAX_TEXT_MEMORY;
		if (state->pool.size < MAX_TEXT_MEMORY)
			add_rule(list, rule);
	}
	return list;
}

static void print_atom(struct out *out, const struct atom *atom, bool is_key)
{
	const struct type *type = atom->kind == ATOM_SIGNED   ? &type_s64 :
				  atom->kind == ATOM_UNSIGNED ? &type_u64 :
								&type_x64;
	const struct value value = integer_value(type, atom->number);

	if (atom->kind == ATOM_TEXT)
		(is_key ? out_name : out_string)(out, atom->text);
	else if (is_key && atom->kind == ATOM_ADDRESS)
		out_format(out, "0x%" PRIx64, atom->number);
	else
		print_value(out, &value);
}

static void print_step(struct out *out, const struct node *node)
{
	out_text(out, node->name);
	if (!node->index.kind)
		return;
	out_char(out, '[');
	print_atom(out, &node->index, true);
	out_char(out, ']');
}

/* PATH = VALUE on a line, or as a member of one object. */
static void print_node(const void *entry, VISIT visit, void *data)
{
	const struct node *node = *(const struct node *const *)entry;
	struct state *state = data;
	struct out *out = state->out;
	const bool is_json = out->quoting != FOR_TERMINAL;

	if (visit != postorder && visit != leaf)
		return;
	state->path[state->depth++] = node;
	if (node->value.kind) {
		out_text(out, !is_json ? "" : state->has_printed ? ",\n  \"" : "\n  \"");
		if (state->host) {
			out_name(out, state->host);
			out_char(out, ':');
		}
		for (unsigned int i = 0; i < state->depth; i++) {
			out_text(out, i ? "/" : "");
			print_step(out, state->path[i]);
		}
		out_text(out, is_json ? "\": " : " = ");
		print_atom(out, &node->value, false);
		out_text(out, is_json ? "" : "\n");
		state->has_printed = true;
	}
	twalk_r(node->children, print_node, state);
	state->depth--;
}

static void print_state(struct state *state)
{
	const struct trace_set *set = &state->walk->set;
	const bool is_json = state->out->quoting != FOR_TERMINAL;

	out_text(state->out, is_json ? "{" : "");
	for (size_t i = 0; i < set->nr_hosts; i++) {
		state->host = set->nr_hosts > 1 ? set->hosts[i]->name : NULL;
		twalk_r(state->roots[i].children, print_node, state);
	}
	out_text(state->out, is_json ? "\n}\n" : "");
	out_flush(state->out);
	if (state->is_full)
		say("the state is too large to keep, and parts of it are missing");
	if (state->walk->nr_losses)
		say("events were lost before that time, so parts of the state may be out of date");
}

/* Until a CPU's first switch, the rules cannot know what the machine has foreseen. */
static void seed(struct state *state, const struct event *event)
{
	const struct cpu *cpu = state->walk->machine.cpu;
	struct node *parent, *node;

	if (cpu->slot || cpu->task->id.tid == NO_ID || !event->class->channel->has_switches)
		return;
	state->walk->machine.cpu->slot = true;
	node = find_node(state, state->current.path, true, &parent);
	if (node)
		node->value = id_atom(state->walk->machine.task->id.tid);
}

int report_state(struct walk *walk, struct out *out)
{
	struct trace_set *set = &walk->set;
	struct state state = { .walk = walk,
			       .out = out,
			       .roots = or_exit(calloc(set->nr_hosts + 1, sizeof(*state.roots))),
			       .by_trace =
				       or_exit(calloc(set->nr_traces, sizeof(*state.by_trace))) };
	const struct event *event = &walk->merge.event;
	enum item item;

	rule_parse(&state.current, "*: cpu[cpu]/thread = tid", &state.pool);
	for (size_t i = 0; i < set->nr_traces; i++)
		load_rules(&state, set->traces[i], &state.by_trace[i]);
	walk_start(walk, "reading");
	while ((item = walk_next(walk)) != ITEM_END) {
		const struct rule_list *list = item == ITEM_EVENT ? rules_for(&state, event) : NULL;

		if (list)
			seed(&state, event);
		for (size_t i = 0; list && i < list->count; i++)
			apply(&state, &list->rules[i]);
	}
	if (state.has_applied)
		print_state(&state);
	for (size_t i = 0; i < set->nr_hosts; i++)
		tdestroy(state.roots[i].children, free_node);
	for (size_t i = 0; i < set->nr_traces; i++)
		free(state.by_trace[i].rules);
	for (size_t i = 0; i < state.nr_classes; i++)
		free(state.by_class[i].rules);
	free(state.roots);
	free(state.by_trace);
	free(state.by_class);
	pool_free(&state.pool);
	return state.has_applied ?
		       0 :
		       fail("no event up to that time changes the state; give a later time, or record with -e 'sched:*'");
}
