// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: STEPS=N ptrace_step COMMAND...
 * The least that a tracer does with ptrace: for each step, it reads the registers and
 * the opcode. It decodes and writes nothing, and reports the count as ktape does.
 */
#include <elf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* libc's start has exclusive loops, which never end under ptrace. */
#define HEAD_START_US 5000

static void step(pid_t child)
{
	struct user_regs_struct regs;
	struct iovec vector = { &regs, sizeof(regs) };

	if (waitpid(child, NULL, 0) != child ||
	    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &vector))
		err(1, "the command has ended too soon");
	ptrace(PTRACE_PEEKTEXT, child, regs.pc, NULL);
	ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
}

int main(int argc, char **argv)
{
	const long count = atol(getenv("STEPS") ?: "0");
	const pid_t child = argc > 1 ? fork() : -1;
	int status = 0;

	if (child < 0)
		errx(2, "usage: STEPS=N ptrace_step COMMAND...");
	if (!child) {
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	usleep(HEAD_START_US);
	ptrace(PTRACE_ATTACH, child, NULL, NULL);
	for (long i = 0; i < count; i++)
		step(child);
	waitpid(child, NULL, 0);
	ptrace(PTRACE_DETACH, child, NULL, NULL);
	waitpid(child, &status, 0);
	fprintf(stderr, "recorded %ld instructions, 0 bytes, 100.00%% stepped\n", count);
	return !WIFEXITED(status) || WEXITSTATUS(status);
}
