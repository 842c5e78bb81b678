/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What kmod/port.h promises, in user space. Signal handlers stand in for interrupts. */
#ifndef KTAPE_USER_PORT_H
#define KTAPE_USER_PORT_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/cdefs.h>
#include <asm/byteorder.h>
#include <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;
typedef long local_t;

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define fallthrough __attribute__((__fallthrough__))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define round_up(x, unit) (((x) + (unit)-1) / (unit) * (unit))

#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
/* Each use says what it pairs with. */
#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
/* Likewise. */
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
/* Likewise. */
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define cmpxchg(p, old, new) __sync_val_compare_and_swap(p, old, new)
#define local_read(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define local_add(n, p) __atomic_fetch_add(p, n, __ATOMIC_RELAXED)

/* Like the kernel's: atomic against interrupts, and on x86 without a bus lock. */
static inline u64 cmpxchg_local(u64 *word, u64 old, u64 new)
{
#ifdef __x86_64__
	asm volatile("cmpxchgq %2, %1" : "+a"(old), "+m"(*word) : "r"(new) : "cc");
#else
	__atomic_compare_exchange_n(word, &old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
	return old;
}

static inline u64 mul_u64_u64_shr(u64 a, u64 b, unsigned int shift)
{
	return (__uint128_t)a * b >> shift;
}

static inline s64 sign_extend64(u64 value, int sign_bit)
{
	return (s64)(value << (63 - sign_bit)) >> (63 - sign_bit);
}

#endif /* KTAPE_USER_PORT_H */
