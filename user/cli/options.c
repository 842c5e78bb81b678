// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "cli/nearest.h"
#include "cli/options.h"
#include "daemon/message.h"

#define DEFAULT_BUFFER_SIZE (4U << 20)
#define DEFAULT_PACKET_SIZE (256U << 10)
#define DEFAULT_MIN_PACKETS 4

enum {
	OPTION_CPUS = 256,
	OPTION_BUFFER_SIZE,
	OPTION_PACKET_SIZE,
	OPTION_DURATION,
	OPTION_MAX_SIZE,
	OPTION_XTRACE,
	OPTION_TRIGGER,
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
	{ "trigger", required_argument, NULL, OPTION_TRIGGER },
	{},
};

static int add_events(struct options *options, const char *list)
{
	char *joined;

	if (!list[strspn(list, ", \t\r\n")])
		return fail("-e needs an event, such as -e sched_switch; 'ktape list' shows them");
	if (asprintf(&joined, "%s,%s", options->events ?: "", list) < 0)
		return fail("out of memory");
	free(options->events);
	options->events = joined;
	return 0;
}

static int set_size(const char *option, const char *text, uint64_t *size)
{
	return parse_size(text, size) ?
		       0 :
		       fail("%s '%s' is not a size; try 256K, 4M or 1G", option, text);
}

static int set_power_of_two(const char *option, const char *text, uint64_t *size)
{
	uint64_t below;

	if (set_size(option, text, size))
		return -1;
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

static int set_choice(const char *option, const char *text, const char *only, bool *flag)
{
	*flag = !strcmp(text, only);
	return *flag ? 0 : fail("%s '%s' is not supported; use %s %s", option, text, option, only);
}

static int set_option(struct options *options, int option, const char *text)
{
	switch (option) {
	case 'o':
		options->output = text;
		return *text ? 0 : fail("-o needs the name of a directory");
	case 'e':
		return add_events(options, text);
	case 'F':
		options->follows = true;
		return 0;
	case 'p':
		return set_pid(options, text);
	case OPTION_CPUS:
		if (!parse_cpus(text, &options->cpus))
			return fail("--cpus '%s' is not a list of CPUs; try 0 or 0,2-3", text);
		return 0;
	case OPTION_BUFFER_SIZE:
		return set_power_of_two("--buffer-size", text, &options->buffer_size);
	case OPTION_PACKET_SIZE:
		return set_power_of_two("--packet-size", text, &options->packet_size);
	case OPTION_MAX_SIZE:
		return set_size("--max-size", text, &options->max_size);
	case OPTION_DURATION:
		if (!parse_duration(text, &options->duration_ns))
			return fail("--duration '%s' is not a time; try 10s, 500ms or 2m", text);
		return 0;
	case OPTION_XTRACE:
		return set_choice("--xtrace", text, "core", &options->has_xtrace);
	default:
		return set_choice("--trigger", text, "hint", &options->has_trigger);
	}
}

static int refuse_option(const char *word)
{
	char typed[KTAPE_PATTERN_SIZE];
	struct nearest nearest = { .typed = typed };

	if (!strcmp(word, "--help") || optopt == 'h')
		return fail("%s goes first: 'ktape record --help' or 'ktape start --help'", word);
	if (strncmp(word, "--", 2))
		return fail("unknown option '-%c'; --help lists the options", optopt);
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (const struct option *option = long_options; option->name; option++)
		nearest_offer(&nearest, option->name);
	return fail("unknown option '%s'; did you mean '--%s'? --help lists the options", word,
		    nearest.name);
}

/* A default gives way to whatever the user did choose. */
static void choose_sizes(struct options *options, uint64_t min_packet)
{
	const uint64_t nr_streams =
		(uint64_t)options->nr_cpus * (!!options->events + options->has_xtrace);

	if (!options->buffer_size)
		options->buffer_size =
			MAX(DEFAULT_BUFFER_SIZE,
			    MIN(options->packet_size, KTAPE_MAX_PACKET_SIZE) * DEFAULT_MIN_PACKETS);
	if (options->packet_size)
		return;
	options->packet_size = MIN(DEFAULT_PACKET_SIZE, options->buffer_size / DEFAULT_MIN_PACKETS);
	while (options->max_size && options->packet_size * nr_streams * 8 > options->max_size)
		options->packet_size /= 2;
	options->packet_size = MAX(options->packet_size, min_packet);
}

static int check_sizes(struct options *options)
{
	const uint64_t min_packet =
		MAX(sysconf(_SC_PAGESIZE), options->has_xtrace ? KTAPE_XTRACE_MIN_PACKET_SIZE : 0);
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	choose_sizes(options, min_packet);
	if (options->packet_size < min_packet || options->packet_size > KTAPE_MAX_PACKET_SIZE)
		return fail("--packet-size must be from %s to %s here",
			    format_size_option(min_packet).text,
			    format_size_option(KTAPE_MAX_PACKET_SIZE).text);
	if (options->buffer_size <= options->packet_size)
		return fail("a buffer holds at least two packets of %s; raise --buffer-size to %s",
			    format_size_option(options->packet_size).text,
			    format_size_option(2 * options->packet_size).text);
	if (options->buffer_size > memory / options->nr_cpus)
		return fail(
			"%u buffers of %s are more than this machine's %s of memory; lower --buffer-size, or select fewer --cpus",
			options->nr_cpus, format_size(options->buffer_size).text,
			format_size(memory).text);
	if (options->buffer_size > KTAPE_MAX_BUFFER_SIZE)
		return fail("a CPU's buffer takes at most %s of memory; lower --buffer-size",
			    format_size_option(KTAPE_MAX_BUFFER_SIZE).text);
	if (options->max_size && options->max_size < options->packet_size)
		return fail("--max-size is less than one packet; raise it to %s",
			    format_size_option(options->packet_size).text);
	return 0;
}

/* Returns -1 after saying what is wrong. The caller frees @options->events. */
int options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){};
	for (;;) {
		const char *word = argv[optind];
		const int option = getopt_long(argc, argv, "+:o:e:Fp:", long_options, NULL);

		if (option == -1)
			break;
		if (option == ':')
			return fail("%s needs a value; --help lists the options", word);
		if (option == '?' ? refuse_option(word) : set_option(options, option, optarg))
			return -1;
	}
	if (optind < argc)
		options->command = argv + optind;
	if (!options->events && !options->has_xtrace && add_events(options, DEFAULT_EVENTS))
		return -1;
	options->nr_cpus = options->cpus.count ?: sysconf(_SC_NPROCESSORS_ONLN);
	return check_sizes(options);
}
