// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "base/message.h"
#include "cli/channels.h"

#define DEFAULT_BUFFER_SIZE (4U << 20)
#define THREAD_BUFFER_SIZE (1U << 20)
#define DEFAULT_PACKET_SIZE (256U << 10)
#define DEFAULT_MIN_PACKETS 4
#define LANE_PACKETS 16
#define MIN_PACKETS_IN_MAX_SIZE 8 /* for each stream */
#define EVENT_OVERHEAD 256 /* the headers of a packet and of an event, and small contexts */
#define XTRACE_COMPANIONS 2

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static bool has_channel(const struct options *options, const char *name)
{
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		if (!strcmp(options->channels[i].attr.name, name))
			return true;
	}
	return false;
}

static int refuse_count(void)
{
	return fail(
		"a session has at most %d channels, of which the state dump takes one and --xtrace %d; merge some",
		KTAPE_MAX_CHANNELS, 1 + XTRACE_COMPANIONS);
}

static int add(struct options *options, const char *name, struct channel_options channel)
{
	if (has_channel(options, name))
		return fail("two channels are called '%s'; give --channel another name", name);
	if (options->nr_channels == KTAPE_MAX_CHANNELS)
		return refuse_count();
	snprintf(channel.attr.name, sizeof(channel.attr.name), "%s", name);
	options->channels[options->nr_channels++] = channel;
	return 0;
}

/* Moves what was selected before any --channel into the first channel. */
static int add_default_channel(struct options *options)
{
	if (add(options, DEFAULT_CHANNEL, options->defaults))
		return -1;
	options->defaults.selection = (struct selection){};
	return 0;
}

/* For --channel. */
int channels_begin(struct options *options, const char *name)
{
	if (!*name || strlen(name) >= KTAPE_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)] ||
	    *name == '-')
		return fail("'%s' cannot name a channel; use up to %d letters, digits, '_' and '-'",
			    name, KTAPE_NAME_SIZE - 1);
	if (!selection_is_empty(&options->defaults.selection) && add_default_channel(options))
		return -1;
	return add(options, name,
		   (struct channel_options){ .attr = options->defaults.attr,
					     .has_mode = options->defaults.has_mode });
}

static uint64_t packet_for_events(const struct ktape_channel_attr *attr)
{
	return attr->max_event_size ?
		       2ULL << (63 - __builtin_clzll(attr->max_event_size + EVENT_OVERHEAD - 1)) :
		       0;
}

/* A default gives way to whatever the user did choose. */
static void choose_sizes(const struct options *options, struct ktape_channel_attr *attr,
			 uint64_t min_packet)
{
	const uint64_t nr_streams = (uint64_t)options->nr_cpus * options->nr_channels;
	const bool has_lanes = ktape_format_has_lanes(attr->format);
	const uint64_t thread_buffer = has_lanes ? KTAPE_DEFAULT_LANE_BUFFER : THREAD_BUFFER_SIZE;

	min_packet = MAX(min_packet, packet_for_events(attr));
	if (!attr->buffer_size)
		attr->buffer_size =
			MAX(attr->nr_threads ? thread_buffer : DEFAULT_BUFFER_SIZE,
			    MIN(attr->packet_size ?: min_packet, KTAPE_MAX_PACKET_SIZE) *
				    DEFAULT_MIN_PACKETS);
	if (attr->packet_size)
		return;
	attr->packet_size = MIN(DEFAULT_PACKET_SIZE, attr->buffer_size / DEFAULT_MIN_PACKETS);
	/* Each thread ends a packet, so short ones need many. */
	if (has_lanes)
		attr->packet_size = MIN(attr->packet_size, MAX(KTAPE_DEFAULT_LANE_PACKET,
							       attr->buffer_size / LANE_PACKETS));
	while (options->max_size &&
	       attr->packet_size * nr_streams * MIN_PACKETS_IN_MAX_SIZE > options->max_size)
		attr->packet_size /= 2;
	attr->packet_size = MAX(attr->packet_size, min_packet);
}

