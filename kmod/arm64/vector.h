/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The current task's vector registers, and the snapshots that hold them. */
#ifndef KTAPE_VECTOR_H
#define KTAPE_VECTOR_H

#include "arm64/decode.h"

u32 ktape_vector_length(void);
void ktape_vectors_read(u8 vectors[32][16]);
void *ktape_snapshot_take(const struct a64_regs *regs, u32 vector_length);

#endif /* KTAPE_VECTOR_H */
