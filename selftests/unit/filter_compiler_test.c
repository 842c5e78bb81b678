// SPDX-License-Identifier: GPL-2.0-or-later
/* The filter compiler: its BPF is interpreted, and held against plain 128-bit arithmetic. */
#include <assert.h>

#include "kselftest_harness.h"
#include "lib/filter.h"

#define NR_INTEGERS 3 /* the fields i0, i1 and i2; s0 and s1 are strings */
#define NR_STRINGS 2
#define NR_SAMPLES 48

#define pick(array) (array)[random() % ARRAY_SIZE(array)]
#define TWO_TO(n) ((__int128)1 << (n))

static const __int128 boundaries[] = {
	-TWO_TO(63),
	-TWO_TO(63) + 1,
	-TWO_TO(31) - 1,
	-TWO_TO(31),
	-2,
	-1,
	0,
	0,
	1,
	2,
	3,
	TWO_TO(31) - 1,
	TWO_TO(31),
	TWO_TO(32),
	TWO_TO(63) - 1,
	TWO_TO(63),
	TWO_TO(63) + 1,
	TWO_TO(64) - TWO_TO(31),
	TWO_TO(64) - 2,
	TWO_TO(64) - 1,
};

static const char *const strings[] = { "a", "b" };

struct event {
	__int128 integers[NR_INTEGERS];
	bool has_integer[NR_INTEGERS];
	const char *strings[NR_STRINGS]; /* NULL if missing */
};

/* An expression is made up and judged at once: bit n of a result is its value for sample n. */
static struct event samples[NR_SAMPLES];
static struct filter filter;
static struct ktape_message message;
static unsigned int nr_steps;

static bool jumps(uint8_t op, uint64_t a, uint64_t b)
{
	switch (op) {
	case BPF_JEQ:
		return a == b;
	case BPF_JNE:
		return a != b;
	case BPF_JLT:
		return a < b;
	case BPF_JLE:
		return a <= b;
	case BPF_JGT:
		return a > b;
	case BPF_JGE:
		return a >= b;
	default:
		assert(op == BPF_JSET);
		return a & b;
	}
}

/* As the verifier does, this allows only forward jumps, and loads from within the context. */
static uint64_t interpret(const struct bpf_insn *insn, const uint64_t *context, size_t size)
{
	uint64_t regs[BPF_REG_5] = { [BPF_REG_0] = 0xbad };

	for (nr_steps = 1; insn->code != (BPF_JMP | BPF_EXIT); insn++, nr_steps++) {
		const uint64_t source = BPF_SRC(insn->code) == BPF_X ? regs[insn->src_reg] :
								       (uint64_t)(int64_t)insn->imm;
		uint64_t *dst = &regs[insn->dst_reg];

		assert(insn->dst_reg != BPF_REG_1 && insn->off >= 0);
		if (BPF_CLASS(insn->code) == BPF_LDX) {
			assert(insn->src_reg == BPF_REG_1 && insn->off < size);
			*dst = BPF_SIZE(insn->code) == BPF_B ?
				       ((const uint8_t *)context)[insn->off] :
				       context[insn->off / 8];
		} else if (insn->code == (BPF_LD | BPF_DW)) {
			*dst = (uint32_t)insn[0].imm | (uint64_t)insn[1].imm << 32;
			insn++;
		} else if (BPF_CLASS(insn->code) == BPF_ALU64) {
			assert(BPF_OP(insn->code) == BPF_MOV || BPF_OP(insn->code) == BPF_AND);
			*dst = BPF_OP(insn->code) == BPF_MOV ? source : *dst & source;
		} else {
			assert(BPF_CLASS(insn->code) == BPF_JMP);
			insn += jumps(BPF_OP(insn->code), *dst, source) ? insn->off : 0;
		}
	}
	return regs[BPF_REG_0];
}

