// SPDX-License-Identifier: GPL-2.0-or-later
/* The blocks of CTF's metadata: trace, env, clock, stream and event. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "trace/ctf_metadata.h"

#define MAX_SETTINGS 1024
#define MAX_ATTRIBUTES MAX_SETTINGS

struct entry {
	struct table_key key;
	void *thing;
};

struct block {
	struct attribute *attributes;
	size_t count;
};

static const char *const field_names[NR_PACKET_FIELDS] = {
	[PACKET_MAGIC] = "magic",
	[PACKET_STREAM_ID] = "stream_id",
	[PACKET_INSTANCE] = "stream_instance_id",
	[PACKET_BEGIN] = "timestamp_begin",
	[PACKET_END] = "timestamp_end",
	[PACKET_CONTENT_SIZE] = "content_size",
	[PACKET_SIZE] = "packet_size",
	[PACKET_SEQUENCE] = "packet_seq_num",
	[PACKET_DISCARDED] = "events_discarded",
	[PACKET_CPU] = "cpu_id",
};

bool is_packet_bookkeeping(const char *name)
{
	for (enum packet_field field = NR_HEADER_FIELDS; field < NR_PACKET_FIELDS; field++) {
		if (!strcmp(name, field_names[field]))
			return true;
	}
	return false;
}

static void *get(const struct table *table, uint64_t a, uint64_t b)
{
	const struct entry *entry = table_find(table, a, b);

	return entry ? entry->thing : NULL;
}

static void put(struct table *table, uint64_t a, uint64_t b, void *thing)
{
	table->entry_size = sizeof(struct entry);
	((struct entry *)table_get(table, a, b))->thing = thing;
}

static void *thing_at(const struct table *table, size_t index)
{
	return ((struct entry *)table_at(table, index))->thing;
}

struct ctf_stream_class *ctf_stream_class(const struct ctf_schema *metadata, uint64_t id)
{
	return get(&metadata->stream_classes, id, 0);
}

const struct event_class *ctf_find_event(const struct ctf_schema *metadata,
					 const struct ctf_stream_class *class, uint64_t id)
{
	return get(&metadata->events, class->id, id);
}

static const struct attribute *find(const struct block *block, const char *key)
{
	for (size_t i = 0; i < block->count; i++) {
		if (attribute_is(&block->attributes[i], key))
			return &block->attributes[i];
	}
	return NULL;
}

static const char *text_of(const struct block *block, const char *key)
{
	const struct attribute *attribute = find(block, key);

	return attribute ? attribute->text : NULL;
}

static __int128_t number_of(struct ctf_schema *metadata, const struct block *block, const char *key,
			    uint64_t otherwise)
{
	const struct attribute *attribute = find(block, key);
	const uint64_t number = attribute ? tsdl_number(&metadata->tsdl, attribute) : otherwise;

	return attribute && attribute->is_negative ? -(__int128_t)-number : number;
}

static const struct type *struct_of(struct ctf_schema *metadata, const struct block *block,
				    const char *key)
{
	const struct attribute *attribute = find(block, key);

	if (!attribute || (attribute->type && attribute->type->kind == TYPE_STRUCT))
		return attribute ? attribute->type : NULL;
	lex_fail(&metadata->tsdl.lexer, "%s must be a struct", key);
	return NULL;
}

static bool parse_uuid(const char *text, uint8_t *uuid)
{
	for (int i = 0, length = 0; i < UUID_SIZE; i++, text += length) {
		text += *text == '-';
		if (sscanf(text, "%2hhx%n", &uuid[i], &length) != 1)
			return false;
	}
	return true;
}

static void add_trace(struct ctf_schema *metadata, const struct block *block)
{
	const char *uuid = text_of(block, "uuid");

	if (metadata->has_trace) {
		lex_fail(&metadata->tsdl.lexer, "a second trace block");
		return;
	}
	metadata->has_trace = true;
	metadata->has_uuid = uuid && parse_uuid(uuid, metadata->uuid);
	metadata->packet_header = struct_of(metadata, block, "packet.header");
	metadata->uuid_field = type_find(metadata->packet_header, "uuid");
	for (enum packet_field field = 0; field < NR_HEADER_FIELDS; field++)
		metadata->fields[field] =
			type_find_integer(metadata->packet_header, field_names[field]);
}

static void add_env(struct ctf_schema *metadata, const struct block *block)
{
	struct trace *trace = metadata->trace;

	for (size_t i = 0; i < block->count && trace->nr_settings < MAX_SETTINGS; i++) {
		const struct attribute *attribute = &block->attributes[i];

		trace->settings =
			grow(trace->settings, trace->nr_settings, sizeof(*trace->settings));
		trace->settings[trace->nr_settings++] =
			(struct setting){ attribute->key, attribute->text, attribute->number };
	}
}

/* Until the whole text is read, @monotonic_origin lacks the offset that is in env. */
static void add_clock(struct ctf_schema *metadata, const struct block *block)
{
	const __int128_t frequency = number_of(metadata, block, "freq", NSEC_PER_SEC);
	__int128_t seconds = number_of(metadata, block, "offset_s", 0);
	__int128_t ticks = number_of(metadata, block, "offset", 0);
	struct trace_set *set = metadata->trace->set;
	struct clock *clock = pool_alloc(&set->pool, sizeof(*clock));

	if (frequency <= 0) {
		lex_fail(&metadata->tsdl.lexer, "a clock's frequency must be above 0");
		return;
	}
	clock->frequency = frequency;
	seconds += ticks / frequency - (ticks % frequency < 0);
	ticks = (ticks % frequency + frequency) % frequency;
	set_place_clock(set, clock, seconds * NSEC_PER_SEC + ticks_to_ns(frequency, ticks), 0);
	put(&metadata->clocks, (uintptr_t)text_of(block, "name"), 0, clock);
}

