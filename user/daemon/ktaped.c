// SPDX-License-Identifier: GPL-2.0-or-later
/* Drains a session that something else made, until that session is destroyed. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <ktape/ktape.h>

#include "daemon/connect.h"
#include "daemon/drain.h"
#include "daemon/message.h"

static const char usage[] =
	"usage: ktaped [--foreground] [--flight] -o DIR SESSION\n\n"
	"Writes SESSION's packets to DIR until it is destroyed, which SIGTERM and SIGINT\n"
	"also do. Goes into the background once it is ready. 'ktape start' runs it for you.\n\n"
	"With --flight it writes only the snapshots that triggers take, and the buffers at the\n"
	"end. Without -o, it then only finds the session's hints.\n";

/* The parent waits here, and exits with whether the child got ready. Returns the child's end. */
static int fork_and_wait(void)
{
	int ready[2];
	pid_t child;
	char byte;

	if (pipe2(ready, O_CLOEXEC))
		return fail("cannot make a pipe: %s", strerror(errno));
	child = fork();
	if (child < 0)
		return fail("cannot fork: %s", strerror(errno));
	if (child) {
		close(ready[1]);
		exit(read(ready[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	close(ready[0]);
	setsid();
	return ready[1];
}

static int detach(int ready)
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || chdir("/"))
		return fail("cannot go into the background: %s", strerror(errno));
	say_to_syslog();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	return write(ready, "", 1) == 1 ? close(ready) : -1;
}

static int open_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static struct drain *attach(int session, const char *path, bool is_flight)
{
	if (session < 0)
		return NULL;
	return is_flight ? drain_create_flight(session, path) :
			   drain_create(session, path, UINT64_MAX);
}

static int serve(const char *name, const char *path, bool is_flight, int ready)
{
	const int signals = open_signals();
	const int session = connect_session(name);
	struct drain *drain = attach(session, path, is_flight);
	bool has_failed;
	int event;

	if (!drain || (ready >= 0 && detach(ready)))
		return EXIT_FAILURE;
	drain_watch(drain, signals);
	while ((event = drain_run(drain)) >= 0)
		ktape_session_destroy(session);

	has_failed = event == DRAIN_FAILED || drain_get_stats(drain).has_failed;
	return drain_destroy(drain) || has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "foreground", no_argument, NULL, 'f' },
		{ "flight", no_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	bool is_foreground = false, is_flight = false;
	const char *path = NULL;
	int option, ready;

	while ((option = getopt_long(argc, argv, "o:fh", options, NULL)) != -1) {
		if (option == 'o') {
			path = optarg;
		} else if (option == 'f') {
			is_foreground = true;
		} else if (option == 'F') {
			is_flight = true;
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		}
	}
	if ((!path && !is_flight) || optind != argc - 1) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	if (is_foreground)
		return serve(argv[optind], path, is_flight, -1);
	ready = fork_and_wait();
	return ready < 0 ? EXIT_FAILURE : serve(argv[optind], path, is_flight, ready);
}