/* Builds the context as <ktape/uapi.h> describes it. */
static uint64_t run(const struct bpf_insn *program, const struct event *event)
{
	uint64_t context[1 + KTAPE_MAX_INTEGER_OPERANDS] = {};
	size_t nr_words = 1;

	for (unsigned int n = 0; n < filter.nr_operands; n++) {
		const struct ktape_operand *operand = &filter.operands[n];
		const int field = operand->name[1] - '0';
		bool is_present, flag;

		if (operand->kind == KTAPE_OPERAND_INTEGER) {
			is_present = event->has_integer[field];
			flag = is_present && event->integers[field] < 0;
			context[nr_words++] = is_present ? event->integers[field] : 0;
		} else {
			is_present = event->strings[field];
			flag = is_present && !strcmp(event->strings[field], operand->text);
		}
		context[0] |= (uint64_t)is_present << n | (uint64_t)flag << (32 + n);
	}
	return interpret(program, context, nr_words * sizeof(uint64_t));
}

static void make_samples(void)
{
	for (struct event *event = samples; event < samples + NR_SAMPLES; event++) {
		for (int i = 0; i < NR_INTEGERS; i++) {
			event->integers[i] = pick(boundaries);
			event->has_integer[i] = random() % 6;
		}
		for (int i = 0; i < NR_STRINGS; i++)
			event->strings[i] = random() % 4 ? pick(strings) : NULL;
	}
}

static __int128 write_number(FILE *text)
{
	const __int128 number = pick(boundaries);

	fprintf(text, random() % 2 ? "%s%llu" : "%s%#llx", number < 0 ? "-" : "",
		(unsigned long long)(number < 0 ? -number : number));
	return number;
}

/* Returns the samples that have the value. */
static uint64_t write_side(FILE *text, bool is_field, __int128 *values)
{
	const bool has_mask = is_field && random() % 3 == 0, has_parentheses = random() % 4 == 0;
	const int field = random() % NR_INTEGERS;
	uint64_t present = 0;
	__int128 number = -1;

	fputs(has_parentheses ? "(" : "", text);
	if (is_field)
		fprintf(text, "i%d%s", field, has_mask ? " & " : "");
	if (!is_field || has_mask)
		number = write_number(text);
	fputs(has_parentheses ? ")" : "", text);
	for (int n = 0; n < NR_SAMPLES; n++) {
		values[n] = is_field ? samples[n].integers[field] & number : number;
		present |= (uint64_t)(!is_field || samples[n].has_integer[field]) << n;
	}
	return present;
}

static uint64_t write_integer_test(FILE *text)
{
	static const struct {
		const char *sign;
		bool holds[3]; /* if the left is less, equal and greater */
	} ops[] = {
		{ "", { 1, 0, 1 } },   { "==", { 0, 1, 0 } },	{ " != ", { 1, 0, 1 } },
		{ "<", { 1, 0, 0 } },  { " <= ", { 1, 1, 0 } }, { " > ", { 0, 0, 1 } },
		{ ">=", { 0, 1, 1 } },
	};
	const int op = random() % ARRAY_SIZE(ops);
	const bool starts_with_field = !op || random() % 4;
	__int128 a[NR_SAMPLES], b[NR_SAMPLES] = {};
	uint64_t present, result = 0;

	present = write_side(text, starts_with_field, a);
	fputs(ops[op].sign, text);
	if (op)
		present &= write_side(text, !starts_with_field || random() % 3 == 0, b);
	for (int n = 0; n < NR_SAMPLES; n++)
		result |= (uint64_t)ops[op].holds[1 + (a[n] > b[n]) - (a[n] < b[n])] << n;
	return result & present;
}

static uint64_t write_string_test(FILE *text)
{
	static const char *const signs[] = { "==", "~", "!=", "!~" };
	const char *sign = pick(signs), *string = pick(strings);
	const int field = random() % NR_STRINGS;
	uint64_t result = 0;

	fprintf(text, "s%d %s \"%s\"", field, sign, string);
	for (int n = 0; n < NR_SAMPLES; n++) {
		const char *value = samples[n].strings[field];

		result |= (uint64_t)(value && !strcmp(value, string) == (*sign != '!')) << n;
	}
	return result;
}

