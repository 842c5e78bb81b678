// SPDX-License-Identifier: GPL-2.0-or-later
/* xtrace in overwrite mode, its snapshots, and triggers that involve it or hints. */
#include <signal.h>

#include <ktape/ktape.h>

#include "arm64/subject.h"
#include "arm64/xtrace_reader.h"
#include "guest/harness.h"

#define XTRACE "--xtrace core --cpus 1 "
#define FLIGHT XTRACE "--mode overwrite --buffer-size 128K "
/* Real-time priority keeps other tasks off the CPU. */
#define ALONE "taskset 2 workload real-time "

#define WRITTEN "$(cat /sys/kernel/ktape/sessions/s/channels/xtrace/events_written)"
#define BUFFER_SIZE (128 << 10)

static struct xtrace trace;

/* X0 counts region()'s iterations down, and each takes two instructions. */
static void expect_countdown(struct __test_metadata *_metadata, size_t min_snapshots)
{
	const uint8_t *snapshot = trace.snapshots;
	const struct item *item = trace.items;
	uint64_t left = get_u64(snapshot + 32);

	ASSERT_LE(min_snapshots, trace.nr_snapshots);
	for (size_t i = 0; i < trace.nr_snapshots; i++, snapshot += trace.snapshot_size) {
		for (; item->offset < get_u64(snapshot + 8); item++)
			left -= item->opcode == 0xf1000400; /* subs x0, x0, #1 */
		EXPECT_EQ(left, get_u64(snapshot + 32));
	}
}

static uint64_t *list_pcs(void)
{
	uint64_t *pcs = calloc(trace.nr_items, sizeof(*pcs));

	for (size_t i = 0; i < trace.nr_items; i++)
		pcs[i] = trace.items[i].value << 32 | trace.items[i].opcode;
	return pcs;
}

TEST_F(guest, overwrite_mode_keeps_the_tail_of_what_block_mode_records)
{
	size_t nr_whole, nr_skipped;
	uint64_t *whole, *tail;

	ASSERT_SH(0, "ktape record -o all " XTRACE "-- " ALONE "subject-static regions 20000");
	ASSERT_STREQ("", xtrace_load(&trace, "all/xtrace.*.1.hint9"));
	nr_whole = trace.nr_items;
	whole = list_pcs();

	ASSERT_SH(0, "ktape record -o t " FLIGHT "-- " ALONE "subject-static regions 20000");
	ASSERT_STREQ("", xtrace_load_tail(&trace, "t/xtrace.*.1.hint9"));
	ASSERT_EQ(40002, nr_whole);
	ASSERT_LT(trace.nr_items, nr_whole);
	nr_skipped = nr_whole - trace.nr_items;
	tail = list_pcs();
	EXPECT_EQ(0, memcmp(whole + nr_skipped, tail, trace.nr_items * sizeof(*tail)));
	EXPECT_LT(BUFFER_SIZE / 2, trace.items[trace.nr_items - 1].offset);
	expect_countdown(_metadata, 8);
	EXPECT_EQ(trace.nr_instructions, number_after(err, "saved "));
	EXPECT_EQ(nr_skipped, number_after(err, "lost, "));

	ASSERT_SH(0, "cat t/*.json t/*.tasks");
	EXPECT_MATCH(out, "\"end\": \"hint\"");
	EXPECT_EQ(nr_skipped, number_after(out, "\"skipped\": "));
	EXPECT_MATCH(out, "^0\t0\t[0-9]+\t[0-9]+\tsubject-static$");
	free(whole);
	free(tail);
}

static void take_snapshot(struct __test_metadata *_metadata, int64_t *end)
{
	ASSERT_SH(0, "rm -rf t; ktape snapshot s -o t && cat t/*.json");
	ASSERT_STREQ("", xtrace_load_tail(&trace, "t/xtrace.*.1.hint9"));
	EXPECT_MATCH(out, "\"end\": \"running\"");
	EXPECT_LT(*end, number_after(out, "\"skipped\": "));
	*end = number_after(out, "\"skipped\": ") + trace.nr_instructions;
	/* The program runs on between the copies of its streams, so they overlap less. */
	expect_countdown(_metadata, 2);
}

