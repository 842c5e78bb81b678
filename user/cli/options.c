// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/arguments.h"
#include "cli/channels.h"

enum {
	OPTION_CPUS = 256,
	OPTION_BUFFER_SIZE,
	OPTION_PACKET_SIZE,
	OPTION_DURATION,
	OPTION_MAX_SIZE,
	OPTION_TRIGGER,
	OPTION_FLIGHT,
	OPTION_CGROUP,
	OPTION_CLOCK,
	OPTION_NO_STATE_DUMP,
	OPTION_FORMAT,
	OPTION_CHANNEL,
	OPTION_FUNCTION,
	OPTION_FILTER,
	OPTION_CONTEXT,
	OPTION_MODE,
	OPTION_LAYOUT,
	OPTION_MAX_EVENT_SIZE,
	OPTION_THREADS,
	OPTION_LOOM,
	OPTION_NO_ARGUMENTS,
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "follow", no_argument, NULL, 'F' },
	{ "pid", required_argument, NULL, 'p' },
	{ "cpus", required_argument, NULL, OPTION_CPUS },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "packet-size", required_argument, NULL, OPTION_PACKET_SIZE },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{ "xtrace", required_argument, NULL, OPTION_XTRACE },
	{ "start", required_argument, NULL, OPTION_START },
	{ "instructions", required_argument, NULL, OPTION_INSTRUCTIONS },
	{ "all-threads", no_argument, NULL, OPTION_ALL_THREADS },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "memory-order", no_argument, NULL, OPTION_MEMORY_ORDER },
	{ "split", required_argument, NULL, OPTION_SPLIT },
	{ "snapshot-interval", required_argument, NULL, OPTION_SNAPSHOT_INTERVAL },
	{ "step-only", no_argument, NULL, OPTION_STEP_ONLY },
	{ "trigger", required_argument, NULL, OPTION_TRIGGER },
	{ "flight", no_argument, NULL, OPTION_FLIGHT },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "clock", required_argument, NULL, OPTION_CLOCK },
	{ "no-state-dump", no_argument, NULL, OPTION_NO_STATE_DUMP },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "channel", required_argument, NULL, OPTION_CHANNEL },
	{ "function", required_argument, NULL, OPTION_FUNCTION },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "context", required_argument, NULL, OPTION_CONTEXT },
	{ "mode", required_argument, NULL, OPTION_MODE },
	{ "layout", required_argument, NULL, OPTION_LAYOUT },
	{ "max-event-size", required_argument, NULL, OPTION_MAX_EVENT_SIZE },
	{ "loom", required_argument, NULL, OPTION_LOOM },
	{ "no-arguments", no_argument, NULL, OPTION_NO_ARGUMENTS },
	{},
};

static int set_size(const char *option, const char *text, uint64_t *size)
{
	return parse_size(text, size) ?
		       0 :
		       fail("%s '%s' is not a size; try 256K, 4M or 1G", option, text);
}

static int set_power_of_two(const char *option, const char *text, __u64 *size)
{
	uint64_t value, below;

	if (set_size(option, text, &value))
		return -1;
	*size = value;
	below = 1ULL << (63 - __builtin_clzll(*size));
	if (*size == below)
		return 0;
	return fail("%s '%s' is not a power of two; try %s or %s", option, text,
		    format_size_option(below).text, format_size_option(2 * below).text);
}

static int set_pid(struct options *options, const char *text)
{
	uint64_t pid;

	if (options->pid)
		return fail("--pid takes one process; name their common parent");
	if (!parse_number(text, &pid) || !pid || pid > INT_MAX)
		return fail("--pid '%s' is not a process id; try --pid \"$(pidof -s NAME)\"", text);
	options->pid = (pid_t)pid;
	return 0;
}

static int set_choice(const char *option, const char *text, const char *const *names, __u32 *value)
{
	const int index = find_choice(option, text, names);

	if (index < 0)
		return -1;
	*value = index;
	return 0;
}

static int set_threads(struct options *options, const char *text)
{
	uint64_t count;

	if (!parse_number(text, &count) || !count || count > KTAPE_MAX_THREADS)
		return fail("--threads takes a number from 1 to %d, not '%s'", KTAPE_MAX_THREADS,
			    text);
	options->nr_threads = count;
	return 0;
}

static int add_contexts(struct channel_options *channel, const char *list)
{
	static const char *const names[] = { KTAPE_CONTEXT_NAMES, "none", NULL };

	if (!channel->has_contexts)
		channel->attr.contexts = 0;
	channel->has_contexts = true;
	do {
		char name[KTAPE_NAME_SIZE];
		size_t length;
		int context;

		list += strspn(list, ", ");
		length = strcspn(list, ", ");
		snprintf(name, sizeof(name), "%.*s", (int)length, list);
		context = find_choice("--context", name, names);
		if (context < 0)
			return -1;
		if (context < KTAPE_NR_CONTEXTS)
			channel->attr.contexts |= 1ULL << context;
		list += length;
	} while (list[strspn(list, ", ")]);
	return 0;
}

static int set_max_event_size(struct ktape_channel_attr *attr, const char *text)
{
	uint64_t size;

	if (set_size("--max-event-size", text, &size))
		return -1;
	if (size < KTAPE_MIN_EVENT_SIZE || size > KTAPE_MAX_EVENT_SIZE)
		return fail("--max-event-size must be from %u to %s", KTAPE_MIN_EVENT_SIZE,
			    format_size_option(KTAPE_MAX_EVENT_SIZE).text);
	attr->max_event_size = size;
	return 0;
}

