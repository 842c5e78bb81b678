// SPDX-License-Identifier: GPL-2.0-or-later
/* A debugger and ktape want the same step flag and the same instructions. */
#include <elf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <ktape/xtrace.h>

#include "arm64/subject.h"
#include "arm64/xtrace_reader.h"
#include "guest/harness.h"

#define BRK_0 0xd4200000

enum order {
	WAIT,
	TOGGLE,
	LEAVE,
};

struct shared {
	enum order order;
	long laps;
};

static struct shared *shared;

#define LOAD(field) __atomic_load_n(&shared->field, __ATOMIC_SEQ_CST)
#define STORE(field, value) __atomic_store_n(&shared->field, value, __ATOMIC_SEQ_CST)

/* A child that spins on CPU 1, and meets a hint when told to. */
static pid_t start_child(void)
{
	pid_t child;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	pin_to_cpu(0);
	child = fork();
	if (child)
		return child;
	pin_to_cpu(1);
	while (LOAD(order) != LEAVE) {
		if (LOAD(order) == TOGGLE) {
			toggle();
			STORE(order, WAIT);
		}
		STORE(laps, LOAD(laps) + 1);
	}
	toggle();
	_exit(0);
}

static void await_laps(void)
{
	for (const long laps = LOAD(laps); LOAD(laps) < laps + 20;)
		usleep(1000);
}

static int next_status(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

static bool stops_with(pid_t child, int signal)
{
	const int status = next_status(child);

	return WIFSTOPPED(status) && WSTOPSIG(status) == signal;
}

static uint64_t pc_of(pid_t child)
{
	struct user_regs_struct regs = {};
	struct iovec vector = { &regs, sizeof(regs) };

	ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &vector);
	return regs.pc;
}

static uint32_t site_word(pid_t child)
{
	uint32_t word = 0;
	const struct iovec local = { &word, sizeof(word) }, remote = { toggle, sizeof(word) };

	process_vm_readv(child, &local, 1, &remote, 1, 0);
	return word;
}

static void trace_child(struct __test_metadata *_metadata, pid_t child)
{
	ASSERT_SH(0, "ktape start s -o t --xtrace core --cpus 1 --pid %d", child);
	while (site_word(child) == KTAPE_HINT_9)
		usleep(10000);
}

TEST_F(guest, debugger_comes_steps_and_goes_during_a_capture)
{
	const pid_t child = start_child();
	struct xtrace trace;

	trace_child(_metadata, child);
	STORE(order, TOGGLE);
	for (int round = 0; round < 20; round++) {
		await_laps();
		ASSERT_EQ(0, ptrace(PTRACE_SEIZE, child, 0, 0));
		/* Attached but running: it must not stop for a step that was ours. */
		await_laps();
		ASSERT_EQ(0, ptrace(PTRACE_INTERRUPT, child, 0, 0));
		ASSERT_EQ(PTRACE_EVENT_STOP, next_status(child) >> 16);
		for (int step = 0; step < 10; step++) {
			const uint64_t pc = pc_of(child);

			ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, 0, 0));
			ASSERT_TRUE(stops_with(child, SIGTRAP));
			EXPECT_NE(pc, pc_of(child));
		}
		ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	}
	await_laps();
	STORE(order, LEAVE);
	EXPECT_EQ(0, next_status(child));
	ASSERT_SH(0, "ktape destroy s");
	EXPECT_MATCH(err, "cannot be recorded: a debugged task");
	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.hint9"));
	EXPECT_LT(20 * 20, trace.nr_instructions);
}

TEST_F(guest, debugger_steps_over_a_site_as_over_a_hint)
{
	const pid_t child = start_child();

	trace_child(_metadata, child);
	ASSERT_EQ(0, ptrace(PTRACE_ATTACH, child, 0, 0));
	ASSERT_TRUE(stops_with(child, SIGSTOP));
	STORE(order, TOGGLE);
	for (bool is_past = false; !is_past;) {
		is_past = pc_of(child) == (uintptr_t)toggle;
		ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, 0, 0));
		ASSERT_TRUE(stops_with(child, SIGTRAP));
	}
	EXPECT_EQ((uintptr_t)toggle + 4, pc_of(child));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	await_laps();
	STORE(order, LEAVE);
	EXPECT_EQ(0, next_status(child));
}

TEST_F(guest, module_stays_while_a_debugger_hides_its_breakpoint)
{
	const pid_t child = start_child();
	long saved;

	trace_child(_metadata, child);
	ASSERT_EQ(0, ptrace(PTRACE_ATTACH, child, 0, 0));
	ASSERT_TRUE(stops_with(child, SIGSTOP));
	saved = ptrace(PTRACE_PEEKTEXT, child, toggle, 0);
	ASSERT_EQ(0, ptrace(PTRACE_POKETEXT, child, toggle, (saved & ~0xffffffffL) | BRK_0));
	ASSERT_SH(0, "ktape destroy s && ! rmmod ktape");

	ASSERT_EQ(0, ptrace(PTRACE_POKETEXT, child, toggle, saved));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	STORE(order, TOGGLE);
	await_laps();
	ASSERT_SH(0, "timeout 60 sh -c 'until rmmod ktape; do sleep 0.2; done'");
	EXPECT_EQ(KTAPE_HINT_9, site_word(child));
	STORE(order, LEAVE);
	EXPECT_EQ(0, next_status(child));
	ASSERT_SH(0, "insmod /ktape.ko");
}

TEST_HARNESS_MAIN
