// SPDX-License-Identifier: GPL-2.0-or-later
/* A line for each event. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/array.h"
#include "base/message.h"
#include "timeline/print.h"
#include "timeline/reports.h"

#define MAX_PIECE 128

/* Text that many lines have, kept as it was printed. */
struct piece {
	uint8_t length; /* 0 if it has not been printed yet, or is too long */
	char text[MAX_PIECE];
};

struct line_start {
	const struct cpu *cpu;
	struct identity task;
	struct piece piece;
};

struct lister {
	struct walk *walk;
	struct out *out;
	bool is_json;
	struct line_start starts[64]; /* by stream */
	struct class_text {
		const struct event_class *class;
		bool has_contexts;
		struct piece name;
	} classes[512];
};

static bool replay(struct out *out, const struct piece *piece)
{
	char *to = out_room(out);

	memcpy(to, piece->text, MAX_PIECE);
	out->at = to + piece->length;
	return piece->length;
}

/* Keeps what has been printed since @start, unless it has gone to the file. */
static void remember(const struct out *out, struct piece *piece, const char *start, size_t at_most)
{
	const size_t length = out->at - start;

	piece->length =
		start + at_most < out->buffer + OUT_SIZE && length <= MAX_PIECE ? length : 0;
	memcpy(piece->text, start, piece->length);
}

/* No text grows more than sixfold, or has more than this around it. */
static size_t longest_print(const char *a, const char *b)
{
	return 6 * (strlen(a) + strlen(b) + TASK_NAME_SIZE) + OUT_STEP;
}

static void print_place(struct lister *lister, const struct cpu *cpu, const struct identity *task)
{
	struct out *out = lister->out;

	if (lister->is_json) {
		out_text(out, ", \"host\": ");
		out_string(out, cpu->host->name);
		out_text(out, ", \"cpu\": ");
		print_id(out, cpu->number);
		out_text(out, ", ");
		print_identity_members(out, task);
		return;
	}
	if (lister->walk->set.nr_hosts > 1) {
		out_char(out, ' ');
		out_name(out, *cpu->host->name ? cpu->host->name : "?");
	}
	out_text(out, " [");
	if (cpu->number == NO_ID)
		out_text(out, "---");
	else if (cpu->number < 1000)
		out->at = put_digits(out_room(out), cpu->number, 3);
	else
		out_signed(out, cpu->number);
	out_text(out, "] ");
	print_identity(out, task);
}

static void print_start(struct lister *lister, const struct event *event)
{
	const struct machine *machine = &lister->walk->machine;
	struct line_start *start = &lister->starts[event->stream->index % 64];
	struct time_printer *printer = &lister->walk->printer;
	struct out *out = lister->out;
	const char *from;

	if (lister->is_json) {
		out_text(out, "{\"time_ns\": ");
		out_signed(out, event->time - printer->origin);
	} else {
		out->at = put_time(out_room(out), printer, event->time);
	}
	if (start->cpu == machine->cpu &&
	    !memcmp(&start->task, &machine->task->id, sizeof(start->task)) &&
	    replay(out, &start->piece))
		return;
	from = out_room(out);
	start->cpu = machine->cpu;
	start->task = machine->task->id;
	print_place(lister, start->cpu, &start->task);
	remember(out, &start->piece, from, longest_print(start->cpu->host->name, ""));
}

static bool has_contexts(const struct event *event)
{
	const struct type *packet = event->stream->packet_context;

	for (uint32_t i = 0; packet && i < packet->count; i++) {
		if (!is_packet_bookkeeping(packet->members[i].name))
			return true;
	}
	return event->stream->context || event->class->context;
}

static const struct class_text *print_name(struct lister *lister, const struct event *event)
{
	const struct event_class *class = event->class;
	struct class_text *text = &lister->classes[class->index % 512];
	struct out *out = lister->out;
	const char *from;

	if (text->class == class && replay(out, &text->name))
		return text;
	from = out_room(out);
	if (lister->is_json) {
		out_text(out, ", \"channel\": ");
		out_string(out, class->channel->name);
		out_text(out, ", \"event\": ");
		out_string(out, class->name);
	} else {
		out_char(out, ' ');
		out_name(out, class->name);
		out_char(out, ':');
	}
	remember(out, &text->name, from, longest_print(class->name, class->channel->name));
	text->class = class;
	text->has_contexts = has_contexts(event);
	return text;
}

static void print_contexts(struct lister *lister, const struct event *event)
{
	static const enum scope scopes[] = { SCOPE_PACKET_CONTEXT, SCOPE_STREAM_CONTEXT,
					     SCOPE_EVENT_CONTEXT };
	const char *separator = "";
	struct out *out = lister->out;

	out_text(out, lister->is_json ? ", \"context\": {" : " {");
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		const struct value *scope = &event->scopes[scopes[i]];

		for (uint32_t member = 0; scope->type && member < scope->count; member++) {
			const char *name = scope->type->members[member].name;

			if (scopes[i] == SCOPE_PACKET_CONTEXT && is_packet_bookkeeping(name))
				continue;
			out_text(out, separator);
			print_member(out, name, &scope->items[member]);
			separator = lister->is_json ? ", " : " ";
		}
	}
	out_char(out, '}');
}

static void print_event(struct lister *lister, const struct event *event)
{
	const struct value *payload = &event->scopes[SCOPE_PAYLOAD];
	struct out *out = lister->out;

	print_start(lister, event);
	if (print_name(lister, event)->has_contexts)
		print_contexts(lister, event);
	if (lister->is_json) {
		out_text(out, ", \"fields\": ");
		if (payload->type)
			print_value(out, payload);
		else
			out_text(out, "{}");
		out_text(out, "}\n");
		return;
	}
	for (uint32_t i = 0; payload->type && i < payload->count; i++) {
		out_char(out, ' ');
		print_member(out, payload->type->members[i].name, &payload->items[i]);
	}
	out_char(out, '\n');
}

void report_events(struct walk *walk, struct out *out, uint64_t count)
{
	struct lister *lister = or_exit(calloc(1, sizeof(*lister)));
	const bool is_watched = isatty(fileno(out->file));
	const struct event *event = &walk->merge.event;
	uint64_t nr_shown = 0;
	bool is_in_order = true;
	enum item item;

	lister->walk = walk;
	lister->out = out;
	lister->is_json = out->quoting != FOR_TERMINAL;
	walk->out = out;
	walk_start(walk, is_watched || count != UINT64_MAX || walk->set.follows ? NULL : "reading");
	while (nr_shown < count && !ferror_unlocked(out->file) &&
	       (item = walk_next(walk)) != ITEM_END) {
		if (item == ITEM_LOSS) {
			walk_say_loss(walk, event->stream);
			continue;
		}
		if (!walk_selects(walk))
			continue;
		if (event->time < walk->last && is_in_order) {
			out_flush(out);
			say("some events are out of order, from %s on%s",
			    format_time(&walk->printer, event->time).text,
			    walk->query->follows ? ": their stream was written late" : "");
			is_in_order = false;
		}
		print_event(lister, event);
		if (is_watched)
			out_flush(out);
		nr_shown++;
	}
	out_flush(out);
	if (count)
		walk_say_gaps(walk);
	if (walk->nr_events && !nr_shown && count)
		say("no event matches; 'ktape stat' lists the trace's events and tasks");
	free(lister);
}
