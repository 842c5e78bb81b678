// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/message.h"
#include "qemu/own_lock.h"

int own_locks_prepare(void)
{
	if (!syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0))
		return 0;
	return fail("the plugin needs membarrier(): %s; allow it in the sandbox", strerror(errno));
}

void own_lock_seize(struct own_lock *lock)
{
	lock->is_seized = true;
	syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	while (lock->is_inside)
		sched_yield();
}

__attribute__((cold, noinline)) void own_lock_wait(struct own_lock *lock)
{
	do {
		lock->is_inside = false;
		while (lock->is_seized)
			sched_yield();
		lock->is_inside = true;
	} while (lock->is_seized);
}
