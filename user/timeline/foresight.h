/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the machine what only later events show: whose a thread is, and which ran at first. */
#ifndef KTAPE_TIMELINE_FORESIGHT_H
#define KTAPE_TIMELINE_FORESIGHT_H

#include "timeline/machine.h"

struct foresight {
	struct identity *first_tasks; /* by stream, for those that were there at the start */
	size_t count;
};

/* Looks a little way ahead, and leaves every stream sought to @from. */
void foresee(struct foresight *foresight, struct trace_set *set, struct machine *machine,
	     int64_t from);
/* Before the stream's first item. */
void foresight_begin_stream(const struct foresight *foresight, struct machine *machine,
			    struct stream *first);
/* Whatever the next trace of that machine has, it does not go on from this one. */
void foresight_end_trace(struct machine *machine, const struct trace *trace);
void foresight_free(struct foresight *foresight);

#endif /* KTAPE_TIMELINE_FORESIGHT_H */
