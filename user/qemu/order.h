/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For TIME: the CPUs take turns at their memory instructions. @cpu is any pointer of its own. */
#ifndef KTAPE_QEMU_ORDER_H
#define KTAPE_QEMU_ORDER_H

#include <stdint.h>

void order_await_turn(const void *cpu);
/* Returns the instruction's TIME. */
uint64_t order_end_turn(const void *cpu);
/* The instruction has not run. It does nothing if the turn is not this CPU's. */
void order_pass(const void *cpu);

/* For a new capture. */
void order_restart(void);
/* Turns that were taken away from an instruction that then completed. */
uint64_t order_nr_doubtful(void);

#endif /* KTAPE_QEMU_ORDER_H */
