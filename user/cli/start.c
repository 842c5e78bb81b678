// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape start: a session that stays in the kernel, with a ktaped to drain it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/commands.h"
#include "cli/setup.h"
#include "daemon/connect.h"

static int check_options(const struct options *options)
{
	if (options->command || options->follows || options->duration_ns || options->max_size)
		return fail("a command, -F, --duration and --max-size belong to 'ktape record'");
	if (options_use_hints(options) && !options->delivery.output && !options->is_flight)
		return fail("hints need the daemon, which finds them; give -o DIR, or --flight");
	return 0;
}

static int run_daemon(const char *name, const struct options *options)
{
	const struct delivery *delivery = &options->delivery;
	const char *arguments[NR_DELIVERY_OPTIONS + 4] = {};
	char words[NR_DELIVERY_OPTIONS][128];
	struct ktape_message message;
	size_t count = 0;
	int err;

	if (!delivery->output && !options_use_hints(options))
		return EXIT_SUCCESS;
	for (int i = 0; i < NR_DELIVERY_OPTIONS; i++) {
		const char *value = delivery->given[i];

		if (!value)
			continue;
		snprintf(words[i], sizeof(words[i]), "--%s%s%s",
			 delivery_option_name(OPTION_COMPRESS + i), *value ? "=" : "", value);
		arguments[count++] = words[i];
	}
	if (options->is_flight)
		arguments[count++] = "--flight";
	arguments[count++] = delivery->output ? "-o" : NULL;
	arguments[count] = delivery->output;
	err = ktape_session_deliver(name, arguments, &message);
	say_lines(&message);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int create(const char *name, struct options *options)
{
	int session, status;

	status = setup_check(options) ?: setup_session(options, name, options->pid, &session);
	if (status)
		return status;
	status = run_daemon(name, options) ?: setup_start(session);
	if (status)
		ktape_session_destroy(session);
	else if (!options->delivery.output && options->is_flight)
		say("'ktape snapshot %s -o DIR' saves what the buffers hold", name);
	else if (!options->delivery.output)
		say("nothing reads '%s' yet; 'ktaped -o DIR %s' saves its events", name, name);
	close(session);
	return status;
}

/* With no options, a name that exists means resuming. */
static int create_or_resume(const char *name, struct options *options, bool has_options)
{
	const int device = connect_device();
	int session, status;

	if (device < 0)
		return EXIT_FAILURE;
	session = has_options ? -ENOENT : ktape_session_open(device, name);
	close(device);
	if (session < 0)
		return create(name, options);
	status = setup_start(session);
	close(session);
	return status;
}

int cmd_start(int argc, char **argv)
{
	struct options options;
	int status = EXIT_USAGE;

	if (argc < 2 || argv[1][0] == '-') {
		say("start needs a name first: ktape start NAME -o DIR");
		return EXIT_USAGE;
	}
	if (!options_parse(&options, argc - 1, argv + 1) && !check_options(&options)) {
		options.persists = true;
		status = create_or_resume(argv[1], &options, argc > 2);
	}
	options_free(&options);
	return status;
}
