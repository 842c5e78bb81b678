// SPDX-License-Identifier: GPL-2.0-or-later
/* A session's CTF metadata, and the packet header that it describes. */
#include <linux/math64.h>

#include "format/ctf.h"
#include "format/env.h"
#include "format/tsdl.h"

static void seal_packed(const struct ktape_stream *stream, struct ktape_packet_desc *desc,
			void *packet)
{
	const struct ktape_channel *channel = stream->channel;

	ktape_ctf_put_packet(packet, desc, channel->domain->uuid, channel->id, stream->cpu);
}

static void seal_aligned(const struct ktape_stream *stream, struct ktape_packet_desc *desc,
			 void *packet)
{
	ktape_ctf_pad_packet(packet, desc);
	seal_packed(stream, desc, packet);
}

const struct ktape_framing *ktape_ctf_framing(enum ktape_layout layout)
{
	static const struct ktape_framing framings[] = {
		[KTAPE_LAYOUT_PACKED] = { sizeof(struct ktape_ctf_packet), seal_packed },
		[KTAPE_LAYOUT_ALIGNED] = { ALIGN(sizeof(struct ktape_ctf_packet),
						 KTAPE_CTF_ALIGNMENT),
					   seal_aligned },
	};

	return &framings[layout];
}

/* u8 to u64, s8 to s64 and, in hexadecimal, x8 to x64. With an 'a' in front they are aligned. */
static int add_integer_types(struct ktape_textbuf *text, bool is_aligned)
{
	const char *letter;
	int bits;

	for (letter = "usx"; *letter; letter++) {
		for (bits = 8; bits <= 64; bits *= 2) {
			if (ktape_text_add(
				    text,
				    "typealias integer { size = %d; align = %d; signed = %s;%s } := %s%c%d;\n",
				    bits, is_aligned ? bits : 8, *letter == 's' ? "true" : "false",
				    *letter == 'x' ? " base = 16;" : "", is_aligned ? "a" : "",
				    *letter, bits))
				return -ENOMEM;
		}
	}
	return 0;
}

static int add_trace_block(struct ktape_textbuf *text, const u8 *uuid)
{
	return ktape_text_add(
		text,
		"typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := text8;\n"
		"\ntrace {\n"
		"\tmajor = 1;\n\tminor = 8;\n\tuuid = \"%pUb\";\n\tbyte_order = %s;\n"
		"\tpacket.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };\n"
		"};\n\n",
		uuid, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? "be" : "le");
}

static int add_clock_block(struct ktape_textbuf *text, const struct ktape_clock *clock)
{
	static const char *const descriptions[] = {
		[KTAPE_SOURCE_COUNTER] = "the CPU's counter",
		[KTAPE_SOURCE_MONOTONIC] = "CLOCK_MONOTONIC",
		[KTAPE_SOURCE_BOOT] = "CLOCK_BOOTTIME",
	};
	const struct timespec64 origin = ns_to_timespec64(clock->realtime_offset_ns);

	return ktape_text_add(
		text,
		"clock {\n\tname = \"monotonic\";\n\tdescription = \"%s\";\n\tfreq = %llu;\n"
		"\toffset_s = %lld;\n\toffset = %llu;\n\tabsolute = true;\n};\n\n"
		"typealias integer { size = %d; align = 1; signed = false; } := short_id;\n"
		"typealias integer { size = %d; align = 1; signed = false; map = clock.monotonic.value; } := short_time;\n"
		"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := time64;\n\n",
		descriptions[clock->source], clock->hz, origin.tv_sec,
		mul_u64_u64_div_u64(origin.tv_nsec, clock->hz, NSEC_PER_SEC), KTAPE_CTF_ID_BITS,
		KTAPE_CTF_TIME_BITS);
}

/* Appends all of @text or nothing. */
int ktape_metadata_publish(struct ktape_metadata *metadata, enum ktape_dump_type type,
			   const struct ktape_textbuf *text)
{
	int err;

	mutex_lock(&metadata->lock);
	err = ktape_text_reserve(&metadata->text, text->length) ?:
		      ktape_journal_add(metadata->journal, type, NULL, 0, text->data, text->length);
	if (!err)
		ktape_text_append(&metadata->text, text);
	mutex_unlock(&metadata->lock);
	return err;
}

