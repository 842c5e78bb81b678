// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape stat and ktape export, on streams whose results are known. */
#include "xtrace_harness.h"

enum {
	SP = 6,
	FLAGS = 25,
	IP = 26,
	X = 32,
	V = 64,
	P = 96
};

struct record {
	uint64_t ip;
	uint8_t is_branch;
	uint8_t branch_taken;
	uint8_t to[2];
	uint8_t from[4];
	uint64_t stores[2];
	uint64_t loads[4];
};

static size_t get_records(struct record *records, size_t room)
{
	FILE *file = fake_run("export t --to champsim -o out") ? NULL : fopen("out", "r");
	const size_t count = file ? fread(records, sizeof(*records), room, file) : 0;

	if (file)
		fclose(file);
	return count;
}

TEST_F(xtrace, champsim_gets_the_registers_of_each_kind_of_instruction)
{
	static const struct {
		uint32_t opcode;
		uint8_t to[2];
		uint8_t from[4];
	} cases[] = {
		{ 0x14000004, { IP }, {} }, /* b */
		{ 0xd61f00c0, { IP }, { X + 6 } }, /* br x6 */
		{ 0xd71f083f, { IP }, { X + 1 } }, /* braa x1, sp */
		{ 0x54000081, { IP }, { IP, FLAGS } }, /* b.ne */
		{ 0xb4000099, { IP }, { IP, X + 25 } }, /* cbz x25 */
		{ 0x3718009a, { IP }, { IP, X + 26 } }, /* tbnz w26, #3 */
		{ 0x94000004, { IP, SP }, { SP, IP } }, /* bl */
		{ 0xd63f03c0, { IP, SP }, { SP, IP, X + 30 } }, /* blr x30 */
		{ 0xd65f03c0, { IP, SP }, { SP } }, /* ret */
		{ 0xd10043ff, { SP }, { SP } }, /* sub sp, sp, #16 */
		{ 0xeb02001f, { FLAGS }, { X, X + 2 } }, /* cmp x0, x2 */
		{ 0xaa0103e0, { X }, { X + 1 } }, /* mov x0, x1 */
		{ 0xf2a00020, { X }, { X } }, /* movk x0 */
		{ 0x9a820020, { X }, { X + 1, X + 2, FLAGS } }, /* csel x0, x1, x2 */
		{ 0x9b020c20, { X }, { X + 1, X + 2, X + 3 } }, /* madd x0, x1, x2, x3 */
		{ 0xf8226820, {}, { X + 1, X + 2, X } }, /* str x0, [x1, x2] */
		{ 0xa9bf7bfd, { SP }, { SP, X + 29, X + 30 } }, /* stp x29, x30, [sp, #-16]! */
		{ 0xc8a07c41, { X }, { X + 2, X, X + 1 } }, /* cas x0, x1, [x2] */
		{ 0xc8007c41, { X }, { X + 2, X + 1 } }, /* stxr w0, x1, [x2] */
		{ 0x1e612000, { FLAGS }, { V, V + 1 } }, /* fcmp d0, d1 */
		{ 0x9e660020, { X }, { V + 1 } }, /* fmov x0, d1 */
		{ 0x4e22cc20, { V }, { V + 1, V + 2, V } }, /* fmla v0.4s, v1.4s, v2.4s */
		{ 0x4e22d420, { V }, { V + 1, V + 2 } }, /* fadd v0.4s, v1.4s, v2.4s */
		{ 0x25e21c20, { P, FLAGS }, { X + 1, X + 2 } }, /* whilelo p0.d, x1, x2 */
		{ 0xa5e14403,
		  { V + 3 },
		  { P + 1, X, X + 1 } }, /* ld1d z3.d, p1/z, [x0, x1, lsl #3] */
	};
	const size_t count = ARRAY_SIZE(cases);
	struct record records[64];

	fake_stream(1, 1, FAKE_THREAD);
	for (size_t i = 0; i < count; i++)
		fake_inst(cases[i].opcode);
	ASSERT_EQ(count, get_records(records, 64));
	for (size_t i = 0; i < count; i++) {
		EXPECT_EQ(FAKE_PC + 4 * i, records[i].ip);
		EXPECT_EQ(cases[i].to[0] == IP, records[i].is_branch);
		EXPECT_EQ(0, memcmp(cases[i].to, records[i].to, 2) ||
				     memcmp(cases[i].from, records[i].from, 4))
		TH_LOG("opcode %08x", cases[i].opcode);
	}
}

TEST_F(xtrace, champsim_learns_which_branches_were_taken)
{
	struct record records[3];

	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(CBZ_X2_16);
	fake_jump(FAKE_PC + 4);
	fake_inst(CBZ_X2_16);
	fake_jump(FAKE_PC + 20);
	fake_inst(B_16);
	ASSERT_EQ(3, get_records(records, 3));
	EXPECT_EQ(0, records[0].branch_taken);
	EXPECT_EQ(1, records[1].branch_taken);
	EXPECT_EQ(1, records[2].branch_taken);
}

