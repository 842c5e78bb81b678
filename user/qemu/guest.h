/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers and the memory of the virtual CPU whose callback this is. */
#ifndef KTAPE_QEMU_GUEST_H
#define KTAPE_QEMU_GUEST_H

#include <stdint.h>

#include "arm64/sve_items.h"

enum guest_register {
	GUEST_X0,
	GUEST_SP = GUEST_X0 + 31,
	GUEST_Z0, /* or V0 */
	GUEST_P0 = GUEST_Z0 + A64_NR_VECTORS, /* the last is FFR */
	GUEST_PC = GUEST_P0 + A64_NR_PREDICATES,
	GUEST_PSTATE,
	GUEST_VG, /* the vector length now, in units of 8 bytes */
	GUEST_FPCR,
	GUEST_FPSR,
	GUEST_TPIDR_EL0,
	GUEST_TPIDRRO_EL0,
	GUEST_TTBR0_EL1,
	GUEST_ELR_EL1,
	GUEST_SPSR_EL1,
	GUEST_ESR_EL1,
	GUEST_TPIDR_EL1,
	GUEST_SP_EL0,
	GUEST_VBAR_EL1,
	GUEST_CONTEXTIDR_EL1,
	NR_GUEST_REGISTERS,
};

#define PSTATE_DAIF 0x3c0U
#define PSTATE_AARCH32 0x10U
#define PSTATE_LEVEL(pstate) ((pstate) >> 2 & 3)

/* Before the others. Returns the greatest vector length in bytes, or 0 if the CPU has no AArch64. */
uint32_t guest_find_registers(void);

/* A register that the CPU lacks is zero. */
uint64_t guest_read(enum guest_register reg);
void guest_read_bytes(enum guest_register reg, void *to, size_t size);
/* Only X0 to X30, and the stack pointer. */
void guest_read_general(struct a64_regs *regs);
/* False if it is not mapped. */
bool guest_read_memory(uint64_t address, void *to, size_t size);

/* As a data register, for which 31 is zero. */
static inline uint64_t guest_read_data(unsigned int reg)
{
	return reg < A64_ZR ? guest_read(GUEST_X0 + reg) : 0;
}

#endif /* KTAPE_QEMU_GUEST_H */
