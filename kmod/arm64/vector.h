/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The current task's vector registers, and the snapshots that hold them. */
#ifndef KTAPE_VECTOR_H
#define KTAPE_VECTOR_H

#include "arm64/sve_items.h"

u32 ktape_vector_length(void);
void *ktape_snapshot_take(const struct a64_regs *regs, u32 vector_length);

/* These need interrupts off. Registers go @stride bytes apart, and are zero if not live. */
struct a64_lengths ktape_current_lengths(void);
void ktape_vectors_read(u8 vectors[32][16]);
void ktape_z_read(u8 *to, size_t stride);
void ktape_p_read(u8 *to, size_t stride);
void ktape_za_read(u8 *to, unsigned int row);
void ktape_zt0_read(u8 *to);

#endif /* KTAPE_VECTOR_H */
