// SPDX-License-Identifier: GPL-2.0-or-later
/* XRay's records. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "trace/xray.h"

#define MAX_ARGUMENTS 1024
#define MAX_DEPTH (1 << 20)
#define MAX_UNWOUND 1024

static const struct member text_members[] = { { "text", &type_string }, { "type", &type_u32 } };
static const struct member data_members[] = { { "data", &type_bytes }, { "type", &type_u32 } };

static struct xray_stream *xray_of(struct stream *stream)
{
	return container_of(stream, struct xray_stream, stream);
}

static bool parse_metadata(const struct xray_format *format, const uint8_t *at,
			   struct xray_record *record)
{
	const bool is_big = format->is_big_endian;

	record->kind = is_big ? *at << 1 | 1 : *at;
	record->size = KTAPE_XRAY_METADATA_SIZE;
	record->id = load_bytes(at + 1, 4, is_big);
	record->number = load_bytes(at + 1, 8, is_big);
	switch (record->kind) {
	case KTAPE_XRAY_NEW_BUFFER:
		if (is_big && format->version == KTAPE_XRAY_VERSION)
			record->id = load_bytes(at + 1, 2, is_big);
		return true;
	case KTAPE_XRAY_NEW_CPU:
		record->id = load_bytes(at + 1, 2, is_big);
		record->number = load_bytes(at + 3, 8, is_big);
		return true;
	case KTAPE_XRAY_WALL_TIME:
		record->id = load_bytes(at + 9, 4, is_big);
		return true;
	case KTAPE_XRAY_CUSTOM_EVENT:
	case XRAY_TYPED_EVENT:
		record->size += record->id;
		record->id = load_bytes(at + 9, 2, is_big);
		if (record->kind == XRAY_TYPED_EVENT || format->version == XRAY_LAST_VERSION)
			record->number = (int32_t)load_bytes(at + 5, 4, is_big);
		else
			record->number = load_bytes(at + 5, 8, is_big);
		return record->size > KTAPE_XRAY_METADATA_SIZE && record->size <= MAX_EVENT_BYTES;
	case KTAPE_XRAY_END_OF_BUFFER:
		return format->version == KTAPE_XRAY_VERSION;
	default:
		return record->kind <= XRAY_PID;
	}
}

bool xray_parse(const struct xray_format *format, const uint8_t *at, struct xray_record *record)
{
	const uint32_t word = load_bytes(at, 4, format->is_big_endian);

	record->is_function = !(format->is_big_endian ? *at >> 7 : *at & 1);
	if (!record->is_function)
		return parse_metadata(format, at, record);
	record->kind = (format->is_big_endian ? word >> 28 : word >> 1) & 7;
	record->id = format->is_big_endian ? word & KTAPE_XRAY_MAX_ID : word >> 4;
	record->size = KTAPE_XRAY_FUNCTION_SIZE;
	record->number = load_bytes(at + 4, 4, format->is_big_endian);
	return record->kind <= KTAPE_XRAY_ENTRY_ARGS;
}

enum step {
	STEP_ON,
	STEP_EVENT,
	STEP_LOSS,
	STEP_OUT, /* of the buffer */
	STEP_WAIT,
};

static enum step refuse(struct xray_stream *xray, const char *why)
{
	window_problem(&xray->window, xray->offset, "%s", why);
	return STEP_OUT;
}

/* The two texts that ktape writes for its own purposes. */
static enum step take_custom(struct xray_stream *xray)
{
	const uint64_t size = xray->record.size - KTAPE_XRAY_METADATA_SIZE;
	const char *text = (const char *)xray->data;
	struct stream *stream = &xray->stream;
	const int64_t before = clock_time(stream->clock, stream->tick);
	char copy[KTAPE_XRAY_LOSS_SIZE + 1] = "";

	if (size == strlen(XRAY_ANCHOR_TEXT) && !memcmp(text, XRAY_ANCHOR_TEXT, size))
		return STEP_ON;
	stream->tick = xray->record.number;
	if (size != KTAPE_XRAY_LOSS_SIZE ||
	    memcmp(text, KTAPE_XRAY_LOSS_TEXT, strlen(KTAPE_XRAY_LOSS_TEXT)))
		return STEP_EVENT;
	memcpy(copy, text, size);
	stream->loss =
		(struct loss){ .events = strtoull(copy + strlen(KTAPE_XRAY_LOSS_TEXT), NULL, 10),
			       .end = clock_time(stream->clock, stream->tick) };
	stream->loss.begin = MIN(before, stream->loss.end);
	stream->loss.likely_begin = stream->loss.begin;
	return STEP_LOSS;
}

