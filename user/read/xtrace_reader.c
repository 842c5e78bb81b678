// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "read/xtrace_reader.h"

/* The longest that ktape writes is a copy of 4 KiB, a byte at a time. */
#define MAX_RECORD (96 << 10)
#define BUFFER_SIZE (4 * MAX_RECORD)

#define MRS_DCZID_EL0 0xd53b00e0
#define MAX_ZERO_SCALE 9

const char *xtrace_token_name(uint8_t token)
{
	static const char *const names[] = {
		[KTAPE_XTRACE_INST] = "INST",
		[KTAPE_XTRACE_INST | XTRACE_EL1] = "INST",
		[KTAPE_XTRACE_PCINST] = "PCINST",
		[KTAPE_XTRACE_PCINST | XTRACE_EL1] = "PCINST",
		[KTAPE_XTRACE_STXR] = "STXR",
		[KTAPE_XTRACE_MRS] = "MRS",
		[KTAPE_XTRACE_SVCARG] = "SVCARG",
		[KTAPE_XTRACE_SVCRET] = "SVCRET",
		[KTAPE_XTRACE_DC] = "DC",
		[KTAPE_XTRACE_TARGET_B] = "TARGET_B",
		[KTAPE_XTRACE_ALLGPR] = "ALLGPR",
		[KTAPE_XTRACE_FLAGS] = "FLAGS",
		[KTAPE_XTRACE_SYSCALL_VEC] = "SYSCALL_VEC",
		[KTAPE_XTRACE_TIME] = "TIME",
	};

	if (xtrace_is_load(&token))
		return "LOAD";
	return xtrace_is_store(&token) ? "STORE" : names[token];
}

void xtrace_complain(const struct xtrace_stream *stream, const struct xtrace_record *record,
		     const char *format, ...)
{
	char text[512], suffix[16] = "", instruction[80] = "";
	uint32_t part = 0;
	va_list args;

	if (stream->trace->problems.count >= MAX_SHOWN_PROBLEMS) {
		stream->trace->problems.count++;
		return;
	}
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	while (part + 1 < stream->nr_parts && record->offset >= stream->part_ends[part])
		part++;
	if (part)
		snprintf(suffix, sizeof(suffix), ".%u", part);
	if (xtrace_is_executed(record))
		snprintf(instruction, sizeof(instruction),
			 ", instruction %" PRIu64 " (%08x at %#" PRIx64 ")", record->number,
			 record->opcode, record->pc);
	problem(&stream->trace->problems,
		"%s." XTRACE_INSTRUCTIONS_SUFFIX "%s: offset %" PRIu64 "%s: %s", stream->label,
		suffix, record->offset - xtrace_part_start(stream, part), instruction, text);
}

#define stop(reader, ...)                                         \
	((reader)->record.token = 0, (reader)->has_failed = true, \
	 xtrace_complain((reader)->stream, &(reader)->record, __VA_ARGS__), false)

static bool open_part(struct xtrace_reader *reader)
{
	const struct xtrace_stream *stream = reader->stream;
	char name[2 * NAME_MAX];

	while (reader->end_offset >= stream->part_ends[reader->part]) {
		stored_close(&reader->file);
		reader->part++;
	}
	if (reader->file.fd >= 0)
		return true;
	snprintf(name, sizeof(name), "%s%s%s%.0u", stream->stem, XTRACE_INSTRUCTIONS_SUFFIX,
		 reader->part ? "." : "", reader->part);
	return !stored_open(&reader->file, stream->trace->dir, name);
}

static bool can_refill(const struct xtrace_reader *reader)
{
	return reader->end_offset < xtrace_stream_size(reader->stream) && !reader->damage_end;
}

static bool refill(struct xtrace_reader *reader)
{
	const struct xtrace_stream *stream = reader->stream;
	size_t used = reader->end - reader->at;

	memmove(reader->buffer, reader->at, used);
	while (used < MAX_RECORD && can_refill(reader)) {
		const bool is_open = open_part(reader);
		const uint64_t start = xtrace_part_start(stream, reader->part);
		const size_t room = MIN(BUFFER_SIZE - used,
					stream->part_ends[reader->part] - reader->end_offset);
		const ssize_t size = is_open ? stored_read(&reader->file, reader->buffer + used,
							   room, reader->end_offset - start) :
					       -1;

		if (size <= 0)
			return stop(reader, "cannot read on: %s",
				    size ? strerror(errno) : "the file has shrunk");
		if (damage_covers(&reader->file.damage, reader->end_offset - start)) {
			reader->damage_end = start + reader->file.damage.end;
			break;
		}
		used += size;
		reader->end_offset += size;
	}
	/* xtrace_item_size() may look this far past the end. */
	memset(reader->buffer + used, 0, XTRACE_ITEM_HEAD);
	reader->at = reader->buffer;
	reader->end = reader->buffer + used;
	return true;
}

