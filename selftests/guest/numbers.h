/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbered events that any process can make: calls of inotify_rm_watch() with the number as the file. */
#ifndef KTAPE_NUMBERS_H
#define KTAPE_NUMBERS_H

#include <sys/syscall.h>

#include "guest/harness.h"

#define NUMBER_EVENT "sys_enter_inotify_rm_watch"
#define NUMBERED "--no-state-dump -e " NUMBER_EVENT
#define SESSIONS "/sys/kernel/ktape/sessions/"

static inline void emit_numbers(long first, long last)
{
	while (first <= last)
		syscall(SYS_inotify_rm_watch, first++, 0);
}

struct numbers {
	int64_t first, last, count, nr_gaps;
};

/* Of what babeltrace2 has just printed. */
static inline struct numbers read_numbers(void)
{
	struct numbers numbers = {};

	for (const char *at = out; (at = strstr(at, " sys_inotify_rm_watch: ")); at++) {
		const int64_t number = number_after(at, "fd = ");

		if (!numbers.count++)
			numbers.first = number;
		else
			numbers.nr_gaps += number != numbers.last + 1;
		numbers.last = number;
	}
	return numbers;
}

/* The trace has those numbers and no others. */
#define EXPECT_NUMBERS(path, from, to)          \
	do {                                    \
		struct numbers numbers;         \
                                                \
		ASSERT_CLEAN_CTF(path);         \
		numbers = read_numbers();       \
		EXPECT_EQ(from, numbers.first); \
		EXPECT_EQ(to, numbers.last);    \
		EXPECT_EQ(0, numbers.nr_gaps);  \
	} while (0)

#endif /* KTAPE_NUMBERS_H */
