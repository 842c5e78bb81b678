/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Swaps hints and BRKs in a process's private copy of its code. Files never change. */
#ifndef KTAPE_PATCH_H
#define KTAPE_PATCH_H

#include <linux/mm_types.h>
#include <linux/xarray.h>
#include <ktape/xtrace.h>

/* brk #0x6b00, brk #0x6b09 and brk #0x6b0d */
#define KTAPE_BRK_START 0xd42d6000U
#define KTAPE_BRK_9 0xd42d6120U
#define KTAPE_BRK_13 0xd42d61a0U

/* The hint that @opcode is or stands for, or 0. */
static inline u32 ktape_site_hint(u32 opcode)
{
	if (opcode == KTAPE_BRK_9 || opcode == KTAPE_HINT_9)
		return KTAPE_HINT_9;
	return opcode == KTAPE_BRK_13 || opcode == KTAPE_HINT_13 ? KTAPE_HINT_13 : 0;
}

static inline bool ktape_is_brk(u32 opcode)
{
	return (opcode & 0xffe0001fU) == 0xd4200000U;
}

static inline bool ktape_is_our_brk(u32 opcode)
{
	return opcode == KTAPE_BRK_START || opcode == KTAPE_BRK_9 || opcode == KTAPE_BRK_13;
}

/* Could a BRK of ours have been where @opcode is now? */
static inline bool ktape_may_be_site(u32 opcode)
{
	return ktape_is_our_brk(opcode) || !ktape_is_brk(opcode);
}

enum ktape_patch_result {
	KTAPE_PATCH_DONE, /* or there was nothing to do */
	KTAPE_PATCH_COVERED, /* somebody else's breakpoint is there */
	KTAPE_PATCH_FAILED,
};

/*
 * The caller holds the memory map's lock for reading. @neighbours is the set of
 * words that have been next to a planted BRK.
 */
enum ktape_patch_result ktape_patch(struct mm_struct *mm, unsigned long address,
				    struct xarray *neighbours);
enum ktape_patch_result ktape_patch_start(struct mm_struct *mm, unsigned long address,
					  struct xarray *neighbours);
void ktape_patch_set_start_opcode(u32 opcode);
bool ktape_patch_restore_copies(struct vm_area_struct *vma, struct xarray *neighbours);

#endif /* KTAPE_PATCH_H */
