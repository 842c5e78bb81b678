/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SYSCALL_H
#define KTAPE_SYSCALL_H

#include <linux/compat.h>
#include <asm/syscall.h>

#include "source/class.h"

/*
 * Each calling convention has a row of slots, indexed by system call number.
 * The last slot stands for every number that has no name.
 */
#define KTAPE_SYSCALL_ROW 640
#define KTAPE_SYSCALL_UNKNOWN (KTAPE_SYSCALL_ROW - 1)
#define KTAPE_SYSCALL_SLOTS (2 * KTAPE_SYSCALL_ROW)
#define KTAPE_SYSCALL_ARGS 6

enum ktape_syscall_edge {
	KTAPE_SYSCALL_ENTER,
	KTAPE_SYSCALL_EXIT,
	KTAPE_SYSCALL_EDGES,
};

/* What the fields of every system call's classes refer to. */
struct ktape_syscall_record {
	union {
		unsigned long args[KTAPE_SYSCALL_ARGS];
		s64 ret;
	};
	s32 id;
};

struct ktape_syscall_class {
	struct ktape_class class;
	enum ktape_syscall_edge edge;
	u16 slot;
};

struct syscall_metadata;

extern const struct ktape_class_ops ktape_syscall_ops;

const char *ktape_syscall_name(unsigned int slot);
void ktape_syscall_learn(const struct syscall_metadata *metadata);
int ktape_syscalls_init(void);
void ktape_syscalls_exit(void);

static __always_inline bool ktape_syscall_is_compat(void)
{
#ifdef CONFIG_X86
	return in_ia32_syscall() && IS_ENABLED(CONFIG_X86_64);
#else
	return in_compat_syscall();
#endif
}

static __always_inline unsigned long ktape_syscall_slot(bool compat, u32 nr)
{
	return (compat ? KTAPE_SYSCALL_ROW : 0) + min_t(u32, nr, KTAPE_SYSCALL_UNKNOWN);
}

/* The common case: the current task's call has its number as its slot. */
static __always_inline bool ktape_syscall_is_own_slot(unsigned long nr)
{
	return likely(nr < KTAPE_SYSCALL_UNKNOWN) && likely(!ktape_syscall_is_compat());
}

static __always_inline void ktape_syscall_get_arguments(unsigned long *args, struct pt_regs *regs,
							unsigned long slot)
{
	unsigned int n;

	syscall_get_arguments(current, regs, args);
	for (n = 0; unlikely(slot >= KTAPE_SYSCALL_ROW) && n < KTAPE_SYSCALL_ARGS; n++)
		args[n] = lower_32_bits(args[n]);
}

/* The slot before @slot among its class's. The last class of a row also has the nameless ones. */
static inline int ktape_syscall_previous_slot(int slot, unsigned int own)
{
	if (own % KTAPE_SYSCALL_ROW != KTAPE_SYSCALL_UNKNOWN)
		return -1;
	while (slot-- > (int)(own - KTAPE_SYSCALL_UNKNOWN)) {
		if (!ktape_syscall_name(slot))
			return slot;
	}
	return -1;
}

/* Visits the slots of the class whose own is @own. */
#define ktape_syscall_for_each_slot(slot, own) \
	for ((slot) = (own); (slot) >= 0; (slot) = ktape_syscall_previous_slot(slot, own))

#endif /* KTAPE_SYSCALL_H */
