// SPDX-License-Identifier: GPL-2.0-or-later
/* What the CLI makes of what people type. */
#include "cli/nearest.h"
#include "base/units.h"
#include "kselftest_harness.h"

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;

	return parse(text, &value) ? value : 0;
}

TEST(sizes_in_every_usual_spelling)
{
	static const char *const good[] = {
		"4M", "4m", "4MB", "4MiB", "4 MiB", "4096k", "4194304"
	};
	static const char *const bad[] = {
		"",	      "M",    "0",    "-4M", "4X",
		"4MM",	      "4,5M", "0x10", "1e6", "99999999999999999999",
		"9999999999T"
	};

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		EXPECT_EQ(4 << 20, parsed(parse_size, good[i]));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(0, parsed(parse_size, bad[i]));
	EXPECT_EQ(3ULL << 29, parsed(parse_size, "1.5G"));
	EXPECT_STREQ("256K", format_size_option(256 << 10).text);
	EXPECT_STREQ("1000", format_size_option(1000).text);
	EXPECT_STREQ("1.5 MiB", format_size(3 << 19).text);
}

TEST(durations_default_to_seconds)
{
	EXPECT_EQ(10000000000, parsed(parse_duration, "10"));
	EXPECT_EQ(500000000, parsed(parse_duration, "0.5s"));
	EXPECT_EQ(500000000, parsed(parse_duration, "500ms"));
	EXPECT_EQ(120000000000, parsed(parse_duration, "2m"));
	EXPECT_EQ(0, parsed(parse_duration, "0s"));
	EXPECT_EQ(0, parsed(parse_duration, "1m30s"));
	EXPECT_EQ(0, parsed(parse_duration, "9999999d"));
}

TEST(cpu_lists)
{
	static const char *const bad[] = { "", "1,", "3-1", "1-", "a", "1;2", "8192", "-1" };
	struct cpu_list cpus = {};

	ASSERT_TRUE(parse_cpus("0,2-4, 3,9", &cpus));
	EXPECT_EQ(5, cpus.count);
	EXPECT_EQ(0x1d, cpus.bits[0]);
	EXPECT_EQ(0x02, cpus.bits[1]);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_FALSE(parse_cpus(bad[i], &cpus));
}

TEST(nearest_event_is_spelt_as_the_user_began)
{
	static const char *const cases[][2] = {
		{ "sched_swtich", "sched_switch" },
		{ "SCHED_SWITCH", "sched_switch" },
		{ "sched:sched_swich", "sched:sched_switch" },
		{ "sched/sched_switch", "sched:sched_switch" },
		{ "irq:sched_switch", "sched:sched_switch" },
		{ "shed:*", "sched:*" },
		{ "syscall:getppid", "syscalls:getppid" },
		{ "sys_enter_getpid", "sys_enter_getppid" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char list[] =
			"sched:sched_switch\nsched:sched_waking\nirq:softirq_exit\nsyscalls:getppid\n";
		struct nearest nearest = { .typed = cases[i][0] };

		nearest_offer_events(&nearest, list);
		EXPECT_STREQ(cases[i][1], nearest.name);
	}
}

TEST_HARNESS_MAIN
