// SPDX-License-Identifier: GPL-2.0-or-later
/* Triggers on events and on sysfs. Hints are in selftests/arm64, and crashes in selftests/host. */
#include <ktape/ktape.h>

#include "guest/numbers.h"

#define ON_NUMBER " on " NUMBER_EVENT
#define SMALL " --buffer-size 64K --packet-size 16K"
#define AWAIT(condition) \
	ASSERT_SH(0, "timeout 60 sh -c 'until " condition "; do usleep 20000; done'")
#define AWAIT_STOP() AWAIT("grep -q 0 " SESSIONS "s/enable")

TEST_F(guest, the_trace_runs_from_the_starting_event_to_the_stopping_one)
{
	ASSERT_SH(0,
		  "ktape start s -o t -e " NUMBER_EVENT " --pid %d --trigger 'start" ON_NUMBER
		  " times 2 if fd == 100 || fd == 300 || fd == 500' --trigger 'stop" ON_NUMBER
		  " if fd == 150 || fd == 350' && ktape status s",
		  getpid());
	EXPECT_MATCH(out, "waiting for a trigger");
	EXPECT_MATCH(out, "state: 0 written");
	pin_to_cpu(1);
	emit_numbers(1, 600);
	AWAIT_STOP();
	ASSERT_SH(0, "ktape status --json s && ktape destroy s");
	EXPECT_MATCH(out, "\"triggered\": true, .*\"action\": \"stop\", .*\"fired\": 2, ");
	EXPECT_MATCH(err, "trigger 1 .start on event times 2. fired 2 times");

	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(2 * 51, read_numbers().count);
	EXPECT_EQ(100, read_numbers().first);
	EXPECT_EQ(350, read_numbers().last);
	EXPECT_EQ(1, count_matches(out, "statedump_end"));
	EXPECT_EQ(
		4,
		count_matches(
			out,
			"ktape_trigger: . cpu_id = 1 .* cause = \"sys_inotify_rm_watch\", keep_ns = 0, tid = [0-9]+, comm = \"trigger_test\""));
	ASSERT_SH(0, "babeltrace2 t | grep inotify_rm_watch | grep -B1 -m1 '\"stop\"'");
	EXPECT_MATCH(out, "fd = 150,");
}

TEST_F(guest, a_stop_keeps_the_stretch_that_was_asked_for)
{
	int64_t ms;

	ASSERT_SH(
		0,
		"ktape record -o t --no-state-dump -e sys_enter_getppid --trigger 'stop on sys_enter_sync keep 400ms' -- sh -c 'sync; until grep -q 0 " SESSIONS
		"*/enable || [ ! -e " SESSIONS "*/enable ]; do workload getppid 20; done'");
	EXPECT_MATCH(err, "keep 0.4s. fired 1 time");
	ms = sh_number(
		"babeltrace2 --clock-seconds t | tr -d '[]' | awk '/ktape_trigger/ { t = $1 } END { printf \"%%d\", ($1 - t) * 1000 }'");
	EXPECT_LT(0, ms);
	EXPECT_GT(500, ms);
}

TEST_F(guest, a_start_can_end_by_itself)
{
	ASSERT_SH(0, "ktape start s --flight " NUMBERED " --trigger 'start" ON_NUMBER
		     " keep 300ms times 1 if fd == 5'");
	emit_numbers(1, 10);
	AWAIT_STOP();
	emit_numbers(11, 20);
	ASSERT_SH(0, "ktape snapshot s -o t");
	EXPECT_NUMBERS("t", 5, 10);
}

TEST_F(guest, any_kind_of_event_can_be_the_cause)
{
	static const char *const causes[][2] = {
		{ "sched_switch if next_comm == \"sync\" || prev_comm == \"sync\"",
		  "sched_switch" },
		{ "task_rename if newcomm == \"sync\"", "task_rename" },
		{ "function ksys_sync", "ksys_sync_entry" },
		{ "user:mark if text == \"now\"", "mark" },
	};

	ASSERT_SH(0, "ktape start s --flight " NUMBERED);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		ASSERT_SH(0, "ktape trigger s 'snapshot times 1 on %s'", causes[i][0]);
	ASSERT_SH(
		0,
		"for n in 1 2 3 4; do sync; ktape mark now; ktape snapshot s -o t$n || exit; done; babeltrace2 t4");
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		EXPECT_LINE("trigger = %zu, action = \"snapshot\", cause = \"[a-z:]*%s\"", i + 1,
			    causes[i][1]);
	EXPECT_EQ(4, count_matches(out, "."));
}

