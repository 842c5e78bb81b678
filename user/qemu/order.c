// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A CPU whose access faults keeps its turn until its next instruction. Before that, QEMU may
 * hold it until all others have stopped, and so one that waits in vain takes the turn.
 */
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>

#include "qemu/order.h"
#include "wire/link.h"

#define SPINS 200
#define PATIENCE_NS 250000000

static const void *_Atomic holder;
static _Atomic uint64_t next_time, nr_doubtful;

static bool hand_over(const void *from, const void *to)
{
	return holder == from && atomic_compare_exchange_strong(&holder, &from, to);
}

void order_await_turn(const void *cpu)
{
	uint64_t seen = 0;
	int64_t since = 0;

	for (uint64_t tries = 0; !hand_over(NULL, cpu); tries++) {
		if (tries < SPINS)
			continue;
		sched_yield();
		if (!since || seen != next_time) {
			since = monotonic_ns();
			seen = next_time;
		} else if (monotonic_ns() - since > PATIENCE_NS && hand_over(holder, cpu)) {
			return;
		}
	}
}

uint64_t order_end_turn(const void *cpu)
{
	const uint64_t time = next_time++;

	if (!hand_over(cpu, NULL))
		nr_doubtful++;
	return time;
}

void order_pass(const void *cpu)
{
	hand_over(cpu, NULL);
}

void order_restart(void)
{
	next_time = 0;
}

uint64_t order_nr_doubtful(void)
{
	return nr_doubtful;
}
