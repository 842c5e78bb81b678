// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Perfetto's protocol buffers. The schedule and the interrupts go as ftrace's events, which its
 * interface makes its own tracks of, and the rest as track events.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "timeline/reports.h"

#define MAX_TEXT 1024
#define MAX_ARGUMENTS 32
#define MAX_PACKET ((MAX_ARGUMENTS + 4) * (2 * MAX_TEXT + 64))
#define LENGTH_SIZE 3 /* a nested message's, padded so that it can be filled in afterwards */
#define DEFAULT_PRIORITY 120

/* The numbers of fields, each after the name of its message. */
enum field {
	TRACE_PACKET = 1,
	PACKET_FTRACE = 1,
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_TRACK = 60,
	PACKET_MACHINE = 98,
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	FTRACE_TIME = 1,
	FTRACE_TID = 2,
	FTRACE_SWITCH = 4,
	FTRACE_WAKING = 20,
	FTRACE_SOFTIRQ_ENTRY = 24, /* each exit is the next */
	FTRACE_IRQ_ENTRY = 36,
	SWITCH_PREVIOUS = 1, /* a task is a name, an id and a priority */
	SWITCH_STATE = 4,
	SWITCH_NEXT = 5,
	WAKING_TASK = 1,
	WAKING_SUCCESS = 4,
	WAKING_CPU = 5,
	INTERRUPT_NUMBER = 1,
	INTERRUPT_NAME = 2,
	TRACK_ID = 1,
	TRACK_NAME = 2,
	TRACK_THREAD = 4,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	EVENT_ARGUMENT = 4,
	EVENT_TYPE = 9,
	EVENT_TRACK = 11,
	EVENT_NAME = 23,
	ARGUMENT_UNSIGNED = 3,
	ARGUMENT_SIGNED = 4,
	ARGUMENT_REAL = 5,
	ARGUMENT_TEXT = 6,
	ARGUMENT_ADDRESS = 7,
	ARGUMENT_NAME = 10,
};

enum wire {
	WIRE_VARINT,
	WIRE_64,
	WIRE_BYTES,
};

enum event_type {
	SLICE_BEGIN = 1,
	SLICE_END,
	INSTANT,
};

struct exporter {
	struct walk *walk;
	struct out *out;
	uint32_t nr_tracks;
	uint32_t *loss_tracks; /* by stream */
	uint8_t *at;
	uint8_t *open[4]; /* where the lengths of unfinished messages go */
	unsigned int depth;
	uint8_t packet[MAX_PACKET];
};

static void put_varint(struct exporter *to, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		*to->at++ = number | 0x80;
	*to->at++ = number;
}

static void put_number(struct exporter *to, unsigned int field, uint64_t number)
{
	put_varint(to, field << 3 | WIRE_VARINT);
	put_varint(to, number);
}

static void put_text(struct exporter *to, unsigned int field, const char *text, size_t length)
{
	length = MIN(length, MAX_TEXT);
	put_varint(to, field << 3 | WIRE_BYTES);
	put_varint(to, length);
	to->at = mempcpy(to->at, text, length);
}

static void put_name(struct exporter *to, unsigned int field, const char *name)
{
	put_text(to, field, name, strlen(name));
}

static void open_message(struct exporter *to, unsigned int field)
{
	put_varint(to, field << 3 | WIRE_BYTES);
	to->open[to->depth++] = to->at;
	to->at += LENGTH_SIZE;
}

static void close_message(struct exporter *to)
{
	uint8_t *at = to->open[--to->depth];
	size_t length = to->at - at - LENGTH_SIZE;

	for (int left = LENGTH_SIZE; left--; length >>= 7)
		*at++ = (length & 0x7f) | (left ? 0x80 : 0);
}

static void open_packet(struct exporter *to, const struct host *host)
{
	to->at = to->packet;
	open_message(to, TRACE_PACKET);
	put_number(to, PACKET_SEQUENCE, host->index + 1);
	if (host->index)
		put_number(to, PACKET_MACHINE, host->index);
}

static void close_packet(struct exporter *to)
{
	while (to->depth)
		close_message(to);
	out_bytes(to->out, to->packet, to->at - to->packet);
}

static uint64_t stamp(const struct exporter *to, int64_t time)
{
	return MAX(MAX(time, to->walk->first) - to->walk->printer.origin, 0);
}

