/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_VECTOR_BITS_H
#define KTAPE_VECTOR_BITS_H

#include <stdbool.h>
#include <sys/prctl.h>

/* Bits of SVCR. */
#define STREAMING 1
#define ZA_ON 2

/* @option is PR_SVE_SET_VL or PR_SME_SET_VL. The length holds for the commands that we run too. */
static inline bool set_vector_bits(int option, unsigned int bits)
{
	const int result = prctl(option, bits / 8 | PR_SVE_VL_INHERIT);

	return result >= 0 && (result & PR_SVE_VL_LEN_MASK) == bits / 8;
}

/* Of SVE and SME. This changes our own lengths. */
static inline unsigned int greatest_vector_bits(void)
{
	const int sve = prctl(PR_SVE_SET_VL, 256), sme = prctl(PR_SME_SET_VL, 256);

	return 8 * (sve > sme ? sve : sme);
}

#endif /* KTAPE_VECTOR_BITS_H */
