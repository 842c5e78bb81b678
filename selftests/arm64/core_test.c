// SPDX-License-Identifier: GPL-2.0-or-later
/* Core mode records everything, and nobody who is recorded can tell. */
#include <signal.h>
#include <sys/syscall.h>

#include "arm64/subject.h"
#include "arm64/xtrace_reader.h"
#include "guest/harness.h"

#define XTRACE "ktape record -o t --xtrace core "
#define AWAIT(file) "until [ -e " file " ]; do sleep 0.2; done; "
#define RELOAD "timeout 60 sh -c 'until rmmod ktape; do sleep 0.2; done' && insmod /ktape.ko"

#define ASSERT_BOTH_CPUS_ARE_WELL_FORMED()                               \
	do {                                                             \
		ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.*")); \
		ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.0.*")); \
	} while (0)

static struct xtrace trace;

static size_t marks(int number)
{
	return xtrace_count_opcode(&trace, MARK_OPCODE(number));
}

static size_t calls(uint64_t number)
{
	size_t count = 0;

	for (const struct item *item = trace.items; item < trace.items + trace.nr_items; item++)
		count += is_instruction(item) && item[1].kind == ITEM_SVCARG &&
			 item[1].value == number;
	return count;
}

TEST_F(guest, tiny_buffer_drops_nothing_and_snapshots_recur)
{
	ASSERT_SH(
		0, XTRACE
		"--buffer-size 64K --cpus 1 -- taskset 2 workload real-time subject regions 500100");
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.hint9"));
	EXPECT_EQ(500100, xtrace_count_opcode(&trace, 0x54ffffe1)); /* b.ne 1b */
	ASSERT_EQ(2, trace.nr_snapshots);
	/* X0 counts the iterations down. */
	EXPECT_EQ(500100, get_u64(trace.snapshots + 32));
	if (trace.nr_instructions == 2 * 500100 + 2)
		EXPECT_EQ(100, get_u64(trace.snapshots + trace.snapshot_size + 32));
	ASSERT_SH(0, "cat t/*.tasks");
	EXPECT_EQ(0, count_matches(out, "\t(ktape|iou-.*)$"));
}

TEST_F(guest, real_program_gives_its_untraced_result)
{
	ASSERT_SH(0, "seq 200 >in; /bin/gzip <in >plain; " XTRACE
		     "-- hinted gzip <in >traced; cmp plain traced");
	EXPECT_EQ(1, count_matches(err, "."));
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
	ASSERT_SH(0, "cat t/*.tasks");
	EXPECT_MATCH(out, "\tgzip$");
}

TEST_F(guest, signals_arrive_as_they_would_and_handlers_are_whole)
{
	size_t nr_handlers = 0;

	ASSERT_SH(0, XTRACE "-- taskset 1 subject signals");
	EXPECT_EQ(1, count_matches(err, "."));
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
	EXPECT_EQ(10000, marks(1));
	EXPECT_LE(1, xtrace_count(&trace, ITEM_SVCRET, -EINTR));
	EXPECT_EQ(0, xtrace_count_opcode(&trace, 0xd4200020)); /* the BRK never completes */
	for (const struct item *item = trace.items; item < trace.items + trace.nr_items; item++) {
		if (is_instruction(item) && item->opcode == MARK_OPCODE(7)) {
			EXPECT_EQ(ITEM_ALLGPR, item[-1].kind);
			EXPECT_TRUE(item[-1].value == SIGALRM || item[-1].value == SIGUSR1);
			nr_handlers++;
		}
	}
	EXPECT_LE(2, nr_handlers);
	EXPECT_LE(calls(__NR_rt_sigreturn), nr_handlers);
}

TEST_F(guest, exclusive_loops_end_and_stay_atomic)
{
	ASSERT_SH(0, XTRACE "-- subject exclusives");
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.*"));
	EXPECT_EQ(1000, xtrace_count(&trace, ITEM_STXR, 0));
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.0.*"));
	EXPECT_EQ(1001, xtrace_count(&trace, ITEM_STXR, 0));
}

TEST_F(guest, restarted_call_shows_its_svc_again)
{
	ASSERT_SH(0, XTRACE "--cpus 0 -- taskset 1 subject restart");
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*"));
	EXPECT_LE(1, calls(__NR_restart_syscall));
}

TEST_F(guest, aborted_restartable_sequence_is_a_break)
{
	/* The reader runs only when the task sleeps for room, in the middle of a step. */
	ASSERT_SH(0, "taskset 1 " XTRACE "--buffer-size 64K -- workload real-time subject rseq");
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
	EXPECT_EQ(10, marks(8));
}

TEST_F(guest, hardware_breakpoint_counts_as_it_would)
{
	ASSERT_SH(0, "subject watched");
	ASSERT_SH(0, XTRACE "-- subject watched");
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
}