static uint64_t write_expression(FILE *text, int depth)
{
	uint64_t any = 0, all = UINT64_MAX;

	for (int left = random() % 4; left >= 0; left--) {
		const int nr_nots = random() % 3 ? 0 : random() % 3;
		uint64_t factor;

		fprintf(text, "%.*s", nr_nots, "!!");
		if (depth && random() % 2) {
			fputc('(', text);
			factor = write_expression(text, depth - 1);
			fputc(')', text);
		} else {
			factor = random() % 5 ? write_integer_test(text) : write_string_test(text);
		}
		all &= nr_nots % 2 ? ~factor : factor;
		if (left && random() % 2) {
			fputs(" && ", text);
			continue;
		}
		fputs(left ? " || " : "", text);
		any |= all;
		all = UINT64_MAX;
	}
	return any;
}

TEST(random_expressions_agree_with_wide_arithmetic)
{
	for (int round = 0; round < 30000; round++) {
		static char text[16384];
		FILE *file = fmemopen(text, sizeof(text), "w");
		struct bpf_insn *program;
		uint64_t expected;

		make_samples();
		expected = round % 2 ? write_expression(file, round % 3) : write_integer_test(file);
		fclose(file);
		ASSERT_EQ(0, ktape_filter_parse(&filter, text, &message))
		TH_LOG("%s: %s", text, message.text);
		ASSERT_LT(0, ktape_filter_emit(&filter, &program));
		for (int n = 0; n < NR_SAMPLES; n++) {
			ASSERT_EQ(expected >> n & 1, run(program, &samples[n]))
			TH_LOG("round %d, sample %d: %s", round, n, text);
		}
		free(program);
	}
}

TEST(simple_filters_reject_in_four_instructions)
{
	static const char *const texts[] = { "i0 == 1", "i0 == 0", "i0 == -2", "i0 & 8", "i0 > 9" };
	static const unsigned int steps[] = { 4, 4, 4, 5, 4 };
	const struct event event = { .integers = { 7 }, .has_integer = { true } };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct bpf_insn *program;

		ASSERT_EQ(0, ktape_filter_parse(&filter, texts[i], NULL));
		ASSERT_LT(0, ktape_filter_emit(&filter, &program));
		EXPECT_EQ(0, run(program, &event));
		EXPECT_EQ(steps[i], nr_steps);
		free(program);
	}
}

TEST(strings_and_names_reach_the_operands)
{
	ASSERT_EQ(0, ktape_filter_parse(
			     &filter, "a.b ~ \"\\x41\\\\\\\"\\n*\" && 'q\"' == $comm || x == 0644",
			     NULL));
	ASSERT_EQ(3, filter.nr_operands);
	EXPECT_STREQ("a.b", filter.operands[0].name);
	EXPECT_STREQ("A\\\"\n*", filter.operands[0].text);
	EXPECT_EQ(KTAPE_OPERAND_GLOB, filter.operands[0].kind);
	EXPECT_STREQ("$comm", filter.operands[1].name);
	EXPECT_STREQ("q\"", filter.operands[1].text);
	EXPECT_EQ(KTAPE_OPERAND_EQUAL, filter.operands[1].kind);
	EXPECT_EQ(420, filter.root->children[1]->values[1].constant.low);
}