static enum step take_metadata(struct xray_stream *xray)
{
	static const uint8_t opening[] = { KTAPE_XRAY_NEW_BUFFER, KTAPE_XRAY_WALL_TIME,
					   KTAPE_XRAY_NEW_CPU };
	const struct xray_record *record = &xray->record;
	struct stream *stream = &xray->stream;

	if (record->kind == XRAY_PID) {
		stream->pid = record->id & INT32_MAX;
		return STEP_ON;
	}
	if (xray->nr_opening < sizeof(opening)) {
		if (record->kind != opening[xray->nr_opening++])
			return refuse(
				xray,
				"a buffer begins with NewBuffer, WallTimeMarker and NewCPUId");
		if (record->kind != KTAPE_XRAY_NEW_CPU)
			return STEP_ON;
		stream->tick = record->number;
	}
	switch (record->kind) {
	case KTAPE_XRAY_NEW_CPU:
		stream->cpu = record->id;
		xray->now = record->number;
		return STEP_ON;
	case KTAPE_XRAY_TSC_WRAP:
		xray->now = record->number;
		return STEP_ON;
	case KTAPE_XRAY_END_OF_BUFFER:
		return STEP_OUT;
	case KTAPE_XRAY_CUSTOM_EVENT:
	case XRAY_TYPED_EVENT:
		if (record->kind != XRAY_TYPED_EVENT && xray->format.version < XRAY_LAST_VERSION)
			return take_custom(xray);
		xray->now += record->number;
		stream->tick = xray->now;
		return STEP_EVENT;
	case KTAPE_XRAY_ARGUMENT:
		return refuse(xray, "an argument follows no entry");
	default:
		return refuse(xray, "this record belongs at the start of a buffer");
	}
}

static enum step take_record(struct xray_stream *xray)
{
	struct file_window *window = &xray->window;
	struct xray_record *record = &xray->record;
	const uint64_t left = window->file_size - xray->offset;
	const uint8_t *at = window_get(window, xray->offset, MIN(left, KTAPE_XRAY_METADATA_SIZE));
	const bool is_known = at && left && xray_parse(&xray->format, at, record);
	const bool is_last = xray->buffer + 1 == xray->nr_buffers;

	if (!left || !at || record->size > left) {
		if (is_last && xray->stream.trace->set->follows)
			return STEP_WAIT;
		return left ? refuse(xray, "the buffer ends inside this record") : STEP_OUT;
	}
	if (!is_known)
		return refuse(xray, "no record of this version begins here");
	if (!record->is_function) {
		at = window_get(window, xray->offset, record->size);
		xray->data = at ? at + KTAPE_XRAY_METADATA_SIZE : NULL;
		return at ? take_metadata(xray) : STEP_OUT;
	}
	if (xray->nr_opening < 3)
		return refuse(xray, "a call comes before its buffer's NewCPUId");
	if (!record->id && !record->kind && !record->number)
		return STEP_ON; /* padding */
	xray->now += record->number;
	xray->stream.tick = xray->now;
	return STEP_EVENT;
}

static enum item xray_next(struct stream *stream)
{
	struct xray_stream *xray = xray_of(stream);

	while (xray->buffer < xray->nr_buffers && !window_is_hopeless(&xray->window)) {
		const struct xray_buffer *buffer = &xray->buffers[xray->buffer];
		enum step step;

		if (!xray->offset) {
			xray->offset = buffer->start;
			xray->nr_opening = 0;
		}
		xray->window.file_size = buffer->end;
		step = take_record(xray);
		if (step == STEP_WAIT)
			break;
		if (step == STEP_OUT && window_skip_damage(&xray->window, &xray->offset)) {
			xray->nr_opening = 3;
			continue;
		}
		if (step == STEP_OUT) {
			xray->buffer++;
			xray->offset = 0;
			continue;
		}
		xray->event_offset = xray->offset;
		xray->offset += xray->record.size;
		if (step != STEP_ON) {
			stream->time = clock_time(stream->clock, stream->tick);
			return step == STEP_LOSS ? ITEM_LOSS : ITEM_EVENT;
		}
	}
	window_release(&xray->window);
	return ITEM_END;
}

static uint32_t take_arguments(struct xray_stream *xray, struct value *arguments)
{
	struct xray_record record;
	uint32_t count = 0;

	for (; count < MAX_ARGUMENTS; xray->offset += record.size) {
		const uint8_t *at =
			window_get(&xray->window, xray->offset, KTAPE_XRAY_METADATA_SIZE);

		if (!at || !xray_parse(&xray->format, at, &record) || record.is_function ||
		    record.kind != KTAPE_XRAY_ARGUMENT)
			break;
		arguments[count++] = integer_value(&type_x64, record.number);
	}
	return count;
}

