// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include <ktape/ctf.h>

#include "base/alloc.h"
#include "copy/ctf_copy.h"

#define MAX_METADATA (60 << 20)

struct printer {
	FILE *to;
	struct table enums; /* that have been declared */
};

/* Readers disagree about numeric escapes, so a control character becomes a '?'. */
static void print_string(FILE *to, const char *text)
{
	putc('"', to);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc('\\', to);
		putc(iscntrl((unsigned char)*text) ? '?' : *text, to);
	}
	putc('"', to);
}

static void print_integer(FILE *to, const struct type *type)
{
	fprintf(to, "integer { size = %u; align = %u; signed = %s; base = %u; }", type->bits,
		copied_align(type), type->is_signed ? "true" : "false", type->base);
}

static void print_bound(FILE *to, const struct type *type, uint64_t number)
{
	fprintf(to, type->is_signed ? "%" PRId64 : "%" PRIu64, number);
}

static void declare_enums(struct printer *printer, const struct type *type)
{
	const size_t nr_known = printer->enums.count;
	FILE *to = printer->to;

	if (type && type->kind == TYPE_ARRAY)
		declare_enums(printer, type->element);
	for (uint32_t i = 0; type && type->kind >= TYPE_STRUCT && i < type->count; i++)
		declare_enums(printer, type->members[i].type);
	if (!type || type->kind != TYPE_INTEGER || !type->count ||
	    table_index(&printer->enums, (uintptr_t)type, 0) < nr_known)
		return;
	fputs("typealias enum : ", to);
	print_integer(to, type);
	fputs(" {", to);
	for (const struct label *label = type->labels; label < type->labels + type->count;
	     label++) {
		fputs("\n\t", to);
		print_string(to, label->name);
		fputs(" = ", to);
		print_bound(to, type, label->low);
		fputs(" ... ", to);
		print_bound(to, type, label->high);
		putc(',', to);
	}
	fprintf(to, "\n} := enum%zu;\n", nr_known);
}

static void print_reference(FILE *to, const struct reference *reference)
{
	fputs(reference->scope < NR_SCOPES ? scope_paths[reference->scope] : "", to);
	for (uint32_t i = 0; i < reference->nr_names; i++)
		fprintf(to, "%s_%s", i ? "." : "", reference->names[i]);
}

static void print_type(struct printer *printer, const struct type *type);

static void print_member(struct printer *printer, const struct member *member, const char *prefix)
{
	const struct type *type = member->type, *element = type;
	FILE *to = printer->to;

	if (ftell(to) > MAX_METADATA)
		return;
	if (type->is_open || type->kind == TYPE_BYTES)
		fprintf(to, " u32 __%s_length;", member->name);
	while (element->kind == TYPE_ARRAY)
		element = element->element;
	putc(' ', to);
	print_type(printer, element);
	fprintf(to, " %s%s", prefix, member->name);
	if (type->is_open || type->kind == TYPE_BYTES)
		fprintf(to, "[__%s_length]", member->name);
	for (; type != element && !type->is_open; type = type->element) {
		putc('[', to);
		if (type->reference)
			print_reference(to, type->reference);
		else
			fprintf(to, "%u", type->count);
		putc(']', to);
	}
	putc(';', to);
}

static void print_type(struct printer *printer, const struct type *type)
{
	FILE *to = printer->to;

	if (type->kind == TYPE_INTEGER && type->count) {
		fprintf(to, "enum%zu", table_index(&printer->enums, (uintptr_t)type, 0));
	} else if (type->kind == TYPE_INTEGER) {
		print_integer(to, type);
	} else if (type->kind == TYPE_FLOAT) {
		fputs(type->bits == 32 ? "f32" : "f64", to);
	} else if (type->kind < TYPE_STRUCT) {
		fputs(type->kind == TYPE_BYTES ? "x8" : "string", to);
	} else {
		fputs(type->kind == TYPE_STRUCT ? "struct " : "variant ", to);
		if (type->reference) {
			putc('<', to);
			print_reference(to, type->reference);
			fputs("> ", to);
		}
		putc('{', to);
		for (uint32_t i = 0; i < type->count; i++)
			print_member(printer, &type->members[i],
				     type->kind == TYPE_STRUCT ? "_" : "");
		fputs(type->kind == TYPE_STRUCT ? " } align(8)" : " }", to);
	}
}

static void print_scope(struct printer *printer, const char *name, const struct type *type)
{
	if (!type)
		return;
	fprintf(printer->to, "\t%s := ", name);
	print_type(printer, type);
	fputs(";\n", printer->to);
}

static void print_trace(FILE *to, const struct ctf_copy *ctf)
{
	fputs("/* CTF 1.8 */\n\n", to);
	for (unsigned int bits = 8; bits <= 64; bits *= 2)
		fprintf(to, "typealias integer { size = %u; align = 8; signed = false; } := u%u;\n",
			bits, bits);
	fputs("typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
	      "typealias integer { size = 8; align = 8; signed = false; base = 16; } := x8;\n"
	      "typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := f32;\n"
	      "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n\n",
	      to);
	fputs("trace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n\tuuid = \"", to);
	for (size_t i = 0; i < sizeof(ctf->uuid); i++)
		fprintf(to, "%s%02x", i >= 4 && i <= 10 && !(i % 2) ? "-" : "", ctf->uuid[i]);
	fputs("\";\n\tpacket.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };\n};\n\n",
	      to);
}