static void open_ftrace(struct exporter *to, const struct cpu *cpu, const struct task *task,
			unsigned int kind)
{
	open_packet(to, cpu->host);
	open_message(to, PACKET_FTRACE);
	put_number(to, BUNDLE_CPU, MAX(cpu->number, 0));
	open_message(to, BUNDLE_EVENT);
	put_number(to, FTRACE_TIME, stamp(to, to->walk->machine.now));
	put_number(to, FTRACE_TID, MAX(task->id.tid, 0));
	open_message(to, kind);
}

static void put_task(struct exporter *to, unsigned int first_field, const struct task *task)
{
	put_name(to, first_field, task->id.name);
	put_number(to, first_field + 1, MAX(task->id.tid, 0));
	put_number(to, first_field + 2, task->priority ?: DEFAULT_PRIORITY);
}

static uint32_t add_named_track(struct exporter *to, const struct host *host, char *name)
{
	open_packet(to, host);
	open_message(to, PACKET_TRACK);
	put_number(to, TRACK_ID, ++to->nr_tracks);
	put_name(to, TRACK_NAME, name);
	close_packet(to);
	free(name);
	return to->nr_tracks;
}

static uint32_t track_of(struct exporter *to, struct task *task)
{
	if (task->slot)
		return task->slot;
	if (task->id.tid <= 0) {
		task->slot = add_named_track(to, task->host,
					     format_text("CPU %d, %s", task->cpu->number,
							 task->id.tid ? "thread unknown" : "idle"));
		return task->slot;
	}
	task->slot = ++to->nr_tracks;
	open_packet(to, task->host);
	open_message(to, PACKET_TRACK);
	put_number(to, TRACK_ID, task->slot);
	open_message(to, TRACK_THREAD);
	put_number(to, THREAD_PID, task->id.pid > 0 ? task->id.pid : task->id.tid);
	put_number(to, THREAD_TID, task->id.tid);
	if (*task->id.name)
		put_name(to, THREAD_NAME, task->id.name);
	close_packet(to);
	return task->slot;
}

static void put_argument(struct exporter *to, const char *name, const struct value *value)
{
	const struct type *type = value->type;
	const uint64_t little = htole64(value->u);

	if (type->kind != TYPE_INTEGER && type->kind != TYPE_FLOAT && !type_is_text(type))
		return;
	open_message(to, EVENT_ARGUMENT);
	put_name(to, ARGUMENT_NAME, name);
	if (type->kind == TYPE_INTEGER) {
		put_number(to,
			   type->base == 16 ? ARGUMENT_ADDRESS :
			   type->is_signed  ? ARGUMENT_SIGNED :
					      ARGUMENT_UNSIGNED,
			   value->u);
	} else if (type->kind == TYPE_FLOAT) {
		put_varint(to, ARGUMENT_REAL << 3 | WIRE_64);
		to->at = mempcpy(to->at, &little, sizeof(little));
	} else {
		put_text(to, ARGUMENT_TEXT, value->text, value->count);
	}
	close_message(to);
}

/* Numbers and texts, also as the elements of an array. */
static void put_arguments(struct exporter *to, const struct event *event)
{
	const struct value *payload = &event->scopes[SCOPE_PAYLOAD];
	unsigned int count = 0;

	for (uint32_t i = 0; payload->type && i < payload->count && count < MAX_ARGUMENTS; i++) {
		const struct value *value = &payload->items[i];
		const char *name = payload->type->members[i].name;
		char element[MAX_TEXT];

		if (value->type->kind != TYPE_ARRAY) {
			put_argument(to, name, value);
			count++;
			continue;
		}
		for (uint32_t item = 0; item < value->count && count++ < MAX_ARGUMENTS; item++) {
			snprintf(element, sizeof(element), "%s_%u", name, item);
			put_argument(to, element, &value->items[item]);
		}
	}
}

static void open_track_event(struct exporter *to, const struct host *host, uint32_t track,
			     int64_t time, enum event_type type)
{
	open_packet(to, host);
	put_number(to, PACKET_TIME, stamp(to, time));
	open_message(to, PACKET_TRACK_EVENT);
	put_number(to, EVENT_TYPE, type);
	put_number(to, EVENT_TRACK, track);
}

