// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/message.h"
#include "base/timer.h"
#include "base/units.h"

int timer_restart(int timer, uint64_t interval_ns)
{
	const struct timespec interval = { (time_t)(interval_ns / NSEC_PER_SEC),
					   (long)(interval_ns % NSEC_PER_SEC) };

	return timerfd_settime(timer, 0, &(struct itimerspec){ interval, interval }, NULL);
}

int timer_open(uint64_t interval_ns)
{
	const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	if (timer < 0 || timer_restart(timer, interval_ns))
		return fail("cannot set a timer: %s", strerror(errno));
	return timer;
}

uint64_t timer_take(int timer)
{
	uint64_t count;

	return read(timer, &count, sizeof(count)) == sizeof(count) ? count : 0;
}
