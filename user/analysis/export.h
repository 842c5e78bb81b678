/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One stream, for other tools. The caller looks for errors in @to. */
#ifndef KTAPE_ANALYSIS_EXPORT_H
#define KTAPE_ANALYSIS_EXPORT_H

#include <stdio.h>

#include "read/xtrace_files.h"

struct export_options {
	uint32_t pid; /* or 0 for all */
	uint64_t interval; /* of basic-block vectors */
};

struct export_totals {
	uint64_t nr_instructions;
	uint64_t nr_records;
};

struct export_totals export_champsim(const struct xtrace_stream *stream,
				     const struct export_options *options, FILE *to);
struct export_totals export_bbv(const struct xtrace_stream *stream,
				const struct export_options *options, FILE *to);

#endif /* KTAPE_ANALYSIS_EXPORT_H */
