// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An event's time lies between its workload's own readings of the same clock.
 *
 * With a program's name as its first argument, this is that workload. It calls getppid(),
 * and prints a line for each call: every clock's reading before the call and after it.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <time.h>

#include <ktape/ctf.h>

#include "guest/harness.h"

#define NSEC_PER_SEC 1000000000ULL
#define REACH (1ULL << KTAPE_CTF_TIME_BITS)
#define WAKE_ALARM "/sys/class/rtc/rtc0/wakealarm"

enum clock {
	COUNTER,
	MONOTONIC,
	BOOT,
	WALL,
	NR_CLOCKS
};

struct mark {
	uint64_t before[NR_CLOCKS], after[NR_CLOCKS];
};

static uint64_t read_counter(void)
{
#ifdef __aarch64__
	uint64_t ticks;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return __builtin_ia32_rdtsc();
#endif
}

static uint64_t read_clock(enum clock clock)
{
	static const clockid_t ids[] = {
		[MONOTONIC] = CLOCK_MONOTONIC, [BOOT] = CLOCK_BOOTTIME, [WALL] = CLOCK_REALTIME
	};
	struct timespec now;

	if (clock == COUNTER)
		return read_counter();
	clock_gettime(ids[clock], &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Returns @clock's reading before the call. */
static uint64_t mark(enum clock clock)
{
	struct mark mark;

	for (int i = 0; i < NR_CLOCKS; i++)
		mark.before[i] = read_clock(i);
	syscall(SYS_getppid);
	for (int i = 0; i < NR_CLOCKS; i++)
		mark.after[i] = read_clock(i);
	for (int i = 0; i < NR_CLOCKS; i++)
		printf("%" PRIu64 " %" PRIu64 "%c", mark.before[i], mark.after[i],
		       i < NR_CLOCKS - 1 ? ' ' : '\n');
	return mark.before[clock];
}

static uint64_t mark_at(enum clock clock, uint64_t time)
{
	while (read_clock(clock) < time)
		;
	return mark(clock);
}

/* The clock that trace t says it has. */
static enum clock clock_of_trace(void)
{
	char *metadata = read_file("t/metadata", NULL);
	enum clock clock = NR_CLOCKS;

	if (strstr(metadata, "description = \"the CPU's counter\""))
		clock = COUNTER;
	else if (strstr(metadata, "description = \"CLOCK_MONOTONIC\""))
		clock = MONOTONIC;
	else if (strstr(metadata, "description = \"CLOCK_BOOTTIME\""))
		clock = BOOT;
	free(metadata);
	return clock;
}

/* Leaves gaps on both sides of each multiple of the short timestamp's reach. */
static int idle(char **args)
{
	const enum clock clock = clock_of_trace();
	uint64_t latest;

	if (clock == NR_CLOCKS)
		return 1;
	pin_to_cpu(1);
	latest = mark(clock);
	for (uint64_t gap = REACH; gap <= 4 * REACH; gap += REACH) {
		latest = mark_at(clock, latest + gap);
		for (uint64_t step = REACH / 4; step > REACH / 2048; step /= 4) {
			latest = mark_at(clock, latest + gap - step);
			latest = mark_at(clock, latest + gap + step);
		}
		/* A short gap, across the moment when the low bits start again. */
		latest = mark_at(clock, (latest | (REACH - 1)) + 1 - REACH / 8);
		latest = mark_at(clock, latest + REACH / 4);
	}
	usleep(100000);
	mark(clock);
	return 0;
}

static bool write_file(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	const bool has_written = write(fd, text, strlen(text)) > 0;

	close(fd);
	return has_written;
}

static int64_t time_asleep(void)
{
	return read_clock(BOOT) - read_clock(MONOTONIC);
}

/*
 * Tries again if the alarm rings too early: before the sleep, which the kernel then
 * refuses, or before a deep one has stopped CLOCK_MONOTONIC for half a second.
 */
static bool sleep_until_alarm(bool is_deep)
{
	static const char *const alarms[] = { "+3", "+6", "+12", "+24" };
	const int64_t enough = time_asleep() + NSEC_PER_SEC / 2;
	bool has_slept = false;

	for (size_t i = 0; i < ARRAY_SIZE(alarms) && !has_slept; i++) {
		char *count = read_file("/sys/power/wakeup_count", NULL);

		has_slept = write_file("/sys/power/wakeup_count", count) &&
			    write_file(WAKE_ALARM, "0") && write_file(WAKE_ALARM, alarms[i]) &&
			    write_file("/sys/power/state", "mem") &&
			    (!is_deep || time_asleep() > enough);
		free(count);
	}
	return has_slept;
}

static void mark_on_each_cpu(void)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		pin_to_cpu(cpu);
		mark(WALL);
	}
}

/* For selftests/host/suspend_test. Each argument is a word of /sys/power/mem_sleep. */
static int suspend(char **args)
{
	mark_on_each_cpu();
	for (; *args; args++) {
		if (!write_file("/sys/power/mem_sleep", *args) ||
		    !sleep_until_alarm(!strcmp(*args, "deep"))) {
			perror(*args);
			return 1;
		}
		mark_on_each_cpu();
	}
	return 0;
}

static void check_gaps(struct __test_metadata *_metadata, const char *options)
{
	int nr_marks = 0, nr_long = 0;
	uint64_t previous = 0;
	char *marks, *at, *line;
	enum clock clock;

	ASSERT_SH(
		0,
		"ktape record -o t -F --no-state-dump -e sys_enter_getppid %s -- clock_test idle >marks",
		options);
	clock = clock_of_trace();
	ASSERT_CLEAN_CTF("--clock-cycles t");
	marks = read_file("marks", NULL);
	ASSERT_EQ(count_matches(marks, "."), count_matches(out, "^\\[.* sys_getppid:"));

	for (line = out, at = marks; *line; line = strchr(line, '\n') + 1, nr_marks++) {
		const uint64_t time = strtoull(line + 1, NULL, 10);
		struct mark mark;

		for (int i = 0; i < NR_CLOCKS; i++) {
			mark.before[i] = strtoull(at, &at, 10);
			mark.after[i] = strtoull(at, &at, 10);
		}
		ASSERT_LE(mark.before[clock], time);
		ASSERT_GE(mark.after[clock], time);
		nr_long += previous && time - previous >= REACH;
		previous = time;
	}
	EXPECT_LT(50, nr_marks);
	EXPECT_LT(30, nr_long);
	free(marks);
}

TEST_F(guest, idle_stream_keeps_the_default_clock)
{
	check_gaps(_metadata, "");
#ifdef __aarch64__
	EXPECT_EQ(COUNTER, clock_of_trace());
#endif
}

/* With a context, an event takes another way to its header. */
TEST_F(guest, idle_stream_keeps_the_monotonic_clock)
{
	check_gaps(_metadata, "--clock monotonic --context tid");
	EXPECT_EQ(MONOTONIC, clock_of_trace());
}

TEST_F(guest, idle_stream_keeps_the_boot_clock)
{
	check_gaps(_metadata, "--clock boot");
	EXPECT_EQ(BOOT, clock_of_trace());
}

int main(int argc, char **argv)
{
	static const struct program programs[] = { { "idle", idle }, { "suspend", suspend }, {} };

	if (argc > 1 && argv[1][0] != '-')
		return run_program(programs, argv);
	return test_harness_run(argc, argv);
}
