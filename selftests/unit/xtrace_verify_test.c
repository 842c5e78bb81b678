// SPDX-License-Identifier: GPL-2.0-or-later
/* Each rule of ktape verify, on a stream that keeps it and on one that does not. */
#include "xtrace_harness.h"

#define DMB_ISH 0xd5033bbf
#define ADD_X2_X2_1 0x91000442
#define NR_READ 63
#define NR_GETPID 172

static const uint64_t registers[32] = { [1] = DATA, [3] = 5, [31] = STACK };

static void access_data(uint32_t opcode, uint64_t value, int64_t time)
{
	fake_inst(opcode);
	if (time >= 0)
		fake_value(TIME, time);
	fake_access(opcode == LDR_X2_X1 ? LOAD : STORE, DATA, value);
}

static void store_five(void)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_snapshot(registers);
	access_data(STR_X3_X1, 5, -1);
}

static void load(uint64_t value)
{
	access_data(LDR_X2_X1, value, -1);
}

TEST_F(xtrace, an_unknown_token_is_named_with_its_offset)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(NOP);
	fake_bytes("\x55", 1);
	EXPECT_RUN("verify t", 1, "offset 13: unknown token 0x55");
}

TEST_F(xtrace, truncation_is_told_from_the_end)
{
	store_five();
	EXPECT_RUN("verify t", 0, "OK");
	ASSERT_EQ(0, truncate("t/xtrace.7.1.hint9.xinsndata.bin", 29));
	EXPECT_RUN("verify t", 1, "offset 13: truncated: STORE needs 17 bytes, and 16 are left");
	ASSERT_EQ(0, truncate("t/xtrace.7.1.hint9.xinsndata.bin", 13));
	EXPECT_RUN("verify t", 1, "STORE (token 0x3a) is missing");
}

TEST_F(xtrace, items_must_fit_their_instruction)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(NOP);
	fake_access(LOAD, DATA, 0);
	fake_inst(RET);
	EXPECT_RUN("verify t", 1, "LOAD (token 0x32) does not belong");
	EXPECT_RUN("verify t", 1, "TARGET_B (token 0x2b) is missing");
}

TEST_F(xtrace, a_branch_must_reach_its_target)
{
	for (int miss = 0; miss <= 4; miss += 4) {
		fake_stream(1, 1, FAKE_THREAD);
		fake_inst(B_16);
		fake_jump(FAKE_PC + 16 + miss);
		fake_inst(RET);
		fake_value(KTAPE_XTRACE_TARGET_B, 0x2000);
		fake_jump(0x2000 + miss);
		fake_inst(NOP);
		EXPECT_RUN("verify t", !!miss, miss ? "leads to 0x1010" : "OK");
		EXPECT_RUN("verify t", !!miss, miss ? "leads to 0x2000" : "OK");
	}
}

TEST_F(xtrace, a_branch_not_taken_needs_pcinst)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(CBZ_X2_16);
	fake_inst(NOP);
	EXPECT_RUN("verify t", 1, "PCINST is required after a branch");
}

TEST_F(xtrace, a_break_needs_allgpr)
{
	for (int has_mark = 0; has_mark < 2; has_mark++) {
		fake_stream(1, 1, FAKE_THREAD);
		fake_inst(NOP);
		if (has_mark)
			fake_allgpr(registers);
		fake_jump(0x5000);
		fake_inst(NOP);
		EXPECT_RUN("verify t", !has_mark, has_mark ? "OK" : "no ALLGPR marks a break");
	}
}

TEST_F(xtrace, kernel_instructions_are_counted_apart)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_snapshot(registers);
	fake_inst(NOP);
	fake_allgpr(registers);
	fake_jump(0xffff800008010000);
	fake_el1_inst(NOP);
	fake_el1_inst(NOP);
	fake_allgpr(registers);
	fake_jump(FAKE_PC + 4);
	fake_snapshot(registers);
	fake_inst(NOP);
	EXPECT_RUN("verify t", 0, "4 instructions and 2 snapshots");
	EXPECT_RUN("stat t --json", 0, "\"el1_instructions\": 2,");
	EXPECT_RUN("dump t --snapshots", 0, "instruction 3 (1 in user mode)");
}