static int set_channel_option(struct channel_options *channel, int option, const char *text)
{
	static const char *const modes[] = {
		[KTAPE_MODE_DISCARD] = "discard",
		[KTAPE_MODE_BLOCK] = "",
		[KTAPE_MODE_OVERWRITE] = "overwrite",
		NULL,
	};
	static const char *const formats[] = {
		"ctf", [KTAPE_FORMAT_XTRACE... KTAPE_FORMAT_XTRACE_TASKS] = "", "xray", "ovni",
		NULL,
	};
	static const char *const layouts[] = { KTAPE_LAYOUT_NAMES, NULL };
	struct ktape_channel_attr *attr = &channel->attr;

	switch (option) {
	case 'e':
		return selection_add_patterns(&channel->selection, text);
	case OPTION_FUNCTION:
		return selection_add_function(&channel->selection, text);
	case OPTION_FILTER:
		return selection_set_filter(&channel->selection, text);
	case OPTION_FORMAT:
		return set_choice("--format", text, formats, &attr->format);
	case OPTION_LOOM:
		return lane_options_set_loom(attr, text);
	case OPTION_NO_ARGUMENTS:
		attr->flags |= KTAPE_CHANNEL_NO_ARGUMENTS;
		return 0;
	case OPTION_CONTEXT:
		return add_contexts(channel, text);
	case OPTION_MODE:
		channel->has_mode = true;
		return set_choice("--mode", text, modes, &attr->mode);
	case OPTION_LAYOUT:
		return set_choice("--layout", text, layouts, &attr->layout);
	case OPTION_BUFFER_SIZE:
		return set_power_of_two("--buffer-size", text, &attr->buffer_size);
	case OPTION_PACKET_SIZE:
		return set_power_of_two("--packet-size", text, &attr->packet_size);
	default:
		return set_max_event_size(attr, text);
	}
}

static int add_trigger(struct options *options, const char *text)
{
	struct trigger *trigger;

	if (!strcmp(text, "hint")) {
		options->has_hint_gate = true;
		return 0;
	}
	if (options->nr_triggers == KTAPE_MAX_TRIGGERS)
		return fail("a session has at most %d triggers; list several events in one",
			    KTAPE_MAX_TRIGGERS);
	trigger = &options->triggers[options->nr_triggers++];
	if (trigger_parse(trigger, text))
		return -1;
	return trigger->has_cause ? 0 :
				    fail("--trigger '%s' needs a cause, such as 'on oops'", text);
}

static int set_option(struct options *options, int option, const char *text)
{
	static const char *const clocks[] = { KTAPE_CLOCK_NAMES, NULL };

	switch (option) {
	case 'o':
	case OPTION_COMPRESS ... OPTION_KEEP:
		return delivery_set(&options->delivery, option, text);
	case 'F':
		options->follows = true;
		return 0;
	case 'p':
		return set_pid(options, text);
	case OPTION_CGROUP:
		if (options->cgroup)
			return fail("--cgroup takes one cgroup; name their common parent");
		options->cgroup = text;
		return *text ? 0 : fail("--cgroup needs a path, such as /proc/PID/cgroup shows");
	case OPTION_CPUS:
		if (!parse_cpus(text, &options->cpus))
			return fail("--cpus '%s' is not a list of CPUs; try 0 or 0,2-3", text);
		return 0;
	case OPTION_CLOCK:
		return set_choice("--clock", text, clocks, &options->clock);
	case OPTION_NO_STATE_DUMP:
		options->skips_state_dump = true;
		return 0;
	case OPTION_THREADS:
		return set_threads(options, text);
	case OPTION_MAX_SIZE:
		return set_size("--max-size", text, &options->max_size);
	case OPTION_DURATION:
		if (!parse_duration(text, &options->duration_ns))
			return fail("--duration '%s' is not a time; try 10s, 500ms or 2m", text);
		return 0;
	case OPTION_XTRACE ... OPTION_STEP_ONLY:
		return xtrace_options_set(options, option, text);
	case OPTION_TRIGGER:
		return add_trigger(options, text);
	case OPTION_FLIGHT:
		options->is_flight = true;
		return 0;
	case OPTION_CHANNEL:
		return channels_begin(options, text);
	default:
		return set_channel_option(options->nr_channels ?
						  &options->channels[options->nr_channels - 1] :
						  &options->defaults,
					  option, text);
	}
}

static int check_delivery(struct options *options)
{
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		if (delivery_check_format(&options->delivery, options->channels[i].attr.format))
			return -1;
	}
	return delivery_check(&options->delivery, options->is_flight);
}

/* Returns -1 after saying what is wrong. Either way, the caller ends with options_free(). */
int options_parse(struct options *options, int argc, char **argv)
{
	int option;

	*options = (struct options){};
	while ((option =
			next_option(argc, argv, "+:o:e:Fp:", delivery_add_options(long_options)))) {
		if (option < 0 || set_option(options, option, optarg))
			return -1;
	}
	if (optind < argc)
		options->command = argv + optind;
	options->nr_cpus = options->cpus.count ?: sysconf(_SC_NPROCESSORS_ONLN);
	return channels_finish(options) ?: check_delivery(options);
}

void options_free(struct options *options)
{
	selection_free(&options->defaults.selection);
	for (unsigned int i = 0; i < options->nr_channels; i++)
		selection_free(&options->channels[i].selection);
	for (unsigned int i = 0; i < options->nr_triggers; i++)
		selection_free(&options->triggers[i].selection);
}
