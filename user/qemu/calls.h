/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The system calls of a Linux guest. */
#ifndef KTAPE_QEMU_CALLS_H
#define KTAPE_QEMU_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#define TID_BITS 22

/* Writes the items of the SVC that is about to run at @pc. */
uint8_t *call_put_arguments(uint8_t *to, uint32_t tid, uint64_t pc);
/* Is that one the end of its thread? */
bool call_is_exit(void);
/* For a return from an exception: does the thread's call end there? */
bool call_returns_to(uint32_t tid, uint64_t pc);
/* While no CPU is being recorded. */
void calls_forget(void);

#endif /* KTAPE_QEMU_CALLS_H */
