// SPDX-License-Identifier: GPL-2.0-or-later
/* A session's CTF metadata, and the packet header that it describes. */
#include <linux/ctype.h>
#include <linux/math64.h>
#include <linux/utsname.h>

#include "format/ctf.h"
#include "format/tsdl.h"

static void seal_packet(const struct ktape_stream *stream, const struct ktape_packet_desc *desc,
			void *packet)
{
	const struct ktape_channel *channel = stream->channel;

	ktape_ctf_put_packet(packet, desc, channel->domain->uuid, channel->id, stream->cpu);
}

const struct ktape_framing ktape_ctf_framing = {
	.header_size = sizeof(struct ktape_ctf_packet),
	.seal = seal_packet,
};

static int add_trace_block(struct ktape_textbuf *text, const u8 *uuid)
{
	return ktape_text_add(
		text,
		"/* CTF 1.8 */\n\n"
		"typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
		"typealias integer { size = 16; align = 8; signed = false; } := u16;\n"
		"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
		"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
		"typealias integer { size = 16; align = 8; signed = true; } := s16;\n"
		"typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
		"typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
		"typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := text8;\n"
		"\ntrace {\n"
		"\tmajor = 1;\n\tminor = 8;\n\tuuid = \"%pUb\";\n\tbyte_order = %s;\n"
		"\tpacket.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };\n"
		"};\n\n",
		uuid, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? "be" : "le");
}

/* Readers disagree about numeric escapes, so control characters become '?'. */
static int add_string(struct ktape_textbuf *text, const char *key, const char *value)
{
	char quoted[2 * __NEW_UTS_LEN + 1];
	size_t length = 0, i;

	for (i = 0; i < __NEW_UTS_LEN; i++) {
		const char c = READ_ONCE(value[i]);

		if (!c)
			break;
		if (c == '"' || c == '\\')
			quoted[length++] = '\\';
		quoted[length++] = isascii(c) && iscntrl(c) ? '?' : c;
	}
	quoted[length] = '\0';
	return ktape_text_add(text, "\t%s = \"%s\";\n", key, quoted);
}

static int add_env_block(struct ktape_textbuf *text, const struct ktape_clock *clock,
			 const char *session)
{
	const struct new_utsname *uts = init_utsname();

	if (ktape_text_add(text, "env {\n") || add_string(text, "hostname", uts->nodename) ||
	    add_string(text, "kernel_release", uts->release) ||
	    add_string(text, "machine", uts->machine) || add_string(text, "trace_name", session))
		return -ENOMEM;
	return ktape_text_add(text,
			      "\tdomain = \"kernel\";\n\ttracer_name = \"ktape\";\n"
			      "\ttracer_major = %d;\n\ttracer_minor = %d;\n\tktape_layout = %d;\n"
			      "\tclock_monotonic_offset_ns = %lld;\n};\n\n",
			      KTAPE_VERSION_MAJOR, KTAPE_VERSION_MINOR, KTAPE_CTF_LAYOUT,
			      clock->monotonic_offset_ns);
}

static int add_clock_block(struct ktape_textbuf *text, const struct ktape_clock *clock)
{
	const struct timespec64 origin = ns_to_timespec64(clock->realtime_offset_ns);

	return ktape_text_add(
		text,
		"clock {\n\tname = \"monotonic\";\n\tdescription = \"%s\";\n\tfreq = %llu;\n"
		"\toffset_s = %lld;\n\toffset = %llu;\n\tabsolute = true;\n};\n\n"
		"typealias integer { size = %d; align = 1; signed = false; } := short_id;\n"
		"typealias integer { size = %d; align = 1; signed = false; map = clock.monotonic.value; } := short_time;\n"
		"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := time64;\n\n",
		clock->raw ? "the CPU's counter" : "CLOCK_MONOTONIC", clock->hz, origin.tv_sec,
		mul_u64_u64_div_u64(origin.tv_nsec, clock->hz, NSEC_PER_SEC), KTAPE_CTF_ID_BITS,
		KTAPE_CTF_TIME_BITS);
}

int ktape_tsdl_add_trace(struct ktape_textbuf *text, const struct ktape_domain *domain,
			 const char *session)
{
	if (add_trace_block(text, domain->uuid) || add_env_block(text, &domain->clock, session))
		return -ENOMEM;
	return add_clock_block(text, &domain->clock);
}

int ktape_tsdl_add_stream(struct ktape_textbuf *text, u32 channel)
{
	return ktape_text_add(text,
			      "stream {\n\tid = %u;\n"
			      "\tpacket.context := struct {\n"
			      "\t\ttime64 timestamp_begin; time64 timestamp_end;\n"
			      "\t\tu64 content_size; u64 packet_size;\n"
			      "\t\tu64 packet_seq_num; u64 events_discarded; u32 cpu_id;\n"
			      "\t};\n"
			      "\tevent.header := struct {\n"
			      "\t\tenum : short_id { compact = 0 ... %u, extended = %u } id;\n"
			      "\t\tvariant <id> {\n"
			      "\t\t\tstruct { short_time timestamp; } compact;\n"
			      "\t\t\tstruct { u16 id; time64 timestamp; } extended;\n"
			      "\t\t} v;\n"
			      "\t} align(8);\n};\n\n",
			      channel, KTAPE_CTF_ID_EXTENDED - 1, KTAPE_CTF_ID_EXTENDED);
}

/* @fields is TSDL, in the types declared above, with each name starting with '_'. */
int ktape_tsdl_add_event(struct ktape_textbuf *text, u32 channel, u32 id, const char *prefix,
			 const char *name, const char *fields)
{
	return ktape_text_add(
		text,
		"event { name = \"%s%s\"; id = %u; stream_id = %u; fields := struct { %s }; };\n",
		prefix, name, id, channel, fields);
}
