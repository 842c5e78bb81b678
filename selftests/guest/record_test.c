// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape record, as a person uses it. */
#include <pty.h>
#include <signal.h>

#include "guest/harness.h"

#define WAIT_UNTIL_RUNNING \
	"until grep -qs 1 /sys/kernel/ktape/sessions/*/enable; do sleep 0.05; done"

TEST_F(guest, passes_on_output_and_status_and_sums_up)
{
	int64_t events, bytes;

	ASSERT_SH(42, "ktape record -o deep/t -e 'sched:*' -- sh -c 'echo hello; exit 42'");
	EXPECT_STREQ("hello\n", out);
	EXPECT_EQ(1, count_matches(err, "."));
	EXPECT_MATCH(err, "^ktape: recorded [0-9]+ events, [0-9]+ bytes .*, 0 lost, in deep/t$");
	events = number_after(err, "recorded ");
	bytes = number_after(err, "events, ");
	EXPECT_EQ(bytes, sh_number("cat deep/t/*_[0-9] | wc -c"));
	EXPECT_EQ(700, sh_number("stat -c %%a deep/t"));
	ASSERT_CLEAN_CTF("deep/t");
	EXPECT_EQ(events, count_matches(out, "."));
	EXPECT_MATCH(out, "sched_process_exec: ");
	EXPECT_EQ(128 + SIGSEGV, sh("ktape record -o u -- sh -c 'kill -SEGV $$'"));
}

TEST_F(guest, command_inherits_nothing_of_ours)
{
	static const char show[] =
		"sh -c 'ls /proc/self/fd; grep ^Sig[BI] /proc/self/status; ulimit -n'";

	ASSERT_SH(0, "%s >plain; ktape record -o t -- %s >traced; diff plain traced", show, show);
}

TEST_F(guest, follow_takes_threads_and_descendants_and_no_bystander)
{
	const pid_t bystander = sh_start("exec workload getppid 1000000000");

	ASSERT_SH(0, "ktape record -o t -F -e sys_enter_getppid -- workload family 25");
	kill(bystander, SIGKILL);
	sh_wait(bystander);
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(100, count_matches(out, " sys_getppid:"));
}

TEST_F(guest, pid_is_followed_until_it_ends)
{
	pid_t target, ktape;

	target = sh_start(
		"await() { until [ -e go ]; do sleep 0.05; done; }; (await; sync) & await; sync; wait");
	ktape = sh_start("exec ktape record -o t -e sys_enter_sync --pid %d", target);
	ASSERT_SH(0, WAIT_UNTIL_RUNNING "; sync; touch go");
	EXPECT_EQ(0, sh_wait(ktape));
	sh_wait(target);
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(2, count_matches(out, "sys_sync"));
}

TEST_F(guest, cpus_narrows_the_streams)
{
	ASSERT_SH(
		0,
		"ktape record -o t --no-state-dump --cpus 1 -e sync -- sh -c 'taskset 1 sync; taskset 2 sync'; ls t");
	EXPECT_STREQ("events_1\nindex\nmetadata\n", out);
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(2, count_matches(out, "sync"));
}

TEST_F(guest, duration_ends_the_trace_but_not_the_command)
{
	ASSERT_SH(0, "ktape record -o t --duration 200ms -e sched_switch");
	ASSERT_SH(
		5,
		"ktape record -o u --duration 3s -e sync -- sh -c 'sync; while [ -d /sys/kernel/ktape/sessions/record-$PPID ]; do sleep 0.1; done; sleep 1; sync; exit 5'");
	EXPECT_MATCH(err, "waiting for 'sh' to end");
	ASSERT_CLEAN_CTF("u");
	EXPECT_EQ(1, count_matches(out, "sys_sync"));
}

TEST_F(guest, max_size_is_never_passed)
{
	int64_t size;

	ASSERT_SH(0, "ktape record -o t --max-size 200K -e getppid -- workload getppid 100000");
	EXPECT_MATCH(err, "stopped at --max-size");
	size = sh_number("cat t/*_[0-9] | wc -c");
	EXPECT_GE(200 << 10, size);
	EXPECT_LE(150 << 10, size);
	ASSERT_CLEAN_CTF("t -c sink.utils.dummy");
}

TEST_F(guest, loss_names_the_option_to_raise)
{
	ASSERT_SH(
		0,
		"ktape record -o t -F --no-state-dump --buffer-size 128K -e sys_enter_getppid -- sh -c 'kill -STOP $PPID; taskset 1 workload getppid 50000; kill -CONT $PPID'");
	EXPECT_MATCH(err, "raise --buffer-size .now 128K.");
	EXPECT_LT(0, number_after(err, "), "));
	/* The shell makes one call of its own. */
	EXPECT_EQ(50001, number_after(err, "recorded ") + number_after(err, "), "));
}

