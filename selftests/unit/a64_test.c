// SPDX-License-Identifier: GPL-2.0-or-later
/* A traced program chooses the opcodes, so no word may take the decoder out of bounds. */
#include "arm64/items.h"
#include "arm64/sve_items.h"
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

TEST(a_load_into_its_own_updated_base_is_read_from_memory)
{
	/* ldpsw x1, x18, [x18, #52]!; ldr x3, [x3], #8; ldr x3, [x3, #8]!; ldraa x3, [x3]! */
	static const u32 updating[] = { 0x69c6ca41, 0xf8408463, 0xf8408c63, 0xf8200c63 };
	/* ldp x1, x18, [x18]; ldr x3, [x3, #8]; ldur x3, [x3, #8]; ldraa x3, [x3] */
	static const u32 plain[] = { 0xa9404a41, 0xf9400463, 0xf8408063, 0xf8200463 };
	const struct a64_regs regs = {};
	struct a64_insn insn;

	for (int i = 0; i < 4; i++) {
		a64_decode(&insn, updating[i], &regs, 0);
		EXPECT_TRUE(a64_discards_a_load(&insn));
		a64_decode(&insn, plain[i], &regs, 0);
		EXPECT_FALSE(a64_discards_a_load(&insn));
	}
}

static void read_za(u8 *to, unsigned int row)
{
	if (row >= A64_MAX_VECTOR)
		abort();
	memset(to, row, A64_MAX_VECTOR);
}

static void read_zt0(u8 *to)
{
	memset(to, 0, A64_ZT0_SIZE);
}

TEST(any_scalable_word_stays_within_its_bound)
{
	static const struct a64_lengths lengths[] = { { 16, 256 }, { 240, 16 }, { 256, 256 } };
	static struct a64_sve_outcome outcome = { .read_za = read_za, .read_zt0 = read_zt0 };
	static u8 items[10 << 10];
	size_t longest = 0;
	struct a64_regs regs;

	memset(&regs, 0xff, sizeof(regs));
	memset(outcome.p, 0xff, sizeof(outcome.p));
	memcpy(outcome.p[15], "\x01\x80", 2); /* as a counter, every byte */
	/* Every value of the bits that choose the instruction, with the last registers. */
	for (u32 i = 0; i < 1U << 20; i++) {
		const u32 opcode = i >> 6 << 18 | (i >> 5 & 1) * 0x30000 | (i >> 2 & 7) << 13 |
				   (i & 1) * 0x1fef | (i & 2) << 3;
		struct a64_sve_insn insn;

		for (int j = 0; j < 3 && a64_is_sve_access(opcode); j++) {
			size_t size;

			if (a64_sve_decode(&insn, opcode, &regs, lengths[j]) != A64_SCALABLE)
				break;
			size = a64_sve_put_items(items, &insn, &outcome) - items;
			ASSERT_GE(a64_sve_max_items_size(&insn), size) TH_LOG("%08x", opcode);
			longest = max(longest, size);
		}
	}
	EXPECT_EQ(sizeof(items), longest);
}

TEST(later_extensions_are_decoded_or_unknown)
{
	static const struct {
		u32 opcode;
		enum a64_kind kind;
	} cases[] = {
		{ 0x1d010440, A64_MOPS }, /* cpyp [x0]!, [x1]!, x2! */
		{ 0x19016460, A64_MOPS }, /* cpyfprtwn [x0]!, [x1]!, x3! */
		{ 0x19df0440, A64_MOPS }, /* setp [x0]!, x2!, xzr */
		{ 0x1d410460, A64_PLAIN }, /* cpym [x0]!, [x1]!, x3! */
		{ 0x19c28460, A64_PLAIN }, /* sete [x0]!, x3!, x2 */
		{ 0x19810440, A64_UNKNOWN }, /* cpyfe [x0]!, [x1]!, x2! */
		{ 0x19c34440, A64_UNKNOWN }, /* setm [x0]!, x2!, x3 */
		{ 0x1dc30440, A64_UNKNOWN }, /* setgp [x0]!, x2!, x3 */
		{ 0xc41fa020, A64_SCALABLE }, /* ld1q {z0.q}, p0/z, [z1.d] */
		{ 0xe11f8000, A64_SCALABLE }, /* ldr zt0, [x0] */
		{ 0xc580e020, A64_PLAIN }, /* prfd pldl1keep, p0, [z1.d] */
		{ 0xd9200820, A64_PLAIN }, /* stg x0, [x1] */
		{ 0xd9e00820, A64_UNKNOWN }, /* stz2g x0, [x1] */
		{ 0xd50b74a0, A64_UNKNOWN }, /* dc zgbva, x0 */
		{ 0xd50b7700, A64_UNKNOWN }, /* gcspushm x0 */
		{ 0xd52b7760, A64_UNKNOWN }, /* gcsss2 x0 */
		{ 0xd91f0c20, A64_UNKNOWN }, /* gcsstr x0, [x1] */
		{ 0xf83fd020, A64_UNKNOWN }, /* ld64b x0, [x1] */
		{ 0xf822b020, A64_UNKNOWN }, /* st64bv x2, x0, [x1] */
		{ 0x19228020, A64_UNKNOWN }, /* swpp x0, x2, [x1] */
		{ 0x38209022, A64_UNKNOWN }, /* rcwclr x0, x2, [x1] */
		{ 0xd9421820, A64_UNKNOWN }, /* ldiapp x0, x2, [x1] */
		{ 0xd9c00820, A64_UNKNOWN }, /* ldapr x0, [x1], #8 */
		{ 0x1dc00820, A64_UNKNOWN }, /* ldapur q0, [x1] */
		{ 0x4d418420, A64_LOAD }, /* ldap1 {v0.d}[1], [x1] */
		{ 0xbc200021, A64_UNKNOWN }, /* ldfadd s0, s1, [x1] */
		{ 0xc95f7c20, A64_UNKNOWN }, /* ldtxr x0, [x1] */
		{ 0xe9000820, A64_UNKNOWN }, /* sttp x0, x2, [x1] */
		{ 0x5500001f, A64_BRANCH_REGISTER }, /* retaasppc . */
	};
	const struct a64_regs regs = { .x = { [2] = 1 } };

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct a64_insn insn;

		a64_decode(&insn, cases[i].opcode, &regs, 0);
		EXPECT_EQ(cases[i].kind, (enum a64_kind)insn.kind) TH_LOG("%08x", cases[i].opcode);
	}
}

TEST_HARNESS_MAIN
