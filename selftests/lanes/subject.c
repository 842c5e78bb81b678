// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: lane_subject SCENE [COUNT]. Does what host/lanes_test knows to look for. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <ktape/event.h>
#include <ktape/ovni.h>

#include "base/array.h"

/* The compiler must leave each call as it is written. */
#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

#define expect(value, call) \
	((call) == (value) ? 0 : (fprintf(stderr, "not %s: %s\n", #value, #call), exit(1), 0))

#define STACK_SIZE (256 << 10)
#define PHASE 1
#define LEVEL 2

static long count;
static jmp_buf home;
static pthread_barrier_t barrier;

PROBED long lane_inner(long a, long b)
{
	return syscall(SYS_getppid) + a + b;
}

PROBED long lane_outer(long a, long b, long c, long d, long e, long f)
{
	return lane_inner(a, -b) + c + d + e + f + 1;
}

PROBED long lane_tail(long a)
{
	return lane_inner(a, 0);
}

PROBED void lane_jump(void)
{
	longjmp(home, 1);
}

PROBED long lane_nest(long depth, void (*innermost)(void))
{
	long (*again)(long depth, void (*innermost)(void)) = lane_nest;

	asm("" : "+r"(again)); /* or the compiler makes a loop of it */
	if (depth > 1)
		return again(depth - 1, innermost) + 1;
	innermost();
	return 1;
}

static void calls(void)
{
	for (long i = 0; i < count; i++)
		lane_outer(i, 2, 3, 4, 5, 6);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	expect(0, sched_setaffinity(0, sizeof(set), &set));
}

static void move_to_1(void)
{
	move_to(1);
}

static void nothing(void)
{
}

static void replace_program(void)
{
	execl("/proc/self/exe", "lane_subject", "calls", "1", NULL);
}

static void tricks(void)
{
	move_to(0);
	lane_tail(7);
	if (!setjmp(home))
		lane_jump();
	lane_inner(8, 0);
	lane_nest(1, move_to_1);
	ktape_mark("a mark");
	lane_nest(70, nothing);
	lane_nest(1, replace_program);
}

static void sleep_long(void)
{
	usleep(4400000);
}

static void long_call(void)
{
	lane_nest(1, sleep_long);
}

static void reads(void)
{
	char buffer[123];

	for (long i = 0; i < count; i++)
		expect(sizeof(buffer), read(STDIN_FILENO, buffer, sizeof(buffer)));
	expect(-1, close(-1));
}

static void *visit(void *meets_others)
{
	lane_inner(1, 2);
	if (meets_others)
		pthread_barrier_wait(&barrier);
	return NULL;
}

static pthread_t start(void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	expect(0, pthread_create(&thread, &attr, run, arg));
	return thread;
}

static void brief_threads(void)
{
	for (long i = 0; i < count; i++)
		pthread_join(start(visit, NULL), NULL);
}

static void crowd(void)
{
	pthread_t threads[count];

	pthread_barrier_init(&barrier, NULL, count);
	for (long i = 0; i < count; i++)
		threads[i] = start(visit, &barrier);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void all_threads(void)
{
	crowd();
	count *= 5;
	brief_threads();
}

static void marked_calls(void)
{
	for (long i = 0; i < count; i++) {
		ktape_ovni_push(PHASE, i + 1);
		lane_outer(i, 2, 3, 4, 5, 6);
		if (i % 16 == 0)
			usleep(1);
		ktape_ovni_pop(PHASE, i + 1);
	}
}

static void calls_unread(void)
{
	kill(getppid(), SIGSTOP);
	marked_calls();
	kill(getppid(), SIGCONT);
}

/* The recorder is this process's parent. It is stopped within a call, and catches up after it. */
static void flood(void)
{
	ktape_ovni_declare_stack(PHASE, "Phase");
	lane_nest(2, calls_unread);
	usleep(1000000);
	lane_tail(7);
}

static void *spin(void *cpu)
{
	move_to(!!cpu);
	ktape_ovni_push(PHASE, -1);
	lane_nest(2, marked_calls);
	ktape_ovni_pop(PHASE, -1);
	lane_tail(7);
	return NULL;
}

static void say_ready_and_spin(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		;
}

static void *wait_for_ever(void *unused)
{
	spin(NULL);
	pthread_barrier_wait(&barrier);
	lane_nest(1, (void (*)(void))(void *)pause);
	return NULL;
}

/* Leaves a thread that has died, one that sleeps in a call, and one that runs in a call on CPU 1. */
static void linger(void)
{
	raise(SIGSTOP);
	ktape_ovni_declare_stack(PHASE, "Phase");
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_join(start(visit, NULL), NULL);
	start(wait_for_ever, NULL);
	spin(&barrier);
	pthread_barrier_wait(&barrier);
	lane_nest(1, say_ready_and_spin);
}

static void busy_for(long ms)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	ms += now.tv_sec * 1000 + now.tv_nsec / 1000000 + 1;
	while (now.tv_sec * 1000 + now.tv_nsec / 1000000 < ms) {
		for (int i = 0; i < 50000; i++)
			asm volatile("");
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	}
}

/* Phase 1 runs on CPU 0, phase 2 sleeps, and phase 3 runs on CPU 1. */
static void schedule(void)
{
	ktape_ovni_declare_stack(PHASE, "Phase");
	for (int phase = 1; phase <= 3; phase++) {
		move_to(phase == 3);
		ktape_ovni_push(PHASE, phase);
		if (phase == 2)
			usleep(300000);
		else
			busy_for(100);
		ktape_ovni_pop(PHASE, phase);
	}
	pthread_join(start(visit, NULL), NULL);
}

/* Two of these share CPU 0. */
static void rival(void)
{
	const bool is_first = !mkfifo("/tmp/rivals", 0600);

	move_to(0);
	expect(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	expect(0, close(open("/tmp/rivals", is_first ? O_RDONLY : O_WRONLY)));
	for (long i = 0; i < count; i++)
		sched_yield();
}

static void *replace_from_thread(void *unused)
{
	lane_nest(1, replace_program);
	return NULL;
}

static void usurp(void)
{
	pthread_join(start(replace_from_thread, NULL), NULL);
}

static void stranger(void)
{
	expect(0, ktape_ovni_emit("OU[", NULL, 0));
	expect(0, setuid(1000));
	expect(-EPERM, ktape_ovni_require('Z', "zebra", "1.2.3"));
	expect(-EPERM, ktape_ovni_emit("Zab", NULL, 0));
}

static void own_events(void)
{
	static char big[20000];

	memset(big, 'x', sizeof(big));
	expect(0, ktape_ovni_declare_stack(PHASE, "Phase \"one\" \\ \xc3\xa9\xff\n"));
	expect(0, ktape_ovni_declare_single(LEVEL, "Level"));
	expect(0, ktape_ovni_declare_label(PHASE, 7, "solve"));
	expect(0, ktape_ovni_require('Z', "zebra", "1.2.3"));
	/* The session starts only now. */
	raise(SIGSTOP);
	expect(0, ktape_ovni_push(PHASE, 7));
	expect(0, ktape_ovni_set(LEVEL, -5));
	expect(0, ktape_ovni_emit("OU[", "ab", 2));
	expect(0, ktape_ovni_emit_jumbo("OU]", big, 1000));
	expect(0, ktape_mark("text\tof a mark"));
	expect(0, ktape_ovni_pop(PHASE, 7));

	/* Each of these counts as lost. */
	expect(0, ktape_ovni_pop(PHASE, 7));
	expect(0, ktape_ovni_emit_jumbo("OU]", big, sizeof(big)));
	expect(-EINVAL, ktape_ovni_set(PHASE, 1));
	expect(-EINVAL, ktape_ovni_push(LEVEL, 1));

	expect(-EEXIST, ktape_ovni_declare_single(PHASE, "Phase"));
	expect(-EINVAL, ktape_ovni_push(PHASE, 0));
	expect(-EINVAL, ktape_ovni_push(0, 1));
	expect(-ENOENT, ktape_ovni_push(3, 1));
	expect(-EINVAL, ktape_ovni_emit("OHe", NULL, 0));
	expect(-EINVAL, ktape_ovni_emit("KCO", NULL, 0));
	expect(-EINVAL, ktape_ovni_emit("OU[", "a", 1));
	expect(-ENOENT, ktape_ovni_emit("Yab", NULL, 0));
	expect(-EINVAL, ktape_ovni_require('X', "bad", "1.x"));
	expect(-EFAULT, ktape_ovni_emit_jumbo("OU]", NULL, 100));
	if (count)
		expect(0, ktape_ovni_emit("Zab", "0123456789abcdef", 16));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "calls", calls },	  { "tricks", tricks }, { "long", long_call },
		{ "reads", reads },	  { "crowd", crowd },	{ "threads", all_threads },
		{ "flood", flood },	  { "linger", linger }, { "schedule", schedule },
		{ "own", own_events },	  { "rival", rival },	{ "usurp", usurp },
		{ "stranger", stranger },
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].run();
			return 0;
		}
	}
	return 2;
}
