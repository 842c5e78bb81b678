// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape record: one session that lives and dies with this process, which drains it too. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/timer.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/settle.h"
#include "cli/setup.h"
#include "cli/workload.h"

#define PROGRESS_INTERVAL_NS 250000000

struct recording {
	const struct options *options;
	struct workload workload;
	struct drain *drain;
	int session;
	int signals;
	int target; /* readable when the --pid process has ended */
	int progress; /* a timer, only if a terminal shows it */
	uint64_t ticks;
	int nr_interrupts;
};

static int check_options(const struct options *options)
{
	if (!options->delivery.output)
		return fail("record needs a directory for the trace: -o DIR");
	if (options->follows && !options->command)
		return fail("-F follows a command; give one after --, or use --pid");
	if (options->follows && options->pid)
		return fail("-F and --pid each choose what to follow; give one of them");
	return 0;
}

static int open_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD };
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&signals, numbers[i]);
	/* Respect nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int open_target(pid_t pid)
{
	const int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd >= 0)
		return fd;
	if (errno == ESRCH)
		return fail("there is no process %d; check --pid", pid);
	return fail("cannot watch process %d: %s; --pid takes a process, not one of its threads",
		    pid, strerror(errno));
}

static int watch_timer(struct drain *drain, uint64_t interval_ns)
{
	const int timer = timer_open(interval_ns);

	if (timer >= 0)
		drain_watch(drain, timer);
	return timer;
}

/* Returns true if the recording should end. */
static bool take_signal(struct recording *recording)
{
	struct workload *workload = &recording->workload;
	struct signalfd_siginfo info;

	if (read(recording->signals, &info, sizeof(info)) != sizeof(info))
		return false;
	if (info.ssi_signo == SIGCHLD) {
		workload_check(workload);
		return workload->pid && !workload->is_running;
	}
	/* The terminal signals the command itself. */
	if (workload->is_running && info.ssi_code != SI_KERNEL)
		kill(workload->pid, (int)info.ssi_signo);
	recording->nr_interrupts++;
	return true;
}

static void show_progress(struct recording *recording)
{
	const struct totals totals = report_get_totals(recording->session);
	const struct drain_stats stats = drain_get_stats(recording->drain);

	recording->ticks += timer_take(recording->progress);
	/* Neither scribble on another job's terminal, nor be stopped for it. */
	if (tcgetpgrp(STDERR_FILENO) < 0 || tcgetpgrp(STDERR_FILENO) == getpgrp())
		report_progress(&totals, &stats,
				(double)recording->ticks * PROGRESS_INTERVAL_NS / NSEC_PER_SEC);
}

static int watch_everything(struct recording *recording)
{
	const struct options *options = recording->options;

	drain_watch(recording->drain, recording->signals);
	if (options->pid)
		drain_watch(recording->drain, recording->target);
	if (options->duration_ns && watch_timer(recording->drain, options->duration_ns) < 0)
		return -1;
	if (isatty(STDERR_FILENO))
		recording->progress = watch_timer(recording->drain, PROGRESS_INTERVAL_NS);
	return 0;
}

/* Returns an exit status. */
static int begin(struct recording *recording)
{
	const struct options *options = recording->options;
	char name[KTAPE_NAME_SIZE];
	int status;

	recording->signals = open_signals();
	if (recording->signals < 0) {
		say("cannot catch signals: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	recording->target = options->pid ? open_target(options->pid) : 0;
	if (recording->target < 0)
		return EXIT_FAILURE;

	snprintf(name, sizeof(name), "record-%d", getpid());
	status = setup_session(options, name, options->pid ?: recording->workload.pid,
			       &recording->session);
	if (status)
		return status;
	recording->drain =
		drain_create(recording->session,
			     &(struct drain_plan){ name, &options->delivery, options->max_size,
						   options->is_flight, NULL });
	if (!recording->drain || setup_start(recording->session) || watch_everything(recording))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static int drain_to_the_end(struct recording *recording)
{
	struct drain *drain = recording->drain;
	struct drain_stats stats;
	struct totals totals;
	int fd, err;

	while ((fd = drain_run(drain)) >= 0) {
		bool should_end = true;

		if (fd == recording->progress) {
			show_progress(recording);
			should_end = false;
			drain_watch(drain, fd);
		} else if (fd == recording->signals) {
			should_end = take_signal(recording);
			drain_watch(drain, fd);
		}
		if (recording->nr_interrupts > 1)
			drain_give_up(drain);
		if (should_end)
			ktape_session_destroy(recording->session);
	}

	stats = drain_get_stats(drain);
	totals = report_get_totals(recording->session);
	err = drain_destroy(drain);
	report_summary(recording->session, &totals, &stats, recording->options->delivery.output);
	close(recording->session);
	return err || stats.has_failed || fd == DRAIN_FAILED ? -1 : 0;
}

/* The command outlives the recording if it wants to. A second Ctrl-C leaves it running. */
static void wait_for_command(struct recording *recording)
{
	struct workload *workload = &recording->workload;

	workload_check(workload);
	if (workload->is_running && !recording->nr_interrupts)
		say("the trace is complete; waiting for '%s' to end",
		    recording->options->command[0]);
	while (workload->is_running && recording->nr_interrupts < 2)
		take_signal(recording);
}

static int record(struct options *options)
{
	struct recording recording = { .options = options, .progress = -1 };
	struct workload *workload = &recording.workload;
	int status, err;

	status = setup_check(options);
	if (status)
		return status;
	if (delivery_claim_stdout(&options->delivery))
		return EXIT_FAILURE;
	if (options->command && workload_prepare(workload, options->command))
		return workload->status;
	status = begin(&recording);
	if (status) {
		if (options->command)
			workload_cancel(workload);
		return status;
	}
	if (options->command)
		workload_start(workload);
	err = drain_to_the_end(&recording);
	if (!delivery_is_remote(&options->delivery))
		err |= settle_trace(options->delivery.output);
	if (options->command)
		wait_for_command(&recording);
	return workload->status ?: err ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_record(int argc, char **argv)
{
	struct options options;
	int status = EXIT_USAGE;

	if (!options_parse(&options, argc, argv) && !check_options(&options))
		status = record(&options);
	options_free(&options);
	return status;
}
