// SPDX-License-Identifier: GPL-2.0-or-later
/* A traced program chooses the opcodes, so no word may take the decoder out of bounds. */
#include "arm64/items.h"
#include "kselftest_harness.h"

TEST(any_word_stays_within_its_buffers)
{
	u8 *memory = calloc(1, A64_MAX_ACCESS), *items = malloc(A64_MAX_ITEMS_SIZE);
	u8(*vectors)[16] = calloc(32, sizeof(*vectors));
	size_t longest = 0, nr_kinds[A64_CAS + 1] = {};
	struct a64_regs regs;
	const struct a64_outcome outcome = { &regs, &regs, vectors, memory };

	memset(&regs, 0x9b, sizeof(regs));
	/* Every value of the bits that choose the instruction, with the extreme registers. */
	for (u32 i = 0; i < 1U << 24; i++) {
		const u32 opcode = i >> 2 << 10 | (i & 1) * 0x1f | (i & 2) * 0x1f0;
		struct a64_insn insn;

		a64_decode(&insn, opcode, &regs, 0);
		nr_kinds[insn.kind]++;
		if (insn.kind >= A64_LOAD && insn.bank == A64_GENERAL)
			ASSERT_GE(A64_MAX_ACCESS, a64_access_size(&insn));
		longest = max(longest, (size_t)(a64_put_items(items, &insn, &outcome) - items));
	}
	EXPECT_EQ(A64_MAX_ITEMS_SIZE, longest);
	for (int kind = A64_LOAD; kind <= A64_CAS; kind++)
		EXPECT_LT(0, nr_kinds[kind]);
	free(vectors);
	free(memory);
	free(items);
}

TEST_HARNESS_MAIN
