// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses a session's clock and ties it to the kernel's. */
#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>

#include "ring/clock.h"

static bool raw_clock = true;
module_param(raw_clock, bool, 0644);
MODULE_PARM_DESC(raw_clock, "Let new sessions use the CPU's counter where the kernel trusts it");

/* The counter's frequency, or 0 if the kernel itself does not rely on plain reads of it. */
static u64 counter_hz(void)
{
#if defined(CONFIG_ARM64)
#ifdef CONFIG_ARM_ARCH_TIMER_OOL_WORKAROUND
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct arch_timer_erratum_workaround *erratum =
			per_cpu(timer_unstable_counter_workaround, cpu);

		if (erratum && erratum->read_cntvct_el0)
			return 0;
	}
#endif
	return arch_timer_get_cntfrq();
#elif defined(CONFIG_X86)
	if (!boot_cpu_has(X86_FEATURE_CONSTANT_TSC) || check_tsc_unstable())
		return 0;
	return tsc_khz * 1000ULL;
#else
	return 0;
#endif
}

/* CLOCK_MONOTONIC minus @clock, from the reading that was disturbed least. */
static s64 monotonic_offset(const struct ktape_clock *clock)
{
	u64 best = U64_MAX;
	s64 offset = 0;
	int tries;

	for (tries = 0; tries < 8; tries++) {
		const u64 before = ktime_get_ns();
		const u64 ticks = ktape_counter_read();
		const u64 width = ktime_get_ns() - before;

		if (width < best) {
			best = width;
			offset = before + width / 2 -
				 mul_u64_u64_div_u64(ticks, NSEC_PER_SEC, clock->hz);
		}
	}
	return offset;
}

/* Firmware sometimes declares a wrong frequency. Allow 1% over two milliseconds. */
static bool counter_keeps_time(const struct ktape_clock *clock)
{
	const s64 first = monotonic_offset(clock);
	const u64 begin = ktime_get_ns();

	usleep_range(2000, 3000);
	return abs(monotonic_offset(clock) - first) * 100 < ktime_get_ns() - begin;
}

void ktape_clock_init(struct ktape_clock *clock, enum ktape_clock_id id)
{
	clock->hz = id == KTAPE_CLOCK_DEFAULT && READ_ONCE(raw_clock) ? counter_hz() : 0;
	if (clock->hz && counter_keeps_time(clock)) {
		clock->source = KTAPE_SOURCE_COUNTER;
		clock->monotonic_offset_ns = monotonic_offset(clock);
	} else if (id == KTAPE_CLOCK_MONOTONIC) {
		clock->source = KTAPE_SOURCE_MONOTONIC;
		clock->hz = NSEC_PER_SEC;
	} else {
		clock->source = KTAPE_SOURCE_BOOT;
		clock->hz = NSEC_PER_SEC;
		clock->monotonic_offset_ns = -ktime_mono_to_any(0, TK_OFFS_BOOT);
	}
	clock->realtime_offset_ns = ktime_mono_to_real(clock->monotonic_offset_ns);
}

static u64 boot_ticks(const struct ktape_clock *clock)
{
	const u64 ns = ktime_get_boot_fast_ns();

	return ns / NSEC_PER_SEC * clock->hz + ns % NSEC_PER_SEC * clock->hz / NSEC_PER_SEC;
}

/* Any context, NMI included. */
u64 ktape_clock_read_kernel(const struct ktape_clock *clock)
{
	/* Pairs with the release in ktape_clock_suspend(). */
	switch (smp_load_acquire(&clock->source)) {
	case KTAPE_SOURCE_MONOTONIC:
		return ktime_get_mono_fast_ns();
	case KTAPE_SOURCE_BOOT:
		return ktime_get_boot_fast_ns();
	default:
		return boot_ticks(clock) + READ_ONCE(clock->bridge_offset);
	}
}

/* What the bridge's offset would have to be for it to agree with the counter now. */
static u64 counter_lead(const struct ktape_clock *clock)
{
	unsigned long flags;
	u64 lead;

	local_irq_save(flags);
	lead = ktape_counter_read() - boot_ticks(clock);
	local_irq_restore(flags);
	return lead;
}

/* In a suspend, the counter may run on, stop, or start again from zero. */
void ktape_clock_suspend(struct ktape_clock *clock)
{
	if (clock->source != KTAPE_SOURCE_COUNTER)
		return;
	WRITE_ONCE(clock->bridge_offset, counter_lead(clock));
	/* Pairs with the acquire in ktape_clock_read_kernel(). The offset comes first. */
	smp_store_release(&clock->source, KTAPE_SOURCE_BRIDGE);
}

/* Goes back to the counter if that has run on, to within 100 microseconds. */
void ktape_clock_resume(struct ktape_clock *clock)
{
	if (clock->source == KTAPE_SOURCE_BRIDGE &&
	    abs((s64)(counter_lead(clock) - clock->bridge_offset)) < clock->hz / 10000)
		WRITE_ONCE(clock->source, KTAPE_SOURCE_COUNTER);
}
