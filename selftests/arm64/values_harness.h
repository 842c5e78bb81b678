/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes tests of regions. */
#ifndef KTAPE_VALUES_HARNESS_H
#define KTAPE_VALUES_HARNESS_H

#include "arm64/values.h"
#include "guest/harness.h"

#define INCOMPLETE "items are missing"
#define REGION(name)                             \
	({                                       \
		extern const struct region name; \
		&name;                           \
	})

static struct xtrace trace;

static void expect_region(struct __test_metadata *_metadata, const struct region *region)
{
	ASSERT_STREQ("", values_record(region, &trace));
	EXPECT_STREQ("", values_check_items(region, &trace));
	EXPECT_STREQ("", values_check_snapshot(region, &trace));
}

/* For a region that is recorded whole, and does the same every time. */
static void expect_whole_region(struct __test_metadata *_metadata, const struct region *region)
{
	expect_region(_metadata, region);
	EXPECT_EQ(0, count_matches(err, INCOMPLETE));
	EXPECT_STREQ("", values_check_untraced(region));
}

#define TEST_REGION_WITH(name, expect, ...)              \
	extern const struct region name;                 \
	TEST_F(guest, name)                              \
	{                                                \
		expect(_metadata, &name, ##__VA_ARGS__); \
	}

#define TEST_REGION(name) TEST_REGION_WITH(name, expect_whole_region)

int main(int argc, char **argv)
{
	values_run_if_asked(argc, argv);
	return test_harness_run(argc, argv);
}

#endif /* KTAPE_VALUES_HARNESS_H */
