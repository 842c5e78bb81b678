// SPDX-License-Identifier: GPL-2.0-or-later
/* The regions that need a newer CPU than the usual guest's. host/sve_test runs this. */
#include "arm64/values_harness.h"

TEST_REGION(scalable_registers)
TEST_REGION(plain_registers)
TEST_REGION(unscaled_ordered)
TEST_REGION(authenticated)

TEST_F(guest, random_numbers)
{
	expect_region(_metadata, REGION(random_numbers));
	EXPECT_EQ(0, count_matches(err, INCOMPLETE));
}

TEST_F(guest, scalable_load_lacks_items_and_is_reported)
{
	expect_region(_metadata, REGION(scalable_load));
	EXPECT_MATCH(err, "missing for 1 instruction, .* opcode 0xa5e0a020");
	EXPECT_EQ(256, trace.vector_bits);
}