TEST_F(guest, bystander_is_recorded_but_its_hints_do_not_count)
{
	const pid_t bystander = sh_start("exec taskset 1 subject bystander");

	pin_to_cpu(1);
	ASSERT_SH(0, AWAIT("seen") XTRACE
		  "--cpus 0 -- hinted sh -c 'for i in 1 2; do rm seen; " AWAIT("seen") "done'");
	ASSERT_SH(0, "touch stop");
	EXPECT_EQ(0, sh_wait(bystander));
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.0.hint13"));
	EXPECT_LE(1, marks(9));
	EXPECT_LE(1, xtrace_count_opcode(&trace, 0xd503213f));
	ASSERT_SH(0, "cat t/*.tasks");
	EXPECT_MATCH(out, "^[0-9]+\t[0-9]+\t[0-9]+\t[0-9]+\tby\\\\tstander\\\\n$");
}

TEST_F(guest, task_of_32_bits_is_left_alone_openly)
{
	ASSERT_SH(7, "workload write-compat old; " XTRACE "-- hinted ./old");
	EXPECT_MATCH(err, "cannot be recorded: .*32-bit task");
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
}

TEST_F(guest, uprobe_works_and_stepping_goes_on_after_it)
{
	ASSERT_SH(
		0,
		"mount -t tracefs none /sys/kernel/tracing; cp $(which subject) .; subject where-probed");
	ASSERT_SH(
		0,
		"cd /sys/kernel/tracing; echo p:u $OLDPWD/subject:%#lx >uprobe_events && echo 1 >events/uprobes/enable",
		number_after(out, ""));
	EXPECT_EQ(0, sh(XTRACE "-- taskset 1 ./subject probed"));
	EXPECT_MATCH(err, "50 times, .*uprobe");
	EXPECT_EQ(
		50,
		sh_number(
			"cd /sys/kernel/tracing; awk '{ print $3 }' uprobe_profile; echo 0 >events/uprobes/enable; echo >uprobe_events"));
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
	EXPECT_EQ(50, marks(1));
}

TEST_F(guest, stalled_reader_ends_the_capture_and_not_the_program)
{
	ASSERT_SH(
		0, XTRACE
		"--buffer-size 64K -- sh -c 'subject regions; kill -STOP $PPID; taskset 1 subject regions 1000000; kill -CONT $PPID'");
	EXPECT_MATCH(err, "1 capture ended early, because nothing read");
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
	EXPECT_EQ(1, marks(1));
	ASSERT_SH(0, "grep '\"end\": \"stalled\"' t/*.json");
}

TEST_F(guest, max_size_leaves_a_whole_stream)
{
	ASSERT_SH(0, XTRACE "--max-size 200K -- taskset 1 subject regions 100000000");
	EXPECT_MATCH(err, "stopped at --max-size");
	EXPECT_GE(200 << 10, sh_number("cat t/*.xinsndata.bin | wc -c"));
	ASSERT_BOTH_CPUS_ARE_WELL_FORMED();
	EXPECT_LT(10000, trace.nr_instructions);
}

TEST_F(guest, killed_tracer_leaves_nothing_in_the_program_or_its_children)
{
	const pid_t ktape = sh_start("exec " XTRACE "--cpus 1 -- taskset 2 subject hold");

	pin_to_cpu(0);
	ASSERT_SH(0, AWAIT("started") "! rmmod ktape");
	kill(ktape, SIGKILL);
	sh_wait(ktape);
	ASSERT_SH(0, RELOAD);
	ASSERT_SH(0, "touch stop again; timeout 20 sh -c '" AWAIT("survived") "'");
}

TEST_F(guest, no_fork_escapes_with_a_breakpoint)
{
	const pid_t ktape =
		sh_start("exec ktape record -o t --trigger hint -e sync -- subject dynasty");

	ASSERT_SH(0, AWAIT("started") "sleep 1");
	kill(ktape, SIGKILL);
	sh_wait(ktape);
	ASSERT_SH(0, RELOAD);
	ASSERT_SH(0, "sleep 0.5; ! ls failed survived && touch stop; timeout 20 sh -c '" AWAIT(
			     "survived") "'");
}

TEST_F(guest, machine_changes_during_a_capture)
{
	const pid_t ktape = sh_start("exec " XTRACE "--cpus 1 -- taskset 2 subject hold");

	pin_to_cpu(0);
	ASSERT_SH(0, AWAIT("started") "! sysctl -w kernel.ftrace_enabled=0");
	ASSERT_SH(0, "cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online");
	ASSERT_SH(0, "taskset 2 subject-static probed");
	ASSERT_SH(0, "echo 0 >/sys/kernel/ktape/sessions/record-%d/enable; touch stop again",
		  ktape);
	EXPECT_EQ(0, sh_wait(ktape));
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*"));
	EXPECT_EQ(50, marks(1));
	ASSERT_SH(0, "grep '\"end\": \"stopped\"' t/*.json");
}

TEST_HARNESS_MAIN
