// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include <ktape/ctf.h>

#include "base/alloc.h"
#include "trace/ctf_decode.h"
#include "trace/ctf_packet.h"

#define SEARCH_STEP (32 << 10)
#define MIN_INDEX_ENTRY offsetof(struct ktape_ctf_index_entry, stream_instance_id)

static bool refuse(struct ctf_packet *packet, const char *fault)
{
	packet->fault = fault;
	return false;
}

static bool has_uuid_of_trace(const struct ctf_schema *metadata, const struct value *header)
{
	const struct value *uuid;

	if (!metadata->has_uuid || metadata->uuid_field < 0)
		return true;
	uuid = &header->items[metadata->uuid_field];
	if (uuid->type->kind != TYPE_ARRAY || uuid->type->element->kind != TYPE_INTEGER)
		return true;
	for (uint32_t i = 0; i < MIN(uuid->count, UUID_SIZE); i++) {
		if ((uint8_t)uuid->items[i].u != metadata->uuid[i])
			return false;
	}
	return true;
}

static bool decode_part(struct decoder *decoder, enum scope scope, const struct type *type,
			struct ctf_packet *packet)
{
	if (ctf_decode(decoder, scope, type))
		return true;
	packet->is_cut = decoder->fault == DECODE_SHORT && decoder->limit < 8 * MAX_HEAD_BYTES;
	return refuse(packet, packet->is_cut ?
				      "the file ends inside a packet's header" :
				      "a packet's header cannot be decoded, or is too large");
}

static bool decode_header(const struct ctf_schema *metadata, struct decoder *decoder,
			  struct ctf_packet *packet)
{
	const struct value *header = &packet->scopes[SCOPE_PACKET_HEADER];

	if (!decode_part(decoder, SCOPE_PACKET_HEADER, metadata->packet_header, packet))
		return false;
	for (enum packet_field field = 0; field < NR_HEADER_FIELDS; field++)
		packet->fields[field] =
			metadata->fields[field] < 0 ? 0 : header->items[metadata->fields[field]].u;
	if (metadata->fields[PACKET_MAGIC] >= 0 &&
	    (uint32_t)packet->fields[PACKET_MAGIC] != KTAPE_CTF_MAGIC)
		return refuse(packet, "no packet begins here: the magic number is wrong");
	if (!has_uuid_of_trace(metadata, header))
		return refuse(packet, "the packet has another trace's uuid");
	packet->class = ctf_stream_class(metadata, packet->fields[PACKET_STREAM_ID]);
	if (packet->class && (packet->class->is_declared || (metadata->stream_classes.count == 1 &&
							     !metadata->tsdl.lexer.error_at)))
		return true;
	return refuse(packet, "the packet's stream_id is not in the metadata");
}

static bool check_sizes(struct ctf_packet *packet, uint64_t bytes_left)
{
	const uint64_t *fields = packet->fields;
	uint64_t bits = 8 * bytes_left;

	if (packet_has(packet, PACKET_SIZE))
		bits = fields[PACKET_SIZE];
	else if (packet_has(packet, PACKET_CONTENT_SIZE))
		bits = align_up(fields[PACKET_CONTENT_SIZE], 8);
	packet->size = bits / 8;
	packet->content_bits =
		packet_has(packet, PACKET_CONTENT_SIZE) ? fields[PACKET_CONTENT_SIZE] : bits;
	if (!bits || bits % 8 || bits > INT64_MAX || packet->content_bits > bits ||
	    packet->content_bits < packet->head_bits)
		return refuse(packet, "the packet's sizes are impossible");
	return true;
}

bool ctf_packet_read(const struct ctf_schema *metadata, struct file_window *window, uint64_t offset,
		     struct ctf_packet *packet)
{
	struct decoder decoder = { .data = packet->head,
				   .free = packet->values,
				   .end = packet->values + MAX_HEAD_VALUES,
				   .work = MAX_HEAD_BYTES,
				   .scopes = packet->scopes };
	const struct value *context = &packet->scopes[SCOPE_PACKET_CONTEXT];
	size_t length = MAX_HEAD_BYTES;

