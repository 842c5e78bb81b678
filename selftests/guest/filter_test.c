// SPDX-License-Identifier: GPL-2.0-or-later
/* Filters, and the other ways to narrow a session to some tasks. */
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "guest/harness.h"

#define RECORD "ktape record --no-state-dump -o t "
#define IN_NAMESPACE "unshare -pf "

TEST_F(guest, fields_and_the_task_choose_events)
{
	/* Each %d is this process. */
	static const struct {
		const char *filter;
		int count;
	} cases[] = {
		{ "fd == 1000", 2 },
		{ "fd > 1004 && !(fd & 1 || fd == 1008)", 2 },
		{ "(fd & 0xfff0) == 0x3e0 && cpu == 1", 8 },
		{ "offset < 0 && offset >= -3", 6 },
		{ "offset == 0xffffffffffffffff", 0 },
		{ "offset > fd || offset == -9", 2 },
		{ "tid == $pid && pid == %d", 20 },
		{ "$tid != %d", 0 },
		{ "comm == \"seeker\" && $cpu == 0", 10 },
		{ "$comm ~ \"s?e[a-z]*\" && comm !~ \"*x\" && comm != \"seek\"", 20 },
	};
	char options[2048] = "", text[128];
	int total = 0;

	/* No other program seeks with this whence. */
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sprintf(text, cases[i].filter, getpid());
		sprintf(strchr(options, '\0'),
			" --channel c%zu -e sys_enter_lseek --filter 'whence == 77 && (%s)'", i,
			text);
	}
	ASSERT_SH(0, "ktape start s --no-state-dump -o t --buffer-size 128K %s", options);
	EXPECT_STREQ("", err);
	prctl(PR_SET_NAME, "seeker");
	for (int cpu = 0; cpu < 2; cpu++) {
		pin_to_cpu(cpu);
		for (long i = 0; i < 10; i++)
			syscall(SYS_lseek, 1000 + i, -i, 77);
	}
	ASSERT_SH(0, "ktape status s && ktape destroy s");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sprintf(text, " c%zu: ", i);
		EXPECT_EQ(cases[i].count, number_after(out, text))
		TH_LOG("%s", cases[i].filter);
		total += cases[i].count;
	}
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(total, count_matches(out, "sys_lseek: .*whence = 77"));
}

TEST_F(guest, string_fields_of_tracepoints_and_paths)
{
	ASSERT_SH(
		0, RECORD
		"-e sched_switch --filter 'prev_comm ~ \"a ?child*\" && prev_state == 1' --channel paths -e sys_enter_openat --filter 'filename ~ \"/none/*.c\"' -- sh -c 'workload schedule; cat /none/a.c /none/b.h; true'");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out, "sched_switch: .*prev_comm = \"a ..child.*prev_state = 1,");
	EXPECT_EQ(1, count_matches(out, "sys_openat: .*\"/none/a.c\""));
	EXPECT_EQ(count_matches(out, "."), 1 + count_matches(out, "prev_comm = \"a ..child"));
}

TEST_F(guest, field_that_an_event_lacks_is_false_and_that_is_said)
{
	ASSERT_SH(0, RECORD "-F -e getppid --filter 'ret != 0' -- workload getppid 5");
	EXPECT_EQ(1, count_matches(err, "can never match syscalls:sys_enter_getppid$"));
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(5, count_matches(out, "exit_syscall_getppid"));
	EXPECT_EQ(5, count_matches(out, "."));
}

TEST_F(guest, largest_filter_passes_the_verifier)
{
	char filter[8192] = "fd == 1";

	for (int i = 0; i < 63; i++)
		sprintf(strchr(filter, '\0'), " || offset & -%d > fd && whence != %d", i + 1, i);
	ASSERT_SH(0, RECORD "-e sys_enter_lseek --filter '%s' true", filter);
}

