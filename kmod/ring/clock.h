/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_CLOCK_H
#define KTAPE_CLOCK_H

#include <linux/ktime.h>
#include <linux/timex.h>

#include <ktape/uapi.h>

enum ktape_clock_source {
	KTAPE_SOURCE_COUNTER,
	KTAPE_SOURCE_BRIDGE, /* CLOCK_BOOTTIME in the counter's ticks, since a suspend can stop that */
	KTAPE_SOURCE_MONOTONIC,
	KTAPE_SOURCE_BOOT,
};

/* A session's clock. */
struct ktape_clock {
	enum ktape_clock_source source;
	u64 hz;
	u64 bridge_offset;
	s64 realtime_offset_ns;
	s64 monotonic_offset_ns;
};

void ktape_clock_init(struct ktape_clock *clock, enum ktape_clock_id id);
u64 ktape_clock_read_kernel(const struct ktape_clock *clock);
void ktape_clock_suspend(struct ktape_clock *clock);
void ktape_clock_resume(struct ktape_clock *clock);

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

static inline bool ktape_clock_is_counter(const struct ktape_clock *clock)
{
	return READ_ONCE(clock->source) == KTAPE_SOURCE_COUNTER;
}

static inline u64 ktape_clock_read(const struct ktape_clock *clock)
{
	return ktape_clock_is_counter(clock) ? ktape_counter_read() :
					       ktape_clock_read_kernel(clock);
}

#endif /* KTAPE_CLOCK_H */
