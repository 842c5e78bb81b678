// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding hints, and the rules by which they start and stop captures. */
#include <time.h>

#include <ktape/xtrace.h>

#include "arm64/subject.h"
#include "arm64/xtrace_reader.h"
#include "guest/harness.h"

#define XTRACE "ktape record -o t --xtrace core "

static struct xtrace trace;

/* The main core's stream in each capture, in order, must be a region() of so many iterations. */
static void expect_regions(struct __test_metadata *_metadata, const int *iterations, int count)
{
	const int64_t first =
		sh_number("ls t | sed -n 's/^capture.\\(.*\\).json/\\1/p' | head -n 1");
	int64_t name = first - 1;

	ASSERT_EQ(count, sh_number("ls t/*.json | wc -l"));
	for (int i = 0; i < count; i++) {
		char pattern[64];

		do {
			snprintf(pattern, sizeof(pattern), "t/capture.%ld.json", ++name);
		} while (access(pattern, F_OK));
		snprintf(pattern, sizeof(pattern), "t/xtrace.%ld.*.hint9", name);
		ASSERT_STREQ("", xtrace_load(&trace, pattern));
		EXPECT_EQ(1, xtrace_count_opcode(&trace, MARK_OPCODE(1)));
		EXPECT_EQ(1, xtrace_count_opcode(&trace, MARK_OPCODE(2)));
		EXPECT_EQ(iterations[i], xtrace_count_opcode(&trace, 0x54ffffe1)); /* b.ne 1b */
	}
}

/* Real-time priority keeps other tasks off the CPU. */
#define ALONE "--cpus 1 -- taskset 2 workload real-time "

TEST_F(guest, capture_is_exactly_what_lies_between_the_hints)
{
	const time_t before = time(NULL);

	ASSERT_SH(0, XTRACE ALONE "subject regions 100");
	EXPECT_MATCH(err, "^ktape: recorded 202 instructions, [0-9]+ bytes");
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.hint9"));
	ASSERT_EQ(202, trace.nr_items);
	EXPECT_EQ(MARK_OPCODE(1), trace.items[0].opcode);
	EXPECT_EQ(MARK_OPCODE(2), trace.items[201].opcode);
	EXPECT_EQ(1424, trace.snapshot_size);
	ASSERT_SH(0, "cat t/*.json; ls t/xtrace*");
	EXPECT_MATCH(out, "\"end\": \"hint\"");
	EXPECT_MATCH(out, "\\{\"cpu\": 1, \"main\": true, \"instructions\": 202}$");
	EXPECT_LE(before, number_after(out, "t/xtrace."));
	EXPECT_GE(time(NULL), number_after(out, "t/xtrace."));
	EXPECT_EQ(1, sh(XTRACE "-- subject regions 1"));
	EXPECT_MATCH(err, "already holds a trace");
}

TEST_F(guest, each_pair_is_a_capture_with_files_for_every_cpu)
{
	ASSERT_SH(0, XTRACE "-- taskset 1 subject regions 3 4 5");
	EXPECT_MATCH(err, "3 captures");
	expect_regions(_metadata, (int[]){ 3, 4, 5 }, 3);
	EXPECT_EQ(6, sh_number("ls t/xtrace.*.1.hint13.* | wc -l"));
}

TEST_F(guest, more_captures_than_packets)
{
	ASSERT_SH(0, XTRACE "--buffer-size 64K -- subject regions $(seq 40)");
	EXPECT_EQ(40, sh_number("grep -l '\"end\": \"hint\"' t/*.json | wc -l"));
}

TEST_F(guest, hints_in_libraries_and_in_programs_run_later)
{
	ASSERT_SH(
		0, XTRACE
		"-- taskset 1 sh -c 'subject library /ktape/selftests/libsubject.so; exec subject-static regions 12'");
	expect_regions(_metadata, (int[]){ 10, 11, 12 }, 3);
}