static const char *find_clock_name(const struct type *type)
{
	const char *name = NULL;

	if (!type || (type->kind != TYPE_STRUCT && type->kind != TYPE_VARIANT))
		return type ? type->clock : NULL;
	for (uint32_t i = 0; i < type->count && !name; i++)
		name = find_clock_name(type->members[i].type);
	return name;
}

static const struct type *only_member(const struct type *type, const char *name)
{
	return type->count == 1 && !type_find_integer(type, name) ? type->members[0].type : NULL;
}

static struct compact_header find_compact(const struct type *header)
{
	const struct type *id, *variant, *time;
	const struct label *label;

	if (!header || header->count != 2 || type_find_integer(header, "id"))
		return (struct compact_header){};
	id = header->members[0].type;
	variant = header->members[1].type;
	if (!id->count || id->is_signed || variant->kind != TYPE_VARIANT || !variant->count ||
	    !variant->reference || variant->reference->names[0] != header->members[0].name)
		return (struct compact_header){};
	label = &id->labels[0];
	time = only_member(variant->members[0].type, "timestamp");
	if (label->low || label->name != variant->members[0].name || !time || time->is_signed ||
	    id->bits + time->bits > 64 || id->is_big_endian != time->is_big_endian ||
	    (id->bits | header->align) % variant->members[0].type->align)
		return (struct compact_header){};
	return (struct compact_header){ label->high + 1, id->bits, time->bits, id->is_big_endian };
}

/* Events may come before their stream's block, and a trace's only stream needs none. */
static struct ctf_stream_class *get_stream_class(struct ctf_schema *metadata, uint64_t id)
{
	struct ctf_stream_class *class = ctf_stream_class(metadata, id);
	struct trace_set *set = metadata->trace->set;

	if (class)
		return class;
	class = pool_alloc(&set->pool, sizeof(*class));
	class->id = id;
	class->channel = set_add_channel(set, "");
	memset(class->fields, -1, sizeof(class->fields));
	put(&metadata->stream_classes, id, 0, class);
	return class;
}

