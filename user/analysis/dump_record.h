/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One record as text, or as a line of JSON. */
#ifndef KTAPE_ANALYSIS_DUMP_RECORD_H
#define KTAPE_ANALYSIS_DUMP_RECORD_H

#include "analysis/symbols.h"
#include "base/table.h"
#include "read/xtrace_reader.h"

struct printer {
	bool is_json;
	bool shows_stream; /* on every line of text */
	struct symbols *symbols;
	struct table sites;
};

void printer_init(struct printer *printer, struct symbols *symbols, bool is_json,
		  bool shows_stream);
void printer_free(struct printer *printer);
void print_task(const struct printer *printer, const struct xtrace_reader *reader);
void print_record(struct printer *printer, const struct xtrace_reader *reader);

#endif /* KTAPE_ANALYSIS_DUMP_RECORD_H */