TEST_F(guest, a_snapshot_waits_in_the_kernel_until_it_is_saved)
{
	ASSERT_SH(0, "ktape start s " NUMBERED SMALL " --trigger 'snapshot" ON_NUMBER
		     " if fd == 9000 || fd == 9001'");
	pin_to_cpu(0);
	emit_numbers(1, 9001);
	AWAIT("ktape status s | grep -q holding");
	emit_numbers(9002, 30000);
	ASSERT_SH(1, "touch file && ktape snapshot s -o file");
	EXPECT_MATCH(err, "still held");
	ASSERT_SH(0, "ktape snapshot s -o t && cat " SESSIONS "s/triggers");
	EXPECT_MATCH(err, "that a trigger was holding");
	EXPECT_STREQ("1 snapshot on=event keep=0ns times=100 fired=1 missed=1\n", out);
	ASSERT_CLEAN_CTF("t");
	EXPECT_LE(9000, read_numbers().last);
	EXPECT_GT(7000, read_numbers().first);

	emit_numbers(30001, 40000);
	ASSERT_SH(0, "ktape snapshot s -o later && babeltrace2 later");
	EXPECT_EQ(40000, read_numbers().last);
}

TEST_F(guest, a_held_snapshot_is_whole_after_a_copy_that_failed)
{
	struct ktape_snapshot_read request = { .flags = KTAPE_READ_RELEASE };
	struct ktape_snapshot_stream stream = { .stream = 0 };
	struct ktape_snapshot attr = {};
	int snapshot;

	ASSERT_SH(0, "ktape start s --flight " NUMBERED SMALL);
	pin_to_cpu(0);
	emit_numbers(1, 1000);
	ASSERT_SH(0, "echo snapshot >" SESSIONS "s/trigger");
	snapshot = ktape_snapshot_open(ktape_session_open(ktape_open(), "s"), &attr);
	ASSERT_EQ(0, ktape_snapshot_get_stream(snapshot, &stream));
	request.seq = stream.first_seq + stream.nr_packets;
	ASSERT_EQ(0, ktape_snapshot_copy(snapshot, &request));
	emit_numbers(1001, 20000);
	close(snapshot);
	ASSERT_SH(0, "ktape snapshot s -o t");
	EXPECT_NUMBERS("t", 1, 1000);
}

TEST_F(guest, a_trigger_keeps_its_moment_while_another_snapshot_is_copied)
{
	struct ktape_snapshot_read request = { .flags = KTAPE_READ_RELEASE, .seq = 100 };
	struct ktape_snapshot attr = {};
	int snapshot;

	ASSERT_SH(0, "ktape start s " NUMBERED SMALL " --trigger 'snapshot" ON_NUMBER
		     " if fd == 9000'");
	pin_to_cpu(0);
	snapshot = ktape_snapshot_open(ktape_session_open(ktape_open(), "s"), &attr);
	ASSERT_EQ(0, ktape_snapshot_copy(snapshot, &request));
	emit_numbers(1, 30000);
	close(snapshot);
	ASSERT_SH(0, "ktape snapshot s -o t && babeltrace2 t");
	EXPECT_GT(7000, read_numbers().first);
	EXPECT_LE(9000, read_numbers().last);
}

TEST_F(guest, a_reader_finishes_although_nobody_saves_a_held_snapshot)
{
	struct ktape_packet packet;
	uint64_t total = 0;
	int stream, ret;

	ASSERT_SH(0, "ktape start s --flight " NUMBERED SMALL " && echo snapshot >" SESSIONS
		     "s/trigger");
	stream = ktape_stream_open(ktape_session_open(ktape_open(), "s"), 0, 0);
	pin_to_cpu(0);
	emit_numbers(1, 20000);
	ASSERT_SH(0, "echo 0 >" SESSIONS "s/enable && echo 1 >" SESSIONS "s/enable");
	emit_numbers(20001, 20010);
	ASSERT_SH(0, "echo s >" SESSIONS "../destroy");
	for (; !(ret = ktape_packet_acquire(stream, &packet));
	     total = packet.total_events + packet.total_lost)
		ASSERT_EQ(0, ktape_packet_release(stream, &packet, 0, 0));
	EXPECT_EQ(-ENODATA, ret);
	EXPECT_EQ(20010, total);
}

