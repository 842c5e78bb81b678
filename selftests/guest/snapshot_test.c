// SPDX-License-Identifier: GPL-2.0-or-later
/* Flight recorders, and snapshots of them. */
#include <limits.h>
#include <signal.h>

#include <ktape/ktape.h>

#include "guest/numbers.h"

/* About 330 numbers fit in 4K. */
#define SMALL " --buffer-size 64K --packet-size 16K"

TEST_F(guest, a_snapshot_has_the_newest_events_and_takes_none_away)
{
	struct numbers numbers;

	ASSERT_SH(0, "ktape start s --mode overwrite " NUMBERED SMALL);
	pin_to_cpu(1);
	emit_numbers(1, 20000);
	ASSERT_SH(0, "ktape snapshot s -o a");
	EXPECT_MATCH(err, "saved [0-9]+ events, .* 0 lost, [0-9]+ overwritten, in a");
	EXPECT_EQ(20000, number_after(err, "saved ") + number_after(err, " lost, "));
	ASSERT_CLEAN_CTF("a");
	numbers = read_numbers();
	EXPECT_LT(2500, numbers.count);
	EXPECT_EQ(20000 - numbers.count + 1, numbers.first);

	emit_numbers(20001, 20003);
	ASSERT_SH(0, "ktape snapshot -o b s && ktape stop s");
	EXPECT_MATCH(err, "'ktape snapshot s -o DIR' saves them");
	ASSERT_CLEAN_CTF("b");
	EXPECT_EQ(20003, read_numbers().last);
	EXPECT_LT(2500, read_numbers().count);

	ASSERT_SH(1, "ktape snapshot s -o b");
	EXPECT_MATCH(err, "already holds a trace");
	ASSERT_SH(2, "ktape snapshot s");
}

TEST_F(guest, a_snapshot_of_a_stopped_session_is_what_a_drain_writes)
{
	ASSERT_SH(0, "ktape start s " NUMBERED SMALL " --channel wide -e " NUMBER_EVENT
		     " --layout aligned --context comm --buffer-size 256K");
	pin_to_cpu(0);
	emit_numbers(1, 3000);
	ASSERT_SH(0, "ktape snapshot s -o running && ktape stop s && ktape snapshot s -o stopped");
	ASSERT_SH(0, "ktaped -o drained s && ktape destroy s && diff -r stopped drained");
	ASSERT_CLEAN_CTF("running");
	EXPECT_EQ(6000, read_numbers().count);
}

TEST_F(guest, what_is_being_read_is_not_overwritten_and_the_gap_is_marked)
{
	struct ktape_snapshot_stream stream = { .stream = 0 };
	struct ktape_snapshot_read request = { .length = 16000 };
	static char before[16000], after[16000];
	struct ktape_snapshot attr = {};
	int session, snapshot;

	ASSERT_SH(0, "ktape start s --flight " NUMBERED SMALL);
	session = ktape_session_open(ktape_open(), "s");
	pin_to_cpu(0);
	emit_numbers(1, 10000);
	snapshot = ktape_snapshot_open(session, &attr);
	ASSERT_EQ(0, ktape_snapshot_get_stream(snapshot, &stream));
	EXPECT_EQ(-EBUSY, ktape_snapshot_open(session, &attr));
	request.seq = stream.first_seq;
	request.buffer = (uintptr_t)before;
	ASSERT_EQ(0, ktape_snapshot_copy(snapshot, &request));
	emit_numbers(10001, 20000);
	request.buffer = (uintptr_t)after;
	ASSERT_EQ(0, ktape_snapshot_copy(snapshot, &request));
	EXPECT_EQ(0, memcmp(before, after, sizeof(before)));

	request.offset = 1000;
	EXPECT_EQ(-ERANGE, ktape_snapshot_copy(snapshot, &request));
	request = (struct ktape_snapshot_read){ .seq = stream.first_seq - 1 };
	EXPECT_EQ(-ERANGE, ktape_snapshot_copy(snapshot, &request));
	request.seq = stream.first_seq + stream.nr_packets;
	EXPECT_EQ(-ERANGE, ktape_snapshot_copy(snapshot, &request));
	close(snapshot);

	emit_numbers(20001, 20010);
	ASSERT_SH(0, "ktape snapshot s -o t && babeltrace2 t");
	EXPECT_EQ(1, read_numbers().nr_gaps);
	EXPECT_EQ(20010 - read_numbers().first + 1 - read_numbers().count,
		  number_after(err, "Tracer discarded "));
}

TEST_F(guest, snapshots_of_a_busy_recorder_account_for_every_number)
{
	pid_t writer;

	ASSERT_SH(0, "ktape start s --flight " NUMBERED SMALL);
	writer = fork();
	if (!writer) {
		pin_to_cpu(1);
		emit_numbers(1, INT_MAX);
	}
	pin_to_cpu(0);
	ASSERT_SH(0, "for n in 1 2 3; do ktape snapshot s -o t$n || exit; done");
	kill(writer, SIGKILL);
	for (int n = 1; n <= 3; n++) {
		struct numbers numbers;

		ASSERT_SH(0, "babeltrace2 t%d", n);
		numbers = read_numbers();
		EXPECT_LT(0, numbers.count);
		EXPECT_LE(numbers.nr_gaps, count_matches(err, "Tracer discarded"));
		EXPECT_EQ(0, count_matches(err, "packet|may have"));
	}
}

TEST_F(guest, record_with_flight_writes_only_the_end)
{
	ASSERT_SH(0, "ktape record --flight -F -o t -e sys_enter_getppid --cpus 0" SMALL
		     " -- taskset 1 workload getppid 50000");
	EXPECT_LT(30000, number_after(err, " lost, "));
	ASSERT_SH(0, "babeltrace2 t | grep -c getppid; babeltrace2 t | grep -c statedump_end");
	EXPECT_GT(17000, number_after(out, ""));
	EXPECT_LT(12000, number_after(out, ""));
	EXPECT_MATCH(out, "^1$");
}

TEST_F(guest, the_module_starts_a_recorder_by_itself)
{
	ASSERT_SH(
		0,
		"rmmod inject; rmmod ktape && ! insmod /ktape.ko flight=sched,nonsense && ! insmod /ktape.ko flight=irq flight_size=3M && dmesg | tail -n 5");
	EXPECT_MATCH(out, "flight=sched,nonsense: .* give events or groups");
	EXPECT_MATCH(out, "flight_size=3M: .* power of two");
	ASSERT_SH(
		0,
		"insmod /ktape.ko flight=sched,irq,syscalls flight_size=64K flight_stop=sys_enter_sync");
	ASSERT_SH(
		0,
		"cat " SESSIONS
		"flight/channels/events/mode; sleep 0.01; sync; ktape snapshot flight -o t; cat " SESSIONS
		"flight/enable");
	EXPECT_STREQ("overwrite\n0\n", out);
	ASSERT_SH(0, "rmmod ktape && insmod /ktape.ko");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out, " sched_switch: ");
	EXPECT_MATCH(out, " irq_handler_entry: | softirq_entry: ");
	EXPECT_MATCH(out, " sys_sync: ");
	EXPECT_EQ(0, count_matches(out, "exit_syscall_sync:"));
}

TEST_HARNESS_MAIN
