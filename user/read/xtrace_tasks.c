// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "read/xtrace_tasks.h"

static void give_up(struct xtrace_tasks *tasks, const char *why)
{
	const struct xtrace_stream *stream = tasks->stream;

	problem(&stream->trace->problems, "capture.%" PRIu64 ".%u.tasks: line %" PRIu64 " %s",
		stream->time, stream->id, tasks->nr_lines, why);
	xtrace_tasks_close(tasks);
}

static bool parse_line(const char *line, struct xtrace_task_line *task)
{
	const uint8_t *at = (const uint8_t *)line, *end = (const uint8_t *)strchr(line, '\n');
	uint64_t tid, pid;

	if (!end || !xtrace_take_column(&at, end, &task->offset) ||
	    !xtrace_take_column(&at, end, &task->instruction) ||
	    !xtrace_take_column(&at, end, &tid) || !xtrace_take_column(&at, end, &pid))
		return false;
	task->tid = tid;
	task->pid = pid;
	*(char *)mempcpy(task->comm, at, end - at) = '\0';
	return tid <= INT32_MAX && pid <= INT32_MAX && task->offset <= INT64_MAX;
}

void xtrace_tasks_advance(struct xtrace_tasks *tasks)
{
	const uint64_t last_offset = tasks->next.offset;
	char line[XTRACE_MAX_TASK_LINE + 1];

	tasks->nr_lines++;
	if (!tasks->file || !fgets(line, sizeof(line), tasks->file))
		xtrace_tasks_close(tasks);
	else if (!parse_line(line, &tasks->next))
		give_up(tasks, "is not an offset, a count, a tid, a pid and a name");
	else if (tasks->next.offset < last_offset)
		give_up(tasks, "has a lower offset than the line before");
}

void xtrace_tasks_open(struct xtrace_tasks *tasks, const struct xtrace_stream *stream)
{
	char heading[sizeof(XTRACE_TASKS_HEADING)] = "";
	int fd = -1;

	*tasks = (struct xtrace_tasks){ .stream = stream, .nr_lines = 1 };
	if (stream->has_id)
		fd = xtrace_open_file(stream->trace, "capture.%" PRIu64 ".%u.tasks", stream->time,
				      stream->id);
	if (fd >= 0) {
		tasks->file = or_exit(fdopen(fd, "r"));
		if (fread(heading, 1, sizeof(heading) - 1, tasks->file) &&
		    strcmp(heading, XTRACE_TASKS_HEADING))
			give_up(tasks, "does not begin the heading of version 1");
	}
	tasks->nr_lines++;
	xtrace_tasks_advance(tasks);
}

void xtrace_tasks_close(struct xtrace_tasks *tasks)
{
	if (tasks->file)
		fclose(tasks->file);
	tasks->file = NULL;
	tasks->next.offset = UINT64_MAX;
}

char *xtrace_task_name(const struct xtrace_task_line *task)
{
	char name[sizeof(task->comm)];

	memcpy(name, task->comm, sizeof(name));
	unescape_text(name);
	return escape_text(name);
}
