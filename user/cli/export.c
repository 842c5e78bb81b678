// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape export: a trace in another tool's format. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "analysis/export.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "read/alloc.h"

enum format {
	CHAMPSIM,
	BBV
};

struct request {
	int format; /* or -1 */
	const char *path; /* or NULL for the standard output */
	struct export_options options;
};

struct sink {
	FILE *file;
	pid_t compressor; /* or 0 */
};

static int check(struct request *request)
{
	if (request->format < 0)
		return fail("export needs a format; add --to champsim or --to bbv");
	if (request->format != BBV && request->options.interval)
		return fail("--interval is for --to bbv; 'ktape slice' cuts a trace shorter");
	if (!request->path && request->format == CHAMPSIM && isatty(STDOUT_FILENO))
		return fail("ChampSim's records are not text; add -o FILE, or a pipe");
	if (!request->options.interval)
		request->options.interval = KTAPE_XTRACE_SNAPSHOT_INTERVAL;
	return 0;
}

static int parse(struct reading *reading, struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, OPTION_CAPTURE },
		{ "stream", required_argument, NULL, OPTION_STREAM },
		{ "to", required_argument, NULL, 't' },
		{ "output", required_argument, NULL, 'o' },
		{ "interval", required_argument, NULL, 'i' },
		{ "pid", required_argument, NULL, 'p' },
		{},
	};
	static const char *const formats[] = { [CHAMPSIM] = "champsim", [BBV] = "bbv", NULL };
	uint64_t *interval = &request->options.interval;
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:o:", options)) > 0) {
		if (option == 'o')
			request->path = strcmp(optarg, "-") ? optarg : NULL;
		if (option == 't')
			request->format = find_choice("--to", optarg, formats);
		if ((option == 't' && request->format < 0) ||
		    (option == 'p' && reading_pid(optarg, &request->options.pid)) ||
		    (option == 'i' && reading_count("--interval", optarg, interval)))
			return -1;
		if (option == 'i' && !*interval)
			return fail("--interval cannot be 0; try 1M");
	}
	return option ?: check(request);
}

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
static int open_sink(struct sink *sink, const char *path)
{
	const char *suffix;
	int fd;

	*sink = (struct sink){ .file = stdout };
	if (!path)
		return 0;
	if (strstr(path, XTRACE_INSTRUCTIONS_SUFFIX) || strstr(path, XTRACE_SNAPSHOTS_SUFFIX))
		return fail("'%s' is named like a file of a trace; give -o another", path);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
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

static int close_sink(const struct sink *sink, const char *path)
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

static int export(const struct xtrace_stream *stream, const struct request *request)
{
	struct export_totals totals;
	struct sink sink;

	if (open_sink(&sink, request->path))
		return -1;
	totals = (request->format == BBV ? export_bbv : export_champsim)(stream, &request->options,
									 sink.file);
	if (close_sink(&sink, request->path))
		return -1;
	if (!totals.nr_instructions)
		return fail("%s has no instructions%s; 'ktape stat' shows what the trace has",
			    stream->label, request->options.pid ? " of that process" : "");
	say("exported %" PRIu64 " instructions as %" PRIu64 " %s%s", totals.nr_instructions,
	    totals.nr_records, request->format == BBV ? "vector" : "record",
	    totals.nr_records == 1 ? "" : "s");
	return 0;
}

int cmd_export(int argc, char **argv)
{
	struct request request = { .format = -1 };
	const struct xtrace_stream *stream;
	struct reading reading = {};

	if (parse(&reading, &request, argc, argv) || reading_open(&reading))
		return EXIT_USAGE;
	stream = reading_only_stream(&reading);
	if (stream)
		return reading_close(&reading, export(stream, &request));
	xtrace_close(&reading.trace);
	return EXIT_USAGE;
}
