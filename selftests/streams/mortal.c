// SPDX-License-Identifier: GPL-2.0-or-later
/* The linker puts these around the C library's calls. A kill can also cut a write in half. */
#include <signal.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "streams/mortal.h"

static long moments_left;

/* Most lives are short, but some must be long enough to get past their own start. */
void mortal_arm(unsigned int seed)
{
	long most;

	srandom(seed);
	most = 16L << random() % 6;
	__atomic_store_n(&moments_left, 1 + random() % most, __ATOMIC_RELAXED);
}

static bool is_due(void)
{
	return !__atomic_sub_fetch(&moments_left, 1, __ATOMIC_RELAXED);
}

void mortal_tick(void)
{
	if (is_due())
		raise(SIGKILL);
}

#define MORTAL(type, name, parameters, before, ...)  \
	type __real_##name parameters;               \
	type __wrap_##name parameters                \
	{                                            \
		type result;                         \
                                                     \
		if (is_due()) {                      \
			before;                      \
			raise(SIGKILL);              \
		}                                    \
		result = __real_##name(__VA_ARGS__); \
		mortal_tick();                       \
		return result;                       \
	}

MORTAL(ssize_t, write, (int fd, const void *data, size_t size), __real_write(fd, data, size / 2),
       fd, data, size)
MORTAL(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at),
       __real_pwrite(fd, data, size < 4096 ? 0 : size / 2, at), fd, data, size, at)
MORTAL(int, ftruncate, (int fd, off_t size), , fd, size)
MORTAL(int, unlinkat, (int dir, const char *name, int flags), , dir, name, flags)
MORTAL(int, mkdirat, (int dir, const char *name, mode_t mode), , dir, name, mode)
MORTAL(int, openat, (int dir, const char *name, int flags, mode_t mode), , dir, name, flags, mode)
MORTAL(int, renameat, (int dir, const char *from, int other, const char *to), , dir, from, other,
       to)
