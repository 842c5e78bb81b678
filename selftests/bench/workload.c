// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Produces a given number of events on one CPU, and prints how many nanoseconds that took.
 * As a SCHED_FIFO task it lets no consumer run meanwhile, so the figure excludes any drain.
 */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void call_getppid(long nr_pairs)
{
	while (nr_pairs--)
		getppid();
}

/* For a probe. */
static __attribute__((noipa)) long probed(long count)
{
	asm volatile("" : "+r"(count));
	return count;
}

static void call_probed(long nr_pairs)
{
	while (nr_pairs--)
		probed(nr_pairs);
}

/* An ignored signal goes no further than its tracepoint. */
static void send_signals(long count)
{
	const pid_t self = getpid();

	signal(SIGUSR1, SIG_IGN);
	while (count--)
		kill(self, SIGUSR1);
}

/* To a socket of its own, on loopback. */
static void send_datagrams(long count)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t size = sizeof(address);
	char byte = 0;

	if (bind(fd, &address, size) || getsockname(fd, &address, &size) ||
	    connect(fd, &address, size))
		err(1, "cannot make a socket");
	while (count--) {
		if (send(fd, &byte, 1, 0) != 1 || recv(fd, &byte, 1, 0) != 1)
			err(1, "cannot pass a datagram");
	}
}

/* Between two SCHED_FIFO tasks of one priority, each yield is exactly one switch. */
static void take_turns(const char *name, long nr_turns)
{
	prctl(PR_SET_NAME, name);
	while (nr_turns--)
		sched_yield();
}

static void *pong(void *nr_pairs)
{
	take_turns("pong", *(long *)nr_pairs);
	return NULL;
}

/*
 * Threads, because QEMU is slow to switch between address spaces. count.sh knows the workload's
 * switches by the threads' names.
 */
static void ping_pong(long nr_pairs)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, pong, &nr_pairs);
	if (errno)
		err(1, "cannot start a thread");
	take_turns("ping", nr_pairs);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	struct sched_param param = { .sched_priority = 1 };
	long nr_events = argc == 3 ? atol(argv[2]) : 0;
	long long start_ns;

	if (nr_events <= 0 || nr_events % 2)
		errx(2, "usage: workload NAME EVEN_NUMBER_OF_EVENTS");
	if (sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "cannot become a SCHED_FIFO task");

	start_ns = now_ns();
	if (!strcmp(argv[1], "getppid") || !strcmp(argv[1], "rejected") ||
	    !strcmp(argv[1], "raw_syscalls") || !strcmp(argv[1], "kernel_function"))
		call_getppid(nr_events / 2);
	else if (!strcmp(argv[1], "user_function"))
		call_probed(nr_events / 2);
	else if (!strcmp(argv[1], "sched_switch"))
		ping_pong(nr_events / 2);
	else if (!strcmp(argv[1], "signal_generate"))
		send_signals(nr_events);
	else if (!strcmp(argv[1], "net_dev_start_xmit"))
		send_datagrams(nr_events);
	else
		errx(2, "no workload '%s'; guest.sh lists them", argv[1]);
	printf("%lld\n", now_ns() - start_ns);
	return 0;
}