static void add_to_word(const char *path, off_t offset, uint64_t more)
{
	FILE *file = fopen(path, "r+");
	uint64_t word;

	if (!file || pread(fileno(file), &word, sizeof(word), offset) < 0)
		abort();
	word += more;
	if (pwrite(fileno(file), &word, sizeof(word), offset) < 0)
		abort();
	fclose(file);
}

TEST_F(xtrace, each_field_of_a_headerless_snapshot_is_checked)
{
	static const char *const faults[] = { "in part 1, which is missing", "not that of a PCINST",
					      "counts 2 user", "and 2 in all",
					      "register of the snapshot is 0x1" };
	const char *path = "t/xtrace.7.1.hint9.xsnapshot.bin";

	fake_stream(1, 0, FAKE_HEADERLESS);
	for (int i = 0; i < 2; i++) {
		fake_snapshot(registers);
		fake_inst(NOP);
	}
	fake_inst(NOP);
	EXPECT_RUN("verify t", 0, "2 snapshots");
	for (int i = 0; i < 5; i++) {
		add_to_word(path, KTAPE_XTRACE_SNAPSHOT_SIZE(16) + 8 * i, 1);
		EXPECT_RUN("verify t", 1, faults[i]);
		add_to_word(path, KTAPE_XTRACE_SNAPSHOT_SIZE(16) + 8 * i, -1);
	}
}

TEST_F(xtrace, the_side_files_must_count_alike)
{
	store_five();
	load(5);
	fake_file(
		"t/capture.7.json",
		"{\"version\": 1, \"mode\": \"thread\", \"later\": [{}], \"threads\": [{\"tid\": 1, \"instructions\": 3}, {\"tid\": 2}]}");
	fake_file("t/capture.7.1.tasks",
		  "#ktape-tasks 1\n#offset\tinstruction\ttid\tpid\tcomm\n0\t1\t1\t1\tx\n");
	EXPECT_RUN("verify t", 1, "has 2 instructions, but the summary says 3");
	EXPECT_RUN("verify t", 1, "lists stream 2, whose files are missing");
	EXPECT_RUN("verify t", 1, "the task list has 1 at offset 0");
}

TEST_F(xtrace, a_load_must_give_what_was_stored)
{
	store_five();
	load(5);
	EXPECT_RUN("verify t --json", 0,
		   "\"loads\": 1, \"checked_loads\": 1, \"unexplained_loads\": 0");
	store_five();
	load(6);
	EXPECT_RUN("verify t", 1, "gives 0x0000000000000006, but memory held 0x0000000000000005");
	EXPECT_RUN("verify t --writers any", 0, "1 unexplained");
}

TEST_F(xtrace, a_store_must_give_what_its_register_holds)
{
	store_five();
	load(5);
	fake_inst(ADD_X2_X2_1);
	access_data(STR_X2_X1, 7, -1);
	EXPECT_RUN("verify t --writers any", 1,
		   "the stored value is 0x7, but the instructions before give 0x6");
}

TEST_F(xtrace, a_branch_must_obey_its_register)
{
	store_five();
	load(5);
	fake_inst(CBZ_X2_16);
	fake_jump(FAKE_PC + 8 + 16);
	fake_inst(NOP);
	EXPECT_RUN("verify t", 1, "after the conditional branch is 0x1018");
}

TEST_F(xtrace, a_system_call_excuses_only_what_it_can_write)
{
	for (int number = NR_READ; number; number = number == NR_READ ? NR_GETPID : 0) {
		fake_stream(1, 1, FAKE_THREAD);
		access_data(STR_X3_X1, 5, -1);
		fake_syscall(number, 0, DATA, 8);
		load(6);
		EXPECT_RUN("verify t", number != NR_READ,
			   number == NR_READ ? "0 unexplained" : "memory held");
	}
}

TEST_F(xtrace, a_signal_frame_may_overwrite_anything)
{
	store_five();
	fake_allgpr(registers);
	load(6);
	EXPECT_RUN("verify t --writers traced", 0, "0 of 1 loads checked");
}

