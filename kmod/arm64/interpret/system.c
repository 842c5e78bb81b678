// SPDX-License-Identifier: GPL-2.0-or-later
/* Hints, barriers, and the few system instructions that ordinary programs run often. */
#include <asm/pointer_auth.h>

#include "arm64/interpret/machine.h"

#define A64_NOP 0xd503201fU
#define A64_YIELD 0xd503203fU
#define A64_XPACLRI 0xd50320ffU
#define A64_ISB 0xd5033fdfU

#define DCZID_PROHIBITED BIT(4)

#ifdef CONFIG_ARM64_PTR_AUTH

/* The kernel may have its own key in the CPU, and then no function can return until it is back. */
static u64 sign(u64 pointer, u64 modifier)
{
	const struct ptrauth_key *key = &current->thread.keys_user.apia;
	u64 low, high;

	/* clang-format off */
	asm volatile(__mrs_s("%[low]", SYS_APIAKEYLO_EL1)
		     __mrs_s("%[high]", SYS_APIAKEYHI_EL1)
		     __msr_s(SYS_APIAKEYLO_EL1, "%[key_low]")
		     __msr_s(SYS_APIAKEYHI_EL1, "%[key_high]")
		     "	isb\n"
		     "	mov	x16, %[modifier]\n"
		     "	mov	x17, %[pointer]\n"
		     "	hint	#8\n" /* pacia1716 */
		     "	mov	%[pointer], x17\n"
		     __msr_s(SYS_APIAKEYLO_EL1, "%[low]")
		     __msr_s(SYS_APIAKEYHI_EL1, "%[high]")
		     "	isb"
		     : [pointer] "+r" (pointer), [low] "=&r" (low), [high] "=&r" (high)
		     : [modifier] "r" (modifier), [key_low] "r" (key->lo), [key_high] "r" (key->hi)
		     : "x16", "x17");
	/* clang-format on */
	return pointer;
}

/* What a failure does varies between CPUs, so this only confirms a success. */
static bool run_authentication(struct a64_machine *m, u32 op)
{
	const u64 pointer = m->x[A64_LR], plain = pointer & ~ptrauth_user_pac_mask();

	if (!system_supports_address_auth() || !(current->thread.sctlr_user & SCTLR_ELx_ENIA) ||
	    pointer >> 55)
		return false;
	if (op == A64_PACIASP)
		m->x[A64_LR] = sign(pointer, m->x[A64_SP]);
	else if (op == A64_XPACLRI || sign(plain, m->x[A64_SP]) == pointer)
		m->x[A64_LR] = plain;
	else
		return false;
	return true;
}

#else

static bool run_authentication(struct a64_machine *m, u32 op)
{
	return false;
}

#endif

/* Without the feature, these are no-ops. */
static bool authenticates(void)
{
	return system_supports_address_auth() || !IS_ENABLED(CONFIG_ARM64_PTR_AUTH);
}

static u8 *zero_block(struct a64_machine *m, u64 address, u8 *to)
{
	const u64 dczid = read_sysreg(dczid_el0), size = 4U << FIELD(dczid, 3, 0);
	const u64 start = round_down(address, size);
	struct a64_turn turn = { .to = to };
	u64 at;

	if (dczid & DCZID_PROHIBITED || size < sizeof(u64) ||
	    !ktape_pages_allow(&m->pages, start, size, KTAPE_MAY_WRITE))
		return NULL;
	for (at = start; at < start + size; at += sizeof(u64)) {
		if (!ktape_pages_store(at, 3, 0))
			return NULL;
	}
	put_time(m, &turn);
	return ktape_xtrace_put_value(turn.to, KTAPE_XTRACE_DC, address);
}

u8 *a64_run_system(struct a64_machine *m, u32 op, u8 *to)
{
	if (op == A64_NOP || op == A64_YIELD || IS(op, 0xffffff3f, 0xd503241f)) /* or BTI */
		return to;
	if (op == A64_PACIASP || op == A64_AUTIASP || op == A64_XPACLRI)
		return !authenticates() || run_authentication(m, op) ? to : NULL;
	if (IS(op, 0xffffffe0, 0xd53bd040) && RT(op) != A64_ZR) {
		m->x[RT(op)] = read_sysreg(tpidr_el0);
		return ktape_xtrace_put_value(to, KTAPE_XTRACE_MRS, m->x[RT(op)]);
	}
	if (IS(op, 0xffffffe0, 0xd50b7420))
		return zero_block(m, m->x[RT(op)], to);

	if (op == A64_ISB)
		isb();
	else if (IS(op, 0xfffff0ff, 0xd50330bf))
		dmb(sy);
	else
		return NULL;
	return to;
}
