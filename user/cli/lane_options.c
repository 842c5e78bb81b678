// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "cli/options.h"
#include "daemon/legend.h"
#include "lib/filter.h"

/* The default pool takes no more of the machine's memory than this, unless it would be tiny. */
#define MEMORY_SHARE 8
#define FEWEST_THREADS 4

static const char *const format_names[] = { KTAPE_FORMAT_NAMES };

/* An MPI launcher's own come before those of the batch system that it runs under. */
static const char *const rank_variables[][2] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE" },
	{ "PMI_RANK", "PMI_SIZE" },
	{ "SLURM_PROCID", "SLURM_NTASKS" },
};

int lane_options_set_loom(struct ktape_channel_attr *attr, const char *name)
{
	if (!legend_is_loom(name))
		return fail(
			"'%s' cannot name a loom; use up to %d letters, digits, '_', '-' and '.'",
			name, KTAPE_LOOM_SIZE - 1);
	snprintf(attr->loom, sizeof(attr->loom), "%s", name);
	return 0;
}

/* Of the process @pid as it started, or else of this one. The caller frees it. */
static char *get_variable(pid_t pid, const char *name)
{
	const size_t length = strlen(name);
	char path[32], *entry = NULL, *value = NULL;
	FILE *file;
	size_t size;

	if (!pid)
		return getenv(name) ? strdup(getenv(name) ?: "") : NULL;
	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	while (!value && getdelim(&entry, &size, '\0', file) > 0) {
		if (!strncmp(entry, name, length) && entry[length] == '=')
			value = strdup(entry + length + 1);
	}
	free(entry);
	fclose(file);
	return value;
}

static int set_rank(struct ktape_channel_attr *attr, const char *const names[2], const char *rank,
		    const char *size)
{
	uint64_t number, count;

	if (!parse_number(rank, &number) || !parse_number(size, &count) || number >= count ||
	    count > INT32_MAX)
		return fail(
			"%s='%s' and %s='%s' are not a rank and a greater size; correct or unset them",
			names[0], rank, names[1], size);
	attr->rank = number;
	attr->nr_ranks = count;
	return 0;
}

static int find_rank(struct ktape_channel_attr *attr, pid_t pid)
{
	int err = 0;

	for (size_t i = 0; !err && !attr->nr_ranks && i < ARRAY_SIZE(rank_variables); i++) {
		char *rank = get_variable(pid, rank_variables[i][0]);
		char *size = get_variable(pid, rank_variables[i][1]);

		if (rank && size && *rank && *size)
			err = set_rank(attr, rank_variables[i], rank, size);
		free(rank);
		free(size);
	}
	return err;
}

/* The filter sees a call's entry, and decides for its exit too. */
static int check_filter(const struct channel_options *channel)
{
	struct filter filter;

	if (!channel->selection.filter ||
	    ktape_filter_parse(&filter, channel->selection.filter, NULL))
		return 0;
	for (unsigned int i = 0; i < filter.nr_operands; i++) {
		if (!strcmp(filter.operands[i].name, "ret"))
			return fail(
				"--format %s filters a call at its entry, before there is a 'ret'; use --format ctf for that",
				format_names[channel->attr.format]);
	}
	return 0;
}

static int check_channel(const struct options *options, const struct channel_options *channel)
{
	const struct ktape_channel_attr *attr = &channel->attr;
	const char *format = format_names[attr->format];

	if (attr->loom[0] && attr->format != KTAPE_FORMAT_OVNI)
		return fail("--loom is for ovni; add --format ovni");
	if (attr->flags & KTAPE_CHANNEL_NO_ARGUMENTS && attr->format != KTAPE_FORMAT_XRAY)
		return fail("--no-arguments is for XRay; add --format xray");
	if (!ktape_format_has_lanes(attr->format))
		return 0;
	if (attr->contexts || attr->layout)
		return fail(
			"--context and --layout are for CTF; --format %s has a stream for each thread",
			format);
	if (options->cpus.count)
		return fail(
			"--format %s follows threads to any CPU; leave out --cpus, and pin the program with taskset",
			format);
	if (attr->format == KTAPE_FORMAT_OVNI && channel->selection.nr_functions)
		return fail("ovni has no place for --function; use --format xray");
	return check_filter(channel);
}

static uint32_t default_threads(const struct ktape_channel_attr *attr)
{
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	const uint64_t most =
		memory / MEMORY_SHARE / (attr->buffer_size ?: KTAPE_DEFAULT_LANE_BUFFER);

	return MAX(MIN(most, KTAPE_DEFAULT_LANES), FEWEST_THREADS);
}

static int finish_channel(struct options *options, struct channel_options *channel)
{
	struct ktape_channel_attr *attr = &channel->attr;

	if (options->has_lanes || options->has_xtrace)
		return fail(
			"a session has only one of --format xray, --format ovni and --xtrace, in one channel; start another session for the next");
	options->has_lanes = true;
	options->follows |= options->command && !options->pid && !options->cgroup;
	attr->nr_threads = options->nr_threads ?: default_threads(attr);
	if (channel->selection.is_default) {
		channel->selection.is_default = false;
		if (selection_add_patterns(&channel->selection, "syscalls:*"))
			return -1;
	}
	return attr->format == KTAPE_FORMAT_OVNI ? find_rank(attr, options->pid) : 0;
}

/* After the last option, once the channels have their events. */
int lane_options_finish(struct options *options)
{
	if (!options->nr_channels && ktape_format_has_lanes(options->defaults.attr.format))
		return fail("--xtrace is a format of its own; leave out --format");
	for (unsigned int i = 0; i < options->nr_channels; i++) {
		struct channel_options *channel = &options->channels[i];

		if (check_channel(options, channel) ||
		    (ktape_format_has_lanes(channel->attr.format) &&
		     finish_channel(options, channel)))
			return -1;
	}
	if (options->nr_threads && !options->has_lanes && !options->has_xtrace)
		return fail(
			"--threads is for traces with a stream for each; add --format xray, --format ovni or --xtrace thread");
	return 0;
}