TEST_F(xtrace, memory_that_is_only_read_may_change_for_the_vdso)
{
	fake_stream(1, 1, FAKE_THREAD);
	load(1);
	load(2);
	EXPECT_RUN("verify t", 0, "1 unexplained");
	fake_file("t/capture.maps", "#ktape-maps 1\n1\t1000\t2000\t0\t[vdso]\n");
	EXPECT_RUN("verify t", 0, "1 unexplained");
	fake_file("t/capture.maps", "#ktape-maps 1\n1\t2000\t3000\t0\t[vdso]\n");
	EXPECT_RUN("verify t", 1, "memory held 0x0000000000000001");
}

TEST_F(xtrace, a_barrier_admits_an_untraced_thread_unless_there_can_be_none)
{
	const uint64_t at_exec[32] = { [31] = STACK };

	for (int is_born = 0; is_born < 2; is_born++) {
		fake_stream(1, 1, FAKE_THREAD);
		fake_snapshot(is_born ? at_exec : registers);
		fake_inst(0xd2900001); /* mov x1, #DATA */
		access_data(STR_X2_X1, 0, -1);
		fake_inst(DMB_ISH);
		load(6);
		EXPECT_RUN("verify t", is_born, is_born ? "memory held" : "1 unexplained");
		EXPECT_RUN("verify t --writers traced", 1, "memory held");
	}
}

TEST_F(xtrace, a_system_call_keeps_the_registers)
{
	const uint64_t x[32] = { [8] = NR_GETPID, [31] = STACK };

	fake_stream(1, 1, FAKE_THREAD);
	fake_snapshot(x);
	fake_syscall(NR_GETPID, 0, 0, 0);
	EXPECT_RUN("verify t", 1,
		   "after the system call is 0x0, but the instructions before give 0x9000");
}

TEST_F(xtrace, a_value_that_the_program_acts_on_is_genuine)
{
	store_five();
	load(0);
	fake_inst(CBZ_X2_16);
	fake_jump(FAKE_PC + 8 + 16);
	fake_inst(NOP);
	EXPECT_RUN("verify t", 0, "1 unexplained");
}

static void race(uint32_t second_pid)
{
	store_five();
	load(6);
	fake_stream(2, second_pid, FAKE_THREAD);
	access_data(STR_X3_X1, 6, -1);
}

TEST_F(xtrace, another_thread_may_write_but_no_other_process)
{
	race(1);
	EXPECT_RUN("verify t", 0, "1 unexplained");
	race(2);
	EXPECT_RUN("verify t", 1, "memory held");
}

TEST_F(xtrace, threads_do_not_race_for_a_frame)
{
	fake_stream(2, 1, FAKE_THREAD);
	fake_inst(0xf90003e3); /* str x3, [sp] */
	fake_access(STORE, STACK, 5);
	fake_inst(0xf94003e2); /* ldr x2, [sp] */
	fake_access(LOAD, STACK, 6);
	EXPECT_RUN("verify t", 1, "memory held");
}

static void timed_race(int store, int load_time, int other)
{
	fake_stream(1, 1, FAKE_TIMED);
	access_data(STR_X3_X1, 5, store);
	access_data(LDR_X2_X1, 6, load_time);
	fake_stream(2, 1, FAKE_TIMED);
	access_data(STR_X3_X1, 6, other);
	access_data(LDR_X2_X1, 6, 3);
}

TEST_F(xtrace, time_explains_another_threads_store)
{
	timed_race(0, 2, 1);
	EXPECT_RUN("verify t", 0, "2 of 2 loads checked against earlier accesses, 0 unexplained");
	EXPECT_RUN("verify t --stream 1", 0, "1 unexplained");
	timed_race(0, 1, 2);
	EXPECT_RUN("verify t", 1, "memory held");
}

TEST_F(xtrace, time_is_a_permutation_that_rises_in_each_stream)
{
	timed_race(0, 1, 1);
	EXPECT_RUN("verify t", 1, "TIME 1 is used twice");
	timed_race(0, 4, 1);
	EXPECT_RUN("verify t", 1, "no stream has 2");
	timed_race(2, 0, 1);
	EXPECT_RUN("verify t", 1, "TIME 0 follows 2");
	timed_race(0, -1, 1);
	EXPECT_RUN("verify t", 1, "is where TIME (0x07) belongs");
}

TEST_HARNESS_MAIN
