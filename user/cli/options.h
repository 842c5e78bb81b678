/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of 'record' and 'start'. */
#ifndef KTAPE_OPTIONS_H
#define KTAPE_OPTIONS_H

#include <sys/types.h>

#include "base/units.h"
#include "cli/lane_options.h"
#include "cli/triggers.h"
#include "cli/xtrace_options.h"
#include "daemon/delivery.h"

#define DEFAULT_CHANNEL "events"
#define XTRACE_CHANNEL "xtrace"
#define STATE_CHANNEL "state"

#define SESSION_OPTIONS_HELP                                                                          \
	PLACE_HELP                                                                                    \
	"  -p, --pid PID        only this process and its descendants\n"                              \
	"      --cgroup PATH    only the tasks in or below this cgroup\n"                             \
	"      --cpus LIST      only these CPUs, such as 0,2-3\n"                                     \
	"      --clock CLOCK    monotonic or boot, in place of the CPU's counter\n"                   \
	"      --no-state-dump  leave out the tasks, maps, interrupts and CPUs at the start\n"        \
	"      --xtrace MODE    record every user instruction of each core or thread (aarch64)\n"     \
	"      --trigger hint   record events only from one hint to the next (aarch64)\n"             \
	"      --trigger TRIGGER  start, stop or take a snapshot when something happens; see below\n" \
	"      --flight         overwrite the oldest events, and write nothing until the end\n"

#define RECORD_OPTIONS_HELP                                                   \
	"  -F, --follow         only COMMAND and its descendants\n"           \
	"      --duration TIME  stop after this long, such as 10s or 500ms\n" \
	"      --max-size N     stop before the streams pass this size, such as 1G\n"

#define CHANNEL_OPTIONS_HELP                                                                                       \
	"\nFor the latest --channel, or before any for the channel '" DEFAULT_CHANNEL                              \
	"' and as defaults:\n"                                                                                     \
	"      --channel NAME   begin a channel, with its own events and buffers\n" SELECTION_OPTIONS_HELP         \
	"                       (with neither: scheduling, interrupts, system calls, user:*)\n" FILTER_OPTION_HELP \
	"      --format FORMAT  ctf (default), or with a stream for each thread, xray or ovni\n"                   \
	"      --context LIST   add to each event: tid, pid, vtid, vpid, comm, mode, node, size,\n"                \
	"                       sequence, kernel-stack, user-stack, perf:cycles, perf:cpu-clock...\n"              \
	"      --mode MODE      when a buffer is full: discard (default) or overwrite\n"                           \
	"      --layout LAYOUT  packed (default) or aligned\n"                                                     \
	"      --buffer-size N  for each CPU or thread; a power of two (default 4M)\n"                             \
	"      --packet-size N  a power of two, at most half of the buffer (default 256K)\n"                       \
	"      --max-event-size N  count larger events as lost (default 16K)\n" LANE_OPTIONS_HELP                  \
		XTRACE_OPTIONS_HELP

struct channel_options {
	struct ktape_channel_attr attr;
	struct selection selection;
	bool has_contexts; /* of its own, and not by default */
	bool has_mode;
};

struct options {
	struct delivery delivery;
	struct channel_options channels[KTAPE_MAX_CHANNELS]; /* in the order of their creation */
	unsigned int nr_channels;
	struct channel_options defaults; /* what comes before any --channel */
	struct trigger triggers[KTAPE_MAX_TRIGGERS];
	unsigned int nr_triggers;
	struct cpu_list cpus; /* empty for all */
	unsigned int nr_cpus;
	uint32_t nr_threads; /* 0 for the default */
	pid_t pid;
	const char *cgroup;
	uint32_t clock; /* enum ktape_clock_id */
	uint64_t max_size; /* 0 for no limit, as is the next */
	uint64_t duration_ns;
	bool persists; /* the session outlives this process */
	bool follows;
	bool has_lanes;
	bool has_xtrace;
	struct xtrace_options xtrace;
	bool has_hint_gate;
	bool is_flight;
	bool skips_state_dump;
	char **command; /* NULL for none */
};

int options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

static inline bool options_use_hints(const struct options *options)
{
	for (unsigned int i = 0; i < options->nr_triggers; i++) {
		if (trigger_uses_hints(&options->triggers[i]))
			return true;
	}
	return options->has_xtrace || options->has_hint_gate;
}

#endif /* KTAPE_OPTIONS_H */
