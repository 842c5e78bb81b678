// SPDX-License-Identifier: GPL-2.0-or-later
/* Names have been checked and need no quoting. Any other text from a dump does. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "cli/recover_list.h"
#include "recover/stream.h"

static const char *const container_names[] = { "raw", "elf", "kdump" };
static const char *const liveness_names[] = { "live", "doubtful", "stale", "orphaned" };
static const char *const format_names[] = { KTAPE_FORMAT_NAMES };
static const char *const mode_names[] = { KTAPE_MODE_NAMES };

struct style {
	const char *separator;
	const char *end; /* of a list, and of what it is in */
	void (*dump)(const struct memory *memory);
	void (*load)(const struct load *load);
	void (*session)(const struct session *session);
	void (*channel)(const struct ktape_channel_info *channel, const struct survey *survey);
};

struct escaped {
	char text[KTAPE_DUMP_TEXT_SIZE * sizeof("\\u0000")];
};

/* As in JSON, which is also safe for a terminal. */
static struct escaped escape(const char *text)
{
	struct escaped out = {};
	char *to = out.text;

	for (size_t i = 0; i < strnlen(text, KTAPE_DUMP_TEXT_SIZE); i++) {
		const unsigned char byte = text[i];

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
			to += sprintf(to, "\\u%04x", byte);
		else
			*to++ = byte;
	}
	return out;
}

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static void text_dump(const struct memory *memory)
{
	static const char *const kinds[] = { "raw image", "ELF core", "kdump file" };

	printf("%s: %s%s%s\n", memory->path, memory->is_truncated ? "truncated " : "",
	       memory->is_flattened ? "flattened " : "", kinds[memory->container]);
}

static void text_load(const struct load *load)
{
	const struct ktape_dump_machine *machine = &load->machine;
	const time_t seconds = machine->load_time_ns / NSEC_PER_SEC;
	char date[32];

	if (load->liveness == LOAD_ORPHANED) {
		puts("orphaned: from an unknown boot");
		return;
	}
	strftime(date, sizeof(date), "%F %T", gmtime(&seconds));
	printf("%s: %s, Linux %s on %s, ktape loaded %s UTC\n", liveness_names[load->liveness],
	       escape(machine->hostname).text, escape(machine->release).text,
	       escape(machine->machine).text, date);
}

static void text_session(const struct session *session)
{
	printf("  %s%s\n", session->name, session->is_damaged ? " (damaged)" : "");
}

static void text_channel(const struct ktape_channel_info *channel, const struct survey *survey)
{
	printf("    %s: %s, %s, %u stream%s, %s", channel->name, format_names[channel->format],
	       mode_names[channel->mode], survey->nr_streams, survey->nr_streams == 1 ? "" : "s",
	       format_size(survey->bytes).text);
	if (channel->format <= KTAPE_FORMAT_XTRACE || ktape_format_has_lanes(channel->format))
		printf(", %" PRIu64 " %s%s, %" PRIu64 " lost, %" PRIu64 " half written",
		       survey->nr_events,
		       channel->format == KTAPE_FORMAT_XTRACE ? "instruction" : "event",
		       survey->nr_events == 1 ? "" : "s", survey->nr_lost, survey->nr_torn);
	putchar('\n');
}

static void json_dump(const struct memory *memory)
{
	printf("{\"format\": \"%s\", \"flattened\": %s, \"truncated\": %s, \"loads\": [",
	       container_names[memory->container], boolean(memory->is_flattened),
	       boolean(memory->is_truncated));
}

static void json_load(const struct load *load)
{
	const struct ktape_dump_machine *machine = &load->machine;

	printf("{\"state\": \"%s\", \"hostname\": \"%s\", \"release\": \"%s\", \"machine\": \"%s\", \"load_time_ns\": %lld, \"sessions\": [",
	       liveness_names[load->liveness], escape(machine->hostname).text,
	       escape(machine->release).text, escape(machine->machine).text, machine->load_time_ns);
}

static void json_session(const struct session *session)
{
	printf("{\"name\": \"%s\", \"damaged\": %s, \"channels\": [", session->name,
	       boolean(session->is_damaged));
}

static void json_channel(const struct ktape_channel_info *channel, const struct survey *survey)
{
	printf("{\"name\": \"%s\", \"format\": \"%s\", \"mode\": \"%s\", \"streams\": %u, ",
	       channel->name, format_names[channel->format], mode_names[channel->mode],
	       survey->nr_streams);
	printf("\"bytes\": %" PRIu64 ", \"events\": %" PRIu64 ", \"lost\": %" PRIu64
	       ", \"half_written\": %" PRIu64 "}",
	       survey->bytes, survey->nr_events, survey->nr_lost, survey->nr_torn);
}

static const struct style text_style = { "", "", text_dump, text_load, text_session, text_channel };
static const struct style json_style = { ", ",	    "]}",	  json_dump,
					 json_load, json_session, json_channel };

struct listing {
	const struct search *search;
	const struct style *style;
	uint32_t nr_sessions;
	bool is_damaged;
};

/* Returns whether it is damaged. */
static bool list_session(const struct style *style, struct session *session)
{
	const struct image *image = &session->image;
	struct survey surveys[KTAPE_MAX_CHANNELS] = {};
	const char *separator = "";

	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (survey_channel(session, id, &surveys[id]) || surveys[id].nr_gone)
			session->is_damaged = true;
	}
	style->session(session);
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (!image->channels[id].stream_limit)
			continue;
		fputs(separator, stdout);
		style->channel(&image->channels[id], &surveys[id]);
		separator = style->separator;
	}
	fputs(style->end, stdout);
	return session->is_damaged;
}

static void list_load(struct listing *listing, const struct load *load)
{
	const struct search *search = listing->search;
	const struct style *style = listing->style;
	const uint32_t nr_before = listing->nr_sessions;

	style->load(load);
	for (uint32_t i = 0; i < search->nr_journals; i++) {
		struct session session;
		bool is_damaged = true;

		if (!load_has_session(load, &search->journals[i]))
			continue;
		if (!session_open(&session, search->memory, &search->journals[i].link)) {
			fputs(listing->nr_sessions++ > nr_before ? style->separator : "", stdout);
			is_damaged = list_session(style, &session);
		}
		session_close(&session);
		listing->is_damaged |= is_damaged && load->liveness < LOAD_STALE;
	}
	fputs(style->end, stdout);
}

uint32_t recover_list(const struct search *search, bool is_json, bool *is_damaged)
{
	struct listing listing = { .search = search, .style = is_json ? &json_style : &text_style };

	listing.style->dump(search->memory);
	for (uint32_t i = 0; i < search->nr_loads; i++) {
		fputs(i ? listing.style->separator : "", stdout);
		list_load(&listing, &search->loads[i]);
	}
	if (is_json)
		puts(listing.style->end);
	fflush(stdout);
	*is_damaged |= listing.is_damaged;
	return listing.nr_sessions;
}
