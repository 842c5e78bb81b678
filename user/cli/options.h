/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of 'record' and 'start'. */
#ifndef KTAPE_OPTIONS_H
#define KTAPE_OPTIONS_H

#include <sys/types.h>

#include "cli/units.h"
#include "lib/control.h"

#define DEFAULT_EVENTS "sched:*,irq:*,syscalls:*"

#define SESSION_OPTIONS_HELP                                                                         \
	"  -o, --output DIR     where the trace goes; made if it is missing\n"                       \
	"  -e, --event LIST     names or group:names, with globs; see 'ktape list'\n"                \
	"                       (default, without --xtrace: " DEFAULT_EVENTS ")\n"                   \
	"  -p, --pid PID        only this process and its descendants\n"                             \
	"      --cpus LIST      only these CPUs, such as 0,2-3\n"                                    \
	"      --buffer-size N  for each CPU; a power of two (default 4M)\n"                         \
	"      --packet-size N  a power of two, at most half of the buffer (default 256K)\n"         \
	"      --xtrace core    record every user instruction from one hint to the next (aarch64)\n" \
	"      --trigger hint   record events only from one hint to the next (aarch64)\n"

#define RECORD_OPTIONS_HELP                                                   \
	"  -F, --follow         only COMMAND and its descendants\n"           \
	"      --duration TIME  stop after this long, such as 10s or 500ms\n" \
	"      --max-size N     stop before the streams pass this size, such as 1G\n"

struct options {
	const char *output;
	char *events; /* separated by commas; NULL for none */
	struct cpu_list cpus; /* empty for all */
	unsigned int nr_cpus;
	pid_t pid;
	uint64_t buffer_size;
	uint64_t packet_size;
	uint64_t max_size; /* 0 for no limit, as is the next */
	uint64_t duration_ns;
	bool follows;
	bool has_xtrace;
	bool has_trigger;
	char **command; /* NULL for none */
};

int options_parse(struct options *options, int argc, char **argv);

static inline bool options_use_hints(const struct options *options)
{
	return options->has_xtrace || options->has_trigger;
}

#endif /* KTAPE_OPTIONS_H */
