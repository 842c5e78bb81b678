// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/workload.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

static int refuse(const char *name, int error)
{
	say("cannot run '%s': %s; check the command's path and permissions", name, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int check_file(const char *path)
{
	struct stat st;

	if (stat(path, &st) || access(path, X_OK))
		return errno;
	return S_ISREG(st.st_mode) ? 0 : EACCES;
}

/* Looks as execvp() would, so that a mistyped command leaves no trace behind. Returns an errno. */
int workload_find(const char *name, char *path)
{
	const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
	int error = ENOENT;

	if (strchr(name, '/') || !*name) {
		snprintf(path, PATH_MAX, "%s", name);
		return check_file(path);
	}
	do {
		const int length = (int)strcspn(folders, ":");
		int result;

		snprintf(path, PATH_MAX, "%.*s/%s", length ?: 1, length ? folders : ".", name);
		result = check_file(path);
		if (!result)
			return 0;
		if (result == EACCES)
			error = result;
		folders += length;
	} while (*folders++);
	return error;
}

/*
 * Forks a child that waits to run @command. Call it before changing anything
 * that the child would inherit. On failure @workload->status is the exit status.
 */
int workload_prepare(struct workload *workload, char **command)
{
	char path[PATH_MAX];
	const int error = workload_find(command[0], path);
	sighandler_t on_child;
	int gate[2];
	char byte;

	*workload = (struct workload){ .status = error ? refuse(command[0], error) : EXIT_FAILURE };
	if (error)
		return -1;
	if (pipe2(gate, O_CLOEXEC))
		return fail("cannot make a pipe: %s", strerror(errno));
	/* Ignoring this signal would throw the exit status away. */
	on_child = signal(SIGCHLD, SIG_DFL);
	workload->pid = fork();
	if (workload->pid < 0)
		return fail("cannot fork: %s", strerror(errno));
	if (!workload->pid) {
		signal(SIGCHLD, on_child);
		close(gate[1]);
		if (read(gate[0], &byte, 1) != 1)
			_exit(EXIT_FAILURE);
		execvp(path, command);
		_exit(refuse(command[0], errno));
	}
	close(gate[0]);
	workload->gate = gate[1];
	workload->is_running = true;
	return 0;
}

void workload_start(struct workload *workload)
{
	if (write(workload->gate, "", 1) != 1)
		say("the command ended before it could start");
	close(workload->gate);
}

void workload_cancel(struct workload *workload)
{
	close(workload->gate);
	waitpid(workload->pid, NULL, 0);
	workload->is_running = false;
}

/* Notes the exit status, if there is one yet. */
void workload_check(struct workload *workload)
{
	int status;

	if (!workload->is_running || waitpid(workload->pid, &status, WNOHANG) <= 0)
		return;
	workload->is_running = false;
	workload->status =
		WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
