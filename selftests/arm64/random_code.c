// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: random_code SEED COUNT
 * Runs COUNT random instructions of each form between two hints, and prints for each
 * a line of what it left in its registers, then a sum of the memory. All addresses are
 * fixed, so with address randomisation off, two runs do exactly the same.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "arm64/random_forms.h"

#define CODE 0x10000000UL
#define RESULTS 0x20000000UL
#define VALUES 0x30000000UL
#define DATA 0x40000000UL /* its second half is read-only, and nothing is mapped around it */
#define DATA_SIZE 0x20000UL
#define NR_VALUES 1024
#define CODE_PER_CASE 256 /* bytes */
#define NR_RESULTS 10 /* words */

#define RET 0xd65f03c0
#define ZR 31

static uint64_t state;
static uint32_t *at;

static uint64_t draw(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state ^ state >> 29) * 0xbf58476d1ce4e5b9 >> 32 | state << 32;
}

static uint32_t draw_below(uint32_t limit)
{
	return (uint32_t)draw() % limit;
}

/* Often near a power of two, or with bytes that are equal or zero. */
static uint64_t draw_value(void)
{
	switch (draw_below(6)) {
	case 0:
		return draw_below(5) - 2L;
	case 1:
		return (1ULL << (32 * draw_below(2) + 31)) - draw_below(2);
	case 2:
		return draw() & 0x8100008100810000;
	case 3:
		return draw() >> draw_below(64);
	default:
		return draw() ^ draw() << 31;
	}
}

