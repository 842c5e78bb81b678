/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file that becomes readable at an interval. */
#ifndef KTAPE_TIMER_H
#define KTAPE_TIMER_H

#include <stdint.h>

/* Returns -1 after saying why. */
int timer_open(uint64_t interval_ns);
int timer_restart(int timer, uint64_t interval_ns);
/* Returns how many intervals have ended since the last call. */
uint64_t timer_take(int timer);

#endif /* KTAPE_TIMER_H */
