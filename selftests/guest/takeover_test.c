// SPDX-License-Identifier: GPL-2.0-or-later
/* The real daemon is killed while it works. selftests/host/takeover_test tries every moment. */
#include "guest/harness.h"

#define KILL "kill -9 $(pidof ktaped) 2>/dev/null"
#define KILL_AND_WAIT \
	"pid=$(pidof ktaped); kill -9 $pid; while [ -e /proc/$pid/exe ]; do usleep 10000; done"
#define EVENTS "--no-state-dump -e sys_enter_unknown --packet-size 16K"

/* Each CPU makes numbered calls, with pauses, while one daemon after another dies. */
static void survive(struct __test_metadata *_metadata, const char *options)
{
	const pid_t work = sh_start(
		"until [ -e go ]; do usleep 50000; done\n"
		"for n in 1 2 3 4 5 6; do\n"
		"	for cpu in 1 2; do taskset $cpu workload nameless ${cpu}${n}0000 3000 & done\n"
		"	wait; until [ -e killed-$n ]; do usleep 20000; done\n"
		"done");

	ASSERT_SH(0, "ktape start s " EVENTS " %s && touch go", options);
	ASSERT_SH(0, "for n in 1 2 3 4 5 6; do usleep $((n * 40000))\n" KILL_AND_WAIT
		     "\ntouch killed-$n; (cd /; ktape status); done");
	EXPECT_EQ(6, count_matches(err, "the daemon of 's' was killed; a new one has taken over"));
	ASSERT_EQ(0, sh_wait(work));
	ASSERT_SH(0, KILL "; ktape destroy s && ls /run/ktape");
	EXPECT_MATCH(err, "recorded 36000 events, 0 lost");
	EXPECT_STREQ("", out);
}

static void check_each_event_is_there_once(struct __test_metadata *_metadata)
{
	static bool is_seen[300000];
	int count = 0;

	ASSERT_SH(0, "ktape verify t >/dev/null && ktape dump t");
	for (const char *at = out; (at = strstr(at, " id=")); at++, count++) {
		const int64_t id = number_after(at, " id=");

		ASSERT_TRUE(id > 0 && id < ARRAY_SIZE(is_seen) && !is_seen[id]);
		is_seen[id] = true;
	}
	EXPECT_EQ(36000, count);
}

TEST_F(guest, spliced_trace_goes_on)
{
	survive(_metadata, "-o t");
	check_each_event_is_there_once(_metadata);
	ASSERT_CLEAN_CTF("t -c sink.utils.dummy");
}

TEST_F(guest, live_chunks_go_on)
{
	survive(_metadata, "-o t --live --compress zstd --rotate-size 64K");
	check_each_event_is_there_once(_metadata);
}

TEST_F(guest, live_stream_goes_on)
{
	const pid_t receiver = sh_start("exec ktape receive tcp://127.0.0.1 -o t");

	ASSERT_SH(0, "until netstat -lt | grep -q 5345; do usleep 20000; done");
	survive(_metadata, "-o tcp://127.0.0.1 --live");
	ASSERT_EQ(0, sh_wait(receiver));
	check_each_event_is_there_once(_metadata);
}

TEST_F(guest, flight_recorder_is_still_saved)
{
	ASSERT_SH(0, "ktape start s -o t --flight " EVENTS
		     "; workload nameless 1000 50\n" KILL_AND_WAIT "; ktape destroy s");
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(50, count_matches(out, "id = "));
}

TEST_F(guest, events_stay_when_the_trace_has_gone)
{
	ASSERT_SH(0, "ktape start s -o t " EVENTS "\n" KILL_AND_WAIT "; workload nameless 1000 50");
	ASSERT_SH(1, "ktaped -o t s");
	EXPECT_MATCH(err, "already holds a trace");
	ASSERT_SH(1, "rm -r t; ktape destroy s");
	EXPECT_MATCH(err, "'ktaped -o DIR s' saves the rest");
	EXPECT_MATCH(err, "'s' still has its events");
	ASSERT_SH(0, "ktaped -o u s && ktape destroy s");
	ASSERT_CLEAN_CTF("u");
	EXPECT_EQ(50, count_matches(out, "id = "));
}

TEST_F(guest, notes_of_a_session_that_has_gone_are_swept)
{
	ASSERT_SH(
		0,
		"ktape start s -o t " EVENTS "\n" KILL_AND_WAIT
		"; echo s >/sys/kernel/ktape/destroy; ls /run/ktape | wc -l; ktape status; ls /run/ktape");
	EXPECT_STREQ("1\nno sessions\n", out);
}

#ifdef __aarch64__
TEST_F(guest, capture_goes_on_in_its_files)
{
	const pid_t work =
		sh_start("until [ -e go ]; do usleep 50000; done; exec subject regions 300000");

	ASSERT_SH(
		0,
		"ktape start s -o t --xtrace thread --threads 2 --split 256K --pid %d && touch go",
		work);
	ASSERT_SH(0, "until ls t/*.bin.1; do usleep 20000; done\n" KILL_AND_WAIT "; ktape status");
	EXPECT_MATCH(err, "taken over");
	ASSERT_EQ(0, sh_wait(work));
	ASSERT_SH(0, KILL "; ktape destroy s && ktape verify t && cat t/capture.*.json");
	EXPECT_LINE("\"end\": \"hint\", \"instructions\": %lld}",
		    (long long)number_after(err, "recorded "));
}
#endif

TEST_HARNESS_MAIN
