// SPDX-License-Identifier: GPL-2.0-or-later
/* A page that shows a trace. view_data.js describes the data that it is given. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/array.h"
#include "timeline/print.h"
#include "timeline/reports.h"
#include "timeline/sketch.h"
#include "timeline/view_assets.h"

#define MAX_GROUPS 5000
#define MAX_CALL_ROWS 24
#define MAX_NAMES 100000
#define MAX_FLAME_NODES 50000
#define NO_NODE UINT32_MAX

/* In the order in which they are drawn. */
enum row_kind {
	ROW_LOST,
	ROW_RUN,
	ROW_STATE,
	ROW_SOFTIRQ,
	ROW_IRQ,
	ROW_MOMENTS,
	ROW_CALLS, /* and one more for each level */
	NR_ROWS = ROW_CALLS + MAX_CALL_ROWS,
};

/* A CPU, or a thread. */
struct group {
	const struct host *host;
	struct identity task;
	int32_t cpu;
	bool is_cpu;
	uint32_t rows[NR_ROWS]; /* in the sketch, plus 1 */
};

enum name_kind {
	NAME_PLAIN,
	NAME_TASK,
	NAME_RUNNING,
	NAME_WAITING,
	NAME_SYSCALL,
	NAME_LOSS,
};

struct name {
	struct table_key key;
	enum name_kind kind;
	const char *text;
	struct identity task;
	int32_t cpu;
};

struct flame_node {
	struct table_key key; /* its parent plus 1, and its name */
	uint64_t count;
	int64_t total;
};

struct view {
	struct walk *walk;
	struct sketch sketch;
	struct group *groups;
	size_t nr_groups;
	struct table names;
	struct table flame;
	bool has_functions;
	uint64_t nr_left_out; /* spans */
};

static uint32_t name_index(struct view *view, uint64_t a, enum name_kind kind, uint32_t b)
{
	const uint64_t key = (uint64_t)kind << 32 | b;
	struct name *name;
	size_t index;

	if (view->names.count == MAX_NAMES && !table_find(&view->names, a, key))
		return 0;
	index = table_index(&view->names, a, key);
	name = table_at(&view->names, index);
	name->kind = kind;
	return index;
}

static uint32_t text_name(struct view *view, const char *text, enum name_kind kind)
{
	const uint32_t index = name_index(view, (uintptr_t)text, kind, 0);
	struct name *name = table_at(&view->names, index);

	name->text = name->text ?: text;
	return index;
}

/* A thread that has taken another name is shown under each. */
static uint32_t task_name(struct view *view, const struct task *task)
{
	uint64_t words[TASK_NAME_SIZE / sizeof(uint64_t)];
	uint32_t index;

	memcpy(words, task->id.name, sizeof(words));
	index = name_index(view, words[0] + 31 * words[1] + 961 * words[2], NAME_TASK,
			   task->id.tid);
	if (index)
		((struct name *)table_at(&view->names, index))->task = task->id;
	return index;
}

static uint32_t state_name(struct view *view, const struct span *span)
{
	const int32_t cpu = span->cpu ? span->cpu->number : NO_ID;
	const uint32_t index =
		name_index(view, 0, span->kind == SPAN_RUN ? NAME_RUNNING : NAME_WAITING, cpu);

	((struct name *)table_at(&view->names, index))->cpu = cpu;
	return index;
}

static struct group *group_at(struct view *view, uint32_t *slot, const struct host *host,
			      size_t limit)
{
	if (!*slot && view->nr_groups < limit) {
		view->groups = grow(view->groups, view->nr_groups, sizeof(*view->groups));
		view->groups[view->nr_groups] = (struct group){ .host = host };
		*slot = ++view->nr_groups;
	}
	return *slot ? &view->groups[*slot - 1] : NULL;
}

static struct group *cpu_group(struct view *view, struct cpu *cpu)
{
	struct group *group = group_at(view, &cpu->slot, cpu->host, 2 * MAX_GROUPS);

	if (group) {
		group->is_cpu = true;
		group->cpu = cpu->number;
	}
	return group;
}

/* What an idle or unknown task does is shown with its CPU. */
static struct group *task_group(struct view *view, struct task *task)
{
	struct group *group;

	if (task->id.tid <= 0)
		return cpu_group(view, task->cpu);
	group = group_at(view, &task->slot, task->host, MAX_GROUPS);
	if (group)
		group->task = task->id;
	return group;
}

