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

void ktape_clock_init(struct ktape_clock *clock)
{
	clock->hz = READ_ONCE(raw_clock) ? counter_hz() : 0;
	clock->raw = clock->hz && counter_keeps_time(clock);
	if (!clock->raw)
		clock->hz = NSEC_PER_SEC;
	clock->monotonic_offset_ns = clock->raw ? monotonic_offset(clock) : 0;
	clock->realtime_offset_ns = ktime_mono_to_real(clock->monotonic_offset_ns);
}
