// SPDX-License-Identifier: GPL-2.0-or-later
/* The linker puts these around the C library's calls. A kill can also cut a write in half. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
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

/* A moment after each call, whose result this passes on. */
static long survive(long result)
{
	mortal_tick();
	return result;
}

__typeof__(write) __real_write, __wrap_write;
__typeof__(pwrite) __real_pwrite, __wrap_pwrite;
__typeof__(ftruncate) __real_ftruncate, __wrap_ftruncate;
__typeof__(unlinkat) __real_unlinkat, __wrap_unlinkat;
__typeof__(mkdirat) __real_mkdirat, __wrap_mkdirat;
__typeof__(renameat) __real_renameat, __wrap_renameat;
__typeof__(openat) __real_openat;

ssize_t __wrap_write(int fd, const void *data, size_t size)
{
	if (is_due()) {
		__real_write(fd, data, size / 2);
		raise(SIGKILL);
	}
	return survive(__real_write(fd, data, size));
}

ssize_t __wrap_pwrite(int fd, const void *data, size_t size, off_t at)
{
	if (is_due()) {
		__real_pwrite(fd, data, size < 4096 ? 0 : size / 2, at);
		raise(SIGKILL);
	}
	return survive(__real_pwrite(fd, data, size, at));
}

int __wrap_ftruncate(int fd, off_t size)
{
	mortal_tick();
	return (int)survive(__real_ftruncate(fd, size));
}

int __wrap_unlinkat(int dir, const char *name, int flags)
{
	mortal_tick();
	return (int)survive(__real_unlinkat(dir, name, flags));
}

int __wrap_mkdirat(int dir, const char *name, mode_t mode)
{
	mortal_tick();
	return (int)survive(__real_mkdirat(dir, name, mode));
}

int __wrap_openat(int dir, const char *name, int flags, mode_t mode)
{
	mortal_tick();
	return (int)survive(__real_openat(dir, name, flags, mode));
}

int __wrap_renameat(int dir, const char *from, int other, const char *to)
{
	mortal_tick();
	return (int)survive(__real_renameat(dir, from, other, to));
}
