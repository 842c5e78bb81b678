// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape receive: writes the traces that other machines send as frames. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/settle.h"
#include "receive/source.h"

#define EXIT_INCOMPLETE 3
#define DEFAULT_MEMORY (1ULL << 30)
#define MIN_MEMORY (16ULL << 20)

#define FORM "ktape receive SOURCE -o DIR"

struct request {
	struct address source;
	uint64_t baud;
	uint64_t memory;
};

static int take_option(struct request *request, struct receiver *receiver, int option)
{
	uint64_t ns;

	switch (option) {
	case 'o':
		receiver->folder = optarg;
		return 0;
	case 'a':
		receiver->takes_many = true;
		return 0;
	case 'i':
		if (!parse_duration(optarg, &ns))
			return fail("--idle '%s' is not a time; try 30s or 5m", optarg);
		receiver->idle_ns = MIN(ns, INT64_MAX);
		return 0;
	case 'b':
		return address_parse_baud(optarg, &request->baud);
	case 'm':
		if (!parse_size(optarg, &request->memory) || request->memory < MIN_MEMORY)
			return fail("--max-memory '%s' is not a size of 16M or more; try 4G",
				    optarg);
		return 0;
	default:
		return request->source.text ? fail("unexpected '%s'; the form is: " FORM, optarg) :
					      address_parse(&request->source, optarg);
	}
}

static int parse(int argc, char **argv, struct request *request, struct receiver *receiver)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "many", no_argument, NULL, 'a' },
		{ "idle", required_argument, NULL, 'i' },
		{ "baud", required_argument, NULL, 'b' },
		{ "max-memory", required_argument, NULL, 'm' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, "-:o:", options))) {
		if (option < 0 || take_option(request, receiver, option))
			return -1;
	}
	if (!request->source.text || !receiver->folder || !*receiver->folder)
		return fail("receive needs a source and a directory: " FORM);
	if (request->source.kind == ADDRESS_RELAYD)
		return fail("net:// is for lttng-relayd; use tcp:// here and at the sender");
	if (request->baud && request->source.kind != ADDRESS_SERIAL)
		return fail("--baud is for a serial device, such as /dev/ttyUSB0");
	if (request->source.kind == ADDRESS_STDIO && isatty(STDIN_FILENO))
		return fail("standard input is a terminal; pipe 'ktape record -o -' into this");
	return 0;
}

/* The kernel keeps this bound, whatever the senders make the writers of files allocate. */
static void limit_memory(uint64_t bytes)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit))
		return;
	limit.rlim_cur = MIN(limit.rlim_cur, bytes);
	setrlimit(RLIMIT_DATA, &limit);
}

/* Ctrl-C also reaches a sender at the other end of a pipe, which then has more to say. */
static int catch_signals(enum address_kind kind)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (kind == ADDRESS_STDIO)
		sigdelset(&set, SIGINT);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	return fd < 0 ? fail("cannot catch signals: %s", strerror(errno)) : fd;
}

int cmd_receive(int argc, char **argv)
{
	struct request request = { .memory = DEFAULT_MEMORY };
	struct receiver receiver = {};
	int stop, err;

	if (parse(argc, argv, &request, &receiver))
		return EXIT_USAGE;
	if ((!receiver.takes_many && output_check(receiver.folder, false)) ||
	    output_make_directories(receiver.folder))
		return EXIT_FAILURE;
	stop = catch_signals(request.source.kind);
	if (stop < 0)
		return EXIT_FAILURE;
	output_prepare_process();
	limit_memory(request.memory);
	err = source_read(&receiver, &request.source, request.baud, stop);

	close(stop);
	if (!err && !receiver.nr_finished && !receiver.takes_many)
		err = fail("no trace came from '%s'", request.source.text);
	if (settle_trace(receiver.folder) || err || receiver.has_failed)
		return EXIT_FAILURE;
	return receiver.is_incomplete ? EXIT_INCOMPLETE : EXIT_SUCCESS;
}
