// SPDX-License-Identifier: GPL-2.0-or-later
/* The numbers and flags are aarch64's whatever the host is, so its headers are of no use. */
#include "analysis/syscalls.h"
#include "base/array.h"

#define MAX_PAGE_SIZE (64 << 10)
#define ARG(n) (-1 - (n))

enum {
	NR_IO_SETUP = 0,
	NR_EXIT = 93,
	NR_EXIT_GROUP = 94,
	NR_FUTEX = 98,
	NR_RT_SIGRETURN = 139,
	NR_SHMAT = 196,
	NR_MUNMAP = 215,
	NR_CLONE = 220,
	NR_EXECVE = 221,
	NR_MMAP = 222,
	NR_MADVISE = 233,
	NR_EXECVEAT = 281,
	NR_IO_URING_ENTER = 426,
	NR_CLONE3 = 435,
};

enum {
	A64_MAP_SHARED = 0x1,
	A64_PROT_WRITE = 0x2,
	A64_CLONE_VM = 0x100,
	A64_CLONE_VFORK = 0x4000,
	A64_FUTEX_COMMAND = 0x7f,
	/* A bit for each of WAIT, WAKE, REQUEUE, CMP_REQUEUE, WAIT_BITSET and WAKE_BITSET. */
	A64_FUTEX_READERS = 0x61b,
};

/* Any call that is not here may change anything. */
static const struct known_call {
	uint16_t number;
	uint16_t pointer; /* the argument */
	int16_t size; /* in bytes, or ARG() */
	bool waits;
} known_calls[] = {
	{ 17, 0, ARG(1), false }, /* getcwd */
	{ 23, 0, 0, false }, /* dup */
	{ 24, 0, 0, false }, /* dup3 */
	{ 25, 2, 32, true }, /* fcntl */
	{ 35, 0, 0, false }, /* unlinkat */
	{ 48, 0, 0, false }, /* faccessat */
	{ 56, 0, 0, false }, /* openat */
	{ 57, 0, 0, false }, /* close */
	{ 59, 0, 8, false }, /* pipe2 */
	{ 61, 1, ARG(2), false }, /* getdents64 */
	{ 62, 0, 0, false }, /* lseek */
	{ 63, 1, ARG(2), true }, /* read */
	{ 64, 0, 0, false }, /* write */
	{ 66, 0, 0, false }, /* writev */
	{ 67, 1, ARG(2), false }, /* pread64 */
	{ 68, 0, 0, false }, /* pwrite64 */
	{ 78, 2, ARG(3), false }, /* readlinkat */
	{ 79, 2, 128, false }, /* newfstatat */
	{ 80, 1, 128, false }, /* fstat */
	{ 82, 0, 0, false }, /* fsync */
	{ 83, 0, 0, false }, /* fdatasync */
	{ 96, 0, 0, false }, /* set_tid_address */
	{ 99, 0, 0, false }, /* set_robust_list */
	{ 101, 1, 16, true }, /* nanosleep */
	{ 113, 1, 16, false }, /* clock_gettime */
	{ 115, 3, 16, true }, /* clock_nanosleep */
	{ 124, 0, 0, true }, /* sched_yield */
	{ 134, 2, 32, false }, /* rt_sigaction */
	{ 135, 2, 8, false }, /* rt_sigprocmask */
	{ 172, 0, 0, false }, /* getpid */
	{ 173, 0, 0, false }, /* getppid */
	{ 174, 0, 0, false }, /* getuid */
	{ 175, 0, 0, false }, /* geteuid */
	{ 176, 0, 0, false }, /* getgid */
	{ 177, 0, 0, false }, /* getegid */
	{ 178, 0, 0, false }, /* gettid */
	{ 206, 0, 0, true }, /* sendto */
	{ 226, 0, 0, false }, /* mprotect */
	{ 261, 3, 16, false }, /* prlimit64 */
	{ 278, 0, ARG(1), false }, /* getrandom */
	{ 291, 4, 256, false }, /* statx */
};

static struct syscall_effect look_up(const struct syscall *call)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(known_calls); i++) {
		const struct known_call *known = &known_calls[i];

		if (known->number == call->number)
			return (struct syscall_effect){
				.address = call->args[known->pointer],
				.size = known->size < 0 ? call->args[ARG(known->size)] :
							  (uint64_t)known->size,
				.waits = known->waits,
			};
	}
	return (struct syscall_effect){ .size = SYSCALL_ANY_SIZE, .waits = true };
}

static struct syscall_effect of_pages(uint64_t address, uint64_t size)
{
	return (struct syscall_effect){
		.address = address,
		.size = size ? ((size - 1) | (MAX_PAGE_SIZE - 1)) + (size < INT64_MAX) : 0
	};
}

struct syscall_effect syscall_effect(const struct syscall *call, uint64_t result)
{
	struct syscall_effect effect = look_up(call);
	const uint64_t *args = call->args, futex_command = args[1] & A64_FUTEX_COMMAND;

	switch (call->number) {
	case NR_FUTEX:
		if (futex_command < 32 && A64_FUTEX_READERS >> futex_command & 1)
			effect.size = 0;
		else
			effect.lets_others_write = true;
		break;
	case NR_MUNMAP:
	case NR_MADVISE:
		return of_pages(args[0], args[1]);
	case NR_MMAP:
		effect = of_pages(result ?: args[0], args[1]);
		effect.lets_others_write = args[3] & A64_MAP_SHARED && args[2] & A64_PROT_WRITE;
		effect.maps_shared = args[3] & A64_MAP_SHARED;
		break;
	case NR_IO_SETUP:
	case NR_SHMAT:
	case NR_IO_URING_ENTER:
		effect.lets_others_write = true;
		break;
	case NR_CLONE:
		effect.starts_thread = args[0] & A64_CLONE_VM && !(args[0] & A64_CLONE_VFORK);
		break;
	case NR_CLONE3:
		effect.starts_thread = true;
		break;
	case NR_RT_SIGRETURN:
	case NR_EXECVE:
	case NR_EXECVEAT:
		effect.sets_registers = true;
		break;
	case NR_EXIT:
	case NR_EXIT_GROUP:
		effect.ends_thread = true;
		break;
	}
	return effect;
}
