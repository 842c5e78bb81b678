// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape start: a session that stays in the kernel, with a ktaped to drain it. */
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/setup.h"
#include "daemon/connect.h"
#include "daemon/message.h"

static int check_options(const struct options *options)
{
	if (options->command || options->follows || options->duration_ns || options->max_size)
		return fail("a command, -F, --duration and --max-size belong to 'ktape record'");
	if (options_use_hints(options) && !options->output)
		return fail("hints need the daemon, which finds them; give -o DIR");
	return 0;
}

/* The one beside this program, or else the one on PATH. */
static const char *find_daemon(char *path, size_t size)
{
	const ssize_t length = readlink("/proc/self/exe", path, size - sizeof("ktaped"));
	char *slash = length > 0 ? memrchr(path, '/', length) : NULL;

	if (!slash)
		return "ktaped";
	memcpy(slash + 1, "ktaped", sizeof("ktaped"));
	return access(path, X_OK) ? "ktaped" : path;
}

/* Returns once the daemon is reading. If it cannot, it says why itself. */
static int run_daemon(const char *name, const char *output)
{
	const char *const argv[] = { "ktaped", "-o", output, "--", name, NULL };
	char path[PATH_MAX];
	int error, status;
	pid_t pid;

	error = posix_spawnp(&pid, find_daemon(path, sizeof(path)), NULL, NULL, (char *const *)argv,
			     environ);
	if (error)
		return fail("cannot run ktaped: %s; put it beside ktape, or on PATH",
			    strerror(error));
	return waitpid(pid, &status, 0) == pid && !status ? 0 : -1;
}

static int create(const char *name, const struct options *options)
{
	int session, err;

	if (setup_check(options))
		return -1;
	session = setup_session(options, name, options->pid, KTAPE_SESSION_PERSIST);
	if (session < 0)
		return -1;
	err = (options->output && run_daemon(name, options->output)) || setup_start(session);
	if (err)
		ktape_session_destroy(session);
	else if (!options->output)
		say("nothing reads '%s' yet; 'ktaped -o DIR %s' saves its events", name, name);
	close(session);
	return err;
}

/* With no options, a name that exists means resuming. */
static int create_or_resume(const char *name, const struct options *options, bool has_options)
{
	const int device = connect_device();
	int session, err;

	if (device < 0)
		return -1;
	session = has_options ? -ENOENT : ktape_session_open(device, name);
	close(device);
	if (session < 0)
		return create(name, options);
	err = setup_start(session);
	close(session);
	return err;
}

int cmd_start(int argc, char **argv)
{
	struct options options;
	int status = EXIT_USAGE;

	if (argc < 2 || argv[1][0] == '-') {
		say("start needs a name first: ktape start NAME -o DIR");
		return EXIT_USAGE;
	}
	if (!options_parse(&options, argc - 1, argv + 1) && !check_options(&options))
		status =
			create_or_resume(argv[1], &options, argc > 2) ? EXIT_FAILURE : EXIT_SUCCESS;
	free(options.events);
	return status;
}