static void take_task(struct xtrace_reader *reader)
{
	reader->task = reader->tasks.next;
	xtrace_tasks_advance(&reader->tasks);
}

static void follow_tasks(struct xtrace_reader *reader)
{
	struct xtrace_record *record = &reader->record;

	record->token = 0;
	record->is_new_task = true;
	while (reader->tasks.next.offset <= record->offset) {
		take_task(reader);
		if (!reader->has_gap && (reader->task.offset != record->offset ||
					 reader->task.instruction != record->number))
			xtrace_complain(
				reader->stream, record,
				"%" PRIu64
				" instructions precede this item, but the task list has %" PRIu64
				" at offset %" PRIu64,
				record->number, reader->task.instruction, reader->task.offset);
	}
}

static bool begins_record(uint8_t token)
{
	return xtrace_is_instruction(token & ~XTRACE_EL1) || token == KTAPE_XTRACE_SVCRET ||
	       token == KTAPE_XTRACE_ALLGPR;
}

static uint32_t head_size(const uint8_t *item)
{
	const uint8_t token = *item & ~XTRACE_EL1;

	if (xtrace_is_instruction(token))
		return (token == KTAPE_XTRACE_INST ? 1 : XTRACE_ITEM_HEAD) + sizeof(uint32_t);
	return xtrace_item_size(item);
}

static bool explain_stop(struct xtrace_reader *reader)
{
	const struct xtrace_stream *stream = reader->stream;
	const uint8_t *at = reader->at;
	const uint32_t size = head_size(at);

	if (at == reader->end && (stream->lacks_part || !stream->nr_parts))
		return stop(reader, "part %u of the stream is missing", stream->nr_parts);
	if (at == reader->end)
		return false;
	if (!size && *at == KTAPE_XTRACE_SYSCALL_VEC)
		return stop(reader, "SYSCALL_VEC has %" PRIu64 " iovecs, and the most is %d",
			    xtrace_word(at, 0), XTRACE_MAX_IOVECS);
	if (!size)
		return stop(reader, "unknown token 0x%02x; nothing after it can be read", *at);
	if (size > reader->end - at)
		return stop(reader, "truncated: %s needs %u bytes, and %td are left",
			    xtrace_token_name(*at), size, reader->end - at);
	if (reader->record.is_cut)
		return stop(reader, "an instruction has over %d bytes of items", MAX_RECORD);
	return stop(reader, "%s follows no instruction", xtrace_token_name(*at));
}

static void take_items(struct xtrace_reader *reader)
{
	struct xtrace_record *record = &reader->record;
	const size_t limit = MIN(reader->end - record->start, MAX_RECORD);
	const uint8_t *at = record->items;

	while (at < reader->end && !begins_record(*at)) {
		const uint32_t size = xtrace_item_size(at);

		if (!size || (size_t)(at - record->start) + size > limit) {
			record->is_cut = true;
			break;
		}
		if (*at == KTAPE_XTRACE_TIME)
			record->time = MIN(xtrace_word(at, 0), XTRACE_NO_TIME - 1);
		else if (*at == KTAPE_XTRACE_MRS && (record->opcode & ~31) == MRS_DCZID_EL0)
			reader->zero_size = 4 << MIN(xtrace_word(at, 0) & 15, MAX_ZERO_SCALE);
		at += size;
	}
	record->end = at;
}

/* Goes on at the first basic block after the damage, since only that says where it is. */
static bool skip_damage(struct xtrace_reader *reader)
{
	do {
		const uint32_t size = head_size(reader->at);

		if (reader->at == reader->end && reader->damage_end) {
			reader->record.token = 0;
			reader->record.offset = reader->end_offset;
			xtrace_complain(reader->stream, &reader->record,
					"a packet of %" PRIu64 " bytes is left out: %s",
					reader->damage_end - reader->end_offset,
					reader->file.damage.why);
			reader->end_offset =
				MIN(reader->damage_end, xtrace_stream_size(reader->stream));
			reader->damage_end = 0;
		} else if (size && size <= reader->end - reader->at) {
			reader->at += size;
		} else {
			break;
		}
		if (reader->end - reader->at < MAX_RECORD && !refill(reader))
			return false;
	} while (reader->at == reader->end || (*reader->at & ~XTRACE_EL1) != KTAPE_XTRACE_PCINST);
	reader->has_gap = true;
	reader->record.offset = reader->end_offset - (reader->end - reader->at);
	return true;
}

