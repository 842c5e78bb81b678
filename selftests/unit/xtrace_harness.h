/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the tests of the commands that read xtrace. */
#ifndef KTAPE_XTRACE_HARNESS_H
#define KTAPE_XTRACE_HARNESS_H

#include "fake_xtrace.h"
#include "kselftest_harness.h"

#define LOAD KTAPE_XTRACE_LOAD
#define STORE KTAPE_XTRACE_STORE
#define TIME KTAPE_XTRACE_TIME

#define NOP 0xd503201f
#define RET 0xd65f03c0
#define B_16 0x14000004 /* 16 bytes on */
#define CBZ_X2_16 0xb4000082
#define LDR_X2_X1 0xf9400022
#define STR_X2_X1 0xf9000022
#define STR_X3_X1 0xf9000023

#define DATA 0x8000
#define STACK 0x9000

#define EXPECT_RUN(command_line, status, text)               \
	do {                                                 \
		EXPECT_EQ(status, fake_run(command_line))    \
		TH_LOG("%s", fake_output);                   \
		EXPECT_NE(NULL, strstr(fake_output, text))   \
		TH_LOG("no '%s' in: %s", text, fake_output); \
	} while (0)

FIXTURE(xtrace)
{
	char unused;
};

FIXTURE_SETUP(xtrace)
{
	fake_enter();
}

FIXTURE_TEARDOWN(xtrace)
{
	fake_leave();
}

#endif /* KTAPE_XTRACE_HARNESS_H */