	if (offset >= window->start && offset + length <= window->end)
		memcpy(packet->head, window->data + (offset - window->start), length);
	else
		length = window_copy(window, offset, packet->head, length);
	memset(packet->head + length, 0, WINDOW_SLACK);
	decoder.limit = 8 * length;
	packet->offset = offset;
	packet->is_cut = false;
	if (!decode_header(metadata, &decoder, packet) ||
	    !decode_part(&decoder, SCOPE_PACKET_CONTEXT, packet->class->packet_context, packet))
		return false;
	for (enum packet_field field = NR_HEADER_FIELDS; field < NR_PACKET_FIELDS; field++)
		packet->fields[field] = packet_has(packet, field) ?
						context->items[packet->class->fields[field]].u :
						0;
	packet->head_bits = decoder.position;
	return check_sizes(packet, window->file_size - offset);
}

bool ctf_packet_find(const struct ctf_schema *metadata, struct file_window *window, uint64_t from,
		     uint64_t to, struct ctf_packet *packet)
{
	const struct type *type =
		metadata->fields[PACKET_MAGIC] ? NULL : metadata->packet_header->members[0].type;
	uint32_t magic;

	if (!type || type->bits != 32)
		return false;
	magic = type->is_big_endian ? htobe32(KTAPE_CTF_MAGIC) : htole32(KTAPE_CTF_MAGIC);
	while (from < to) {
		size_t length = window_load(window, from, MAX_HEAD_BYTES);
		const uint8_t *start, *found;

		if (window_skip_damage(window, &from))
			continue;
		length = MIN(length, to - from + sizeof(magic) - 1);
		if (length < sizeof(magic))
			break;
		start = window->data + (from - window->start);
		found = memmem(start, length, &magic, sizeof(magic));
		if (found && ctf_packet_read(metadata, window, from + (found - start), packet))
			return true;
		from += found ? found - start + 1UL : length - sizeof(magic) + 1;
	}
	return false;
}

struct index {
	struct file_window window;
	uint64_t entry_size;
	uint64_t count;
};

/* Leaves @index->window.path set if the file exists, though it may be of no use. */
static bool open_index(struct index *index, const struct file_window *stream)
{
	const char *name = basename(stream->path);
	char *path =
		format_text("%.*sindex/%s.idx", (int)(name - stream->path), stream->path, name);
	struct ktape_ctf_index_header header;
	struct stat status;

	*index = (struct index){};
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		window_turn(&index->window, stream->set, pool_name(&stream->set->pool, path),
			    status.st_size);
	free(path);
	if (window_copy(&index->window, 0, &header, sizeof(header)) < sizeof(header) ||
	    be32toh(header.magic) != KTAPE_CTF_INDEX_MAGIC || be32toh(header.major) != 1 ||
	    be32toh(header.entry_size) < MIN_INDEX_ENTRY)
		return false;
	index->entry_size = be32toh(header.entry_size);
	index->count = (index->window.file_size - sizeof(header)) / index->entry_size;
	return true;
}

static uint64_t entry_offset(const struct index *index, uint64_t number)
{
	return sizeof(struct ktape_ctf_index_header) + number * index->entry_size;
}

static struct ktape_ctf_index_entry get_entry(struct index *index, uint64_t number)
{
	struct ktape_ctf_index_entry entry = {};

	window_copy(&index->window, entry_offset(index, number), &entry, MIN_INDEX_ENTRY);
	return entry;
}

static bool entry_matches(const struct ktape_ctf_index_entry *entry,
			  const struct ctf_packet *packet)
{
	return be64toh(entry->packet_size) == 8 * packet->size &&
	       be64toh(entry->content_size) == packet->content_bits &&
	       (!packet_has(packet, PACKET_BEGIN) ||
		be64toh(entry->timestamp_begin) == packet->fields[PACKET_BEGIN]);
}