TEST_F(guest, program_rewritten_in_place_is_scanned_again)
{
	ASSERT_SH(
		0, XTRACE
		"-- taskset 1 sh -c 'for s in subject subject-static; do cat $(which $s) >p; chmod +x p; ./p regions 2; done'");
	expect_regions(_metadata, (int[]){ 2, 2 }, 2);
}

TEST_F(guest, running_process_is_picked_up_by_pid)
{
	const pid_t target = sh_start("exec taskset 1 subject when-told 6");

	ASSERT_SH(0, "until grep -q subject /proc/%d/maps; do sleep 0.1; done", target);
	ASSERT_SH(0, "ktape start s -o t --xtrace core --pid %d; sleep 4; touch go", target);
	EXPECT_EQ(0, sh_wait(target));
	ASSERT_SH(0, "ktape destroy s");
	expect_regions(_metadata, (int[]){ 6 }, 1);
}

TEST_F(guest, data_that_looks_like_a_hint_is_left_alone)
{
	static const char *const programs[] = { "subject", "subject-stripped", "subject-static" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		ASSERT_SH(0,
			  "rm -rf t; md5sum $(which %s) >sum; " XTRACE
			  "-- %s lookalikes && md5sum -c sum",
			  programs[i], programs[i]);
		EXPECT_MATCH(err, "2 captures");
	}
}

TEST_F(guest, hint_13_is_counted_for_each_cpu)
{
	static const struct {
		const char *files;
		int marks[7];
		int nr_hints_13;
	} cpus[] = {
		{ "t/xtrace.*.0.hint13", { [5] = 1 }, 1 },
		{ "t/xtrace.*.1.hint9", { [1] = 1, [3] = 1 }, 0 },
	};

	ASSERT_SH(0, XTRACE "-- subject both-hints");
	for (size_t cpu = 0; cpu < ARRAY_SIZE(cpus); cpu++) {
		ASSERT_STREQ("", xtrace_load(&trace, cpus[cpu].files));
		for (int mark = 1; mark < 7; mark++)
			EXPECT_EQ(cpus[cpu].marks[mark],
				  xtrace_count_opcode(&trace, MARK_OPCODE(mark)));
		/* A hint that neither starts nor stops its CPU is an instruction like any other. */
		EXPECT_EQ(cpus[cpu].nr_hints_13, xtrace_count_opcode(&trace, KTAPE_HINT_13));
		EXPECT_EQ(cpu, xtrace_count_opcode(&trace, KTAPE_HINT_9));
	}
}

TEST_F(guest, any_number_of_sites_gate_an_ordinary_session)
{
	ASSERT_SH(
		0,
		"ktape record -o t --trigger hint -F -e sys_enter_getppid -- subject-stripped many-sites");
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(1000, count_matches(out, "sys_getppid"));
}

TEST_F(guest, events_and_instructions_together)
{
	ASSERT_SH(
		0, XTRACE
		"--no-state-dump --trigger hint -e sched_process_exec -- sh -c 'sleep 0; hinted subject-static regions; sleep 0'");
	EXPECT_MATCH(err, "recorded 1 event and [0-9]+ instructions");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out, "subject-static");
	EXPECT_STREQ("", xtrace_load(&trace, "t/xtrace.*.0.*"));
	EXPECT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.*"));
}

TEST_F(guest, run_without_a_hint_says_how_many_sites_there_were)
{
	ASSERT_SH(0, XTRACE "-- true");
	EXPECT_MATCH(err, "no hint ran.* 0 hint sites found");
	ASSERT_SH(127, XTRACE "-- sh -c 'hinted; exit 127'");
	EXPECT_MATCH(err, "no hint ran.* [2-9] hint sites found");
	EXPECT_EQ(1, sh(XTRACE));
	EXPECT_MATCH(err, "give a COMMAND or --pid");
	EXPECT_EQ(1, sh(XTRACE "-- ktape record -o u --trigger hint -- true"));
	EXPECT_MATCH(err, "another session is using hints");
}

TEST_HARNESS_MAIN