TEST_F(guest, terminal_shows_progress_and_ctrl_c_ends_cleanly)
{
	char screen[8192] = "";
	int terminal, status;
	const pid_t pid = forkpty(&terminal, NULL, NULL, NULL);
	bool is_interrupted = false;
	ssize_t length = 0, got;

	ASSERT_LE(0, pid);
	if (!pid) {
		signal(SIGINT, SIG_DFL);
		execlp("ktape", "ktape", "record", "-o", "t", "-e", "sched", "sleep", "99", NULL);
	}
	while ((got = read(terminal, screen + length, sizeof(screen) - 1 - length)) > 0) {
		length += got;
		if (!is_interrupted && strstr(screen, "\r\033[K"))
			is_interrupted = write(terminal, "\3", 1) == 1;
	}
	waitpid(pid, &status, 0);
	EXPECT_EQ((128 + SIGINT) << 8, status);
	EXPECT_MATCH(screen, "ktape: [0-9.]+ s, [0-9]+ events, .* written, 0 lost");
	EXPECT_MATCH(screen, "ktape: recorded [0-9]+ events");
	ASSERT_CLEAN_CTF("t");
}

TEST_F(guest, signal_without_a_command_is_the_normal_end)
{
	const pid_t ktape = sh_start("exec ktape record -o t --no-state-dump -e sync");

	ASSERT_SH(0, WAIT_UNTIL_RUNNING "; sync; kill -INT %d", ktape);
	EXPECT_EQ(0, sh_wait(ktape));
	EXPECT_MATCH(err, "recorded 2 events");
}

TEST_F(guest, killed_recorder_leaves_no_session)
{
	ASSERT_SH(128 + SIGKILL, "ktape record -o t -- sh -c 'kill -KILL $PPID'");
	ASSERT_SH(
		0,
		"timeout 20 sh -c 'until grep -qx 0 /sys/kernel/ktape/memory_used; do sleep 0.1; done'; ktape status");
	EXPECT_STREQ("no sessions\n", out);
}

TEST_F(guest, and_its_trace_can_be_repaired)
{
	static const char *const options[] = { "--no-state-dump", "--format xray --threads 4",
					       "--format ovni --threads 4", "--compress zstd" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		ASSERT_SH(
			128 + SIGKILL,
			"rm -rf t u; ktape record -o t -F -e getppid --packet-size 16K %s -- sh -c '\n"
			"workload getppid 9999999 & until [ $(du -s t | cut -f1) -gt 150 ]; do usleep 9999; done\n"
			"kill -KILL $PPID $!'",
			options[i]);
		ASSERT_SH(
			0,
			"ktape verify t --repair -o u; ktape verify u && ktape dump u | head -n 2000");
		EXPECT_LT(500, count_matches(out, "getppid"));
	}
}

TEST_F(guest, works_without_io_uring_and_says_so)
{
	ASSERT_SH(
		0,
		"workload without-io-uring ktape record -o t -F --no-state-dump -e getppid --packet-size 64K -- workload getppid 20000");
	EXPECT_MATCH(err, "io_uring is not available .*using poll and splice");
	ASSERT_CLEAN_CTF("t -c sink.utils.counter -p step=+0");
	EXPECT_MATCH(out, " 40000 Event messages");
}

TEST_F(guest, packet_larger_than_the_pipe_arrives_whole)
{
	ASSERT_SH(
		0,
		"ktape record -o t -F --no-state-dump -e getppid --packet-size 2M -- taskset 1 workload getppid 110000");
	ASSERT_CLEAN_CTF("t -c sink.utils.counter -p step=+0");
	EXPECT_MATCH(out, " 220000 Event messages");
}

TEST_F(guest, full_disk_is_named_and_the_trace_still_opens)
{
	ASSERT_SH(0, "mkdir small && mount -t tmpfs -o size=200k none small");
	EXPECT_EQ(
		1,
		sh("ktape record -o small/t --no-state-dump -e getppid --packet-size 64K -- sh -c 'workload getppid 50000; echo done'"));
	EXPECT_STREQ("done\n", out);
	EXPECT_MATCH(err, "cannot write small/t/events_[01]: No space left on device; make room");
	EXPECT_MATCH(err, "[0-9]+ events reached the buffers but not the trace");
	EXPECT_EQ(0, sh("babeltrace2 small/t -c sink.utils.dummy; s=$?; umount small; exit $s"));
	EXPECT_STREQ("", err);
}