/* Appends @text unless making it failed with @err, and frees it. */
static int publish(struct ktape_metadata *metadata, struct ktape_textbuf *text, int err)
{
	err = err ?: ktape_metadata_publish(metadata, KTAPE_DUMP_METADATA, text);
	ktape_text_free(text);
	return err;
}

/* @metadata is zeroed, and nothing else has it yet. */
int ktape_tsdl_init(struct ktape_metadata *metadata, const struct ktape_domain *domain,
		    const char *session)
{
	struct ktape_textbuf text = {};
	int err;

	mutex_init(&metadata->lock);
	metadata->journal = domain->journal;
	err = ktape_text_add(&text, "/* CTF 1.8 */\n\n");
	err = err ?: add_integer_types(&text, false);
	err = err ?: add_integer_types(&text, true);
	err = err ?: add_trace_block(&text, domain->uuid);
	err = err ?: ktape_env_add(&text, &domain->clock, session);
	return publish(metadata, &text, err ?: add_clock_block(&text, &domain->clock));
}

static int add_number_type(struct ktape_textbuf *text, const struct ktape_field *field,
			   bool is_aligned)
{
	const bool is_signed = field->flags & KTAPE_FIELD_IS_SIGNED;
	const int bits = field->size * BITS_PER_BYTE;

	if (field->type == KTAPE_TYPE_FLOAT)
		return ktape_text_add(
			text, "floating_point { exp_dig = %d; mant_dig = %d; align = %d; }",
			bits == 32 ? 8 : 11, bits == 32 ? 24 : 53, is_aligned ? bits : 8);
	if (field->bits)
		return ktape_text_add(text, "integer { size = %d; align = 1; signed = %s;%s }",
				      field->width, is_signed ? "true" : "false",
				      field->flags & KTAPE_FIELD_IS_HEX ? " base = 16;" : "");
	return ktape_text_add(text, "%s%c%d", is_aligned ? "a" : "", ktape_field_letter(field),
			      bits);
}

static int add_enum_type(struct ktape_textbuf *text, const struct ktape_field *field,
			 bool is_aligned)
{
	const struct ktape_label *label;

	if (ktape_text_add(text, "enum : ") || add_number_type(text, field, is_aligned) ||
	    ktape_text_add(text, " {"))
		return -ENOMEM;
	for (label = field->labels; label < field->labels + field->nr_labels; label++) {
		if (ktape_field_letter(field) == 's' ?
			    ktape_text_add(text, " \"%s\" = %lld,", label->name, label->value) :
			    ktape_text_add(text, " \"%s\" = %llu,", label->name, (u64)label->value))
			return -ENOMEM;
	}
	return ktape_text_add(text, " }");
}

/*
 * Readers drop a name's first '_', which keeps it from being a keyword. Some would
 * then take _NAME_length for the count of the sequence NAME, and that is no keyword.
 */
static const char *name_prefix(const struct ktape_field *field)
{
	return field->name[0] != '_' && strstr(field->name, "_length") ? "" : "_";
}

static int add_field(struct ktape_textbuf *text, const struct ktape_field *field, bool is_aligned)
{
	const bool is_sequence = ktape_field_is_sequence(field);

	if (field->flags & KTAPE_FIELD_IS_PADDED)
		return ktape_text_add(text, "text8 %s%s[%u]; ", name_prefix(field), field->name,
				      field->count);
	if (field->type == KTAPE_TYPE_STRING)
		return ktape_text_add(text, "string %s%s; ", name_prefix(field), field->name);

	if (is_sequence &&
	    ktape_text_add(text, "%su%u __%s_length; ", is_aligned ? "a" : "",
			   is_aligned ? ktape_field_length_size(field) * BITS_PER_BYTE : 32,
			   field->name))
		return -ENOMEM;
	if ((field->nr_labels ? add_enum_type : add_number_type)(text, field, is_aligned))
		return -ENOMEM;
	if (is_sequence)
		return ktape_text_add(text, " %s%s[__%s_length]; ", name_prefix(field), field->name,
				      field->name);
	if (field->place == KTAPE_PLACE_ARRAY)
		return ktape_text_add(text, " %s%s[%u]; ", name_prefix(field), field->name,
				      field->count);
	return ktape_text_add(text, " %s%s; ", name_prefix(field), field->name);
}