TEST_F(guest, snapshot_of_a_capture_under_way_needs_no_daemon)
{
	const char *lap = "n=$((" WRITTEN " + 20000)); "
			  "until [ " WRITTEN " -gt $n ]; do sleep 0.2; done";
	int64_t end = 0;
	pid_t target;

	pin_to_cpu(0);
	target = sh_start("until [ -e go ]; do sleep 0.2; done; exec " ALONE
			  "subject regions 1000000000");
	ASSERT_SH(0, "ktape start s " FLIGHT "--pid %d && touch go", target);
	ASSERT_SH(0, "%s", lap);
	take_snapshot(_metadata, &end);

	ASSERT_SH(0, "rm -r /run/ktape; kill -9 $(pidof ktaped)");
	ASSERT_SH(0, "%s", lap);
	take_snapshot(_metadata, &end);
	kill(target, SIGKILL);
	EXPECT_EQ(128 + SIGKILL, sh_wait(target));
}

TEST_F(guest, events_start_and_stop_a_capture)
{
	ASSERT_SH(
		0,
		"ktape record -o t " XTRACE
		"--trigger 'start on getppid' --trigger 'stop on getpgid' -- taskset 2 subject between-calls");
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.*"));
	EXPECT_EQ(0, xtrace_count_opcode(&trace, MARK_OPCODE(1)));
	EXPECT_EQ(1, xtrace_count_opcode(&trace, MARK_OPCODE(2)));
	EXPECT_EQ(0, xtrace_count_opcode(&trace, MARK_OPCODE(3)));
	ASSERT_SH(0, "cat t/*.json");
	EXPECT_MATCH(out, "\"end\": \"stopped\"");
	ASSERT_CLEAN_CTF("t/ctf");
	EXPECT_EQ(2, count_matches(out, "trigger"));
}

/* The region lasts long enough for the opening hint's snapshot to be saved. */
TEST_F(guest, hint_takes_a_snapshot_of_its_region)
{
	ASSERT_SH(0, "ktape record -o t " FLIGHT "--trigger 'snapshot on hint' -- " ALONE
		     "subject regions 30000");
	ASSERT_STREQ("", xtrace_load_tail(&trace, "t/snapshot-2/xtrace.*.1.hint9"));
	expect_countdown(_metadata, 8);
	EXPECT_EQ(1, xtrace_count_opcode(&trace, MARK_OPCODE(2)));
	ASSERT_CLEAN_CTF("t/snapshot-2/ctf");
	EXPECT_EQ(2, count_matches(out, "trigger"));
}

TEST_F(guest, hints_capture_nothing_while_the_session_waits)
{
	ASSERT_SH(0, "ktape record -o t " XTRACE "--trigger 'start on sysfs' -- " ALONE
		     "subject regions 10; ls t");
	EXPECT_EQ(0, count_matches(out, "xtrace"));
}

/* At real-time priority, the region is over before any worker runs. */
TEST_F(guest, a_start_on_a_hint_captures_only_its_region)
{
	ASSERT_SH(0, "ktape record -o t " XTRACE "--trigger 'start on hint9' -- " ALONE
		     "subject regions 10 && cat t/*.json");
	EXPECT_EQ(1, count_matches(out, "\"end\": "));
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.hint9"));
	EXPECT_EQ(22, trace.nr_items);
}

TEST_F(guest, a_slow_snapshot_does_not_end_the_capture)
{
	struct ktape_snapshot_stream stream = { .stream = 1 };
	struct ktape_snapshot attr = {};
	int snapshot;
	pid_t target;

	pin_to_cpu(0);
	target = sh_start("until [ -e go ]; do sleep 0.2; done; exec " ALONE
			  "subject regions 40000");
	ASSERT_SH(0, "ktape start s " FLIGHT "--pid %d", target);
	snapshot = ktape_snapshot_open(ktape_session_open(ktape_open(), "s"), &attr);
	ASSERT_SH(0, "touch go");
	/* The buffer fills, and then the task waits for more than two seconds. */
	for (int64_t before = 0, nr_still = 0; nr_still < 8; usleep(400000)) {
		const int64_t written = sh_number("echo " WRITTEN);

		ASSERT_EQ(0, ktape_snapshot_get_stream(snapshot, &stream));
		nr_still = written > 5000 && written == before ? nr_still + 1 : 0;
		before = written;
	}
	close(snapshot);
	EXPECT_EQ(0, sh_wait(target));
	EXPECT_LE(80002, sh_number("echo " WRITTEN));
}

TEST_F(guest, one_hint_starts_events_and_the_other_stops_them)
{
	ASSERT_SH(
		0,
		"ktape record -o t -F --no-state-dump -e getppid --trigger 'start on hint9' --trigger 'stop on hint13' -- subject nine-then-thirteen");
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(2, count_matches(out, " sys_getppid: "));
	EXPECT_MATCH(out, "start.*hint9");
	EXPECT_MATCH(out, "stop.*hint13");
}

TEST_HARNESS_MAIN
