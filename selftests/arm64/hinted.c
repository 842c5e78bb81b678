// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: hinted COMMAND...   Runs a program that has no hints of its own between two. */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int status = 0, error;
	pid_t child;

	if (argc < 2)
		return 2;
	asm volatile("hint #9" ::: "memory");
	error = posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ);
	if (!error)
		waitpid(child, &status, 0);
	asm volatile("hint #9" ::: "memory");
	if (error)
		return 127;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
