/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bounds of the items and task lines in xtrace's streams. */
#ifndef KTAPE_DAEMON_XTRACE_H
#define KTAPE_DAEMON_XTRACE_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <ktape/uapi.h>
#include <ktape/xtrace.h>

#define XTRACE_TASKS_HEADING "#ktape-tasks 1\n#offset\tinstruction\ttid\tpid\tcomm\n"
#define XTRACE_MAPS_HEADING "#ktape-maps 1\n#pid\tstart\tend\toffset\tpath\n"
#define XTRACE_MAX_TASK_LINE 160
#define XTRACE_MAX_IOVECS 1024
#define XTRACE_MAX_SCALE 8

/* This much of an item tells its size. */
#define XTRACE_ITEM_HEAD (1 + sizeof(uint64_t))

static inline bool xtrace_is_instruction(uint8_t token)
{
	return token == KTAPE_XTRACE_INST || token == KTAPE_XTRACE_PCINST;
}

/* Returns 0 if it is no item. */
static inline uint32_t xtrace_item_size(const uint8_t *item)
{
	const unsigned int scale = *item >> KTAPE_XTRACE_SIZE_SHIFT;
	const unsigned int access = *item - (scale << KTAPE_XTRACE_SIZE_SHIFT);
	uint64_t count;

	switch (*item) {
	case KTAPE_XTRACE_INST:
		return 1 + sizeof(uint32_t);
	case KTAPE_XTRACE_PCINST:
		return XTRACE_ITEM_HEAD + sizeof(uint32_t);
	case KTAPE_XTRACE_STXR:
	case KTAPE_XTRACE_MRS:
	case KTAPE_XTRACE_SVCARG:
	case KTAPE_XTRACE_SVCRET:
	case KTAPE_XTRACE_DC:
	case KTAPE_XTRACE_TARGET_B:
	case KTAPE_XTRACE_FLAGS:
	case KTAPE_XTRACE_TIME:
		return XTRACE_ITEM_HEAD;
	case KTAPE_XTRACE_ALLGPR:
		return 1 + 32 * sizeof(uint64_t);
	case KTAPE_XTRACE_SYSCALL_VEC:
		memcpy(&count, item + 1, sizeof(count));
		count = le64toh(count);
		return count > XTRACE_MAX_IOVECS ? 0 : XTRACE_ITEM_HEAD + count * 2 * sizeof(count);
	default:
		if (access != KTAPE_XTRACE_LOAD && access != KTAPE_XTRACE_STORE)
			return 0;
		return scale > XTRACE_MAX_SCALE ? 0 : XTRACE_ITEM_HEAD + (1U << scale);
	}
}

/* @flags are the channel's. */
static inline struct ktape_xtrace_header xtrace_header(uint32_t vector_bits, uint32_t flags)
{
	return (struct ktape_xtrace_header){
		.magic = { 'X', 'T', 'R', 'C' },
		.version = htole64(KTAPE_XTRACE_VERSION),
		.kind = flags & KTAPE_CHANNEL_PER_THREAD ? KTAPE_XTRACE_KIND_THREAD :
							   KTAPE_XTRACE_KIND_CORE,
		.has_memory_order = !!(flags & KTAPE_CHANNEL_MEMORY_ORDER),
		.vector_bits = htole32(vector_bits),
	};
}

struct xtrace_task {
	uint64_t offset;
	uint64_t instruction;
	char rest[XTRACE_MAX_TASK_LINE]; /* the tid, the pid and the name, with the newline */
};

/* Takes a number and the tab after it. */
static inline bool xtrace_take_column(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
	const uint8_t *start = *at;

	for (*number = 0; *at < end && **at >= '0' && **at <= '9'; ++*at)
		*number = *number * 10 + (**at - '0');
	return *at > start && *at < end && *(*at)++ == '\t';
}

/* Looks at XTRACE_MAX_TASK_LINE bytes at most. Returns the line's length, or 0 if it is none. */
static inline uint32_t xtrace_parse_task(const uint8_t *line, struct xtrace_task *task)
{
	const uint8_t *end = memchr(line, '\n', XTRACE_MAX_TASK_LINE), *at = line;
	uint64_t tid, pid;

	if (!end || !xtrace_take_column(&at, end, &task->offset) ||
	    !xtrace_take_column(&at, end, &task->instruction))
		return 0;
	*(char *)mempcpy(task->rest, at, end + 1 - at) = '\0';
	if (!xtrace_take_column(&at, end, &tid) || !xtrace_take_column(&at, end, &pid))
		return 0;
	while (*at >= ' ')
		at++;
	return at == end ? end + 1 - line : 0;
}

#endif /* KTAPE_DAEMON_XTRACE_H */