static void draw(struct view *view, struct group *group, uint32_t row, int64_t begin, int64_t end,
		 uint32_t name, uint64_t count)
{
	if (group && row < NR_ROWS && !group->rows[row] && view->sketch.nr_rows < MAX_SKETCH_ROWS)
		group->rows[row] = sketch_add_row(&view->sketch) + 1;
	if (group && row < NR_ROWS && group->rows[row])
		sketch_add(&view->sketch, group->rows[row] - 1, MAX(begin, view->walk->first),
			   MIN(end, view->walk->end), name, count);
	else
		view->nr_left_out++;
}

static uint32_t frame_name(struct view *view, const struct span *span)
{
	return text_name(view, span->frame->name,
			 span->kind == SPAN_SYSCALL ? NAME_SYSCALL : NAME_PLAIN);
}

static void on_begin(void *data, const struct span *span)
{
	struct view *view = data;
	uint32_t parent, name;

	if (span->kind != SPAN_SYSCALL && span->kind != SPAN_FUNCTION)
		return;
	view->has_functions |= span->kind == SPAN_FUNCTION;
	parent = span->depth ? span->frame[-1].slot : 0;
	name = frame_name(view, span);
	if (parent == NO_NODE ||
	    (view->flame.count == MAX_FLAME_NODES && !table_find(&view->flame, parent, name)))
		span->frame->slot = NO_NODE;
	else
		span->frame->slot = table_index(&view->flame, parent, name) + 1;
}

static void add_call(struct view *view, const struct span *span)
{
	const int64_t ns = span->end - MIN(MAX(span->begin, view->walk->first), span->end);
	struct flame_node *node;

	draw(view, task_group(view, span->task), ROW_CALLS + span->depth, span->begin, span->end,
	     frame_name(view, span), 1);
	if (!span->frame->slot || span->frame->slot == NO_NODE)
		return;
	node = table_at(&view->flame, span->frame->slot - 1);
	node->count++;
	node->total = MIN(node->total + MIN(ns, TIME_MAX), TIME_MAX);
}

static void on_end(void *data, const struct span *span)
{
	struct view *view = data;
	const bool is_chosen = walk_selects_span(view->walk, span);

	switch (span->kind) {
	case SPAN_RUN:
		if (!span->task->id.tid || span->is_doubtful)
			break;
		draw(view, cpu_group(view, span->cpu), ROW_RUN, span->begin, span->end,
		     task_name(view, span->task), 1);
		/* fall through */
	case SPAN_WAIT:
		if (is_chosen && !span->is_doubtful)
			draw(view, task_group(view, span->task), ROW_STATE, span->begin, span->end,
			     state_name(view, span), 1);
		break;
	case SPAN_SOFTIRQ:
	case SPAN_IRQ:
		draw(view, cpu_group(view, span->cpu),
		     span->kind == SPAN_IRQ ? ROW_IRQ : ROW_SOFTIRQ, span->begin, span->end,
		     frame_name(view, span), 1);
		break;
	default:
		if (is_chosen)
			add_call(view, span);
	}
}

static void add_moment(struct view *view)
{
	struct machine *machine = &view->walk->machine;

	if (role_is_moment(machine->meaning->role) && walk_selects(view->walk))
		draw(view, task_group(view, machine->task), ROW_MOMENTS, machine->now, machine->now,
		     text_name(view, machine_label(machine), NAME_PLAIN), 1);
}

static void add_loss(struct view *view, const struct stream *stream)
{
	struct tasks *tasks = &view->walk->machine.tasks;
	const struct loss *loss = &stream->loss;
	struct task *task = NULL;

	if (stream->is_per_thread && stream->tid > 0)
		task = tasks_find(tasks, stream->host, stream->tid) ?:
			       tasks_add(tasks, stream->host, stream->tid);
	draw(view,
	     task ? task_group(view, task) :
		    cpu_group(view, tasks_get_cpu(tasks, stream->host, stream->cpu)),
	     ROW_LOST, loss->likely_begin, loss->end,
	     text_name(view, loss->packets ? "lost packets" : "lost events", NAME_LOSS),
	     loss->packets ?: loss->events);
}

static void print_names(const struct view *view, struct out *out)
{
	static const char *const kinds[] = { "plain",	"task",	   "running",
					     "waiting", "syscall", "loss" };

	for (size_t i = 0; i < view->names.count; i++) {
		const struct name *name = table_at(&view->names, i);

		out_format(out, "%s[\"%s\",\"", i ? "," : "", kinds[name->kind]);
		if (name->kind == NAME_TASK)
			print_identity(out, &name->task);
		else if (name->text)
			out_name(out, name->text);
		else
			out_text(out, name->kind == NAME_RUNNING ? "running on CPU " :
								   "waiting for CPU ");
		if (name->kind == NAME_RUNNING || name->kind == NAME_WAITING)
			out_format(out, name->cpu == NO_ID ? "?" : "%d", name->cpu);
		out_text(out, "\"]");
	}
}