TEST_F(guest, the_snapshot_at_a_stop_waits_for_an_earlier_one)
{
	ASSERT_SH(0, "ktape start s -o d --flight " NUMBERED " && kill -STOP $(pidof ktaped)");
	emit_numbers(1, 10);
	ASSERT_SH(0, "echo snapshot >" SESSIONS "s/trigger");
	emit_numbers(11, 20);
	ASSERT_SH(0, "echo stop >" SESSIONS "s/trigger; kill -CONT $(pidof ktaped)");
	AWAIT("[ -e d/snapshot-2 ] && ! ktape status s | grep -q holding");
	EXPECT_NUMBERS("d/snapshot-1", 1, 10);
	EXPECT_NUMBERS("d/snapshot-2", 1, 20);
}

TEST_F(guest, one_cause_starts_before_it_stops_in_either_order)
{
	ASSERT_SH(0, "ktape start s --flight " NUMBERED
		     " --trigger 'stop on sysfs' --trigger 'start on sysfs'");
	emit_numbers(1, 10);
	ASSERT_SH(0, "echo 1 >" SESSIONS "s/trigger");
	emit_numbers(11, 20);
	ASSERT_SH(0, "echo 1 >" SESSIONS "s/trigger");
	emit_numbers(21, 30);
	ASSERT_SH(0, "ktape snapshot s -o t");
	EXPECT_NUMBERS("t", 11, 20);
}

TEST_F(guest, a_session_with_nothing_left_to_wait_for_stops)
{
	ASSERT_SH(0, "ktape start s --flight " NUMBERED
		     " --trigger 'start on sysfs' && ktape trigger s remove 1 && cat " SESSIONS
		     "s/enable");
	EXPECT_STREQ("0\n", out);
}

/* Firing raises an interrupt, which then fires again. */
TEST_F(guest, triggers_on_every_interrupt_leave_the_machine_running)
{
#ifdef __x86_64__
	const char *kind = "irq_work";
#else
	const char *kind = "irq_handler";
#endif

	ASSERT_SH(
		0,
		"ktape start s --flight " NUMBERED
		" --trigger 'start on %s_exit keep 1s' --trigger 'stop on %s_entry' && ktape trigger s start && usleep 200000 && cat " SESSIONS
		"s/triggers",
		kind, kind);
	EXPECT_MATCH(out, "^2 stop .* fired=[1-9]");
}

TEST_F(guest, the_daemon_saves_each_snapshot_and_the_end)
{
	ASSERT_SH(0, "ktape start s -o d " NUMBERED " --trigger 'snapshot" ON_NUMBER
		     " keep 300ms if fd == 5' --trigger 'stop on sysfs'");
	emit_numbers(1, 10);
	AWAIT("[ -e d/snapshot-1 ] && ! ktape status s | grep -q holding");
	emit_numbers(11, 20);
	ASSERT_SH(0, "echo 1 >" SESSIONS "s/trigger");
	AWAIT("[ -e d/snapshot-2 ] && ! ktape status s | grep -q holding");
	emit_numbers(100, 110);
	ASSERT_SH(0, "ktape start s");
	emit_numbers(21, 30);
	ASSERT_SH(1, "ktaped -o other s");
	ASSERT_SH(0, "ktape destroy s");
	EXPECT_NUMBERS("d/snapshot-1", 1, 10);
	EXPECT_NUMBERS("d/snapshot-2", 1, 20);
	EXPECT_NUMBERS("d", 1, 30);
}