bool xtrace_read(struct xtrace_reader *reader)
{
	struct xtrace_record *record = &reader->record;
	const uint8_t *at;
	uint32_t size;

	if (reader->has_failed || reader->nr_instructions == reader->max_instructions)
		return false;
	record->offset = reader->end_offset - (reader->end - reader->at);
	record->number = reader->nr_instructions;
	if (reader->end - reader->at < MAX_RECORD &&
	    ((can_refill(reader) && !refill(reader)) ||
	     (reader->at == reader->end && reader->damage_end && !skip_damage(reader))))
		return false;
	at = reader->at;
	size = head_size(at);
	if (!begins_record(*at) || size > reader->end - at)
		return explain_stop(reader);

	record->is_new_task = false;
	if (record->offset >= reader->tasks.next.offset)
		follow_tasks(reader);
	record->token = *at & ~XTRACE_EL1;
	record->is_el1 = *at & XTRACE_EL1;
	record->time = XTRACE_NO_TIME;
	record->start = at;
	if (!xtrace_is_executed(record)) {
		record->items = at;
		record->end = at + size;
		reader->at = record->end;
		return true;
	}

	if (record->token == KTAPE_XTRACE_PCINST)
		record->pc = xtrace_word(at, 0);
	else if (reader->knows_pc)
		record->pc += sizeof(record->opcode);
	else
		return stop(reader, "the first instruction is an INST, so its address is unknown");
	reader->knows_pc = true;
	record->items = at + size;
	memcpy(&record->opcode, record->items - sizeof(record->opcode), sizeof(record->opcode));
	record->opcode = le32toh(record->opcode);
	take_items(reader);
	reader->at = record->end;
	reader->nr_instructions++;
	reader->nr_el1_instructions += record->is_el1;
	return true;
}

void xtrace_reader_seek(struct xtrace_reader *reader, const struct xtrace_snapshot *snapshot)
{
	reader->end_offset = snapshot->offset;
	reader->nr_instructions = snapshot->nr_instructions;
	reader->nr_el1_instructions = snapshot->nr_instructions - snapshot->nr_user_instructions;
	while (reader->tasks.next.offset < snapshot->offset)
		take_task(reader);
}

void xtrace_reader_open(struct xtrace_reader *reader, const struct xtrace_stream *stream)
{
	*reader = (struct xtrace_reader){ .stream = stream,
					  .max_instructions = UINT64_MAX,
					  .file = { .fd = -1, .table = -1 } };
	reader->buffer =
		or_exit(malloc(MIN(BUFFER_SIZE, xtrace_stream_size(stream)) + XTRACE_ITEM_HEAD));
	memset(reader->buffer, 0, XTRACE_ITEM_HEAD);
	reader->at = reader->buffer;
	reader->end = reader->buffer;
	xtrace_tasks_open(&reader->tasks, stream);
}

void xtrace_reader_close(struct xtrace_reader *reader)
{
	xtrace_tasks_close(&reader->tasks);
	stored_close(&reader->file);
	free(reader->buffer);
}

bool xtrace_has_time(const struct xtrace_snapshots *snapshots)
{
	struct xtrace_stream stream = *snapshots->stream;
	/* Whoever reads the stream in earnest reports its damage. */
	struct xtrace_trace muted = { .dir = stream.trace->dir, .problems.is_quiet = true };
	struct xtrace_reader reader;
	bool has_access = false;

	if (snapshots->has_header)
		return snapshots->header.has_memory_order;
	stream.trace = &muted;
	xtrace_reader_open(&reader, &stream);
	while (!has_access && xtrace_read(&reader)) {
		for_each_xtrace_item(item, &reader.record)
			has_access |= xtrace_is_load(item) || xtrace_is_store(item);
	}
	xtrace_reader_close(&reader);
	problems_free(&muted.problems);
	return has_access && reader.record.time != XTRACE_NO_TIME;
}
