/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An xtrace capture in a trace directory: the names of its files, and its summary. */
#ifndef KTAPE_CAPTURE_H
#define KTAPE_CAPTURE_H

#include "daemon/output.h"

#define UNKNOWN_COUNT UINT64_MAX

struct core {
	bool is_traced;
	bool is_main;
	bool is_cut;
	uint64_t nr_instructions;
	uint64_t nr_skipped; /* before the first in the file, or UNKNOWN_COUNT */
};

struct capture {
	struct capture *next;
	uint32_t number;
	int64_t name; /* Unix seconds */
	uint32_t nr_open_streams;
	enum ktape_xtrace_end end;
	bool is_cut;
	bool is_damaged; /* some CPU's file ends where a piece is missing */
	struct core cores[];
};

/* @time is the session's. The caller frees the result. Returns NULL after saying why. */
struct capture *capture_create(struct output *output, uint64_t time);
/* @name has room for NAME_MAX bytes. */
void capture_file_name(char *name, const struct capture *capture, uint32_t format, uint32_t cpu,
		       bool is_main);
int capture_open_file(struct output_file *file, const struct capture *capture, bool is_main);
int capture_close_file(struct output_file *file, const struct capture *capture, bool is_main);
int capture_write_summary(const struct output *output, const struct capture *capture);

#endif /* KTAPE_CAPTURE_H */
