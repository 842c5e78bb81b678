/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A capture's capture.TIME.json. */
#ifndef KTAPE_READ_XTRACE_SUMMARY_H
#define KTAPE_READ_XTRACE_SUMMARY_H

#include "read/xtrace_files.h"

#define XTRACE_SUMMARY_VERSION 1
#define XTRACE_END_SIZE 16

struct xtrace_summary_stream {
	uint64_t id;
	uint64_t nr_instructions;
	uint64_t from; /* in a slice, the number that its first instruction had */
	bool is_main;
	char end[XTRACE_END_SIZE]; /* of a thread */
};

struct xtrace_summary {
	bool exists;
	bool is_core;
	bool is_together;
	bool is_tail; /* some stream lacks its beginning */
	bool is_partial; /* a slice that leaves out what other streams did meanwhile */
	char end[XTRACE_END_SIZE];
	struct xtrace_summary_stream *streams; /* in order of id */
	size_t nr_streams;
};

/* One that is damaged is reported, and does not exist. */
void xtrace_summary_read(struct xtrace_summary *summary, const struct xtrace_capture *capture);
void xtrace_summary_free(struct xtrace_summary *summary);
const struct xtrace_summary_stream *xtrace_summary_find(const struct xtrace_summary *summary,
							uint32_t id);
/* Do the streams lack something that ran between the first instruction and the last? */
bool xtrace_summary_has_gaps(const struct xtrace_summary *summary);

#endif /* KTAPE_READ_XTRACE_SUMMARY_H */
