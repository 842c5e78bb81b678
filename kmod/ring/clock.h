/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_CLOCK_H
#define KTAPE_CLOCK_H

#include <linux/timekeeping.h>
#include <linux/timex.h>

/* A session's clock: the CPU's raw counter if that can be trusted, or CLOCK_MONOTONIC. */
struct ktape_clock {
	bool raw;
	u64 hz;
	s64 realtime_offset_ns;
	s64 monotonic_offset_ns;
};

void ktape_clock_init(struct ktape_clock *clock);

/* No barrier orders this read: the ring keeps time from decreasing without one. */
static __always_inline u64 ktape_counter_read(void)
{
#if defined(CONFIG_ARM64)
	return read_sysreg(cntvct_el0);
#elif defined(CONFIG_X86)
	return rdtsc();
#else
	return get_cycles();
#endif
}

static inline u64 ktape_clock_read(const struct ktape_clock *clock)
{
	return clock->raw ? ktape_counter_read() : ktime_get_mono_fast_ns();
}

#endif /* KTAPE_CLOCK_H */
