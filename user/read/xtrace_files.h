/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which captures, streams and parts a directory holds. */
#ifndef KTAPE_READ_XTRACE_FILES_H
#define KTAPE_READ_XTRACE_FILES_H

#include <stddef.h>

#include "read/problems.h"
#include "store/stored.h"

#define XTRACE_INSTRUCTIONS_SUFFIX "xinsndata.bin"
#define XTRACE_SNAPSHOTS_SUFFIX "xsnapshot.bin"

struct xtrace_stream {
	struct xtrace_trace *trace;
	char *stem; /* what the names of its files begin with */
	char *label; /* the same, for printing */
	bool has_id; /* its name has the usual form, so side files can be found */
	bool is_main; /* hint9 */
	bool is_selected;
	bool lacks_part; /* the one after the last of @part_ends */
	uint32_t id;
	uint64_t time;
	uint32_t nr_parts;
	uint64_t *part_ends; /* as offsets in the whole stream */
};

struct xtrace_capture {
	struct xtrace_stream *streams;
	size_t nr_streams;
	size_t nr_selected;
};

struct xtrace_trace {
	char *path;
	int dir;
	struct xtrace_stream *streams;
	size_t nr_streams;
	struct xtrace_capture *captures;
	size_t nr_captures;
	struct problems problems;
};

#define for_each_xtrace_stream(stream, owner)                 \
	for (struct xtrace_stream *stream = (owner)->streams; \
	     stream < (owner)->streams + (owner)->nr_streams; stream++)

/* @path is a directory, or a file, whose stream alone is then selected. Returns -1 after saying why. */
int xtrace_open(struct xtrace_trace *trace, const char *path);
void xtrace_close(struct xtrace_trace *trace);
void xtrace_count_selected(struct xtrace_trace *trace);

/* As open_regular(), and only a missing file is no problem. */
__attribute__((format(printf, 2, 3))) int xtrace_open_file(struct xtrace_trace *trace,
							   const char *format, ...);

static inline uint64_t xtrace_part_start(const struct xtrace_stream *stream, uint32_t part)
{
	return part ? stream->part_ends[part - 1] : 0;
}

static inline uint64_t xtrace_stream_size(const struct xtrace_stream *stream)
{
	return xtrace_part_start(stream, stream->nr_parts);
}

#endif /* KTAPE_READ_XTRACE_FILES_H */