static void put_edge(struct exporter *to, const struct span *span, bool is_end)
{
	const struct machine *machine = &to->walk->machine;

	if (span->kind == SPAN_IRQ || span->kind == SPAN_SOFTIRQ) {
		open_ftrace(to, span->cpu, span->task,
			    (span->kind == SPAN_IRQ ? FTRACE_IRQ_ENTRY : FTRACE_SOFTIRQ_ENTRY) +
				    is_end);
		put_number(to, INTERRUPT_NUMBER, span->frame->number);
		if (span->kind == SPAN_IRQ && !is_end)
			put_name(to, INTERRUPT_NAME, span->frame->name);
	} else {
		open_track_event(to, span->task->host, track_of(to, span->task),
				 is_end ? span->end : span->begin,
				 is_end ? SLICE_END : SLICE_BEGIN);
		if (!is_end)
			put_name(to, EVENT_NAME, span->frame->name);
		if (machine->event && !span->is_cut)
			put_arguments(to, machine->event);
	}
	close_packet(to);
}

static void on_begin(void *data, const struct span *span)
{
	put_edge(data, span, false);
}

static void on_switch(void *data, struct cpu *cpu, struct task *previous, struct task *next)
{
	enum {
		RUNNABLE,
		ASLEEP,
		UNINTERRUPTIBLE,
		DEAD = 16
	};
	struct exporter *to = data;

	if (next->id.tid > 0 && next->id.pid > 0)
		track_of(to, next);
	open_ftrace(to, cpu, previous, FTRACE_SWITCH);
	put_task(to, SWITCH_PREVIOUS, previous);
	put_number(to, SWITCH_STATE,
		   previous->state != TASK_ASLEEP ? RUNNABLE :
		   previous->is_dead		  ? DEAD :
		   previous->is_uninterruptible	  ? UNINTERRUPTIBLE :
						    ASLEEP);
	put_task(to, SWITCH_NEXT, next);
	close_packet(to);
}

static void on_end(void *data, const struct span *span)
{
	struct exporter *to = data;

	if (span->frame) {
		put_edge(to, span, true);
	} else if (span->kind == SPAN_RUN && span->is_cut && span->task->id.tid) {
		/* Or the task would seem to run on through a loss, and for ever at the end. */
		on_switch(to, span->cpu, span->task, &span->cpu->idle);
	}
}

static void on_wakeup(void *data, struct task *task)
{
	struct exporter *to = data;
	const struct machine *machine = &to->walk->machine;

	open_ftrace(to, machine->cpu, machine->task, FTRACE_WAKING);
	put_task(to, WAKING_TASK, task);
	put_number(to, WAKING_SUCCESS, true);
	put_number(to, WAKING_CPU, MAX((task->cpu ?: machine->cpu)->number, 0));
	close_packet(to);
}

static void put_instant(struct exporter *to)
{
	struct machine *machine = &to->walk->machine;
	const enum role role = machine->meaning->role;

	if (!role_is_moment(role) && role != ROLE_FORK && role != ROLE_EXEC && role != ROLE_EXIT)
		return;
	open_track_event(to, machine->task->host, track_of(to, machine->task), machine->now,
			 INSTANT);
	put_name(to, EVENT_NAME, machine_label(machine));
	put_arguments(to, machine->event);
	close_packet(to);
}

static void put_loss(struct exporter *to, const struct stream *stream)
{
	const struct loss *loss = &stream->loss;
	uint32_t *track = &to->loss_tracks[stream->index];
	const struct value count = integer_value(&type_u64, loss->packets ?: loss->events);

	if (!*track)
		*track = add_named_track(to, stream->host, format_text("Lost in %s", stream->name));
	open_track_event(to, stream->host, *track, loss->likely_begin, SLICE_BEGIN);
	put_name(to, EVENT_NAME, loss->packets ? "lost packets" : "lost events");
	if (count.u)
		put_argument(to, "count", &count);
	close_packet(to);
	open_track_event(to, stream->host, *track, MIN(loss->end, to->walk->end), SLICE_END);
	close_packet(to);
}

void write_perfetto(struct walk *walk, FILE *file)
{
	struct exporter *to = or_exit(calloc(1, sizeof(*to)));
	enum item item;

	to->walk = walk;
	to->out = out_open(file, FOR_TERMINAL);
	to->loss_tracks = or_exit(calloc(walk->set.nr_streams + 1, sizeof(*to->loss_tracks)));
	walk->observer = (struct observer){ on_begin, on_end, on_switch, on_wakeup, to };
	walk_start(walk, "exporting");
	while (!ferror_unlocked(file) && (item = walk_next(walk)) != ITEM_END) {
		if (item == ITEM_LOSS)
			put_loss(to, walk->merge.event.stream);
		else
			put_instant(to);
	}
	out_close(to->out);
	free(to->loss_tracks);
	free(to);
}