TEST_F(guest, bad_filter_is_shown_with_a_caret_and_the_fields)
{
	ASSERT_SH(2, RECORD "-e sched_switch --filter 'cpu == 0 && next_tdi == 42' touch ran");
	EXPECT_MATCH(err, "no selected event has a field 'next_tdi'; did you mean 'next_tid'");
	EXPECT_NE(NULL, strstr(err, "\n    cpu == 0 && next_tdi == 42\n                ^\n"));
	EXPECT_MATCH(err, "sched:sched_switch has prev_comm, prev_tid, .* next_prio$");

	ASSERT_SH(2, RECORD "-e sched_switch --filter 'prev_comm == 42' true");
	EXPECT_MATCH(err, "'prev_comm' is a string");
	ASSERT_SH(2, "ktape start s -o t --filter 'tid = 1'");
	EXPECT_NE(NULL, strstr(err, "\n    tid = 1\n        ^\n"));
	ASSERT_SH(2, RECORD "--filter 'nonsense == 1' true");
	EXPECT_GT(12, count_matches(err, "."));
	ASSERT_SH(2, RECORD "-e 'sched_switch,irq:*,!sched_switch' --filter next_tid true");
	ASSERT_SH(2, "ktape start s -o t --function vfs_read --filter 'cuont > 1'");
	EXPECT_EQ(HAS_BTF, count_matches(err, "did you mean 'count'"));
	ASSERT_SH(0, "ls; ktape status");
	EXPECT_STREQ("no sessions\n", out);

	ASSERT_SH(0, RECORD "-e +later:event --filter 'nonsense == 1' true");
	EXPECT_MATCH(err, "'nonsense' cannot be checked");
	EXPECT_MATCH(err, "no event ever matched 'later:event'");
}

TEST_F(guest, task_ids_are_those_of_the_callers_namespace)
{
	const pid_t bystander = sh_start("exec workload getppid 1000000000");

	/* There, ktape is process 1, and its command is 2. */
	EXPECT_EQ(0, sh(IN_NAMESPACE RECORD
			"-e sys_enter_getppid --filter 'pid == 2 && tid == 2' workload family 7"));
	kill(bystander, SIGKILL);
	sh_wait(bystander);
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(7, count_matches(out, "sys_getppid"));
}

TEST_F(guest, pid_option_is_in_the_callers_namespace)
{
	ASSERT_SH(
		0,
		"mkfifo go; " IN_NAMESPACE
		"sh -c '(read line <go; sync; sync) & ktape start s --no-state-dump -o t -e sys_enter_sync --pid $! && sync && echo >go && wait && ktape destroy s'");
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(2, count_matches(out, "sys_sync"));
}

TEST_F(guest, recorders_with_the_same_pid_get_different_names)
{
	ASSERT_SH(0, IN_NAMESPACE RECORD "-e sync -- " IN_NAMESPACE
					 "ktape record -o u -e sync ls /sys/kernel/ktape/sessions");
	EXPECT_STREQ("record-1\nrecord-1-2\n", out);
}

TEST_F(guest, cgroup_takes_the_tasks_in_and_below_it)
{
	static const char *const paths[] = { "/tmp/cgroup/box", "/box" };

	ASSERT_SH(1, RECORD "--cgroup /box true");
	EXPECT_MATCH(err, "mount -t cgroup2");
	ASSERT_SH(
		0,
		"mkdir -p /tmp/cgroup; mount -t cgroup2 none /tmp/cgroup; mkdir -p /tmp/cgroup/box/inner");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		EXPECT_EQ(
			0,
			sh("rm -rf t; " RECORD
			   "--cgroup %s -e sys_enter_sync -- sh -c 'for group in box . box/inner .; do echo $$ >/tmp/cgroup/$group/cgroup.procs; sync; done'",
			   paths[i]));
		EXPECT_EQ(2, sh_number("babeltrace2 t | grep -c sys_sync"));
	}
	EXPECT_EQ(1, sh(RECORD "--cgroup /etc -o u true"));
	EXPECT_MATCH(err, "no cgroup '/etc'; give a directory in /tmp/cgroup");
	ASSERT_SH(0, "rmdir /tmp/cgroup/box/inner /tmp/cgroup/box && umount /tmp/cgroup");
}

TEST_HARNESS_MAIN
