/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hints start and stop, and so which stream each CPU writes to. */
#ifndef KTAPE_QEMU_RULES_H
#define KTAPE_QEMU_RULES_H

#include "qemu/recorder.h"

extern struct recorder *recorders; /* by the CPUs' numbers */

/* These two return -1 after saying what went wrong. The second is for each CPU to call. */
int rules_open(uint32_t nr_cpus);
int rules_add_cpu(uint32_t cpu);
/* Ends any capture, and gives the summary. */
void rules_close(void);

/*
 * For the CPU itself to call, without its lock, if @insn is a hint or it needs the rules. Returns
 * true if that has started or stopped it.
 */
bool rules_apply(uint32_t cpu, union instruction insn);
bool rules_are_capturing(void);
/* Until all code has callbacks, a CPU starts only by its own hint. */
void rules_set_watched(bool is_watched);

#endif /* KTAPE_QEMU_RULES_H */
