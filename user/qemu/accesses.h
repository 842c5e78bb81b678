/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes LOAD and STORE items of the accesses that QEMU reports for one instruction. */
#ifndef KTAPE_QEMU_ACCESSES_H
#define KTAPE_QEMU_ACCESSES_H

#include "qemu/guest.h"
#include "qemu/instruction.h"

#define MAX_MOVED (4 * A64_MAX_VECTOR) /* bytes, in each direction */

struct accesses {
	uint32_t sizes[2]; /* loaded, and stored */
	uint64_t addresses[MAX_MOVED]; /* the first; for CUT_ELEMENTS, each item's */
	uint8_t bytes[2][MAX_MOVED + A64_MAX_ACCESS];
	uint64_t operands[2]; /* of an atomic, or what a CAS compares */
	struct a64_sve_insn speculative;
	struct a64_sve_outcome outcome;
};

/* Before the instruction runs. */
void accesses_begin(struct accesses *accesses, union instruction insn);
/* @value has A64_MAX_ACCESS bytes. Returns true if the instruction is now sure to complete. */
bool accesses_add(struct accesses *accesses, union instruction insn, bool is_store,
		  uint64_t address, const void *value, unsigned int size);
/* Are any missing? Otherwise the next function can follow. */
bool accesses_are_short(const struct accesses *accesses, union instruction insn);
/* It reads registers, unless accesses_add() has returned true. */
uint8_t *accesses_put(uint8_t *to, struct accesses *accesses, union instruction insn);

#endif /* KTAPE_QEMU_ACCESSES_H */
