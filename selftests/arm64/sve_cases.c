// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * This does not decode, so it cannot share a mistake with the module.
 * It counts through the bits that choose the instruction, draws the other bits
 * and the registers at random, and keeps what runs without a signal.
 */
#include <err.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arm64/sve_cases.h"
#include "arm64/vector_bits.h"

#define CODE ((uint32_t *)0x7000000000UL)
#define CODE_SIZE (2 * MAX_CASES * sizeof(*CODE))
#define RET 0xd65f03c0
#define LINK_REGISTER 30
#define HAS_SME2 (1UL << 37)
#define MAX_TRIES 24
#define MAX_ILLEGAL_TRIES 3

static const struct family {
	uint32_t base, counted, drawn;
	uint64_t svcr; /* what it needs */
} families[] = {
	{ 0x84000000, 0x61f0e000, 0x000f1fff }, /* SVE */
	{ 0xa0000000, 0x0160e001, 0x001f1ffe, STREAMING }, /* groups of registers */
	{ 0xe0000000, 0x01e0e000, 0x001f1fef, STREAMING | ZA_ON }, /* tile slices */
	{ 0xe1000000, 0x00206003, 0x000003ec, ZA_ON }, /* rows of ZA */
	{ 0xe11f8000, 0x00200060, 0x00000380, ZA_ON }, /* ZT0 */
};

static uint64_t seed;
static sigjmp_buf escape;

static uint64_t draw(void)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return seed ^ seed >> 32;
}

/* No byte is zero, which is what an inactive element holds. */
static void fill(uint8_t *to, size_t size)
{
	while (size--)
		*to++ = 1 + draw() % 255;
}

static void *map(void *address, size_t size, int protection, int flags, int fd)
{
	void *at = mmap(address, size, protection, flags, fd, 0);

	if (at == MAP_FAILED)
		err(1, "mmap");
	return at;
}

struct sve_cases *sve_cases_open(void)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE;
	const int fd = open("cases", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || ftruncate(fd, sizeof(struct sve_cases)))
		err(1, "cases");
	map(ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE, flags, -1);
	map(CODE, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1);
	return map(NULL, sizeof(struct sve_cases), PROT_READ | PROT_WRITE, MAP_SHARED, fd);
}

uint64_t sve_case_pc(size_t i)
{
	return (uint64_t)&CODE[2 * i];
}

static void write_code(size_t i, uint32_t opcode)
{
	CODE[2 * i] = opcode;
	CODE[2 * i + 1] = RET;
	__builtin___clear_cache((char *)&CODE[2 * i], (char *)&CODE[2 * i + 2]);
}

void sve_cases_prepare(const struct sve_cases *cases)
{
	memcpy(ARENA, cases->arena, ARENA_SIZE);
	for (size_t i = 0; i < cases->count; i++)
		write_code(i, cases->all[i].opcode);
}

/* Elements of @size bytes near @centre. Now and then one is far outside the arena. */
static void scatter(uint8_t *z, unsigned int length, unsigned int size, uint64_t centre,
		    bool has_junk_above)
{
	const unsigned int stray = draw() % (3 * length / size);

	for (unsigned int i = 0; i < length / size; i++) {
		uint64_t value = centre + draw() % 512 + (i == stray ? 4 * ARENA_SIZE : 0);

		if (has_junk_above)
			value = (uint32_t)value | draw() << 32;
		memcpy(z + i * size, &value, size);
	}
}

/*
 * QEMU, from 7.2 to 11.1 at least, misreads the predicate of a contiguous first-fault
 * or non-fault load unless an element in the first eight bytes is active.
 */
static void activate_first_element(struct sve_case *one, unsigned int length)
{
	if ((one->opcode & 0xfe00e000) == 0xa4006000 || (one->opcode & 0xfe10e000) == 0xa410a000)
		one->p[(one->opcode >> 10 & 7) * length / 8] |= 1;
}

/* Across a page boundary, QEMU 11.1 can store a group of registers to the wrong frame. */
static void keep_group_in_page(struct sve_case *one, unsigned int length)
{
	const uint64_t size = 4UL * length;

	if ((one->opcode & 0xfea00000) != 0xa0200000)
		return;
	one->x[one->opcode >> 16 & 31] = (draw() % 3 - 1) * size;
	one->x[one->opcode >> 5 & 31] &= -size;
}

