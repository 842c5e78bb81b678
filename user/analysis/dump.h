/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints a trace's records. */
#ifndef KTAPE_ANALYSIS_DUMP_H
#define KTAPE_ANALYSIS_DUMP_H

#include "read/xtrace_files.h"

struct dump_options {
	bool is_json;
	bool merges;
	uint32_t pid; /* or 0 for all */
	uint64_t skip;
	uint64_t count;
	const char *sysroot;
};

/* Returns -1 after saying why it cannot. */
int xtrace_dump(struct xtrace_trace *trace, const struct dump_options *options);
void xtrace_dump_snapshots(struct xtrace_trace *trace, bool is_json);

#endif /* KTAPE_ANALYSIS_DUMP_H */
