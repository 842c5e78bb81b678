/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A lock that costs one thread, its owner, no atomic operation. Others pay with a system call. */
#ifndef KTAPE_QEMU_OWN_LOCK_H
#define KTAPE_QEMU_OWN_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

struct own_lock {
	atomic_bool is_inside; /* the owner */
	atomic_bool is_seized;
};

/* Before any is used. Returns -1 after saying why not. */
int own_locks_prepare(void);
/* For one other thread at a time, or for the owner while it is outside. */
void own_lock_seize(struct own_lock *lock);
void own_lock_wait(struct own_lock *lock);

static inline void own_lock_return(struct own_lock *lock)
{
	atomic_store_explicit(&lock->is_seized, false, memory_order_release);
}

static inline void own_lock_enter(struct own_lock *lock)
{
	atomic_store_explicit(&lock->is_inside, true, memory_order_relaxed);
	/* own_lock_seize() makes this a full barrier when it matters. */
	atomic_signal_fence(memory_order_seq_cst);
	if (__builtin_expect(atomic_load_explicit(&lock->is_seized, memory_order_acquire), false))
		own_lock_wait(lock);
}

static inline void own_lock_leave(struct own_lock *lock)
{
	atomic_store_explicit(&lock->is_inside, false, memory_order_release);
}

#endif /* KTAPE_QEMU_OWN_LOCK_H */
