/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SYSCALL_H
#define KTAPE_SYSCALL_H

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

#endif /* KTAPE_SYSCALL_H */
