// SPDX-License-Identifier: GPL-2.0-or-later
/* Gets a session delivered, by a ktaped. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/save.h"
#include "lib/words.h"

#define DAEMON "ktaped"
#define CHECK_INTERVAL_MS 10
#define MAX_ARGUMENTS 32

/* The one beside this program, or else the one on PATH. */
static const char *find_daemon(char *path, size_t size)
{
	const ssize_t length = readlink("/proc/self/exe", path, size - sizeof(DAEMON));
	char *slash = length > 0 ? memrchr(path, '/', length) : NULL;

	if (!slash)
		return DAEMON;
	memcpy(slash + 1, DAEMON, sizeof(DAEMON));
	return access(path, X_OK) ? DAEMON : path;
}

/* The daemon outlives the caller, and so must not hold the caller's files open. */
static int spawn_daemon(const char *const *argv, int input, int errors, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	char path[PATH_MAX];
	int error;

	error = posix_spawn_file_actions_init(&actions);
	if (error)
		return -error;
	error = posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	if (!error && input >= 0)
		error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!error)
		error = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	if (!error)
		error = posix_spawnp(pid, find_daemon(path, sizeof(path)), &actions, NULL,
				     (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -error;
}

/* Until the daemon has failed or gone into the background. Closes @errors. */
static void collect_words(int errors, struct ktape_message *message)
{
	static const char prefix[] = DAEMON ": ";
	FILE *file = fdopen(errors, "r");
	char *line = NULL;
	size_t size;

	if (!file) {
		close(errors);
		return;
	}
	while (getline(&line, &size, file) > 0) {
		const char *text =
			line + (strncmp(line, prefix, strlen(prefix)) ? 0 : strlen(prefix));

		ktape_words_add_line(message, "%.*s", (int)strcspn(text, "\n"), text);
	}
	free(line);
	fclose(file);
}

/* For a caller that ignores SIGCHLD or reaps children elsewhere, which hides the exit status. */
static bool has_reader(const char *name)
{
	const int device = ktape_open();
	const int session = device < 0 ? device : ktape_session_open(device, name);
	struct ktape_session_info info = {};

	if (session >= 0) {
		ktape_session_get_info(session, &info);
		close(session);
	}
	if (device >= 0)
		close(device);
	return info.reader;
}

static int run_daemon(const char *const *argv, int input, const char *name,
		      struct ktape_message *message)
{
	int errors[2], status, err;
	pid_t pid = 0;

	ktape_words_clear(message);
	if (pipe2(errors, O_CLOEXEC)) {
		err = -errno;
		return ktape_refuse(message, err, "cannot make a pipe: %s", strerror(-err));
	}
	err = spawn_daemon(argv, input, errors[1], &pid);
	close(errors[1]);
	if (err) {
		close(errors[0]);
		return ktape_refuse(message, err,
				    "cannot run " DAEMON
				    ": %s; put it beside this program, or on PATH",
				    strerror(-err));
	}
	collect_words(errors[0], message);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? !status : has_reader(name))
		return 0;
	if (message && !message->text[0])
		ktape_words_add(message, DAEMON " ended before it was ready");
	return -EIO;
}

int ktape_session_deliver(const char *name, const char *const *arguments,
			  struct ktape_message *message)
{
	const char *argv[MAX_ARGUMENTS + 4] = { DAEMON };
	size_t count = 1;

	for (; *arguments; arguments++) {
		if (count > MAX_ARGUMENTS) {
			ktape_words_clear(message);
			return ktape_refuse(message, -E2BIG, DAEMON " takes at most %d arguments",
					    MAX_ARGUMENTS);
		}
		argv[count++] = *arguments;
	}
	argv[count++] = "--";
	argv[count] = name;
	return run_daemon(argv, -1, name, message);
}

int ktape_session_hand_over(int session, const char *name, struct ktape_message *message)
{
	return run_daemon((const char *[]){ DAEMON, "--take-over", "--", name, NULL }, session,
			  name, message);
}

int ktape_session_save(const char *name, const char *directory, struct ktape_message *message)
{
	return ktape_session_deliver(name, (const char *[]){ "-o", directory, NULL }, message);
}

int ktape_session_watch(const char *name, const char *directory, struct ktape_message *message)
{
	const char *const arguments[] = { "--flight", directory ? "-o" : NULL, directory, NULL };

	return ktape_session_deliver(name, arguments, message);
}

static uint64_t count_unread(int session)
{
	struct ktape_channel_info channel;
	uint64_t unread = 0;

	for (uint32_t id = 0; !ktape_channel_get_info(session, id, &channel); id++)
		unread += channel.written - channel.read - channel.overwritten;
	return unread;
}

int ktape_session_wait(int session, unsigned int patience_ms)
{
	uint64_t last_unread = 0, idle_ms = 0;

	for (;;) {
		struct ktape_session_info info;
		const int err = ktape_session_get_info(session, &info);
		const uint64_t unread = count_unread(session);

		if (err || !info.reader || info.state == KTAPE_STATE_RUNNING)
			return err;
		if (info.state == KTAPE_STATE_STOPPED &&
		    (!unread || info.status & KTAPE_STATUS_WATCHED))
			return 0;
		idle_ms = unread == last_unread ? idle_ms + CHECK_INTERVAL_MS : 0;
		if (idle_ms > patience_ms)
			return -ETIMEDOUT;
		last_unread = unread;
		usleep(CHECK_INTERVAL_MS * 1000);
	}
}
