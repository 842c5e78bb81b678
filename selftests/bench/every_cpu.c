// SPDX-License-Identifier: GPL-2.0-or-later
/* On every CPU at once, makes a given number of system calls and some switches, between two hints. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define CALLS_PER_SLEEP 1000

static pthread_barrier_t everyone;
static long nr_calls;

static void meet_and_hint(long cpu)
{
	pthread_barrier_wait(&everyone);
	if (!cpu)
		asm volatile("hint #9");
	pthread_barrier_wait(&everyone);
}

static void *work(void *number)
{
	const long cpu = (long)number;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %ld", cpu);
	meet_and_hint(cpu);
	for (long i = 1; i <= nr_calls; i++) {
		getppid();
		if (i % CALLS_PER_SLEEP == 0)
			usleep(1);
	}
	meet_and_hint(cpu);
	return NULL;
}

int main(int argc, char **argv)
{
	const long nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	pthread_t thread;

	if (argc != 2)
		errx(2, "usage: every_cpu NUMBER_OF_CALLS");
	nr_calls = atol(argv[1]);
	pthread_barrier_init(&everyone, NULL, nr_cpus);
	for (long cpu = 1; cpu < nr_cpus; cpu++) {
		if (pthread_create(&thread, NULL, work, (void *)cpu))
			errx(1, "cannot start a thread");
	}
	work(NULL);
	return 0;
}