static void add_stream(struct ctf_schema *metadata, const struct block *block)
{
	const struct type *packet_context = struct_of(metadata, block, "packet.context");
	const struct type *header = struct_of(metadata, block, "event.header");
	const struct type *context = struct_of(metadata, block, "event.context");
	struct ctf_stream_class *class =
		get_stream_class(metadata, number_of(metadata, block, "id", 0));
	struct lexer *lexer = &metadata->tsdl.lexer;

	if (class->is_declared || class->is_named)
		lex_fail(lexer, "a second stream with the id %" PRIu64, class->id);
	if (lexer->error_at)
		return;
	class->is_declared = true;
	class->packet_context = packet_context;
	class->header = header;
	class->context = context;
	class->compact = find_compact(header);
	for (enum packet_field field = NR_HEADER_FIELDS; field < NR_PACKET_FIELDS; field++)
		class->fields[field] = type_find_integer(packet_context, field_names[field]);
	/* Later passes walk the types, so a heavy one is paid for each time that it is used. */
	lexer->pool->size +=
		(header ? header->weight : 0) + (packet_context ? packet_context->weight : 0);
}

static void add_event(struct ctf_schema *metadata, const struct block *block)
{
	const struct table *classes = &metadata->stream_classes;
	const struct ctf_stream_class *only = classes->count == 1 ? thing_at(classes, 0) : NULL;
	const uint64_t stream_id = number_of(metadata, block, "stream_id", only ? only->id : 0);
	const struct type *context = struct_of(metadata, block, "context");
	const struct type *payload = struct_of(metadata, block, "fields");
	const uint64_t id = number_of(metadata, block, "id", 0);
	struct ctf_stream_class *class = get_stream_class(metadata, stream_id);
	struct lexer *lexer = &metadata->tsdl.lexer;
	struct event_class *event;

	if (ctf_find_event(metadata, class, id))
		lex_fail(lexer, "a second event with the id %" PRIu64, id);
	if (lexer->error_at)
		return;
	event = set_add_class(metadata->trace->set, class->channel, text_of(block, "name") ?: "",
			      payload);
	event->context = context;
	class->nr_events++;
	lexer->pool->size += 4 * sizeof(struct entry) + (payload ? payload->weight : 0) +
			     (context ? context->weight : 0) +
			     (class->context ? class->context->count : 0);
	put(&metadata->events, stream_id, id, event);
}

static const struct block_kind {
	const char *name;
	void (*add)(struct ctf_schema *metadata, const struct block *block);
} block_kinds[] = {
	{ "event", add_event }, { "stream", add_stream }, { "trace", add_trace },
	{ "env", add_env },	{ "clock", add_clock },	  { "callsite", NULL },
};

static void parse_block(struct ctf_schema *metadata)
{
	const struct block_kind *kind = block_kinds;
	struct tsdl *tsdl = &metadata->tsdl;
	const size_t scope = tsdl_enter_scope(tsdl);
	struct lexer *lexer = &tsdl->lexer;
	struct block block = {};

	while (!lex_take(lexer, kind->name)) {
		if (!kind++->add) {
			lex_fail(lexer, "expected a type, or a block such as 'trace' or 'event'");
			return;
		}
	}
	lex_expect(lexer, "{");
	while (lex_until(lexer, "}")) {
		if (tsdl_declaration(tsdl))
			continue;
		block.attributes = grow(block.attributes, block.count, sizeof(*block.attributes));
		block.attributes[block.count++] = tsdl_attribute(tsdl);
		if (block.count > MAX_ATTRIBUTES)
			lex_fail(lexer, "a block has more than %d entries", MAX_ATTRIBUTES);
	}
	if (lex_is(lexer, ";") && kind->add)
		kind->add(metadata, &block);
	lex_expect(lexer, ";");
	tsdl_leave_scope(tsdl, scope);
	free(block.attributes);
}