TEST(syntax_errors_have_a_place_and_a_remedy)
{
	static const char *const cases[][3] = {
		{ "", "^", "ends where it needs a field" },
		{ "a = 1", "  ^", "write ==" },
		{ "a == 1 &&", "         ^", "ends where" },
		{ "a == 1 and b", "       ^", "expected && or ||" },
		{ "(a == 1", "       ^", "a ')'" },
		{ "a == 1)", "      ^", "closes nothing" },
		{ "a == \"x", "     ^", "no closing \"" },
		{ "a == \"\\q\"", "      ^", "the escapes are" },
		{ "a == \"\\x00\"", "      ^", "the escapes are" },
		{ "a == 18446744073709551616", "     ^", "64 bits" },
		{ "a == -9223372036854775809", "     ^", "64 bits" },
		{ "a == 1.5", "     ^", "not an integer" },
		{ "a < \"x\"", "  ^", "strings are compared" },
		{ "a ~ 5", "    ^", "glob in quotes" },
		{ "a ~ kworker*", "           ^", "needs quotes" },
		{ "1 == 1", "^", "expected a field" },
		{ "a & b", "    ^", "the mask" },
		{ "a & 1 == \"x\"", "         ^", "gives an integer" },
		{ "$uid == 0", "^", "$tid, $pid" },
		{ "1 == $comm", "     ^", "is a string" },
		{ "$cpu ~ \"1\"", "^", "is an integer" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(-EINVAL, ktape_filter_parse(&filter, cases[i][0], &message));
		EXPECT_EQ(strlen(cases[i][1]), message.column);
		EXPECT_NE(NULL, strstr(message.text, cases[i][2]))
		TH_LOG("%s: %s", cases[i][0], message.text);
	}
}

/* Each @count of @before, whose %d counts, then @middle, then as many of @after. */
static int parse_repeated(const char *before, int count, const char *middle, const char *after)
{
	static char text[65536];
	int length = 0;

	for (int i = 0; i < count; i++)
		length += sprintf(text + length, before, i);
	length += sprintf(text + length, "%s", middle);
	for (int i = 0; i < count; i++)
		length += sprintf(text + length, "%s", after);
	return ktape_filter_parse(&filter, text, &message);
}

TEST(limits_are_exact)
{
	static const struct {
		const char *before, *middle, *after;
		int most;
	} cases[] = {
		{ "(", "a == 1", ")", FILTER_MAX_DEPTH },
		{ "(", "a", ")", FILTER_MAX_DEPTH },
		{ "!(a & -0x100000000 != b & -0x100000000) && ", "a", "", FILTER_MAX_TESTS - 1 },
		{ "f%d || ", "a", "", KTAPE_MAX_INTEGER_OPERANDS - 1 },
		{ "s == '%d' || ", "a", "", KTAPE_MAX_OPERANDS - 1 },
		{ "a", "", "", KTAPE_NAME_SIZE - 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bpf_insn *program;

		ASSERT_EQ(0, parse_repeated(cases[i].before, cases[i].most, cases[i].middle,
					    cases[i].after));
		ASSERT_LT(0, ktape_filter_emit(&filter, &program));
		free(program);
		EXPECT_EQ(-EINVAL, parse_repeated(cases[i].before, cases[i].most + 1,
						  cases[i].middle, cases[i].after));
		EXPECT_NE(NULL, strstr(message.text, "at most"));
	}
}

TEST(names_are_checked_against_the_events)
{
	static const struct ktape_listed_field fields[] = {
		{ &fields[1], "next_tid", "", KTAPE_LISTED_INTEGER },
		{ NULL, "prev_comm", "", KTAPE_LISTED_STRING },
		{ NULL, "pid", "", KTAPE_LISTED_OTHER },
	};
	static const struct ktape_listed_event one = { .name = "g:one", .fields = fields },
					       two = { .name = "g:two", .fields = &fields[2] };
	static const struct {
		const char *text, *awaited;
		int result;
		const char *words;
	} cases[] = {
		{ "tid == 1 && $pid == 2 && comm == 'x'", NULL, 0, "" },
		{ "next_tid == 1 || cpu == 0", NULL, 0, "" },
		{ "!(next_tid == 1)", NULL, 0, "" },
		{ "next_tid != 1", NULL, 0, "can never match g:two" },
		{ "!(!next_tid || cpu)", NULL, 0, "can never match g:two" },
		{ "pid == 1", NULL, 0, "can never match g:two" },
		{ "next_pid == 1", NULL, -EINVAL,
		  "mean 'next_tid'?\ng:one has next_tid, prev_comm\ng:two has pid" },
		{ "prev_comm == 1", NULL, -EINVAL, "is a string" },
		{ "next_tid ~ '1'", NULL, -EINVAL, "is an integer" },
		{ "later == 1", "m:*", 0,
		  "'later' cannot be checked, because the events of 'm:*'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct ktape_listed_event *events[] = { &one, &two };
		const struct filter_targets targets = { events, 2, cases[i].awaited };

		ktape_words_clear(&message);
		ASSERT_EQ(0, ktape_filter_parse(&filter, cases[i].text, &message));
		EXPECT_EQ(cases[i].result, ktape_filter_check(&filter, &targets, &message));
		EXPECT_EQ(!*cases[i].words, !*message.text);
		EXPECT_NE(NULL, strstr(message.text, cases[i].words))
		TH_LOG("%s: %s", cases[i].text, message.text);
	}
}

TEST_HARNESS_MAIN
