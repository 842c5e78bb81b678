// SPDX-License-Identifier: GPL-2.0-or-later
/* Programs with hints. Each exits with 0 if it saw what it would see untraced. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arm64/subject.h"
#include "guest/shell.h"

#define HINT_9 0xd503213fU

static void touch(const char *path)
{
	close(creat(path, 0600));
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static void await(const char *path)
{
	while (!exists(path))
		usleep(50000);
}

static int run_regions(char **args)
{
	while (*args)
		region(strtol(*args++, NULL, 0));
	return 0;
}

static int run_many_sites(char **args)
{
	many_sites();
	return 0;
}

static int run_library(char **args)
{
#ifndef NO_DLOPEN
	for (int i = 0; i < 2; i++) {
		void *library = dlopen(args[0], RTLD_NOW);

		if (!library)
			return 1;
		((void (*)(long))dlsym(library, "region"))(10 + i);
		dlclose(library);
	}
#endif
	return 0;
}

static int run_lookalikes(char **args)
{
	region(1);
	/* As some programs spell a hint. */
	asm volatile(".word 0xd503213f; movz xzr, #3; .word 0xd503213f");
	return sum_of_lookalikes() != 5 * HINT_9;
}

/* CPU 1 starts on its own, becomes the main core, and stops while CPU 0 goes on. */
static int run_both_hints(char **args)
{
	pin_to_cpu(1);
	HINT(13);
	MARK(1);
	pin_to_cpu(0);
	MARK(2);
	pin_to_cpu(1);
	HINT(9);
	MARK(3);
	HINT(13);
	MARK(4);
	pin_to_cpu(0);
	MARK(5);
	HINT(13);
	HINT(9);
	MARK(6);
	HINT(13);
	MARK(6);
	return 0;
}

static int run_nine_then_thirteen(char **args)
{
	getppid();
	HINT(9);
	getppid();
	getppid();
	HINT(13);
	getppid();
	return 0;
}

/* No hints. The pauses give triggers on the two calls the time to act. */
static int run_between_calls(char **args)
{
	MARK(1);
	getppid();
	usleep(500000);
	MARK(2);
	getpgid(0);
	usleep(500000);
	MARK(3);
	return 0;
}

static sigjmp_buf escape;
static siginfo_t caught;

static void catch_fault(int signal, siginfo_t *info, void *context)
{
	caught = *info;
	siglongjmp(escape, 1);
}

static void catch_faults(void)
{
	const struct sigaction action = { .sa_sigaction = catch_fault, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
}

static int run_signals(char **args)
{
	const struct sigaction action = { .sa_handler = marked_handler };
	const struct itimerval often = { { 0, 100000 }, { 0, 100000 } };
	int failures = 0;

	catch_faults();
	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGUSR1, &action, NULL);
	HINT(9);
	raise(SIGUSR1);
	if (!sigsetjmp(escape, 1))
		asm volatile("brk #1");
	failures += caught.si_signo != SIGTRAP || caught.si_code != TRAP_BRKPT;
	if (!sigsetjmp(escape, 1))
		((void (*)(void))16)();
	failures += caught.si_signo != SIGSEGV || caught.si_addr != (void *)16;

	setitimer(ITIMER_REAL, &often, NULL);
	failures += pause() != -1 || errno != EINTR;
	for (int i = 0; i < 10000; i++)
		MARK(1);
	HINT(9);
	return failures;
}

static pthread_barrier_t barrier;
static long counter;

static void *count_on(void *cpu)
{
	pin_to_cpu(!!cpu);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 1000; i++)
		increment(&counter);
	return NULL;
}

static int run_exclusives(char **args)
{
	long *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t thread;

	catch_faults();
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, count_on, &counter);
	HINT(9);
	count_on(NULL);
	pthread_join(thread, NULL);
	/* The load maps the shared zero page, so the store must copy it. */
	increment(page);
	mprotect(page, 4096, PROT_READ);
	if (!sigsetjmp(escape, 1))
		increment(page);
	HINT(9);
	return counter != 2000 || *page != 1 || caught.si_addr != page ||
	       caught.si_code != SEGV_ACCERR;
}

