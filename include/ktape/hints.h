/* SPDX-License-Identifier: MIT */
/*
 * Marks a region for "ktape record --xtrace". Each mark is one instruction, which does
 * nothing in a program that is not traced. On other architectures than aarch64 there is none.
 */
#ifndef KTAPE_HINTS_H
#define KTAPE_HINTS_H

#ifdef __aarch64__
#define KTAPE_XTRACE_HINT(number) __asm__ __volatile__("hint #" #number : : : "memory")
#else
#define KTAPE_XTRACE_HINT(number) __asm__ __volatile__("" : : : "memory")
#endif

/* This thread or, in core mode, all cores. The two are one instruction, so regions do not nest. */
#define KTAPE_XTRACE_START() KTAPE_XTRACE_HINT(9)
#define KTAPE_XTRACE_STOP() KTAPE_XTRACE_HINT(9)

/* Only this core, in core mode. */
#define KTAPE_XTRACE_START_CORE() KTAPE_XTRACE_HINT(13)
#define KTAPE_XTRACE_STOP_CORE() KTAPE_XTRACE_HINT(13)

#endif /* KTAPE_HINTS_H */
