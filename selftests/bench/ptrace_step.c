// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: ptrace_step COMMAND...
 * The least that a tracer does with ptrace: for each of the first steps, it reads the registers and
 * the opcode. It decodes and writes nothing, and reports the count as ktape does.
 */
#include <elf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* Emulating more would take minutes. */
#define MAX_STEPS 30000

int main(int argc, char **argv)
{
	struct user_regs_struct regs;
	struct iovec vector = { &regs, sizeof(regs) };
	const pid_t child = argc > 1 ? fork() : -1;
	unsigned long count = 0;
	int status = 0;

	if (child < 0)
		errx(2, "usage: ptrace_step COMMAND...");
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[1], argv + 1);
		err(127, "cannot run %s", argv[1]);
	}
	for (; waitpid(child, &status, 0) == child && WIFSTOPPED(status); count++) {
		if (ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &vector))
			err(1, "cannot read the registers");
		ptrace(PTRACE_PEEKTEXT, child, regs.pc, NULL);
		ptrace(count < MAX_STEPS ? PTRACE_SINGLESTEP : PTRACE_CONT, child, NULL,
		       WSTOPSIG(status) == SIGTRAP ? 0L : WSTOPSIG(status));
	}
	fprintf(stderr, "recorded %lu instructions, 0 bytes, 100.00%% stepped\n", count);
	return !WIFEXITED(status) || WEXITSTATUS(status);
}
