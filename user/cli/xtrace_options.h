/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that go with --xtrace. */
#ifndef KTAPE_XTRACE_OPTIONS_H
#define KTAPE_XTRACE_OPTIONS_H

#include <sys/types.h>

#include <ktape/ktape.h>

#define DEFAULT_THREADS 32

#define XTRACE_OPTIONS_HELP                                                                                \
	"\nWith --xtrace:\n"                                                                               \
	"      --start WHEN     hint (default), now, after a time such as 2s, or at [PATH:]SYMBOL\n"       \
	"      --instructions N  stop after this many in all, such as 100M\n"                              \
	"      --all-threads    a hint starts or stops all of its process's threads together\n"            \
	"      --threads N      the most that are recorded at once (default 32, with 1M of buffer each)\n" \
	"      --memory-order   number the memory instructions in one order over all streams\n"            \
	"      --split SIZE     begin a new file before one passes this size\n"                            \
	"      --snapshot-interval N  instructions from one register snapshot to the next (default 1M)\n"  \
	"      --step-only      let the CPU run every instruction; the same trace, but far slower\n"

enum xtrace_option {
	OPTION_XTRACE = 512,
	OPTION_START,
	OPTION_INSTRUCTIONS,
	OPTION_ALL_THREADS,
	OPTION_MEMORY_ORDER,
	OPTION_SPLIT,
	OPTION_SNAPSHOT_INTERVAL,
	OPTION_STEP_ONLY,
};

struct xtrace_options {
	struct ktape_channel_attr attr;
	const char *symbol; /* for KTAPE_START_CODE */
	const char *first_name; /* of the options that need --xtrace */
};

struct options;

/* These return -1 after saying what is wrong. */
int xtrace_options_set(struct options *options, enum xtrace_option option, const char *text);
int xtrace_options_finish(struct options *options);
int xtrace_options_find_start(struct options *options);

#endif /* KTAPE_XTRACE_OPTIONS_H */
