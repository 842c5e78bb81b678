/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stream's task list, a line at a time. */
#ifndef KTAPE_READ_XTRACE_TASKS_H
#define KTAPE_READ_XTRACE_TASKS_H

#include <stdio.h>

#include "daemon/xtrace.h"
#include "read/xtrace_files.h"

struct xtrace_task_line {
	uint64_t offset;
	uint64_t instruction;
	uint32_t tid;
	uint32_t pid; /* 0 if the task is unknown */
	char comm[XTRACE_MAX_TASK_LINE]; /* with the file's C escapes */
};

struct xtrace_tasks {
	const struct xtrace_stream *stream;
	FILE *file; /* NULL if there is none, or no more of it */
	uint64_t nr_lines;
	struct xtrace_task_line next; /* its offset is UINT64_MAX after the last */
};

void xtrace_tasks_open(struct xtrace_tasks *tasks, const struct xtrace_stream *stream);
void xtrace_tasks_advance(struct xtrace_tasks *tasks);
void xtrace_tasks_close(struct xtrace_tasks *tasks);

/* For printing. The caller frees it. */
char *xtrace_task_name(const struct xtrace_task_line *task);

#endif /* KTAPE_READ_XTRACE_TASKS_H */