static int run_rseq(char **args)
{
	HINT(9);
	for (int i = 0; i < 10; i++)
		until_aborted((char *)__builtin_thread_pointer() + __rseq_offset);
	HINT(9);
	return 0;
}

/* Stopping and continuing makes the kernel restart the sleep with no handler in between. */
static int run_restart(char **args)
{
	const struct timespec time = { 2, 0 };
	const pid_t parent = getpid();
	int result;

	if (!fork()) {
		pin_to_cpu(1);
		await("sleeping");
		usleep(300000);
		kill(parent, SIGSTOP);
		usleep(100000);
		_exit(kill(parent, SIGCONT));
	}
	HINT(9);
	touch("sleeping");
	result = nanosleep(&time, NULL);
	HINT(9);
	return result;
}

static int run_watched(char **args)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT,
					.size = sizeof(attr),
					.bp_type = HW_BREAKPOINT_X,
					.bp_addr = (uintptr_t)probed,
					.bp_len = 4,
					.exclude_kernel = 1 };
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	uint64_t hits = 0;

	HINT(9);
	for (int i = 0; i < 500; i++)
		probed(i);
	HINT(9);
	probed(0);
	return read(fd, &hits, sizeof(hits)) < 0 || hits != 501;
}

static int run_probed(char **args)
{
	long value = 0;

	HINT(9);
	for (int i = 0; i < 50; i++) {
		value = probed(value);
		MARK(1);
	}
	HINT(9);
	return value != 50;
}

/* Prints the file offset of probed(). */
static int run_where_probed(char **args)
{
	return printf("%td\n", (const char *)probed - __ehdr_start) < 0;
}

/* Holds a capture open until the file "stop" exists, and meets its hints again after "again". */
static int run_hold(char **args)
{
	void *copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint32_t *data = copy + 64, word;
	int status = 0;
	pid_t child;

	memcpy(copy, toggle, 8);
	/* The same word as data, whatever ktape has made of it. */
	memcpy(data, (uint32_t[]){ 12345, *(uint32_t *)copy, 67890 }, 12);
	word = data[1];
	__builtin___clear_cache(copy, copy + 8);
	child = fork();
	if (child) {
		toggle();
		touch("started");
		await("stop");
		toggle();
	}
	await("again");
	region(1);
	((void (*)(void))copy)();
	if (!child)
		_exit(0);
	waitpid(child, &status, 0);
	status |= data[1] != word;
	touch(status ? "failed" : "survived");
	return status != 0;
}

/* Each generation meets a hint, forks and ends, until the file "stop" exists. */
static int run_dynasty(char **args)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (fork()) {
		int status, failures = 0;

		touch("started");
		while (wait(&status) > 0)
			failures += status != 0;
		touch(failures ? "failed" : "survived");
		return failures;
	}
	while (!exists("stop")) {
		if (fork())
			break;
		toggle();
	}
	_exit(0);
}

static int run_bystander(char **args)
{
	prctl(PR_SET_NAME, "by\tstander\n");
	while (!exists("stop")) {
		toggle();
		MARK(9);
		touch("seen");
		usleep(20000);
	}
	return 0;
}

static int run_when_told(char **args)
{
	await("go");
	return run_regions(args);
}

int main(int argc, char **argv)
{
	static const struct program programs[] = {
		{ "regions", run_regions },
		{ "many-sites", run_many_sites },
		{ "library", run_library },
		{ "lookalikes", run_lookalikes },
		{ "both-hints", run_both_hints },
		{ "nine-then-thirteen", run_nine_then_thirteen },
		{ "between-calls", run_between_calls },
		{ "signals", run_signals },
		{ "exclusives", run_exclusives },
		{ "rseq", run_rseq },
		{ "restart", run_restart },
		{ "watched", run_watched },
		{ "probed", run_probed },
		{ "where-probed", run_where_probed },
		{ "hold", run_hold },
		{ "dynasty", run_dynasty },
		{ "bystander", run_bystander },
		{ "when-told", run_when_told },
		{},
	};

	return run_program(programs, argv);
}