/* Registers n and m suit every way of addressing: each X and Z is a base or an offset. */
static void draw_registers(struct sve_case *one, unsigned int length, const uint8_t *noise)
{
	const unsigned int n = one->opcode >> 5 & 31, m = one->opcode >> 16 & 31;
	const unsigned int size = 4 << draw() % 2;
	const uint64_t tag = draw() % 4 ? 0 : draw() << 56;
	const uint64_t place = draw() % 4 ? ARENA_SIZE / 2 : ARENA_SIZE - length;
	/* An unsigned offset with its top bit set, for which the base makes up. */
	const uint64_t high = draw() % 4 ? 0 : 1UL << 31;
	const unsigned int shift = one->opcode >> 21 & 1 ? one->opcode >> 23 & 3 : 0;

	for (int i = 0; i < 32; i++)
		one->x[i] = draw();
	memcpy(one->p, noise + draw() % 4096, 2 * length);
	if (draw() % 8 == 0)
		memset(one->p, 0xff, 2 * length);
	activate_first_element(one, length);
	memcpy(one->z, noise + draw() % 4096, 32 * length);

	one->x[m] = draw() % 64 - 32;
	one->x[n] = (uint64_t)ARENA + tag + place + draw() % 16 - (high << shift);
	one->x[31] &= ~15UL;
	keep_group_in_page(one, length);
	scatter(one->z + m * length, length, size, high ?: -256UL * (draw() % 2), draw() % 2);
	scatter(one->z + n * length, length, size, (uint64_t)ARENA + tag + ARENA_SIZE / 2, false);
}

static void on_signal(int number)
{
	siglongjmp(escape, number);
}

static void catch_signals(void (*handler)(int))
{
	static char stack[1 << 18];
	const struct sigaction action = { .sa_handler = handler,
					  .sa_flags = SA_ONSTACK | SA_NODEFER };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
}

/* Returns the signal that the next case raises, or 0. */
static int try_next(const struct sve_cases *cases)
{
	const struct sve_case *one = &cases->all[cases->count];

	switch (sigsetjmp(escape, 0)) {
	case 0:
		write_code(cases->count, one->opcode);
		sve_case_run(one, sve_case_pc(cases->count), &cases->mode, NULL);
		return 0;
	case SIGILL:
		return SIGILL;
	default:
		return SIGSEGV;
	}
}

static void add_case(struct sve_cases *cases, uint32_t fixed, uint32_t drawn, unsigned int length)
{
	struct sve_case *one = &cases->all[cases->count];

	for (int i = 0, nr_illegal = 0; i < MAX_TRIES && nr_illegal < MAX_ILLEGAL_TRIES; i++) {
		int number;

		one->opcode = fixed | (draw() & drawn);
		if ((one->opcode >> 5 & 31) == LINK_REGISTER ||
		    (one->opcode >> 16 & 31) == LINK_REGISTER)
			continue;
		draw_registers(one, length, cases->arena);
		number = try_next(cases);
		if (!number) {
			cases->count++;
			return;
		}
		nr_illegal += number == SIGILL;
	}
}

/* @length is that of Z in the mode @svcr. SVE_SEED in the environment gives other cases. */
void sve_cases_generate(struct sve_cases *cases, uint64_t svcr, unsigned int length)
{
	seed = strtoull(getenv("SVE_SEED") ?: "0", NULL, 0) << 16 | length << 2 | svcr;
	cases->mode.svcr = svcr;
	cases->mode.has_ffr = !(svcr & STREAMING) || getauxval(AT_HWCAP2) & HWCAP2_SME_FA64;
	cases->mode.has_zt0 = svcr & ZA_ON && getauxval(AT_HWCAP2) & HAS_SME2;
	fill(cases->mode.za, sizeof(cases->mode.za));
	fill(cases->arena, ARENA_SIZE);

	catch_signals(on_signal);
	for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
		const struct family *family = &families[i];
		uint32_t bits = 0;

		if (family->svcr & ~svcr)
			continue;
		do {
			add_case(cases, family->base | bits, family->drawn, length);
			bits = (bits - family->counted) & family->counted;
		} while (bits);
	}
	catch_signals(SIG_DFL);
}