/* Types that come before the trace block need its byte order. */
static void find_byte_order(struct tsdl *tsdl)
{
	struct lexer ahead = tsdl->lexer;
	int depth = 1;

	while (ahead.kind != TOKEN_END && !(lex_take(&ahead, "trace") && lex_take(&ahead, "{")))
		lex_advance(&ahead);
	for (; ahead.kind != TOKEN_END && depth; lex_advance(&ahead)) {
		depth += lex_is(&ahead, "{") - lex_is(&ahead, "}");
		if (depth == 1 && lex_take(&ahead, "byte_order") && lex_take(&ahead, "="))
			tsdl->is_big_endian = lex_is(&ahead, "be") || lex_is(&ahead, "network");
	}
}

static const struct clock *choose_clock(struct ctf_schema *metadata,
					const struct ctf_stream_class *class)
{
	static const struct clock nanoseconds = { .frequency = NSEC_PER_SEC };
	const char *name = find_clock_name(class->header) ?: find_clock_name(class->packet_context);
	const struct setting *offset = trace_setting(metadata->trace, "clock_monotonic_offset_ns");
	struct clock *clock = get(&metadata->clocks, (uintptr_t)name, 0);

	if (!metadata->clocks.count)
		return &nanoseconds;
	clock = clock ?: thing_at(&metadata->clocks, 0);
	set_place_clock(metadata->trace->set, clock, clock->wall_origin,
			offset ? offset->number : 0);
	return clock;
}

static void finish(struct ctf_schema *metadata)
{
	for (size_t i = 0; i < metadata->stream_classes.count; i++) {
		struct ctf_stream_class *class = thing_at(&metadata->stream_classes, i);

		class->clock = class->clock ?: choose_clock(metadata, class);
		if (metadata->tsdl.refers_to_header)
			class->compact.nr_ids = 0;
		free(class->low_ids);
		class->nr_low_ids = class->nr_events ? 2 * class->nr_events + 32 : 0;
		class->low_ids = or_exit(calloc(class->nr_low_ids + 1, sizeof(*class->low_ids)));
		for (size_t id = 0; id < class->nr_low_ids; id++)
			class->low_ids[id] = ctf_find_event(metadata, class, id);
	}
}

static void report(const struct lexer *lexer, struct trace_set *set, const char *path)
{
	uint64_t line = 1;

	for (const char *at = lexer->text; at < lexer->error_at; at++)
		line += *at == '\n';
	set_problem(set, path, "offset", lexer->error_at - lexer->text, "line %" PRIu64 ": %s",
		    line, lexer->error);
}

void ctf_schema_read(struct ctf_schema *metadata, const char *path)
{
	struct trace_set *set = metadata->trace->set;
	struct lexer *lexer = &metadata->tsdl.lexer;
	size_t size;
	char *text = ctf_metadata_text(set, path, &size);

	if (!text)
		return;
	lex_begin(lexer, &set->pool, text, size, MIN(metadata->nr_parsed, size));
	if (!metadata->has_trace)
		find_byte_order(&metadata->tsdl);
	while (lexer->kind != TOKEN_END) {
		if (!tsdl_declaration(&metadata->tsdl))
			parse_block(metadata);
		if (!lexer->error_at)
			metadata->nr_parsed = lexer->start - text;
	}
	if (!metadata->has_trace)
		lex_fail(lexer, "there is no trace block, so this is not CTF's metadata");
	if (lexer->error_at && !(set->follows && metadata->has_trace && lexer->at == lexer->end))
		report(lexer, set, path);
	finish(metadata);
	free(text);
}

void ctf_schema_free(struct ctf_schema *metadata)
{
	for (size_t i = 0; i < metadata->stream_classes.count; i++)
		free(((struct ctf_stream_class *)thing_at(&metadata->stream_classes, i))->low_ids);
	table_clear(&metadata->clocks);
	table_clear(&metadata->stream_classes);
	table_clear(&metadata->events);
	tsdl_free(&metadata->tsdl);
}
