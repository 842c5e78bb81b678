/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that read a trace share: the TRACE argument, and the choice of its streams. */
#ifndef KTAPE_READING_H
#define KTAPE_READING_H

#include "cli/arguments.h"
#include "read/xtrace_files.h"

#define MAX_CHOSEN_STREAMS 256

/* For --capture and --stream in a command's table of options. */
enum {
	OPTION_CAPTURE = 256,
	OPTION_STREAM
};

#define READING_HELP                                                              \
	"TRACE is the directory of an xtrace trace, or one stream's file.\n\n"    \
	"      --capture TIME   only the capture with this number in its names\n" \
	"      --stream IDS     only these threads or CPUs, such as 0,2\n"

struct reading {
	const char *path;
	bool has_capture;
	uint64_t capture;
	uint64_t streams[MAX_CHOSEN_STREAMS];
	unsigned int nr_streams;
	struct xtrace_trace trace;
};

/* These return -1 after saying what is wrong. */

/* As next_option(), but keeps to itself TRACE and those two. @letters begins with "-:". */
int reading_next_option(struct reading *reading, int argc, char **argv, const char *letters,
			const struct option *options);
int reading_count(const char *option, const char *text, uint64_t *count);
int reading_pid(const char *text, uint32_t *pid);
int reading_open(struct reading *reading);

/* Returns NULL, after saying how to choose, unless there is exactly one. */
const struct xtrace_capture *reading_only_capture(const struct reading *reading);
/* Likewise, but empty streams do not count. */
const struct xtrace_stream *reading_only_stream(const struct reading *reading);

/* Returns the exit status, which tells of @err, of damage, and of failed output. */
int reading_close(struct reading *reading, int err);

#endif /* KTAPE_READING_H */
