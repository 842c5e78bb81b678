// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The reader that judges today's traces must also accept those of every released
 * version, so that the format cannot drift together with its tests.
 */
#include "arm64/xtrace_reader.h"
#include "kselftest_harness.h"

TEST(version_1_reads_as_it_did)
{
	struct xtrace trace;

	ASSERT_STREQ("", xtrace_load(&trace, "selftests/golden/xtrace-1/xtrace.*.hint9"));
	EXPECT_EQ(210, trace.nr_instructions);
	EXPECT_EQ(329, trace.nr_items);
	EXPECT_EQ(1, trace.nr_snapshots);
	EXPECT_EQ(128, trace.vector_bits);
}

TEST_HARNESS_MAIN