/* The loop device's file has holes, on a file system that is full. */
TEST_F(guest, failing_disk_is_named)
{
	ASSERT_SH(
		0,
		"set -e; modprobe crc32c_generic || true; modprobe -a ext4 loop; mkdir small disk\n"
		"mount -t tmpfs -o size=1m none small; truncate -s 16M small/image; mke2fs -F small/image\n"
		"mount -t ext4 -o loop,errors=continue small/image disk; cat /dev/zero >small/rest || true");
	EXPECT_EQ(
		1,
		sh("ktape record -o disk/t --no-state-dump -e getppid -- sh -c 'workload getppid 100000; echo done'"));
	EXPECT_STREQ("done\n", out);
	EXPECT_MATCH(
		err,
		"the disk did not take disk/t/.*: (Input/output error|No space left on device)");
	EXPECT_EQ(
		0,
		sh("babeltrace2 disk/t -c sink.utils.dummy; s=$?; umount -d disk; umount -l small; exit $s"));
}

TEST_F(guest, refusals_give_the_remedy_and_leave_nothing)
{
	static const struct {
		int status;
		const char *command;
		const char *message;
	} cases[] = {
		{ 1, "ktape record -o t -e sched_swtich true", "did you mean 'sched_switch'" },
		{ 1, "ktape record -o t -e irq,syscalls:getpppid true", "mean 'syscalls:getppid'" },
		{ 1, "workload as-nobody ktape record -o t true", "no permission.* as root" },
		{ 1, "rmmod ktape; ktape record -o t true; s=$?; insmod /ktape.ko; exit $s",
		  "not loaded; run 'sudo insmod ktape.ko'" },
		{ 1, "ktape record -o old touch t", "already holds a trace; remove it" },
		{ 1, "ktape record -o /etc true",
		  "holds '.*', which CTF readers .* empty directory" },
		{ 1, "ktape record -o /etc/passwd true", "Not a directory; give -o a new" },
		{ 2, "ktape record -o t --buffer-size 64G true", "of memory; lower --buffer-size" },
		{ 2, "ktape record -o t --buffer-size 3M true", "power of two; try 2M or 4M" },
		{ 2, "ktape record -o t --buffer-size 1M --packet-size 1M",
		  "raise --buffer-size to 2M" },
		{ 2, "ktape record -o t --duration soon", "not a time; try 10s" },
		{ 2, "ktape record -o t --bufer-size=1M", "did you mean '--buffer-size'" },
		{ 2, "ktape record -o t -F", "give one after --" },
		{ 1, "ktape record -o t -e later:* true", "'[+]later:[*]' .* loaded later" },
		{ 1, "ktape record -o t -e sched,! true", "right before a pattern" },
		{ 2, "ktape record -o t --context tid,uid",
		  "'uid' is not supported; use --context tid, pid," },
		{ 2, "ktape record -o t --mode block", "use --mode discard or overwrite" },
		{ 2, "ktape record -o t --format json", "use --format ctf, xray or ovni" },
		{ 2, "ktape record -o t --max-event-size 2M", "from 64 to 1M" },
		{ 2, "ktape record -o t --max-event-size 64K --packet-size 64K",
		  "raise --packet-size to 128K" },
		{ 2, "ktape record -o t -e irq --channel events",
		  "two channels are called 'events'" },
		{ 2, "ktape record -o t --channel state", "add --no-state-dump" },
		{ 2, "ktape record -o t --channel a/b", "cannot name a channel" },
		{ 2, "ktape record -o t --channel a.b", "cannot name a channel" },
		{ 2, "ktape record -o t $(seq 16 | sed 's/^/--channel c/')",
		  "at most 16 channels" },
		{ 2, "ktape enable s", "needs a session and events" },
		{ 2, "ktape disable s --filter tid irq", "belongs to 'ktape enable'" },
		{ 2, "ktape record true", "-o DIR" },
		{ 1, "ktape record -o t --cpus 7 true", "CPU that this machine lacks" },
		{ 1, "ktape record -o t --pid 99999", "no process 99999" },
		{ 127, "ktape record -o t no-such-program", "cannot run 'no-such-program'" },
		{ 126, "ktape record -o t /etc/passwd", "Permission denied" },
		{ 2, "ktape recrod", "did you mean 'record'" },
		{ 1, "ktape stop nothing", "no session 'nothing'" },
#ifndef __aarch64__
		{ 1, "ktape record -o t --xtrace core true", "--xtrace needs an aarch64 machine" },
		{ 1, "ktape record -o t --trigger hint true", "hint needs an aarch64 machine" },
#endif
	};

	ASSERT_SH(0, "ktape record -o old -e sched true && md5sum old/[em]* >sums");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_SH(cases[i].status, "%s", cases[i].command);
		EXPECT_MATCH(err, cases[i].message);
		EXPECT_EQ(1, count_matches(err, "."));
	}
	ASSERT_SH(0, "md5sum -c sums >/dev/null && ls . && ktape status");
	EXPECT_STREQ("old\nsums\nno sessions\n", out);
}

TEST_HARNESS_MAIN
