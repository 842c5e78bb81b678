/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of an XRay trace that ktape recorded: one buffer in each. */
#ifndef KTAPE_XRAY_FILES_H
#define KTAPE_XRAY_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include <ktape/xray.h>

struct xray_file {
	uint8_t *data;
	struct stat identity;
	const uint8_t *records; /* from the first NewCPUId, up to EndOfBuffer or to any damage */
	const uint8_t *end;
	uint32_t tid;
	uint64_t seconds; /* by the wall clock, at its start */
	uint64_t first_tick;
	uint64_t largest_group;
	uint64_t nr_calls;
};

struct xray_trace {
	struct ktape_xray_header header;
	struct xray_file *files; /* by thread, and then by time */
	size_t count;
	bool is_damaged; /* and it has said where */
};

/*
 * @path is a directory, or one file of it. Takes the threads in @tids, or all if there are none.
 * Returns -1 after saying what is wrong. Either way, xray_close() must follow.
 */
int xray_open(struct xray_trace *trace, const char *path, const uint64_t *tids,
	      unsigned int nr_tids);
void xray_close(struct xray_trace *trace);
bool xray_is_trace_name(const char *name);
/* Gives back the memory of what has been read. */
void xray_file_forget(const struct xray_file *file);

/* The bytes of a record and of any arguments that belong to it, or 0 if it is not whole. */
uint64_t xray_group_size(const uint8_t *at, uint64_t left);

#endif /* KTAPE_XRAY_FILES_H */
