/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that read a trace share: the TRACE argument, and the choice of its streams. */
#ifndef KTAPE_READING_H
#define KTAPE_READING_H

#include "cli/arguments.h"
#include "read/xtrace_files.h"
#include "timeline/walk.h"

#define MAX_CHOSEN_STREAMS 256

/* For a command's table of options. The reading keeps these to itself. */
enum {
	OPTION_CAPTURE = 256,
	OPTION_STREAM,
	OPTION_PID,
	/* Those from here on are not for instruction traces. */
	OPTION_BEGIN,
	OPTION_END,
	OPTION_TIME,
	OPTION_MAP,
	OPTION_CHANNEL,
	OPTION_EVENT,
	OPTION_TID,
	OPTION_COMM,
	OPTION_CPU,
};

#define VALUED(name, value)                          \
	{                                            \
		name, required_argument, NULL, value \
	}
#define STREAM_OPTIONS                                                      \
	VALUED("capture", OPTION_CAPTURE), VALUED("stream", OPTION_STREAM), \
		VALUED("map", OPTION_MAP)
#define TIME_OPTIONS \
	VALUED("begin", OPTION_BEGIN), VALUED("end", OPTION_END), VALUED("time", OPTION_TIME)
#define TASK_OPTIONS                                                                       \
	VALUED("pid", OPTION_PID), VALUED("tid", OPTION_TID), VALUED("comm", OPTION_COMM), \
		VALUED("cpu", OPTION_CPU)
#define EVENT_OPTIONS VALUED("channel", OPTION_CHANNEL), VALUED("event", OPTION_EVENT)

struct reading {
	const char *path;
	bool has_capture;
	uint64_t capture;
	uint64_t streams[MAX_CHOSEN_STREAMS];
	unsigned int nr_streams;
	uint32_t pid;
	struct xtrace_trace trace;

	/* The first option that only one kind of trace has, or NULL. */
	const char *for_instructions;
	const char *for_events;
	struct query query;
	struct walk walk;
};

/* These return -1 after saying what is wrong. */

/* As next_option(), but keeps to itself TRACE and the options above. @letters begins with "-:". */
int reading_next_option(struct reading *reading, int argc, char **argv, const char *letters,
			const struct option *options);
int reading_count(const char *option, const char *text, uint64_t *count);
int reading_open(struct reading *reading);

/* Whether the command is to work on instructions, and not on events. */
bool reading_is_of_instructions(const struct reading *reading);
/* Opens @reading->walk. If it fails, only reading_free() is to follow. */
int reading_open_events(struct reading *reading);
/* Likewise, but refuses instructions, which have no times. */
int reading_open_timeline(struct reading *reading);
/* As reading_close(). */
int reading_close_events(struct reading *reading, int err);
/* Does all three, and writes the traces to @dir in between. */
int reading_copy(struct reading *reading, const char *dir, bool to_ctf);
/* The first trace's name with @suffix, in the current directory. The caller frees it. */
char *reading_name_beside(const struct reading *reading, const char *suffix);
/* Returns @status. */
int reading_free(struct reading *reading, int status);

/* Returns NULL, after saying how to choose, unless there is exactly one. */
const struct xtrace_capture *reading_only_capture(const struct reading *reading);
/* Likewise, but empty streams do not count. */
const struct xtrace_stream *reading_only_stream(const struct reading *reading);

/* Returns the exit status, which tells of @err, of damage, and of failed output. */
int reading_close(struct reading *reading, int err);

#endif /* KTAPE_READING_H */