static void *map(uintptr_t address, size_t size, int rights)
{
	void *memory =
		mmap((void *)address, size, rights,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		exit(2);
	return memory;
}

static void set_register(unsigned int reg, uint32_t value)
{
	*at++ = 0xd2800000 | (value & 0xffff) << 5 | reg;
	*at++ = 0xf2a00000 | (value >> 16) << 5 | reg;
}

static uint32_t draw_pointer(void)
{
	const uint32_t offset = draw_below(16) ? draw_below(DATA_SIZE / 2) :
						 DATA_SIZE / 2 * draw_below(3) - draw_below(32);

	return (DATA + offset) & (draw_below(4) ? ~15U : ~0U);
}

static void set_operands(uint32_t op, enum setting setting, unsigned int spare)
{
	const unsigned int rn = op >> 5 & 31, rm = op >> 16 & 31;
	const unsigned int sources[] = { op & 31, op >> 10 & 31, rm, rn };

	set_register(spare, VALUES);
	for (unsigned int i = 0; i < 4; i++) {
		*at++ = 0xf9400000 | draw_below(NR_VALUES) << 10 | spare << 5 | sources[i];
		if (op & 1 << 26 && setting != INTEGER)
			*at++ = 0x3dc00000 | draw_below(NR_VALUES / 2) << 10 | spare << 5 |
				sources[i];
	}
	*at++ = 0xeb00001f | rm << 16 | (op & 31) << 5; /* cmp */
	if (setting == MEMORY) {
		*at++ = (draw_below(4) ? 0xd2800000 : 0x92800000) | draw_below(64) << 5 | rm;
		set_register(spare, draw_pointer());
		*at++ = 0x91000000 | spare << 5 | rn;
		if (rn != ZR && !draw_below(8))
			*at++ = 0xb3481c00 | spare << 5 | rn; /* a tag in its top byte */
	} else if (setting == BLOCK) {
		set_register(op & 31, draw_pointer());
	} else if (setting == JUMP) {
		*at++ = 0x10000060 | rn; /* adr */
	}
}

/* Rt and Rt2, the flags, the stack pointer, Rn, the link register, Vt and Vt2. */
static void save_results(uint32_t op, unsigned int spare, uint32_t place)
{
	const unsigned int other = spare + 1;

	set_register(spare, place);
	*at++ = 0xa9000000 | (op & 0x7c1f) | spare << 5;
	*at++ = 0xa9020000 | 30 << 10 | (op >> 5 & 31) | spare << 5;
	*at++ = 0xad018000 | (op & 0x7c1f) | spare << 5;
	/* Reading NZCV would be a step. */
	*at++ = 0x9a9f37e0 | other; /* cset cs */
	*at++ = 0x39004000 | spare << 5 | other;
	for (unsigned int i = 0; i < 3; i++) {
		*at++ = 0x9a9f07e0 | "\1\5\7"[i] << 12 | other; /* cset eq, mi, vs */
		*at++ = 0x39004400 + (i << 10) + (spare << 5) + other;
	}
	*at++ = 0x910003e0 | other;
	*at++ = 0xf9000c00 | spare << 5 | other;
}

static uint32_t add_case(const struct form *form, uint32_t place)
{
	uint32_t op, used;
	unsigned int spare = 0;

	do {
		op = form->value | (draw() & ~form->mask);
	} while (form->setting == JUMP && (op >> 5 & 31) == ZR);
	used = 1U << (op & 31) | 1U << (op >> 5 & 31) | 1U << (op >> 10 & 31) |
	       1U << (op >> 16 & 31);
	while (used >> spare & 3)
		spare++;
	set_operands(op, form->setting, spare);
	*at++ = op;
	if ((op & 0x1c000000) == 0x14000000)
		*at++ = 0x910007de; /* what a branch skips: add x30, x30, #1 */
	save_results(op, spare, place);
	return op;
}

static void catch_faults(void)
{
	const stack_t stack = { map(0x50000000, 1 << 17, PROT_READ | PROT_WRITE), 0, 1 << 17 };
	const struct sigaction action = { .sa_sigaction = random_skip,
					  .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaltstack(&stack, NULL);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
}

static void print_results(const uint32_t *ops, size_t nr_cases, size_t count)
{
	const uint64_t *results = (const void *)RESULTS, *data = (const void *)DATA;
	uint64_t sum = 0;

	for (size_t i = 0; i < nr_cases; i++) {
		uint64_t digest = 0;

		for (int word = 0; word < NR_RESULTS; word++)
			digest = (digest ^ digest >> 31) * 0x9e3779b97f4a7c15 + *results++;
		printf("%s %08x %lx\n", forms[i / count].name, ops[i], digest);
	}
	for (size_t i = 0; i < DATA_SIZE / sizeof(*data); i++)
		sum = sum * 31 + data[i];
	printf("memory %lx\n", sum);
}

int main(int argc, char **argv)
{
	const size_t count = strtoul(argv[2], NULL, 0), nr_cases = count * NR_FORMS;
	const int writable = PROT_READ | PROT_WRITE;
	uint32_t *code = map(CODE, nr_cases * CODE_PER_CASE, writable | PROT_EXEC);
	uint64_t *values = map(VALUES, NR_VALUES * sizeof(*values), writable);
	uint64_t *data = map(DATA, DATA_SIZE, writable);
	uint32_t *ops = calloc(nr_cases, sizeof(*ops));

	state = strtoull(argv[1], NULL, 0);
	map(RESULTS, nr_cases * NR_RESULTS * sizeof(uint64_t), writable);
	for (size_t i = 0; i < NR_VALUES; i++)
		values[i] = draw_value();
	for (size_t i = 0; i < DATA_SIZE / sizeof(*data); i++)
		data[i] = draw_value();
	mprotect((char *)data + DATA_SIZE / 2, DATA_SIZE / 2, PROT_READ);

	at = code;
	for (size_t i = 0; i < nr_cases; i++)
		ops[i] = add_case(&forms[i / count], RESULTS + i * NR_RESULTS * sizeof(uint64_t));
	set_register(0, VALUES);
	*at++ = 0xf940001e | (NR_VALUES - 1)
				     << 10; /* the way back, which random_enter() leaves there */
	*at++ = RET;
	__builtin___clear_cache((char *)code, (char *)at);

	catch_faults();
	/* Each run has another key. No frame that has used it may return now. */
	prctl(PR_PAC_SET_ENABLED_KEYS, PR_PAC_APIAKEY, 0, 0, 0);
	random_enter(code, values + NR_VALUES - 1);
	print_results(ops, nr_cases, count);
	exit(0);
}
