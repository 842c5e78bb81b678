/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Seeded random SVE and SME accesses, each with registers under which the CPU runs it. */
#ifndef KTAPE_SVE_CASES_H
#define KTAPE_SVE_CASES_H

#include <stddef.h>
#include <stdint.h>

#define MAX_VECTOR 256
#define MAX_CASES 4096
#define MAX_RESULTS ((32 + 3 + MAX_VECTOR + 1) * MAX_VECTOR) /* Z, P and FFR, ZA, ZT0 */

/* Low enough for 32-bit bases, with nothing mapped on either side. */
#define ARENA ((uint8_t *)0x90000000UL)
#define ARENA_SIZE 16384

/* sve_cases_run.S knows the layout of these two. */
struct sve_mode {
	uint64_t svcr;
	uint64_t has_ffr;
	uint64_t has_zt0;
	uint8_t za[MAX_VECTOR * MAX_VECTOR];
};

struct sve_case {
	uint64_t x[32];
	uint8_t p[16 * MAX_VECTOR / 8]; /* these lie end to end at the current length */
	uint8_t z[32 * MAX_VECTOR];
	uint32_t opcode;
};

struct sve_cases {
	struct sve_mode mode;
	uint8_t arena[ARENA_SIZE]; /* before the first case */
	size_t count;
	struct sve_case all[MAX_CASES];
};

/* The cases are in a file of the working directory, for the traced process to open too. */
struct sve_cases *sve_cases_open(void);
void sve_cases_generate(struct sve_cases *cases, uint64_t svcr, unsigned int length);
void sve_cases_prepare(const struct sve_cases *cases);
uint64_t sve_case_pc(size_t i);

/* Returns the size of @results, which gets every vector register afterwards unless it is NULL. */
size_t sve_case_run(const struct sve_case *one, uint64_t pc, const struct sve_mode *mode,
		    uint8_t *results);

#endif /* KTAPE_SVE_CASES_H */
