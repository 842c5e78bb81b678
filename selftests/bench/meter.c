// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A clock that counts the instructions of useful work in a one-CPU --icount guest.
 *
 * There a nanosecond is an instruction, except that the clock jumps when the CPU idles. A spinner
 * that runs in place of the idle task prevents the jumps, and the clock leaves its time out.
 * What remains is every other task, kernel threads included.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long long clock_ns(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		err(1, "cannot read a clock");
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void set_policy(pid_t pid, int policy, int priority)
{
	struct sched_param param = { .sched_priority = priority };

	if (sched_setscheduler(pid, policy, &param))
		err(1, "cannot set the scheduling policy");
}

static void spin(void)
{
	set_policy(0, SCHED_IDLE, 0);
	for (;;)
		;
}

static void print_work(pid_t spinner)
{
	clockid_t spun;

	if (clock_getcpuclockid(spinner, &spun))
		errx(1, "process %d, the spinner, is gone", spinner);
	/* The spinner must not run between the two readings. */
	set_policy(0, SCHED_FIFO, 1);
	printf("%lld\n", clock_ns(CLOCK_MONOTONIC) - clock_ns(spun));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "spin"))
		spin();
	else if (argc == 3 && !strcmp(argv[1], "read"))
		print_work(atoi(argv[2]));
	else if (argc == 3 && !strcmp(argv[1], "boost"))
		set_policy(atoi(argv[2]), SCHED_FIFO, 2); /* above the workload */
	else
		errx(2, "usage: meter spin | meter read SPINNER_PID | meter boost PID");
	return 0;
}
