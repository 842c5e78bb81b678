/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies one stream's instructions from an image, a stretch at a time. A stretch begins
 * at a snapshot, and ends with its capture or where a piece is missing. Its files
 * count bytes and instructions from its own start.
 */
#ifndef KTAPE_STRETCH_H
#define KTAPE_STRETCH_H

#include "daemon/capture.h"
#include "daemon/cursor.h"
#include "daemon/xtrace.h"

/* In the order of their formats. */
enum {
	INSTRUCTIONS,
	SNAPSHOTS,
	TASKS,
	NR_XTRACE_STREAMS
};

struct stretch {
	struct cursor cursors[NR_XTRACE_STREAMS];
	struct output_file files[NR_XTRACE_STREAMS];
	uint64_t capture; /* a capture_key() */
	uint64_t time; /* of its first piece that is left */
	bool has_looked_ahead; /* to the end of that */
	uint64_t later_tags;
	bool has_copied; /* any stretch so far */

	bool has_more;
	bool has_snapshots;
	bool is_broken; /* it ended where a piece is missing */
	uint64_t start; /* its offset in the capture, or UNKNOWN_POSITION */
	uint64_t nr_skipped; /* instructions before that, or UNKNOWN_COUNT */
	uint64_t nr_instructions;
	uint32_t nr_passed; /* instructions in the piece before the cursor */

	struct xtrace_task task; /* the last line that was passed, if it has any text */
	bool has_task_gap; /* since that line */
};

/* Finds the next stretch of @capture. Unless there is one, @has_more stays false. */
int stretch_find(struct stretch *stretch, uint64_t capture);
/* Creates the files, even of no stretch. A thread finds its own @capture. */
int stretch_open(struct stretch *stretch, struct capture *capture);
/* Copies one piece, with its snapshots and its lines of the task list. */
int stretch_copy(struct stretch *stretch);
/* After the last piece: reads on until stretch_tags() has all that the streams say. */
int stretch_finish(struct stretch *stretch);
uint64_t stretch_tags(const struct stretch *stretch);

#endif /* KTAPE_STRETCH_H */
