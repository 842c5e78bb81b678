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

#include "base/message.h"
#include "daemon/connect.h"
#include "daemon/drain.h"
#include "daemon/handover.h"

static const char usage[] =
	"usage: ktaped [--foreground] [--flight] -o DIR [OPTIONS] SESSION\n"
	"       ktaped [--foreground] --take-over SESSION\n\n"
	"Writes SESSION's packets to DIR until it is destroyed, which SIGTERM and SIGINT\n"
	"also do. Goes into the background once it is ready. 'ktape start' runs it for you.\n\n"
	"With --flight it writes only the snapshots that triggers take, and the buffers at the\n"
	"end. Without -o, it then only finds the session's hints.\n\n"
	"With --take-over it goes on where a killed ktaped stopped, with that one's options.\n"
	"Any ktape command does this for you.\n\n" PLACE_HELP STORAGE_HELP DRAIN_HELP;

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

/* The second signal stops the waiting for another machine. Returns what drain_run() last did. */
static int run(struct drain *drain, int session, int signals)
{
	struct signalfd_siginfo info;
	int event;

	drain_watch(drain, signals);
	for (int nr_signals = 1; (event = drain_run(drain)) >= 0; nr_signals++) {
		if (read(signals, &info, sizeof(info)) > 0)
			drain_watch(drain, signals);
		ktape_session_destroy(session);
		if (nr_signals > 1)
			drain_give_up(drain);
	}
	return event;
}

static int serve(int session, struct drain_plan plan, struct handover *handover, int ready)
{
	const int signals = open_signals();
	struct drain *drain;
	bool has_failed;

	plan.handover = handover;
	drain = drain_create(session, &plan);
	if (drain && !ledger_is_resumed(handover->loop))
		handover_publish(handover, plan.name, plan.delivery, plan.is_flight);
	if (!drain || (ready >= 0 && detach(ready))) {
		handover_close(handover, false);
		return EXIT_FAILURE;
	}
	has_failed =
		run(drain, session, signals) == DRAIN_FAILED || drain_get_stats(drain).has_failed;
	has_failed |= drain_destroy(drain);
	handover_close(handover, true);
	return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int begin(const struct drain_plan *plan, int ready)
{
	const int session = connect_session(plan->name);
	struct handover handover;

	if (session < 0 || handover_begin(&handover, HANDOVER_ROOT, session, plan->delivery))
		return EXIT_FAILURE;
	return serve(session, *plan, &handover, ready);
}

/* A session that has been destroyed has no name, so ktape gives its file as standard input. */
static int take_over(const char *name, int ready)
{
	struct ktape_session_info info;
	const int session = ktape_session_get_info(STDIN_FILENO, &info) ?
				    connect_session(name) :
				    fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	struct delivery delivery = {};
	struct drain_plan plan = { .name = name, .delivery = &delivery };
	struct handover handover;
	const int ret =
		session < 0 ? -1 : handover_resume(&handover, HANDOVER_ROOT, session, &delivery);

	if (ret == HANDOVER_NOT_NEEDED)
		return ready >= 0 && detach(ready) ? EXIT_FAILURE : EXIT_SUCCESS;
	if (ret)
		return EXIT_FAILURE;
	plan.is_flight = handover.plan.is_flight;
	return serve(session, plan, &handover, ready);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "foreground", no_argument, NULL, 'f' },
		{ "flight", no_argument, NULL, 'F' },
		{ "take-over", no_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct delivery delivery = {};
	struct drain_plan plan = { .delivery = &delivery };
	bool is_foreground = false, takes_over = false;
	int option, ready = -1;

	while ((option = getopt_long(argc, argv, "o:fh", delivery_add_options(options), NULL)) !=
	       -1) {
		if (option == 'o' || option >= OPTION_COMPRESS) {
			if (delivery_set(&delivery, option, optarg))
				return EXIT_USAGE;
		} else if (option == 'f') {
			is_foreground = true;
		} else if (option == 'F') {
			plan.is_flight = true;
		} else if (option == 't') {
			takes_over = true;
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		}
	}
	if (takes_over == (delivery.output || plan.is_flight) || optind != argc - 1) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	plan.name = argv[optind];
	if (delivery_check(&delivery, plan.is_flight) || delivery_claim_stdout(&delivery))
		return EXIT_USAGE;
	if (!is_foreground) {
		ready = fork_and_wait();
		if (ready < 0)
			return EXIT_FAILURE;
	}
	return takes_over ? take_over(plan.name, ready) : begin(&plan, ready);
}
