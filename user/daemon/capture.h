/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An xtrace capture in a trace directory: the names of its files, and its side files. */
#ifndef KTAPE_CAPTURE_H
#define KTAPE_CAPTURE_H

#include "daemon/output.h"

#define UNKNOWN_COUNT UINT64_MAX

/* A CPU or a thread. */
struct member {
	uint32_t id;
	uint32_t stream;
	uint8_t formats; /* a bit for each of its files that has been begun */
	uint8_t nr_closed;
	bool is_main;
	bool is_cut;
	bool is_damaged; /* its file ends where a piece is missing */
	enum ktape_xtrace_end end;
	uint32_t nr_splits;
	uint64_t nr_instructions;
	uint64_t nr_skipped; /* before the first in the file, or UNKNOWN_COUNT */
};

struct capture {
	struct capture *next;
	uint32_t number;
	int64_t name; /* Unix seconds */
	uint32_t nr_open_streams;
	bool has_news; /* for its summary */
	uint32_t nr_members;
	struct member *members;
};

/* These return NULL or -1 after saying why. @time is the session's. */
struct capture *capture_create(struct output *output, uint32_t number, uint64_t time);
/* Says nothing if there is none. */
struct capture *capture_find(const struct output *output, int64_t name);
int capture_add_core(struct output_file *file, struct capture *capture);
int capture_add_thread(struct output_file *file, uint64_t tag);

/* @name has room for NAME_MAX bytes. */
void capture_file_name(char *name, const struct capture *capture, const struct member *member,
		       uint32_t format, uint32_t part);
int capture_open_file(struct output_file *file);
int capture_resume_file(struct output_file *file);
int capture_close_file(struct output_file *file);

int capture_describe(struct output *output, struct capture *capture);
/* Describes it and frees it. */
int capture_finish(struct output *output, struct capture *capture);
int capture_finish_all(struct output *output);

static inline struct member *file_member(const struct output_file *file)
{
	return &file->capture->members[file->member];
}

static inline bool output_has_threads(const struct output *output)
{
	return output->xtrace_flags & KTAPE_CHANNEL_PER_THREAD;
}

#endif /* KTAPE_CAPTURE_H */