TEST_F(xtrace, a_base_update_does_not_wait_for_its_load)
{
	const struct record expected[] = {
		{ FAKE_PC, .to = { X + 2, X + 3 }, .from = { X + 1 }, .loads = { DATA, DATA + 8 } },
		{ FAKE_PC + 2, .to = { X + 1 }, .from = { X + 1 } },
		{ FAKE_PC + 4, .from = { X + 1, X + 2 }, .stores = { DATA + 16 } },
		{ FAKE_PC + 8, .to = { X + 2 }, .from = { X + 1 }, .loads = { DATA + 24 } },
		{ FAKE_PC + 10, .to = { X + 1 }, .from = { X + 1 } },
	};
	const uint64_t tag = 0x5aULL << 56;
	struct record records[6];

	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(0xa8c10c22); /* ldp x2, x3, [x1], #16 */
	fake_access(LOAD, tag | DATA, 0);
	fake_access(LOAD, tag | (DATA + 8), 0);
	fake_inst(STR_X2_X1);
	fake_access(STORE, tag | (DATA + 16), 0);
	fake_inst(0xf8408c22); /* ldr x2, [x1, #8]! */
	fake_access(LOAD, tag | (DATA + 24), 0);
	ASSERT_EQ(5, get_records(records, 6));
	EXPECT_EQ(0, memcmp(expected, records, sizeof(expected)));
}

TEST_F(xtrace, many_accesses_become_one_for_each_cache_line)
{
	const uint64_t expected[4] = { DATA + 32, DATA + 64 };
	struct record record;

	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(0xa5e0a000); /* ld1d z0.d, p0/z, [x0] */
	for (int i = 0; i < 8; i++)
		fake_access(LOAD, DATA + 32 + 8 * i, 0);
	ASSERT_EQ(1, get_records(&record, 1));
	EXPECT_EQ(0, memcmp(expected, record.loads, sizeof(expected)));
}

TEST_F(xtrace, a_vector_counts_instructions_by_block)
{
	const uint64_t registers[32] = {};

	fake_stream(1, 1, FAKE_THREAD);
	for (int round = 0; round < 3; round++) {
		fake_inst(NOP);
		if (round == 1)
			fake_snapshot(registers);
		fake_inst(B_16);
		fake_jump(FAKE_PC + 20);
		fake_inst(0x17fffffb); /* back */
		fake_jump(FAKE_PC);
	}
	EXPECT_RUN("export t --to bbv --interval 4", 0, "T:1:3 :2:1\nT:1:3 :2:1\nT:2:1\n");
}

TEST_F(xtrace, the_footprint_counts_lines_and_pages_of_each_process)
{
	for (int pid = 1; pid <= 2; pid++) {
		fake_stream(pid, pid, FAKE_THREAD);
		fake_inst(LDR_X2_X1);
		fake_access(LOAD, DATA - 4, 0);
		fake_inst(STR_X2_X1);
		fake_access(STORE, 1ULL << 56 | DATA, 0);
	}
	EXPECT_RUN(
		"stat t --json --pid 2", 0,
		"\"code\": {\"lines\": 1, \"pages\": 1},\n    \"read\": {\"lines\": 2, \"pages\": 2},\n"
		"    \"written\": {\"lines\": 1, \"pages\": 1},\n    \"data\": {\"lines\": 2, \"pages\": 2}");
	EXPECT_RUN("stat t --json", 0, "\"data\": {\"lines\": 4, \"pages\": 4}");
	EXPECT_RUN("stat t --json", 0, "\"classes\": {\"load\": 2, \"store\": 2}");
}

TEST_F(xtrace, an_access_without_items_is_named)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(0xd9600800); /* stzg */
	fake_inst(0xf9800000); /* prfm */
	EXPECT_RUN("stat t --json", 0, "\"without_items\": {\".inst 0xd9600800 (store)\": 1}");
}

TEST_F(xtrace, names_stay_text)
{
	fake_stream(1, 1, FAKE_THREAD);
	fake_inst(NOP);
	fake_file(
		"t/capture.7.1.tasks",
		"#ktape-tasks 1\n#offset\tinstruction\ttid\tpid\tcomm\n0\t0\t1\t1\t\\e[2J\"\033\n");
	fake_file("t/capture.maps", "#ktape-maps 1\n1\t1000\t2000\t4000\t/no\\n\\377\n");
	EXPECT_RUN("dump t", 0, "# \\u001b[2J\\u0022\\u001b, tid 1");
	EXPECT_RUN("dump t --json", 0, "\"symbol\": \"no\\u000a\\u00ff+0x4000\"");
}

TEST_HARNESS_MAIN
