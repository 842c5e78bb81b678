/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a trace's instructions were, where they ran, and how much memory they touched. */
#ifndef KTAPE_ANALYSIS_STAT_H
#define KTAPE_ANALYSIS_STAT_H

#include "read/xtrace_files.h"

#define STAT_LINE_SIZE 64
#define STAT_PAGE_SIZE 4096

enum stat_levels {
	STAT_BOTH_LEVELS,
	STAT_USER,
	STAT_KERNEL,
};

struct stat_options {
	enum stat_levels levels;
	uint32_t pid; /* or 0 for all */
	const char *sysroot;
};

/* The strings are escaped. */
struct tally_row {
	char *name;
	char *detail; /* a function's file, or a process's name; else "" */
	uint64_t count;
};

struct tally {
	struct tally_row *rows; /* the highest count first */
	size_t nr_rows;
};

enum stat_use {
	USE_CODE,
	USE_READ,
	USE_WRITTEN,
	USE_DATA,
	NR_USES
};

struct footprint {
	uint64_t nr_lines;
	uint64_t nr_pages;
};

struct statistics {
	uint64_t nr_streams;
	uint64_t nr_instructions;
	uint64_t nr_el1_instructions;
	uint64_t nr_conditional;
	uint64_t nr_taken; /* of those */
	uint64_t nr_calls;
	uint64_t nr_syscalls;
	uint64_t nr_loads;
	uint64_t nr_stores;
	uint64_t nr_el1_loads;
	uint64_t nr_el1_stores;
	uint64_t bytes_loaded;
	uint64_t bytes_stored;
	uint64_t nr_without_items;
	struct footprint footprints[NR_USES];
	struct tally classes;
	struct tally mnemonics;
	struct tally functions;
	struct tally processes;
	struct tally without_items; /* by mnemonic */
};

void xtrace_stat(struct xtrace_trace *trace, const struct stat_options *options,
		 struct statistics *statistics);
void statistics_free(struct statistics *statistics);

#endif /* KTAPE_ANALYSIS_STAT_H */
