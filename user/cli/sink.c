// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/sink.h"
#include "daemon/output.h"
#include "read/xtrace_files.h"

/* Returns the descriptor that feeds @program, and closes @fd, which it writes to. */
static int start_compressor(struct sink *sink, const char *program, int fd)
{
	char *const argv[] = { (char *)program, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC)) {
		close(fd);
		return fail("cannot make a pipe: %s", strerror(errno));
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
	error = posix_spawnp(&sink->compressor, program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	close(fd);
	signal(SIGPIPE, SIG_IGN);
	if (!error)
		return ends[1];
	close(ends[1]);
	return fail("cannot run %s: %s; install it, or give -o a name without its suffix", program,
		    strerror(error));
}

/* ChampSim tells a file's compression by its name. */
int sink_open(struct sink *sink, const char *path)
{
	const char *suffix;
	int fd;

	*sink = (struct sink){ .file = stdout };
	if (!path)
		return 0;
	if (strstr(path, XTRACE_INSTRUCTIONS_SUFFIX) || strstr(path, XTRACE_SNAPSHOTS_SUFFIX))
		return fail("'%s' is named like a file of a trace; give -o another", path);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, OUTPUT_FILE_MODE);
	if (fd < 0)
		return fail("cannot create '%s': %s; give -o another file", path, strerror(errno));
	suffix = strrchr(path, '.') ?: "";
	if (!strcmp(suffix, ".gz") || !strcmp(suffix, ".xz"))
		fd = start_compressor(sink, suffix[1] == 'g' ? "gzip" : "xz", fd);
	if (fd < 0)
		return -1;
	sink->file = or_exit(fdopen(fd, "w"));
	return 0;
}

int sink_close(const struct sink *sink, const char *path)
{
	bool has_failed = ferror(sink->file);
	int status = 0, error;

	if (!path)
		return fflush(stdout) || has_failed ? -1 : 0;
	has_failed |= !!fclose(sink->file);
	error = errno;
	if (sink->compressor && (waitpid(sink->compressor, &status, 0) < 0 || status))
		return fail("could not compress '%s'; give -o another file", path);
	return has_failed ?
		       fail("cannot write '%s': %s; give -o another file", path, strerror(error)) :
		       0;
}

int sink_write(struct walk *walk, const char *path, void (*write)(struct walk *walk, FILE *file))
{
	struct sink sink;

	if (path && trace_set_has_path(&walk->set, path))
		return fail("'%s' would be a part of the trace; give -o a file outside it", path);
	if (sink_open(&sink, path))
		return -1;
	write(walk, sink.file);
	walk_say_gaps(walk);
	return sink_close(&sink, path);
}