static void print_strokes(const struct sketch_row *row, int64_t since, struct out *out)
{
	for (const struct stroke *stroke = row->strokes; stroke < row->strokes + row->count;
	     stroke++) {
		const int64_t length = stroke->end - stroke->begin;
		const int64_t numbers[] = { stroke->begin - since, length, stroke->name,
					    MIN(stroke->count, INT64_MAX), length - stroke->busy };

		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
			if (i || stroke > row->strokes)
				out_char(out, ',');
			out_signed(out, numbers[i]);
		}
		since = stroke->end;
	}
}

static void print_group(const struct view *view, const struct group *group, struct out *out)
{
	static const char *const kinds[] = { "lost", "run",	"state", "softirq",
					     "irq",  "moments", "calls" };
	const char *separator = "";

	out_text(out, "{\"host\":");
	out_string(out, view->walk->set.nr_hosts > 1 ? group->host->name : "");
	if (group->is_cpu) {
		out_format(out, ",\"isCpu\":true,\"id\":%d,\"pid\":-1,\"name\":\"\"", group->cpu);
	} else {
		out_format(out, ",\"isCpu\":false,\"id\":%d,\"pid\":%d,\"name\":", group->task.tid,
			   group->task.pid);
		out_string(out, group->task.name);
	}
	out_text(out, ",\"rows\":[");
	for (uint32_t row = 0; row < NR_ROWS; row++) {
		if (!group->rows[row])
			continue;
		out_format(out, "%s\n{\"kind\":\"%s\",\"strokes\":[", separator,
			   kinds[MIN(row, ROW_CALLS)]);
		print_strokes(&view->sketch.rows[group->rows[row] - 1], view->walk->first, out);
		out_text(out, "]}");
		separator = ",";
	}
	out_text(out, "]}");
}

static void print_data(const struct view *view, struct out *out)
{
	const struct walk *walk = view->walk;
	const int64_t last = MAX(walk->last, walk->last_loss);
	const int64_t first = walk->first - walk->printer.origin;

	out_text(out, "{\"title\":");
	out_string(out, basename(walk->query->paths.names[0]));
	out_format(out,
		   ",\"begin\":\"%" PRId64 "\",\"length\":%" PRId64 ",\"grain\":%" PRId64
		   ",\"events\":%" PRIu64 ",\"lostEvents\":%" PRIu64 ",\"lostPackets\":%" PRIu64
		   ",\"losses\":%" PRIu64 ",\"leftOut\":%" PRIu64 ",\"faults\":%" PRIu64
		   ",\n\"names\":[",
		   first, last - walk->first, view->sketch.grain, walk->nr_events,
		   walk->nr_lost_events, walk->nr_lost_packets, walk->nr_losses, view->nr_left_out,
		   walk->set.problems.count);
	print_names(view, out);
	out_text(out, "],\n\"flame\":[");
	for (size_t i = 0; view->has_functions && i < view->flame.count; i++) {
		const struct flame_node *node = table_at(&view->flame, i);

		out_format(out, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRId64 "]", i ? "," : "",
			   node->key.a, node->key.b, node->count, node->total);
	}
	out_text(out, "],\n\"groups\":[");
	for (size_t i = 0; i < view->nr_groups; i++) {
		out_text(out, i ? ",\n" : "");
		print_group(view, &view->groups[i], out);
	}
	out_text(out, "]}");
}

void write_view(struct walk *walk, FILE *file)
{
	struct view view = { .walk = walk,
			     .names = TABLE_OF(struct name),
			     .flame = TABLE_OF(struct flame_node) };
	struct out *out = out_open(file, FOR_HTML);
	enum item item;

	text_name(&view, "(one of too many names)", NAME_PLAIN);
	walk->observer = (struct observer){ .on_begin = on_begin, .on_end = on_end, .data = &view };
	walk_start(walk, "drawing");
	while ((item = walk_next(walk)) != ITEM_END) {
		if (item == ITEM_LOSS)
			add_loss(&view, walk->merge.event.stream);
		else
			add_moment(&view);
	}
	out_text(out, view_head);
	out_text(out, "<script id=\"data\" type=\"application/json\">");
	print_data(&view, out);
	out_text(out, "</script>\n<script>\n");
	out_text(out, view_script);
	out_text(out, "</script>\n");
	out_close(out);
	if (view.nr_left_out)
		say("%" PRIu64
		    " spans are not drawn, beyond %d threads or %d levels of calls; --pid chooses a process",
		    view.nr_left_out, MAX_GROUPS, MAX_CALL_ROWS);
	sketch_free(&view.sketch);
	table_clear(&view.names);
	table_clear(&view.flame);
	free(view.groups);
}
