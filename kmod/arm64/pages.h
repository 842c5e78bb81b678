/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads and stores on the current task's behalf, in its ordinary memory only. Interrupts are off. */
#ifndef KTAPE_PAGES_H
#define KTAPE_PAGES_H

#include <linux/uaccess.h>

#define KTAPE_KNOWN_PAGES 32

/* Bit numbers. */
enum ktape_right {
	KTAPE_MAY_READ,
	KTAPE_MAY_WRITE,
	KTAPE_MAY_RUN,
	KTAPE_IS_GUARDED, /* by branch target identification */
};

/* The pages that have been looked up since ktape_pages_open(), with their addresses' tags. */
struct ktape_pages {
	u64 known[KTAPE_IS_GUARDED + 1][KTAPE_KNOWN_PAGES];
};

unsigned int ktape_page_rights(u64 address);
bool ktape_page_is_locked(u64 address);
bool ktape_pages_learn(struct ktape_pages *pages, u64 address, u32 size, enum ktape_right right);

static inline void ktape_pages_open(struct ktape_pages *pages)
{
	lockdep_assert_irqs_disabled();
	memset(pages, 0xff, sizeof(*pages));
	pagefault_disable();
	uaccess_ttbr0_enable();
}

static inline void ktape_pages_close(void)
{
	uaccess_ttbr0_disable();
	pagefault_enable();
}

static __always_inline u64 *ktape_pages_place(struct ktape_pages *pages, u64 address,
					      enum ktape_right right)
{
	return &pages->known[right][(address >> PAGE_SHIFT) % KTAPE_KNOWN_PAGES];
}

/* Do the bytes lie in one page, which gives that right? */
static __always_inline bool ktape_pages_allow(struct ktape_pages *pages, u64 address, u32 size,
					      enum ktape_right right)
{
	return likely(*ktape_pages_place(pages, address, right) ==
		      ((address + size - 1) & PAGE_MASK)) ||
	       ktape_pages_learn(pages, address, size, right);
}

/* For a page that ktape_pages_allow() has just passed as code. */
static __always_inline bool ktape_pages_guard(struct ktape_pages *pages, u64 address)
{
	return *ktape_pages_place(pages, address, KTAPE_IS_GUARDED) == (address & PAGE_MASK);
}

static __always_inline void __user *ktape_pages_pointer(u64 address)
{
	return __uaccess_mask_ptr((void __user *)address);
}

/* clang-format off */
/* The CPU checks these as it would the task's own. Some compilers spoil an asm goto's outputs. */
#define KTAPE_LOAD(insn, width, value, at, err)					\
	asm volatile("1:	" insn " %" width "1, [%2]\n"			\
		     "2:\n"							\
		     _ASM_EXTABLE_UACCESS_ERR_ZERO(1b, 2b, %w0, %w1)		\
		     : "+r" (err), "=&r" (value) : "r" (at) : "memory")

#define KTAPE_STORE(insn, width, value, at)					\
	asm goto("1:	" insn " %" width "0, [%1]\n"				\
		 _ASM_EXTABLE_UACCESS(1b, %l[fault])				\
		 : : "r" (value), "r" (at) : "memory" : fault)
/* clang-format on */

/* One access of 1 << @scale bytes, at most eight, that ktape_pages_allow() has passed. */
static __always_inline bool ktape_pages_load(u64 address, unsigned int scale, u64 *result)
{
	const void __user *at = ktape_pages_pointer(address);
	int err = 0;
	u64 value;

	if (scale == 3)
		KTAPE_LOAD("ldtr", "x", value, at, err);
	else if (scale == 2)
		KTAPE_LOAD("ldtr", "w", value, at, err);
	else if (scale == 1)
		KTAPE_LOAD("ldtrh", "w", value, at, err);
	else
		KTAPE_LOAD("ldtrb", "w", value, at, err);
	*result = value;
	return likely(!err);
}

static __always_inline bool ktape_pages_store(u64 address, unsigned int scale, u64 value)
{
	void __user *at = ktape_pages_pointer(address);

	if (scale == 3)
		KTAPE_STORE("sttr", "x", value, at);
	else if (scale == 2)
		KTAPE_STORE("sttr", "w", value, at);
	else if (scale == 1)
		KTAPE_STORE("sttrh", "w", value, at);
	else
		KTAPE_STORE("sttrb", "w", value, at);
	return true;
fault:
	return false;
}

bool ktape_pages_load_pair(u64 address, u64 words[2]);
bool ktape_pages_store_pair(u64 address, u64 first, u64 second);

#endif /* KTAPE_PAGES_H */
