/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks a trace against the format, and against itself. Faults go to the trace's problems. */
#ifndef KTAPE_ANALYSIS_VERIFY_H
#define KTAPE_ANALYSIS_VERIFY_H

#include "read/xtrace_files.h"

/* Who may have written to the traced programs' memory, apart from system calls and signals. */
enum verify_writers {
	WRITERS_BY_EVIDENCE,
	WRITERS_TRACED,
	WRITERS_ANY,
};

struct verify_totals {
	uint64_t nr_captures;
	uint64_t nr_streams;
	uint64_t nr_instructions;
	uint64_t nr_snapshots;
	uint64_t nr_timed; /* instructions that were replayed in the order of TIME */
	uint64_t nr_loads;
	uint64_t nr_checked_loads; /* of memory whose contents were known */
	uint64_t nr_unexplained_loads; /* of those, the ones that another writer can account for */
	uint64_t nr_stores;
	uint64_t nr_checked_stores; /* against the registers */
};

void xtrace_verify(struct xtrace_trace *trace, enum verify_writers writers,
		   struct verify_totals *totals);

#endif /* KTAPE_ANALYSIS_VERIFY_H */
