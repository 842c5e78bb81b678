// SPDX-License-Identifier: GPL-2.0-or-later
/* A kernel that has tracepoints, and nothing else that ktape can use. */
#include "guest/harness.h"

TEST_F(guest, default_events_are_recorded)
{
	ASSERT_SH(0,
		  "ktape record -o t --context tid,comm -- sh -c 'ktape mark hello; usleep 1000'");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out, " sched_switch: ");
	EXPECT_MATCH(out, " irq_handler_entry: ");
	EXPECT_MATCH(out, " exit_syscall_execve: .* ret = 0 ");
	EXPECT_MATCH(out, "hello");
}

TEST_F(guest, snapshots_triggers_and_ovni_work)
{
	ASSERT_SH(0, "ktape start s --flight --trigger 'stop on user:mark' && ktape mark end &&\n"
		     "ktape snapshot s -o t");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out, " ktape_trigger: ");
	ASSERT_SH(0, "ktape record -o u --format ovni --threads 4 -- usleep 1000 && ktape dump u");
	EXPECT_MATCH(out, "OHr");
}

TEST_F(guest, what_is_missing_is_named)
{
	static const char *const cases[][2] = {
		{ "-e signal_generate", "CONFIG_BPF_EVENTS" },
		{ "-e sched_switch --filter 'prev_tid == 1'", "CONFIG_BPF_EVENTS" },
		{ "--function ksys_sync", "CONFIG_KPROBES" },
		{ "--function /ktape/selftests/workload:main", "CONFIG_UPROBES" },
		{ "--format xray --function ksys_sync", "CONFIG_KPROBES" },
		{ "--xtrace thread", "CONFIG_DYNAMIC_FTRACE" },
		{ "--trigger hint", "CONFIG_DYNAMIC_FTRACE" },
		{ "--context perf:cpu-clock", "CONFIG_PERF_EVENTS" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(1, sh("rm -rf t; ktape record -o t %s -- true", cases[i][0]));
		EXPECT_MATCH(err, cases[i][1]);
	}
}

TEST_HARNESS_MAIN
