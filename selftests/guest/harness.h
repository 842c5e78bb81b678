/* SPDX-License-Identifier: GPL-2.0-or-later */
/* kselftest's harness, with assertions about commands and traces. */
#ifndef KTAPE_HARNESS_H
#define KTAPE_HARNESS_H

#include "guest/shell.h"
#include "kselftest_harness.h"

/* Emulation is slow, and the machine may be busy. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 240

/* clang-format off */
#define ASSERT_SH(status, ...)							\
	({									\
		ASSERT_EQ(status, sh(__VA_ARGS__))				\
			TH_LOG("stdout: %.600s\nstderr: %.600s", out, err);	\
	})

/* @pattern is an extended regular expression that must match on some line. */
#define EXPECT_MATCH(text, pattern)						\
	({									\
		EXPECT_LT(0, count_matches(text, pattern))			\
			TH_LOG("no '%s' in: %.600s", pattern, text);		\
	})

/* The same for @out, with a pattern that is made as by printf. */
#define EXPECT_LINE(...)                                   \
	do {                                               \
		char line[512];                            \
                                                           \
		snprintf(line, sizeof(line), __VA_ARGS__); \
		EXPECT_MATCH(out, line);                   \
	} while (0)

/* The real reader accepts the trace with nothing on standard error. Its text is in @out. */
#define ASSERT_CLEAN_CTF(path)							\
	do {									\
		ASSERT_SH(0, "babeltrace2 %s", path);				\
		ASSERT_STREQ("", err);						\
	} while (0)

/* Named arguments and suggestions come from there. */
#define HAS_BTF (!access("/sys/kernel/btf/vmlinux", F_OK))
/* clang-format on */

/* Gives each test an empty working directory, and clears up after it. */
FIXTURE(guest)
{
	char unused;
};

FIXTURE_SETUP(guest)
{
	enter_scratch();
}

FIXTURE_TEARDOWN(guest)
{
	leave_scratch();
}

#endif /* KTAPE_HARNESS_H */
