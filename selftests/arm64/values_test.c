// SPDX-License-Identifier: GPL-2.0-or-later
/* Regions whose every item is known. values_macros.S explains how they are written. */
#include "arm64/values_harness.h"

TEST_REGION(one_instruction)
TEST_REGION(integers)
TEST_REGION(bases)
TEST_REGION(prefetches)
TEST_REGION(floats)
TEST_REGION(register_lists)
TEST_REGION(atomics)
TEST_REGION(compare_and_swap)
TEST_REGION(exclusives)
TEST_REGION(branches)
TEST_REGION(flags)
TEST_REGION(system_calls)
TEST_REGION(page_faults)

/* It reads the clock, so no two runs are the same. */
TEST_F(guest, system_registers)
{
	expect_region(_metadata, REGION(system_registers));
	EXPECT_EQ(0, count_matches(err, INCOMPLETE));
}
