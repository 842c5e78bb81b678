// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the TSDL that kmod/format/tsdl.c writes or once wrote, and no other. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/message.h"
#include "read/metadata.h"

#define MAX_ID UINT16_MAX
#define ID_STEP 1024

static const char packet_header[] =
	"packet.header := struct { u32 magic ; u8 uuid[16] ; u32 stream_id ; u64 stream_instance_id ; } ;";
static const char packet_context[] =
	"packet.context := struct { time64 timestamp_begin ; time64 timestamp_end ; "
	"u64 content_size ; u64 packet_size ; u64 packet_seq_num ; u64 events_discarded ; "
	"u32 cpu_id ; } ;";
static const char packed_header[] =
	"event.header := struct { enum : short_id { compact = 0 ... 4094 , extended = 4095 } id ; "
	"variant <id> { struct { short_time timestamp ; } compact ; "
	"struct { u16 id ; time64 timestamp ; } extended ; } v ; } align(8) ;";
static const char aligned_header[] =
	"event.header := struct { time64 timestamp ; u32 id ; } align(64) ;";

struct parser {
	struct text text;
	struct ctf_metadata *metadata;
	bool is_out_of_memory;
};

static bool parse_trace(struct text *text)
{
	return text_take(text, "trace { major = 1 ; minor = 8 ; uuid =") &&
	       text_skip_string(text) && text_take(text, "; byte_order = le ;") &&
	       text_take(text, packet_header) && text_take(text, "} ;");
}

static bool parse_signed(struct text *text, int64_t max, int64_t *number)
{
	const bool is_negative = text_take(text, "-");
	uint64_t size;

	if (!text_take_number(text, max, &size))
		return false;
	*number = is_negative ? -size : size;
	return true;
}

static bool parse_env(struct text *text)
{
	struct text key;
	int64_t number;

	if (!text_take(text, "env {"))
		return false;
	while (text_take_word(text, &key)) {
		if (!text_take(text, "=") ||
		    !(text_skip_string(text) || parse_signed(text, INT64_MAX, &number)) ||
		    !text_take(text, ";"))
			return false;
	}
	return text_take(text, "} ;");
}

static bool parse_clock(struct text *text, struct ctf_metadata *metadata)
{
	uint64_t cycles;

	return text_take(text, "clock { name = \"monotonic\" ; description =") &&
	       text_skip_string(text) && text_take(text, "; freq =") &&
	       text_take_number(text, INT64_MAX, &metadata->clock_hz) && metadata->clock_hz &&
	       text_take(text, "; offset_s =") &&
	       parse_signed(text, INT64_MAX / 1000000000, &metadata->origin_s) &&
	       text_take(text, "; offset =") &&
	       text_take_number(text, metadata->clock_hz - 1, &cycles) &&
	       text_take(text, "; absolute = true ; } ;");
}

static bool parse_aliases(struct parser *parser)
{
	while (text_take(&parser->text, "typealias")) {
		if (!ctf_parse_alias(&parser->text, &parser->metadata->aliases))
			return false;
	}
	return true;
}

static bool parse_struct(struct parser *parser, ctf_struct_t *which)
{
	struct ctf_metadata *metadata = parser->metadata;

	*which = parser->text.at - metadata->text.at;
	return ctf_parse_fields(&parser->text, &metadata->aliases, &metadata->fields) &&
	       text_take(&parser->text, ";");
}

static struct ctf_stream *parse_stream_id(struct parser *parser)
{
	uint64_t id;

	if (!text_take_number(&parser->text, KTAPE_MAX_CHANNELS - 1, &id) ||
	    !text_take(&parser->text, ";"))
		return NULL;
	return &parser->metadata->streams[id];
}

/* What follows "stream { id =". */
static bool parse_stream(struct parser *parser)
{
	struct ctf_stream *stream = parse_stream_id(parser);
	struct text *text = &parser->text;

	if (!stream || stream->is_declared || !text_take(text, packet_context))
		return false;
	stream->is_declared = true;
	if (text_take(text, aligned_header))
		stream->layout = KTAPE_LAYOUT_ALIGNED;
	else if (!text_take(text, packed_header))
		return false;
	if (text_take(text, "event.context :=") && !parse_struct(parser, &stream->context))
		return false;
	return text_take(text, "} ;");
}

static bool make_room(struct ctf_stream *stream, uint32_t id)
{
	const uint32_t limit = roundup(id + 1, ID_STEP);
	ctf_struct_t *events;

	if (id < stream->id_limit)
		return true;
	events = reallocarray(stream->events, limit, sizeof(*events));
	if (!events)
		return false;
	memset(events + stream->id_limit, 0, (limit - stream->id_limit) * sizeof(*events));
	stream->events = events;
	stream->id_limit = limit;
	return true;
}

static bool parse_event(struct parser *parser)
{
	struct text *text = &parser->text;
	struct ctf_stream *stream;
	uint64_t id;

	if (!text_take(text, "event { name =") || !text_skip_string(text) ||
	    !text_take(text, "; id =") || !text_take_number(text, MAX_ID, &id) ||
	    !text_take(text, "; stream_id ="))
		return false;
	stream = parse_stream_id(parser);
	if (!stream || !stream->is_declared)
		return false;
	parser->is_out_of_memory = !make_room(stream, id);
	return !parser->is_out_of_memory && !stream->events[id] && text_take(text, "fields :=") &&
	       parse_struct(parser, &stream->events[id]) && text_take(text, "} ;");
}

static bool parse_all(struct parser *parser)
{
	struct text *text = &parser->text;

	if (!text_take(text, "/* CTF 1.8 */") || !parse_aliases(parser) || !parse_trace(text) ||
	    !parse_env(text) || !parse_clock(text, parser->metadata) || !parse_aliases(parser))
		return false;
	while (!text_is_over(text)) {
		if (!(text_take(text, "stream { id =") ? parse_stream : parse_event)(parser))
			return false;
	}
	return true;
}

static unsigned int line_of(const char *text, const char *place)
{
	unsigned int line = 1;

	while (text < place)
		line += *text++ == '\n';
	return line;
}

struct ctf_metadata *ctf_metadata_parse(const char *text, uint32_t length)
{
	struct ctf_metadata *metadata = calloc(1, sizeof(*metadata));
	struct parser parser = { .text = { text, text + length }, .metadata = metadata };

	if (metadata) {
		metadata->text = parser.text;
		if (parse_all(&parser))
			return metadata;
	}
	if (!metadata || parser.is_out_of_memory)
		say("out of memory");
	else
		say("line %u of the CTF metadata is damaged, or from a newer ktape; try the version that recorded it",
		    line_of(text, parser.text.at));
	ctf_metadata_free(metadata);
	return NULL;
}

void ctf_metadata_free(struct ctf_metadata *metadata)
{
	for (uint32_t id = 0; metadata && id < KTAPE_MAX_CHANNELS; id++)
		free(metadata->streams[id].events);
	free(metadata);
}

const struct ctf_fields *ctf_metadata_fields(struct ctf_metadata *metadata, ctf_struct_t which)
{
	struct text text = { metadata->text.at + which, metadata->text.end };

	ctf_parse_fields(&text, &metadata->aliases, &metadata->fields);
	return &metadata->fields;
}
