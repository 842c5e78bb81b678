/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What aarch64 Linux's system calls can do to the memory of their caller. */
#ifndef KTAPE_ANALYSIS_SYSCALLS_H
#define KTAPE_ANALYSIS_SYSCALLS_H

#include <stdbool.h>
#include <stdint.h>

#define SYSCALL_ANY_SIZE UINT64_MAX

struct syscall {
	uint64_t number;
	uint64_t args[6];
};

struct syscall_effect {
	uint64_t address;
	uint64_t size; /* of what it may change, or SYSCALL_ANY_SIZE */
	bool waits; /* for another thread, perhaps */
	bool starts_thread;
	bool lets_others_write; /* from now on: another process, a device or the kernel */
	bool maps_shared;
	bool sets_registers; /* other than X0 */
	bool ends_thread;
};

/* @result is 0 while the call has not returned. */
struct syscall_effect syscall_effect(const struct syscall *call, uint64_t result);

#endif /* KTAPE_ANALYSIS_SYSCALLS_H */