/* Recurses at most KTAPE_MAX_STRUCT_DEPTH times. */
static int add_struct(struct ktape_textbuf *text, const struct ktape_field *fields, u32 count,
		      bool is_aligned)
{
	const struct ktape_field *field;

	if (ktape_text_add(text, "struct { "))
		return -ENOMEM;
	for (field = fields; field < fields + count; field++) {
		if (field->type != KTAPE_TYPE_STRUCT) {
			if (add_field(text, field, is_aligned))
				return -ENOMEM;
			continue;
		}
		if (add_struct(text, field + 1, field->count, is_aligned) ||
		    ktape_text_add(text, " %s%s; ", name_prefix(field), field->name))
			return -ENOMEM;
		field += field->count;
	}
	/* Some readers leave arrays out when they work out a struct's alignment. */
	if (is_aligned)
		return ktape_text_add(text, "} align(%u)",
				      ktape_fields_alignment(fields, count) * BITS_PER_BYTE);
	return ktape_text_add(text, "}");
}

static int add_event_header(struct ktape_textbuf *text, bool is_aligned)
{
	if (is_aligned)
		return ktape_text_add(
			text, "\tevent.header := struct { time64 timestamp; u32 id; } align(%d);\n",
			KTAPE_CTF_ALIGNMENT * BITS_PER_BYTE);
	return ktape_text_add(text,
			      "\tevent.header := struct {\n"
			      "\t\tenum : short_id { compact = 0 ... %u, extended = %u } id;\n"
			      "\t\tvariant <id> {\n"
			      "\t\t\tstruct { short_time timestamp; } compact;\n"
			      "\t\t\tstruct { u16 id; time64 timestamp; } extended;\n"
			      "\t\t} v;\n"
			      "\t} align(8);\n",
			      KTAPE_CTF_ID_EXTENDED - 1, KTAPE_CTF_ID_EXTENDED);
}

int ktape_tsdl_add_stream(struct ktape_metadata *metadata, const struct ktape_channel *channel,
			  const struct ktape_fields *contexts)
{
	const bool is_aligned = channel->attr.layout == KTAPE_LAYOUT_ALIGNED;
	struct ktape_textbuf text = {};
	int err;

	err = ktape_text_add(&text,
			     "stream {\n\tid = %u;\n"
			     "\tpacket.context := struct {\n"
			     "\t\ttime64 timestamp_begin; time64 timestamp_end;\n"
			     "\t\tu64 content_size; u64 packet_size;\n"
			     "\t\tu64 packet_seq_num; u64 events_discarded; u32 cpu_id;\n"
			     "\t};\n",
			     channel->id);
	err = err ?: add_event_header(&text, is_aligned);
	if (contexts->count) {
		err = err ?: ktape_text_add(&text, "\tevent.context := ");
		err = err ?: add_struct(&text, contexts->list, contexts->count, is_aligned);
		err = err ?: ktape_text_add(&text, ";\n");
	}
	return publish(metadata, &text, err ?: ktape_text_add(&text, "};\n\n"));
}

int ktape_tsdl_add_event(struct ktape_metadata *metadata, const struct ktape_channel *channel,
			 u32 id, const char *title, const struct ktape_fields *fields)
{
	struct ktape_textbuf text = {};
	int err;

	err = ktape_text_add(&text,
			     "event { name = \"%s\"; id = %u; stream_id = %u; fields := ", title,
			     id, channel->id);
	err = err   ?:
		      add_struct(&text, fields->list, fields->count,
				 channel->attr.layout == KTAPE_LAYOUT_ALIGNED);
	return publish(metadata, &text, err ?: ktape_text_add(&text, "; };\n"));
}
