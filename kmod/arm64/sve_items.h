/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SVE_ITEMS_H
#define KTAPE_SVE_ITEMS_H

#include "arm64/sve_decode.h"
#include "format/xtrace.h"

#define A64_NR_VECTORS 32
#define A64_FFR 16 /* follows the predicates */
#define A64_NR_PREDICATES (A64_FFR + 1)

/* What an SVE or SME access needs of the registers. */
struct a64_sve_outcome {
	u8 offsets[A64_MAX_VECTOR]; /* before a gather, which may load into the same register */

	/* Afterwards. */
	u8 z[A64_NR_VECTORS][A64_MAX_VECTOR];
	u8 p[A64_NR_PREDICATES][A64_MAX_VECTOR / 8];
	void (*read_za)(u8 *to, unsigned int row);
	void (*read_zt0)(u8 *to);
};

u32 a64_sve_max_items_size(const struct a64_sve_insn *insn);
u8 *a64_sve_put_items(u8 *to, const struct a64_sve_insn *insn,
		      const struct a64_sve_outcome *outcome);

#endif /* KTAPE_SVE_ITEMS_H */