static void print_env(FILE *to, const struct copy *copy)
{
	const struct trace *trace = copy->trace;

	fputs("env {\n", to);
	for (size_t i = 0; i < trace->nr_settings; i++) {
		const struct setting *setting = &trace->settings[i];

		if (!strcmp(setting->key, "ktape_layout"))
			continue;
		fprintf(to, "\t%s = ", setting->key);
		if (setting->text)
			print_string(to, setting->text);
		else
			fprintf(to, "%" PRId64, setting->number);
		fputs(";\n", to);
	}
	if (trace->ops->format != FORMAT_CTF) {
		fprintf(to, "\ttracer_name = \"ktape\";\n\tconverted_from = \"%s\";\n",
			trace->ops->name);
		if (copy->host && *copy->host->name) {
			fputs("\thostname = ", to);
			print_string(to, copy->host->name);
			fputs(";\n", to);
		}
	}
	fputs("};\n\n", to);
}

static void print_clock(FILE *to, const struct clock *clock, size_t number)
{
	const int64_t ns = (clock->wall_origin % NSEC_PER_SEC + NSEC_PER_SEC) % NSEC_PER_SEC;
	uint64_t ticks = (__uint128_t)ns * clock->frequency / NSEC_PER_SEC;
	char name[32] = "monotonic";

	if (number)
		snprintf(name, sizeof(name), "clock%zu", number);
	/* Readers round down. */
	for (int i = 0; i < 2; i++)
		ticks += ticks_to_ns(clock->frequency, ticks) < ns;
	fprintf(to,
		"clock { name = \"%s\"; freq = %" PRIu64 "; offset_s = %" PRId64
		"; offset = %" PRIu64 "; absolute = true; };\n",
		name, clock->frequency, (clock->wall_origin - ns) / NSEC_PER_SEC, ticks);
	fprintf(to,
		"typealias integer { size = %u; align = 1; map = clock.%s.value; } := short_time%zu;\n",
		KTAPE_CTF_TIME_BITS, name, number);
	fprintf(to,
		"typealias integer { size = 64; align = 8; map = clock.%s.value; } := time%zu;\n\n",
		name, number);
}

static void print_stream(struct printer *printer, const struct used_channel *channel, size_t id,
			 size_t clock)
{
	const struct type *extras = channel->sample->packet_context;
	FILE *to = printer->to;

	declare_enums(printer, extras);
	declare_enums(printer, channel->sample->context);
	fprintf(to,
		"stream {\n\tid = %zu;\n\tpacket.context := struct {\n"
		"\t\ttime%zu timestamp_begin; time%zu timestamp_end; u64 content_size; u64 packet_size;\n"
		"\t\tu64 packet_seq_num; u64 events_discarded;%s",
		id, clock, clock, channel->has_cpu ? " u32 cpu_id;" : "");
	for (uint32_t i = 0; extras && i < extras->count; i++) {
		if (!is_packet_bookkeeping(extras->members[i].name))
			print_member(printer, &extras->members[i], "_");
	}
	fprintf(to,
		"\n\t};\n\tevent.header := struct {\n"
		"\t\tenum : integer { size = %u; align = 1; } { compact = 0 ... %u, extended = %u } id;\n"
		"\t\tvariant <id> {\n"
		"\t\t\tstruct { short_time%zu timestamp; } compact;\n"
		"\t\t\tstruct { u32 id; time%zu timestamp; } extended;\n"
		"\t\t} v;\n\t} align(8);\n",
		KTAPE_CTF_ID_BITS, KTAPE_CTF_ID_EXTENDED - 1, KTAPE_CTF_ID_EXTENDED, clock, clock);
	if (channel->sample->is_per_thread)
		fputs("\tevent.context := struct { s32 _tid; s32 _pid; s32 _cpu_id; };\n", to);
	print_scope(printer, "event.context", channel->sample->context);
	fputs("};\n\n", to);
}

static void print_event(struct printer *printer, const struct used_class *used)
{
	const struct event_class *class = (const void *)(uintptr_t)used->key.a;

	declare_enums(printer, class->context);
	declare_enums(printer, class->payload);
	fputs("event {\n\tname = ", printer->to);
	print_string(printer->to, class->name);
	fprintf(printer->to, ";\n\tid = %u;\n\tstream_id = %" PRIu64 ";\n", used->id, used->key.b);
	print_scope(printer, "context", class->context);
	print_scope(printer, "fields", class->payload);
	fputs("};\n", printer->to);
}

void ctf_copy_write_metadata(const struct ctf_copy *ctf)
{
	struct printer printer = { .enums = TABLE_OF(struct table_key) };
	struct table clocks = TABLE_OF(struct table_key);
	struct spool spool;
	size_t size;
	char *text;

	printer.to = or_exit(open_memstream(&text, &size));
	print_trace(printer.to, ctf);
	print_env(printer.to, ctf->copy);
	for (size_t i = 0; i < ctf->channels.count; i++) {
		const struct used_channel *channel = table_at(&ctf->channels, i);
		const size_t nr_known = clocks.count,
			     clock = table_index(&clocks, channel->key.b, 0);

		if (clock == nr_known)
			print_clock(printer.to, channel->sample->clock, clock);
		print_stream(&printer, channel, i, clock);
	}
	for (size_t i = 0; i < ctf->classes.count && ftell(printer.to) <= MAX_METADATA; i++)
		print_event(&printer, table_at(&ctf->classes, i));
	fclose(printer.to);
	if (size > MAX_METADATA && !ctf->copy->has_failed) {
		say("the copy's metadata would pass %d MiB; take fewer channels, or less time",
		    MAX_METADATA >> 20);
		ctf->copy->has_failed = true;
	}
	spool_open(&spool, ctf->copy, "metadata", 1);
	spool_put(&spool, or_exit(text), size);
	spool_close(&spool);
	table_clear(&printer.enums);
	table_clear(&clocks);
	free(text);
}
