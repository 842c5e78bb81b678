// SPDX-License-Identifier: GPL-2.0-or-later
/* An instruction trace as events. It has no clock, so each instruction takes a nanosecond. */
#include <sys/param.h>

#include "read/xtrace_reader.h"
#include "trace/driver.h"

#define MAX_ACCESSES 4096

static const struct type opcode_type = INTEGER_TYPE(32, false, 16);
static const struct member members[] = { { "pc", &type_x64 },
					 { "opcode", &opcode_type },
					 { "loads", &type_words },
					 { "stores", &type_words } };
static const struct type payload = STRUCT_TYPE(members);

struct instructions {
	struct trace trace;
	struct xtrace_trace files;
	const struct event_class *class;
	uint64_t nr_passed_on; /* of its problems */
};

struct instruction_stream {
	struct stream stream;
	struct instructions *owner;
	const struct xtrace_stream *files;
	struct xtrace_reader reader;
	bool is_open;
};

static struct instruction_stream *own_of(struct stream *stream)
{
	return container_of(stream, struct instruction_stream, stream);
}

static void close_stream(struct stream *stream)
{
	struct instruction_stream *own = own_of(stream);

	if (own->is_open)
		xtrace_reader_close(&own->reader);
	own->is_open = false;
}

static void pass_on_problems(struct instructions *owner)
{
	const struct problems *problems = &owner->files.problems;

	for (; owner->nr_passed_on < problems->count; owner->nr_passed_on++)
		problem(&owner->trace.set->problems, "%s",
			problems->shown[MIN(owner->nr_passed_on, MAX_SHOWN_PROBLEMS - 1)]);
}

static enum item next_instruction(struct stream *stream)
{
	struct instruction_stream *own = own_of(stream);
	const struct xtrace_reader *reader = &own->reader;

	if (!own->is_open)
		xtrace_reader_open(&own->reader, own->files);
	own->is_open = true;
	do {
		if (!xtrace_read(&own->reader)) {
			pass_on_problems(own->owner);
			return ITEM_END;
		}
	} while (!xtrace_is_executed(&reader->record));
	stream->tick = reader->record.number;
	stream->time = clock_time(stream->clock, stream->tick);
	stream->tid = reader->task.tid ? (int32_t)(reader->task.tid & INT32_MAX) : NO_ID;
	stream->pid = reader->task.pid ? (int32_t)(reader->task.pid & INT32_MAX) : NO_ID;
	return ITEM_EVENT;
}

static bool decode_instruction(struct stream *stream, struct event *event)
{
	const struct instruction_stream *own = own_of(stream);
	const struct xtrace_record *record = &own->reader.record;
	struct value *fields = stream->trace->set->values;
	struct value *accesses[2] = { fields + payload.count,
				      fields + payload.count + MAX_ACCESSES };
	uint32_t counts[2] = {};

	for_each_xtrace_item(item, record) {
		const bool is_store = xtrace_is_store(item);

		if ((is_store || xtrace_is_load(item)) && counts[is_store] < MAX_ACCESSES)
			accesses[is_store][counts[is_store]++] =
				integer_value(&type_x64, xtrace_address(item));
	}
	fields[0] = integer_value(&type_x64, record->pc);
	fields[1] = integer_value(&opcode_type, record->opcode);
	fields[2] = list_value(&type_words, accesses[0], counts[0]);
	fields[3] = list_value(&type_words, accesses[1], counts[1]);
	set_payload(event, own->owner->class, fields);
	return true;
}

static void rewind_stream(struct stream *stream, int64_t time)
{
	close_stream(stream);
}

static void close_trace(struct trace *trace)
{
	xtrace_close(&container_of(trace, struct instructions, trace)->files);
}

void xtrace_add(struct trace_set *set, const char *path)
{
	static const struct trace_ops ops = { FORMAT_XTRACE, "xtrace", NULL, close_trace };
	static const struct stream_ops stream_ops = { .next = next_instruction,
						      .decode = decode_instruction,
						      .seek = rewind_stream,
						      .close = close_stream };
	static const struct clock counter = { .frequency = NSEC_PER_SEC };
	struct instructions *owner = pool_alloc(&set->pool, sizeof(*owner));
	struct channel *channel = set_add_channel(set, "xtrace");

	if (xtrace_open(&owner->files, path))
		return;
	owner->files.problems.is_quiet = true;
	owner->class = set_add_class(set, channel, "instruction", &payload);
	set_add_trace(set, &owner->trace, &ops, path);
	for_each_xtrace_stream(files, &owner->files) {
		struct instruction_stream *own;

		if (!files->is_selected || !trace_has_room(&owner->trace))
			continue;
		own = pool_alloc(&set->pool, sizeof(*own));
		own->owner = owner;
		own->files = files;
		own->stream = (struct stream){ .ops = &stream_ops,
					       .channel = channel,
					       .host = set_get_host(set, "", ""),
					       .clock = &counter,
					       .name = files->label,
					       .size = xtrace_stream_size(files),
					       .is_per_thread = true,
					       .cpu = NO_ID,
					       .tid = NO_ID,
					       .pid = NO_ID };
		trace_add_stream(&owner->trace, &own->stream);
	}
}