/* Narrows the range if the packets bear the index out. It may lag behind the file. */
static void consult_index(const struct ctf_schema *metadata, struct file_window *window,
			  const struct clock *clock, int64_t time, struct ctf_packet *packet,
			  uint64_t range[2])
{
	struct ktape_ctf_index_entry entry;
	uint64_t low = 0, high;
	struct index index;

	if (!open_index(&index, window))
		return;
	for (high = index.count; low + 1 < high;) {
		const uint64_t middle = low + (high - low) / 2;

		entry = get_entry(&index, middle);
		if (clock_time(clock, be64toh(entry.timestamp_begin)) < time)
			low = middle;
		else
			high = middle;
	}
	entry = get_entry(&index, low);
	if (!low || be64toh(entry.offset) >= window->file_size ||
	    !ctf_packet_read(metadata, window, be64toh(entry.offset), packet) ||
	    !entry_matches(&entry, packet))
		return;
	range[0] = packet->offset;
	if (high < index.count)
		range[1] = range[0];
}

static bool begins_before(const struct ctf_packet *packet, int64_t time)
{
	return packet_has(packet, PACKET_BEGIN) && packet_field_bits(packet, PACKET_BEGIN) == 64 &&
	       clock_time(packet->class->clock, packet->fields[PACKET_BEGIN]) < time;
}

/* An event's data can look like a packet, but is hardly followed by another, or by the end. */
static bool find_true_packet(const struct ctf_schema *metadata, struct file_window *window,
			     uint64_t from, uint64_t to, struct ctf_packet *packet)
{
	for (; ctf_packet_find(metadata, window, from, to, packet); from++) {
		const uint64_t next = packet->offset + packet->size;

		from = packet->offset;
		if (next == window->file_size ||
		    (next < window->file_size && ctf_packet_read(metadata, window, next, packet)))
			return ctf_packet_read(metadata, window, from, packet);
	}
	return false;
}

uint64_t ctf_packet_bisect(const struct ctf_schema *metadata, struct file_window *window,
			   int64_t time, struct ctf_packet *packet)
{
	uint64_t range[2] = { 0, window->file_size }, step;

	if (!ctf_packet_read(metadata, window, 0, packet) || !begins_before(packet, time))
		return 0;
	step = packet->size;
	consult_index(metadata, window, packet->class->clock, time, packet, range);
	while (range[0] + MAX(4 * step, SEARCH_STEP) < range[1]) {
		const uint64_t middle = range[0] + (range[1] - range[0]) / 2;

		/* LTTng's packets mostly have one size. */
		if ((ctf_packet_read(metadata, window, roundup(middle, step), packet) ||
		     find_true_packet(metadata, window, middle, range[1], packet)) &&
		    begins_before(packet, time))
			range[0] = packet->offset;
		else
			range[1] = middle;
	}
	for (uint64_t at = range[0]; at < window->file_size; at += packet->size) {
		if (!ctf_packet_read(metadata, window, at, packet) || !begins_before(packet, time))
			break;
		range[0] = at;
	}
	return range[0];
}

void ctf_check_index(const struct ctf_schema *metadata, struct file_window *window,
		     struct ctf_packet *packet)
{
	uint64_t offset = 0, number = 0;
	struct index index;

	if (!open_index(&index, window)) {
		if (index.window.path)
			window_problem(&index.window, 0, "this is no index; it can be deleted");
		return;
	}
	for (; offset < window->file_size; offset += packet->size, number++) {
		const struct ktape_ctf_index_entry entry = get_entry(&index, number);

		/* Damage to the stream has been reported. */
		if (!ctf_packet_read(metadata, window, offset, packet) ||
		    packet->size > window->file_size - offset)
			return;
		if (number == index.count || be64toh(entry.offset) != offset ||
		    !entry_matches(&entry, packet))
			break;
	}
	if (offset < window->file_size || entry_offset(&index, number) != index.window.file_size)
		window_problem(&index.window, entry_offset(&index, number),
			       "the index does not match its stream at offset %" PRIu64
			       "; it can be deleted",
			       offset);
}
