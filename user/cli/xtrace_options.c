// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/arguments.h"
#include "cli/options.h"
#include "cli/workload.h"
#include "daemon/connect.h"
#include "lib/function.h"

static int set_mode(struct options *options, const char *text)
{
	const int mode =
		find_choice("--xtrace", text, (const char *const[]){ "core", "thread", NULL });

	options->has_xtrace = true;
	options->xtrace.attr.flags &= ~KTAPE_CHANNEL_PER_THREAD;
	options->xtrace.attr.flags |= mode > 0 ? KTAPE_CHANNEL_PER_THREAD : 0;
	return mode < 0 ? -1 : 0;
}

static int set_start(struct xtrace_options *xtrace, const char *text)
{
	uint64_t delay_ns = 0;

	if (!strcmp(text, "hint"))
		xtrace->attr.start = KTAPE_START_HINT;
	else if (!strcmp(text, "now") || parse_duration(text, &delay_ns))
		xtrace->attr.start = KTAPE_START_NOW;
	else if (strchr(text, ':') || (*text && !isdigit((unsigned char)*text)))
		xtrace->attr.start = KTAPE_START_CODE;
	else
		return fail(
			"--start '%s' is neither a time nor a symbol; try now, 500ms, main or PATH:SYMBOL",
			text);
	xtrace->attr.start_delay_ns = delay_ns;
	xtrace->symbol = text;
	return 0;
}

static int set_count(const char *name, const char *text, __u64 *count)
{
	uint64_t value;

	if (!parse_count(text, &value))
		return fail("%s '%s' is not a number of instructions; try 5000, 200K or 100M", name,
			    text);
	*count = value;
	return 0;
}

static int set_split(struct ktape_channel_attr *attr, const char *text)
{
	uint64_t size;

	if (!parse_size(text, &size) || size < KTAPE_MIN_PART_SIZE)
		return fail("--split '%s' is not a size of %s or more; try 1G", text,
			    format_size_option(KTAPE_MIN_PART_SIZE).text);
	attr->part_size = size;
	return 0;
}

int xtrace_options_set(struct options *options, enum xtrace_option option, const char *text)
{
	static const char *const names[] = { NULL,
					     "--start",
					     "--instructions",
					     "--all-threads",
					     "--memory-order",
					     "--split",
					     "--snapshot-interval",
					     "--step-only" };
	const char *name = names[option - OPTION_XTRACE];
	struct xtrace_options *xtrace = &options->xtrace;
	struct ktape_channel_attr *attr = &xtrace->attr;

	xtrace->first_name = xtrace->first_name ?: name;
	switch (option) {
	case OPTION_XTRACE:
		return set_mode(options, text);
	case OPTION_START:
		return set_start(xtrace, text);
	case OPTION_INSTRUCTIONS:
		return set_count(name, text, &attr->max_instructions);
	case OPTION_SNAPSHOT_INTERVAL:
		return set_count(name, text, &attr->snapshot_interval);
	case OPTION_SPLIT:
		return set_split(attr, text);
	case OPTION_ALL_THREADS:
		attr->flags |= KTAPE_CHANNEL_ALL_THREADS;
		return 0;
	case OPTION_MEMORY_ORDER:
		attr->flags |= KTAPE_CHANNEL_MEMORY_ORDER;
		return 0;
	default:
		attr->flags |= KTAPE_CHANNEL_STEP_ONLY;
		return 0;
	}
}

/* After the last option, once it is known whether this is a flight recorder. */
int xtrace_options_finish(struct options *options)
{
	struct ktape_channel_attr *attr = &options->xtrace.attr;
	const bool has_threads = attr->flags & KTAPE_CHANNEL_PER_THREAD;

	if (!options->has_xtrace)
		return options->xtrace.first_name ?
			       fail("%s is for instruction traces; add --xtrace thread or --xtrace core",
				    options->xtrace.first_name) :
			       0;
	attr->nr_threads = options->nr_threads;
	if (!has_threads && (attr->nr_threads || attr->flags & KTAPE_CHANNEL_ALL_THREADS))
		return fail(
			"--threads and --all-threads are for --xtrace thread; core mode records whatever runs on its CPUs");
	if (has_threads && options->cpus.count)
		return fail(
			"--xtrace thread follows threads to any CPU; leave out --cpus, and pin the program with taskset");
	if (options->is_flight && attr->part_size)
		return fail(
			"a flight recorder's files are no larger than its buffers; give --buffer-size in place of --split");
	for (unsigned int i = 0; attr->start != KTAPE_START_HINT && i < options->nr_triggers; i++) {
		if (options->triggers[i].attr.action == KTAPE_ACTION_START)
			return fail(
				"--start and a start trigger each say when to begin; give one of them");
	}

	if (attr->start == KTAPE_START_NOW && !options->pid)
		attr->start = KTAPE_START_EXEC;
	if (has_threads && attr->start != KTAPE_START_HINT)
		attr->flags |= KTAPE_CHANNEL_ALL_THREADS;
	if (has_threads && !attr->nr_threads)
		attr->nr_threads = DEFAULT_THREADS;
	attr->format = KTAPE_FORMAT_XTRACE;
	attr->mode = options->is_flight ? KTAPE_MODE_OVERWRITE : KTAPE_MODE_BLOCK;
	attr->buffer_size = options->defaults.attr.buffer_size;
	attr->packet_size = options->defaults.attr.packet_size;
	return 0;
}

/* Returns the symbol. A C++ name is given in its mangled form, which has no colon. */
static const char *find_file(const struct options *options, char path[PATH_MAX])
{
	const char *text = options->xtrace.symbol, *colon = strrchr(text, ':');

	if (colon)
		snprintf(path, PATH_MAX, "%.*s", (int)(colon - text), text);
	else if (options->pid)
		snprintf(path, PATH_MAX, "/proc/%d/exe", options->pid);
	else if (workload_find(options->command[0], path))
		snprintf(path, PATH_MAX, "%s", options->command[0]);
	return colon ? colon + 1 : text;
}

/* Maps the starting instruction for as long as this process lasts, and tells the channel where. */
int xtrace_options_find_start(struct options *options)
{
	struct ktape_function_attr function = {};
	struct ktape_message message = {};
	char path[PATH_MAX], *code = MAP_FAILED;
	const char *symbol;

	if (options->xtrace.attr.start != KTAPE_START_CODE)
		return 0;
	symbol = find_file(options, path);
	function.file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (function.file < 0)
		return fail("--start: cannot open '%s': %s; give PATH:SYMBOL", path,
			    strerror(errno));
	if (ktape_elf_locate(&function, path, symbol, &message)) {
		say_lines(&message);
	} else {
		code = mmap(NULL, function.offset + sizeof(uint32_t), PROT_READ, MAP_PRIVATE,
			    function.file, 0);
		if (code == MAP_FAILED)
			say("--start: cannot map '%s': %s", path, strerror(errno));
	}
	close(function.file);
	if (code == MAP_FAILED)
		return -1;
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		if (options->channels[i].attr.format == KTAPE_FORMAT_XTRACE)
			options->channels[i].attr.start_address = (uintptr_t)code + function.offset;
	}
	return 0;
}