static void decode_data(struct xray_stream *xray, struct event *event, struct value *fields)
{
	const uint32_t size = xray->record.size - KTAPE_XRAY_METADATA_SIZE;
	const bool is_typed = xray->record.kind == XRAY_TYPED_EVENT;
	const char *text = (const char *)xray->data;
	struct xray_log *log = xray->log;
	const struct event_class **class;
	uint32_t length = size;
	bool is_text;

	while (length && !text[length - 1])
		length--;
	is_text = strnlen(text, length) == length;
	class = &log->custom[2 * is_typed + is_text];
	if (!*class) {
		const struct type type = { .kind = TYPE_STRUCT,
					   .members = is_text ? text_members : data_members,
					   .count = 1 + is_typed };

		*class = set_add_class(log->trace.set, log->channel,
				       is_typed ? "typed_event" : "custom_event",
				       pool_copy(&log->trace.set->pool, &type, sizeof(type)));
	}
	fields[0] = is_text ? text_value(text, length) : bytes_value(text, size);
	fields[1] = integer_value(&type_u32, xray->record.id);
	set_payload(event, *class, fields);
}

static bool xray_decode(struct stream *stream, struct event *event)
{
	struct value *fields = stream->trace->set->values;
	struct xray_stream *xray = xray_of(stream);
	struct xray_record *record = &xray->record;

	if (!record->is_function) {
		decode_data(xray, event, fields);
		return true;
	}
	fields[0] = integer_value(&type_u32, record->id);
	if (record->kind == KTAPE_XRAY_ENTRY || record->kind == KTAPE_XRAY_ENTRY_ARGS) {
		fields[1] = list_value(&type_words, fields + 2, take_arguments(xray, fields + 2));
		if (fields[1].count)
			record->kind = KTAPE_XRAY_ENTRY_ARGS;
	}
	set_payload(event, xray_function_class(xray->log, record->id, record->kind), fields);
	return true;
}

static void xray_seek(struct stream *stream, int64_t time)
{
	struct xray_stream *xray = xray_of(stream);
	size_t low = 0, high = xray->nr_buffers;

	while (low + 1 < high) {
		const size_t middle = low + (high - low) / 2;

		if (clock_time(stream->clock, xray->buffers[middle].first_tick) < time)
			low = middle;
		else
			high = middle;
	}
	xray->buffer = low;
	xray->offset = 0;
	xray->window.nr_problems = 0;
	window_release(&xray->window);
}

uint32_t xray_stack_follow(struct xray_stack *stack, const struct xray_record *record)
{
	if (record->kind == KTAPE_XRAY_EXIT || record->kind == KTAPE_XRAY_TAIL_EXIT) {
		for (uint32_t count = 1; count <= MIN(stack->depth, MAX_UNWOUND); count++) {
			if (stack->ids[stack->depth - count] == record->id) {
				stack->depth -= count;
				return count;
			}
		}
		return 0;
	}
	if (stack->depth == stack->max_depth && stack->depth < MAX_DEPTH)
		stack->ids = grow(stack->ids, stack->max_depth++, sizeof(*stack->ids));
	if (stack->depth < stack->max_depth)
		stack->ids[stack->depth++] = record->id;
	return 1;
}

static void xray_check(struct stream *stream, const struct event *event)
{
	struct xray_stream *xray = xray_of(stream);
	const struct xray_record *record = &xray->record;

	if (!record->is_function)
		return;
	if (stream->tick < xray->checked_tick)
		window_problem(&xray->window, xray->event_offset,
			       "time goes back by %" PRIu64 " ticks",
			       xray->checked_tick - stream->tick);
	xray->checked_tick = stream->tick;
	/* LLVM's own recorder overwrites its oldest buffers, and does not see exceptions. */
	if (xray_stack_follow(&xray->stack, record) != 1 && !xray->window.damage.end &&
	    xray->format.version == KTAPE_XRAY_VERSION)
		window_problem(&xray->window, xray->event_offset,
			       "function %u ends, but is not the one that is open", record->id);
}

static void close_stream(struct stream *stream)
{
	struct xray_stream *xray = xray_of(stream);

	window_release(&xray->window);
	free(xray->buffers);
	free(xray->stack.ids);
}

static void xray_check_end(struct stream *stream)
{
	struct xray_stream *xray = xray_of(stream);

	free(xray->stack.ids);
	xray->stack = (struct xray_stack){};
}

const struct stream_ops xray_stream_ops = {
	.next = xray_next,
	.decode = xray_decode,
	.seek = xray_seek,
	.check = xray_check,
	.check_end = xray_check_end,
	.close = close_stream,
};