static int check_sizes(const struct options *options, struct ktape_channel_attr *attr)
{
	const uint64_t min_packet =
		MAX(sysconf(_SC_PAGESIZE),
		    attr->format == KTAPE_FORMAT_XTRACE ? KTAPE_XTRACE_MIN_PACKET_SIZE : 0);
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	const unsigned int nr_buffers = attr->nr_threads ?: options->nr_cpus;
	char where[KTAPE_NAME_SIZE + sizeof("channel '': ")] = "";

	if (options->nr_channels > 1U + options->has_xtrace)
		snprintf(where, sizeof(where), "channel '%s': ", attr->name);
	choose_sizes(options, attr, min_packet);
	if (attr->packet_size < min_packet || attr->packet_size > KTAPE_MAX_PACKET_SIZE)
		return fail("%s--packet-size must be from %s to %s here", where,
			    format_size_option(min_packet).text,
			    format_size_option(KTAPE_MAX_PACKET_SIZE).text);
	if (attr->packet_size < packet_for_events(attr))
		return fail(
			"%san event has to fit in a packet; lower --max-event-size, or raise --packet-size to %s",
			where, format_size_option(packet_for_events(attr)).text);
	if (attr->buffer_size <= attr->packet_size)
		return fail(
			"%sa buffer holds at least two packets of %s; raise --buffer-size to %s",
			where, format_size_option(attr->packet_size).text,
			format_size_option(2 * attr->packet_size).text);
	if (attr->buffer_size > memory / nr_buffers)
		return fail(
			"%s%u buffers of %s are more than this machine's %s of memory; lower --buffer-size, or select fewer %s",
			where, nr_buffers, format_size(attr->buffer_size).text,
			format_size(memory).text, attr->nr_threads ? "--threads" : "--cpus");
	if (attr->buffer_size > KTAPE_MAX_BUFFER_SIZE)
		return fail("%sa buffer takes at most %s of memory; lower --buffer-size", where,
			    format_size_option(KTAPE_MAX_BUFFER_SIZE).text);
	if (options->max_size && options->max_size < attr->packet_size)
		return fail("%s--max-size is less than one packet; raise it to %s", where,
			    format_size_option(attr->packet_size).text);
	return 0;
}

static int choose_events(struct options *options)
{
	const struct channel_options *defaults = &options->defaults;

	if (!options->nr_channels &&
	    (!options->has_xtrace || !selection_is_empty(&defaults->selection)) &&
	    add_default_channel(options))
		return -1;
	if (!options->nr_channels && (defaults->selection.filter || defaults->attr.contexts ||
				      defaults->attr.layout || defaults->attr.max_event_size))
		return fail(
			"--filter, --context, --layout and --max-event-size are for events, and --xtrace alone records none; add -e");

	for (unsigned int i = 0; i < options->nr_channels; i++) {
		struct selection *selection = &options->channels[i].selection;

		if (selection_is_empty(selection) && options->nr_channels == 1)
			selection->is_default = true;
		if (!selection_is_empty(selection))
			selection->filter = selection->filter ?: defaults->selection.filter;
		else if (selection->filter)
			return fail("channel '%s' has a filter but no events; add -e or --function",
				    options->channels[i].attr.name);
	}
	return 0;
}

static bool has_trigger_to(const struct options *options, enum ktape_action action)
{
	for (unsigned int i = 0; i < options->nr_triggers; i++) {
		if (options->triggers[i].attr.action == action)
			return true;
	}
	return false;
}

/* Some options would make no sense in a session that is drained as it goes. */
static int choose_flight(struct options *options)
{
	if (options->defaults.attr.mode == KTAPE_MODE_OVERWRITE)
		options->is_flight |= !options->delivery.output || !options->nr_channels ||
				      has_trigger_to(options, KTAPE_ACTION_STOP);
	options->is_flight |= has_trigger_to(options, KTAPE_ACTION_SNAPSHOT);
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		const struct ktape_channel_attr *attr = &options->channels[i].attr;

		options->is_flight |=
			ktape_format_has_lanes(attr->format) && attr->mode == KTAPE_MODE_OVERWRITE;
	}
	if (!options->is_flight)
		return 0;
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		if (!options->channels[i].has_mode)
			options->channels[i].attr.mode = KTAPE_MODE_OVERWRITE;
	}
	if (options->max_size)
		return fail(
			"a flight recorder's trace is as large as its buffers; give --buffer-size in place of --max-size");
	return 0;
}

static int add_state_dump(struct options *options)
{
	if (has_channel(options, STATE_CHANNEL))
		return fail("the state dump's channel is called '" STATE_CHANNEL
			    "'; give --channel another name, or add --no-state-dump");
	return add(options, STATE_CHANNEL,
		   (struct channel_options){ .attr.flags = KTAPE_CHANNEL_STATE_DUMP });
}

/* After the last option. */
int channels_finish(struct options *options)
{
	struct channel_options xtrace = {};
	bool has_events;

	if (choose_events(options) || choose_flight(options) || lane_options_finish(options) ||
	    xtrace_options_finish(options))
		return -1;
	has_events = options->nr_channels > options->has_lanes;
	xtrace.attr = options->xtrace.attr;
	if (options->has_xtrace && add(options, XTRACE_CHANNEL, xtrace))
		return -1;
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		if (check_sizes(options, &options->channels[i].attr))
			return -1;
	}
	if (has_events && !options->skips_state_dump && add_state_dump(options))
		return -1;
	if (options->has_xtrace && options->nr_channels + XTRACE_COMPANIONS > KTAPE_MAX_CHANNELS)
		return refuse_count();
	return 0;
}
