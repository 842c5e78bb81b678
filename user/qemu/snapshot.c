// SPDX-License-Identifier: GPL-2.0-or-later
#include "qemu/snapshot.h"

/* QEMU offers no ZA. */
void snapshot_take(struct ktape_xtrace_snapshot_head *head, uint32_t length)
{
	const size_t size = KTAPE_XTRACE_SNAPSHOT_SIZE(length),
		     predicate_size = KTAPE_XTRACE_PREDICATE_SIZE(length);
	const uint64_t pstate = guest_read(GUEST_PSTATE);
	const uint32_t live =
		min(guest_read(GUEST_VG) * sizeof(uint64_t) ?: A64_MIN_VECTOR, length);
	struct ktape_xtrace_snapshot_tail *tail = (void *)((uint8_t *)head + size - sizeof(*tail));
	uint8_t *at = (uint8_t *)(head + 1);

	memset(head, 0, size);
	for (enum guest_register reg = GUEST_X0; reg <= GUEST_SP; reg++)
		head->x[reg - GUEST_X0] = guest_read(reg);
	for (unsigned int i = 0; i < A64_NR_VECTORS; i++, at += length)
		guest_read_bytes(GUEST_Z0 + i, at, live);
	for (unsigned int i = 0; i < A64_NR_PREDICATES; i++, at += predicate_size)
		guest_read_bytes(GUEST_P0 + i, at, live / 8);
	*tail = (struct ktape_xtrace_snapshot_tail){
		.fpcr = guest_read(GUEST_FPCR),
		.fpsr = guest_read(GUEST_FPSR),
		.nzcv = pstate & A64_NZCV,
		.tpidr_el0 = guest_read(GUEST_TPIDR_EL0),
		.tpidrro_el0 = guest_read(GUEST_TPIDRRO_EL0),
		.ttbr0_el1 = guest_read(GUEST_TTBR0_EL1),
		.elr_el1 = guest_read(GUEST_ELR_EL1),
		.spsr_el1 = guest_read(GUEST_SPSR_EL1),
		.esr_el1 = guest_read(GUEST_ESR_EL1),
		.tpidr_el1 = guest_read(GUEST_TPIDR_EL1),
		.daif = pstate & PSTATE_DAIF,
		.vector_bits = 8ULL * length,
	};
}