TEST_F(guest, a_drained_session_takes_triggers_while_it_runs)
{
	ASSERT_SH(0, "ktape start s -o d --cpus 0 " NUMBERED);
	pin_to_cpu(0);
	emit_numbers(1, 10);
	ASSERT_SH(0, "taskset 2 ktape trigger s snapshot");
	AWAIT("[ -e d/snapshot-1 ] && ! ktape status s | grep -q holding");
	emit_numbers(11, 20);
	ASSERT_SH(0, "ktape destroy s");
	EXPECT_NUMBERS("d/snapshot-1", 1, 10);
	EXPECT_NUMBERS("d", 1, 20);
	EXPECT_MATCH(out,
		     "cpu_id = 1 }, . trigger = 0, action = \"snapshot\", cause = \"request\"");
}

TEST_F(guest, sysfs_alone_can_do_it)
{
	ASSERT_SH(
		0,
		"cd " SESSIONS
		" && echo s >../create && cd s && echo e mode=overwrite >add_channel && echo " NUMBER_EVENT
		" >channels/e/events && echo start >trigger");
	emit_numbers(1, 10);
	ASSERT_SH(
		0,
		"cd " SESSIONS "s && set -e; echo stop >trigger; cat enable\n"
		"for bad in 1 pause 'stop keep=5' 'stop on=oops'; do ! echo $bad >trigger || exit; done\n"
		"for bad in stop 'stop on=nonsense' 'stop on=panic keep=1s'; do ! echo $bad >add_trigger || exit; done\n"
		"echo stop on=sys_enter_sync >add_trigger; echo start on=sysfs keep=2ms >add_trigger\n"
		"echo 1 >remove_trigger; ! echo 1 >remove_trigger && cat triggers");
	EXPECT_STREQ("0\n2 start on=sysfs keep=2000000ns times=0 fired=0 missed=0\n", out);
	ASSERT_SH(0, "cd " SESSIONS
		     "s && echo 2 >remove_trigger && echo 1 >enable && sync && cat enable");
	EXPECT_STREQ("1\n", out);
	ASSERT_SH(0, "ktape snapshot s -o t");
	EXPECT_NUMBERS("t", 1, 10);
	EXPECT_EQ(2, count_matches(out, "cause = \"sysfs\""));
}

TEST_F(guest, mistakes_name_the_cause_and_leave_nothing)
{
	static const char *const cases[][2] = {
		{ "pause on oops", "begins with start, stop or snapshot, not 'pause'" },
		{ "stop", "needs a cause" },
		{ "stop when oops", "unexpected 'when'" },
		{ "stop on oops keep soon", "'keep soon' is not a time" },
		{ "stop on oops if fd == 1", "'if' is for a trigger on events" },
		{ "stop on panic keep 1s", "nothing runs after a panic" },
		{ "stop on sched_swich", "did you mean 'sched_switch'" },
		{ "stop" ON_NUMBER " if fdd == 1", "bad filter" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_NE(0, sh("ktape start s --trigger '%s'", cases[i][0]));
		EXPECT_MATCH(err, cases[i][1]);
	}
	ASSERT_SH(0, "ls " SESSIONS);
	EXPECT_STREQ("", out);
}

TEST_F(guest, there_are_sixteen_and_their_numbers_come_back)
{
	struct ktape_trigger trigger = { .action = KTAPE_ACTION_STOP, .cause = KTAPE_CAUSE_OOPS };
	struct ktape_session_attr attr = { .name = "s" };
	const int session = ktape_session_create(ktape_open(), &attr);

	for (int number = 1; number <= KTAPE_MAX_TRIGGERS; number++)
		ASSERT_EQ(number, ktape_trigger_add(session, &trigger));
	EXPECT_EQ(-ENOSPC, ktape_trigger_add(session, &trigger));
	EXPECT_EQ(0, ktape_trigger_remove(session, 7));
	EXPECT_EQ(-ENOENT, ktape_trigger_remove(session, 0));
	EXPECT_EQ(7, ktape_trigger_add(session, &trigger));
	EXPECT_EQ(-EINVAL, ktape_channel_switch(session, KTAPE_TRIGGER_CHANNEL(7), "*", true));
	trigger.cause = KTAPE_CAUSE_PANIC + 1;
	EXPECT_EQ(-EINVAL, ktape_trigger_add(session, &trigger));
}

TEST_HARNESS_MAIN
