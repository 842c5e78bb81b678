// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <regex.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/shell.h"

#define SCRATCH "/tmp/scratch"

char *out, *err;

static void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		abort();
	}
}

int run_program(const struct program *programs, char **argv)
{
	for (; argv[1] && programs->name; programs++) {
		if (!strcmp(argv[1], programs->name))
			return programs->run(argv + 2);
	}
	return 2;
}

/* With a NUL after it. A missing file is empty. */
char *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	size_t length = 0, capacity = 0;
	char *data = NULL;

	do {
		capacity = 2 * capacity + 4096;
		data = realloc(data, capacity + 1);
		require(!!data, "realloc");
		length += file ? fread(data + length, 1, capacity - length, file) : 0;
	} while (length == capacity);
	data[length] = '\0';
	if (size)
		*size = length;
	if (file)
		fclose(file);
	return data;
}

static const char *capture_path(pid_t pid, int fd)
{
	static char path[64];

	snprintf(path, sizeof(path), "/tmp/.capture-%d-%d", pid, fd);
	return path;
}

static pid_t start(const char *format, va_list args)
{
	char *command;
	pid_t pid;

	require(vasprintf(&command, format, args) >= 0, "vasprintf");
	pid = fork();
	require(pid >= 0, "fork");
	if (!pid) {
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(open(capture_path(getpid(), fd), O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
			     fd);
		signal(SIGINT, SIG_DFL);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	free(command);
	return pid;
}

#define START(format)                          \
	({                                     \
		va_list args;                  \
		pid_t started;                 \
                                               \
		va_start(args, format);        \
		started = start(format, args); \
		va_end(args);                  \
		started;                       \
	})

/* Returns the status as a shell gives it, and sets @out and @err. */
int sh_wait(pid_t pid)
{
	int status;

	require(waitpid(pid, &status, 0) == pid, "waitpid");
	free(out);
	free(err);
	out = read_file(capture_path(pid, STDOUT_FILENO), NULL);
	err = read_file(capture_path(pid, STDERR_FILENO), NULL);
	unlink(capture_path(pid, STDOUT_FILENO));
	unlink(capture_path(pid, STDERR_FILENO));
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

pid_t sh_start(const char *format, ...)
{
	return START(format);
}

int sh(const char *format, ...)
{
	return sh_wait(START(format));
}

/* The number that a command prints, or -1. */
int64_t sh_number(const char *format, ...)
{
	return sh_wait(START(format)) ? -1 : number_after(out, "");
}

/* How many lines match an extended regular expression. */
int64_t count_matches(const char *text, const char *pattern)
{
	int64_t count = 0;
	regex_t regex;

	require(!regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), pattern);
	while (*text) {
		const char *end = strchrnul(text, '\n');
		regmatch_t line = { 0, (regoff_t)(end - text) };

		count += !regexec(&regex, text, 1, &line, REG_STARTEND);
		text = end + !!*end;
	}
	regfree(&regex);
	return count;
}

/* Or -1. */
int64_t number_after(const char *text, const char *prefix)
{
	const char *at = strstr(text, prefix);
	int64_t number;
	char *end;

	if (!at)
		return -1;
	number = strtoll(at + strlen(prefix), &end, 10);
	return end == at + strlen(prefix) ? -1 : number;
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(!sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

#define DESTROY_SESSIONS \
	"for name in $(ls /sys/kernel/ktape/sessions); do ktape destroy $name; done"

/* The harness can skip the teardown after a failed assertion. */
void enter_scratch(void)
{
	require(!sh(DESTROY_SESSIONS "; rm -rf " SCRATCH " && mkdir " SCRATCH) && !chdir(SCRATCH),
		SCRATCH);
}

/* One test's failure must not leave a session for the next. */
void leave_scratch(void)
{
	sh(DESTROY_SESSIONS);
}
