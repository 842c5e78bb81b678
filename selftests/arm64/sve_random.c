// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Records a random case of every SVE and SME access, and has the CPU judge the
 * items by running each case again. host/sve_test runs this.
 *
 * The STOREs must turn the memory into what the instruction makes of it. The LOADs
 * must hold what memory does, and be all that matters: with every other byte
 * changed, the instruction must give the same registers.
 */
#include "arm64/sve_cases.h"
#include "arm64/vector_bits.h"
#include "arm64/xtrace_reader.h"
#include "guest/harness.h"

static int run_all(void)
{
	const struct sve_cases *cases = sve_cases_open();

	sve_cases_prepare(cases);
	asm volatile("hint #9" ::: "memory");
	for (size_t i = 0; i < cases->count; i++)
		sve_case_run(&cases->all[i], sve_case_pc(i), &cases->mode, NULL);
	asm volatile("hint #9" ::: "memory");
	return 0;
}

/* The arena is as the cases before @i have left it. Returns what is wrong with @items, or "". */
static const char *judge(const struct sve_cases *cases, size_t i, const struct item *items)
{
	static uint8_t results[2][MAX_RESULTS];
	uint64_t loaded[ARENA_SIZE / 8], stored[ARENA_SIZE / 8];
	size_t size;

	memcpy(stored, ARENA, ARENA_SIZE);
	for (size_t word = 0; word < ARENA_SIZE / 8; word++)
		loaded[word] = ~stored[word];
	for (const struct item *item = items; item->kind == ITEM_LOAD || item->kind == ITEM_STORE;
	     item++) {
		const uint64_t offset = (item->value << 8 >> 8) - (uint64_t)ARENA;

		if (offset > ARENA_SIZE - item->size)
			return "an item outside the arena";
		if (item->kind == ITEM_LOAD && memcmp(ARENA + offset, item->data, item->size))
			return "a LOAD of what memory does not hold";
		memcpy((uint8_t *)(item->kind == ITEM_LOAD ? loaded : stored) + offset, item->data,
		       item->size);
	}

	size = sve_case_run(&cases->all[i], sve_case_pc(i), &cases->mode, results[0]);
	if (memcmp(ARENA, stored, ARENA_SIZE))
		return "the STOREs are not what it stores";
	memcpy(ARENA, loaded, ARENA_SIZE);
	sve_case_run(&cases->all[i], sve_case_pc(i), &cases->mode, results[1]);
	memcpy(ARENA, stored, ARENA_SIZE);
	return memcmp(results[0], results[1], size) ? "it loads more than the LOADs" : "";
}

FIXTURE(accesses)
{
	char unused;
};

FIXTURE_VARIANT(accesses)
{
	unsigned int sve_bits, sme_bits;
	uint64_t svcr;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(accesses, sve128) { 128 };
FIXTURE_VARIANT_ADD(accesses, sve256) { 256 };
FIXTURE_VARIANT_ADD(accesses, sve384) { 384 };
FIXTURE_VARIANT_ADD(accesses, sve512) { 512 };
FIXTURE_VARIANT_ADD(accesses, sve2048) { 2048 };
FIXTURE_VARIANT_ADD(accesses, streaming128) { 512, 128, STREAMING | ZA_ON };
FIXTURE_VARIANT_ADD(accesses, streaming256) { 128, 256, STREAMING | ZA_ON };
FIXTURE_VARIANT_ADD(accesses, streaming512) { 256, 512, STREAMING | ZA_ON };
FIXTURE_VARIANT_ADD(accesses, streaming2048) { 256, 2048, STREAMING | ZA_ON };
FIXTURE_VARIANT_ADD(accesses, za_without_streaming) { 128, 512, ZA_ON };
/* clang-format on */

FIXTURE_SETUP(accesses)
{
	enter_scratch();
}

FIXTURE_TEARDOWN(accesses)
{
	leave_scratch();
}

TEST_F(accesses, agree_with_the_cpu)
{
	const unsigned int z_bits =
		variant->svcr & STREAMING ? variant->sme_bits : variant->sve_bits;
	size_t nr_judged = 0, nr_with_items = 0;
	struct sve_cases *cases;
	struct xtrace trace;

	if (!set_vector_bits(PR_SVE_SET_VL, variant->sve_bits))
		SKIP(return, "the CPU has no %u-bit SVE", variant->sve_bits);
	if (variant->svcr && !set_vector_bits(PR_SME_SET_VL, variant->sme_bits))
		SKIP(return, "the CPU or the kernel has no %u-bit SME", variant->sme_bits);
	cases = sve_cases_open();
	sve_cases_generate(cases, variant->svcr, z_bits / 8);

	/* The reader shares the CPU, so after each wait for room the registers are not in it. */
	ASSERT_SH(0,
		  "taskset 2 ktape record -o t --xtrace core --cpus 1 --buffer-size 1M -- %s --run",
		  program_invocation_name);
	EXPECT_EQ(0, count_matches(err, "items are missing")) TH_LOG("%s", err);
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.hint9"));

	sve_cases_prepare(cases);
	for (const struct item *item = trace.items; item < trace.items + trace.nr_items; item++) {
		if (!is_instruction(item) || item->value != sve_case_pc(nr_judged))
			continue;
		ASSERT_EQ(cases->all[nr_judged].opcode, item->opcode);
		EXPECT_STREQ("", judge(cases, nr_judged, item + 1))
		TH_LOG("case %zu, opcode %08x", nr_judged, item->opcode);
		nr_with_items += item[1].size && item[1].kind != ITEM_ALLGPR;
		nr_judged++;
	}
	TH_LOG("%zu cases, %zu with items", nr_judged, nr_with_items);
	EXPECT_EQ(cases->count, nr_judged);
	EXPECT_LT(500, nr_with_items);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--run"))
		return run_all();
	if (argc == 2 && !strcmp(argv[1], "--generate")) {
		sve_cases_generate(sve_cases_open(), 0, prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK);
		return 0;
	}
	return test_harness_run(argc, argv);
}
