// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/cgroup.h"
#include "cli/setup.h"
#include "daemon/connect.h"
#include "daemon/output.h"

#define MAX_NAME_SUFFIX 1000
#define FIRST_WITH_LANES 5 /* of the versions 0.N */
#define COUNTER_CONTEXTS (~0ULL << KTAPE_CONTEXT_CYCLES)

static const char *hint_option(const struct options *options)
{
	return options->has_xtrace    ? "--xtrace" :
	       options->has_hint_gate ? "--trigger hint" :
					"a trigger on hints";
}

static int check_hints(const struct options *options)
{
	struct utsname machine;

	uname(&machine);
	if (options_use_hints(options) && strcmp(machine.machine, "aarch64"))
		return fail(
			"%s needs an aarch64 machine, and this one is %s; leave it out to record kernel events",
			hint_option(options), machine.machine);
	if (options_use_hints(options) && !options->command && !options->pid)
		return fail("%s needs a program to watch; give a COMMAND or --pid",
			    hint_option(options));
	return 0;
}

/* What can be refused without changing anything. */
int setup_check(struct options *options)
{
	const int device =
		check_hints(options) || xtrace_options_find_start(options) ? -1 : connect_device();
	int status = EXIT_SUCCESS;

	if (device < 0)
		return EXIT_FAILURE;
	for (unsigned int i = 0; !status && i < options->nr_channels; i++)
		status = selection_check(&options->channels[i].selection, device);
	for (unsigned int i = 0; !status && i < options->nr_triggers; i++)
		status = selection_check(&options->triggers[i].selection, device);
	close(device);
	if (!status && options->delivery.output && !delivery_is_remote(&options->delivery) &&
	    output_check(options->delivery.output,
			 !options->has_xtrace && !options->has_lanes && !options->delivery.rotates))
		return EXIT_FAILURE;
	return status;
}

static int refuse_hints(const struct options *options, int err)
{
	if (err == -EBUSY)
		return fail(
			"another session is using hints, or a debugged program still holds its marks; end that first ('ktape status' lists sessions)");
	return fail(
		"%s needs a kernel with CONFIG_DYNAMIC_FTRACE, CONFIG_FTRACE_SYSCALLS and kernel.ftrace_enabled=1, and no live patch on its signal code: %s",
		hint_option(options), strerror(-err));
}

static int refuse_session(const struct options *options, const struct ktape_session_attr *attr,
			  int err)
{
	switch (err) {
	case -EEXIST:
		return fail("session '%s' exists; choose another name, or 'ktape destroy' it",
			    attr->name);
	case -EINVAL:
		return fail("'%s' cannot name a session; use letters, digits, '_', '-' and '.'",
			    attr->name);
	case -EPERM:
		return fail(LOCKED_DOWN);
	case -ESRCH:
		return fail("there is no process %d; check --pid", attr->pid);
	case -ENXIO:
		return fail(
			"--cpus names a CPU that this machine lacks; see /sys/devices/system/cpu/present");
	default:
		if (options_use_hints(options) && (err == -EBUSY || err == -EOPNOTSUPP))
			return refuse_hints(options, err);
		return fail("cannot create a session: %s", strerror(-err));
	}
}

static int refuse_channel(int device, const struct options *options,
			  const struct ktape_channel_attr *attr, int err)
{
	const struct short_text size = format_size(attr->buffer_size);
	const unsigned int nr_buffers = attr->nr_threads ?: options->nr_cpus;
	struct ktape_info info;

	if (attr->flags & KTAPE_CHANNEL_STATE_DUMP)
		return fail(
			"cannot create the state dump's buffer: %s; --no-state-dump does without",
			err == -EDQUOT ? "it would pass " KTAPE_SYSFS "/memory_limit" :
					 strerror(-err));
	if (err == -ENOMEM)
		return fail(
			"there is not enough free memory for %u buffers of %s; lower --buffer-size, or select fewer %s",
			nr_buffers, size.text, attr->nr_threads ? "--threads" : "--cpus");
	if (err == -EDQUOT && !ktape_get_info(device, &info))
		return fail(
			"%u buffers of %s would pass ktape's memory limit of %s (%s in use); lower --buffer-size, or raise " KTAPE_SYSFS
			"/memory_limit",
			nr_buffers, size.text, format_size(info.memory_limit).text,
			format_size(info.memory_used).text);
	if (err == -EOPNOTSUPP && attr->contexts & COUNTER_CONTEXTS)
		return fail(
			"this machine lacks one of the counters in --context, as virtual ones often do; perf:cpu-clock, perf:page-faults and perf:context-switches need no hardware, only CONFIG_PERF_EVENTS");
	if (attr->format == KTAPE_FORMAT_XTRACE && (err == -EBUSY || err == -EOPNOTSUPP))
		return refuse_hints(options, err);
	if (attr->format == KTAPE_FORMAT_XTRACE && err == -ENOEXEC)
		return fail(
			"--start: the first instruction of '%s' is a breakpoint; choose another function",
			options->xtrace.symbol);
	if (ktape_format_has_lanes(attr->format) && (err == -EINVAL || err == -E2BIG) &&
	    !ktape_get_info(device, &info) && !info.version_major &&
	    info.version_minor < FIRST_WITH_LANES)
		return fail("the loaded module is too old for that --format; reload it");
	return fail("cannot create the channel '%s': %s", attr->name, strerror(-err));
}

static int add_channel(int device, int session, const struct options *options,
		       const struct channel_options *channel)
{
	struct ktape_channel_attr attr = channel->attr;
	const int id = ktape_channel_create(session, &attr);

	if (id < 0) {
		refuse_channel(device, options, &attr, id);
		return EXIT_FAILURE;
	}
	if (attr.format == KTAPE_FORMAT_CTF && !(attr.flags & KTAPE_CHANNEL_STATE_DUMP) &&
	    selection_is_empty(&channel->selection))
		say("channel '%s' has no events until 'ktape enable' gives it some", attr.name);
	/* No filter of calls applies to marks. */
	if (ktape_format_has_lanes(attr.format))
		ktape_channel_switch(session, id, "user:mark", true);
	return selection_enable(&channel->selection, session, id);
}

/* The name of a session that does not persist holds a process id, which namespaces reuse. */
static int create_named(int device, const struct options *options, struct ktape_session_attr *attr,
			const char *name)
{
	int session;

	if (strlen(name) >= sizeof(attr->name))
		return fail("a session's name has at most %zu characters", sizeof(attr->name) - 1);
	snprintf(attr->name, sizeof(attr->name), "%s", name);
	session = ktape_session_create(device, attr);
	for (int n = 2; session == -EEXIST && !options->persists && n <= MAX_NAME_SUFFIX; n++) {
		snprintf(attr->name, sizeof(attr->name), "%s-%d", name, n);
		session = ktape_session_create(device, attr);
	}
	return session < 0 ? refuse_session(options, attr, session) : session;
}

static int create(int device, const struct options *options, const char *name, pid_t pid)
{
	const bool follows = options->follows || options->pid;
	struct ktape_session_attr attr = {
		.flags = (options->persists ? KTAPE_SESSION_PERSIST : 0) |
			 (follows ? KTAPE_SESSION_FOLLOW : 0) |
			 (options->has_hint_gate ? KTAPE_SESSION_HINT_GATE : 0) |
			 (options->cgroup ? KTAPE_SESSION_CGROUP : 0),
		.pid = follows || options_use_hints(options) ? pid : 0,
		.cpus_size = options->cpus.count ? sizeof(options->cpus.bits) : 0,
		.cpus = (uintptr_t)options->cpus.bits,
		.clock = options->clock,
		.cgroup = options->cgroup ? cgroup_open(options->cgroup) : 0,
	};
	int session;

	if (attr.cgroup < 0)
		return -1;
	session = create_named(device, options, &attr, name);
	if (options->cgroup)
		close(attr.cgroup);
	return session;
}

/* Sets *@session to the file of a stopped one. @pid is the process that -F or hints refer to. */
int setup_session(const struct options *options, const char *name, pid_t pid, int *session)
{
	const int device = connect_device();
	int status;

	if (device < 0)
		return EXIT_FAILURE;
	*session = create(device, options, name, pid);
	status = *session < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	for (unsigned int i = 0; !status && i < options->nr_channels; i++)
		status = add_channel(device, *session, options, &options->channels[i]);
	for (unsigned int i = 0; !status && i < options->nr_triggers; i++)
		status = trigger_add(&options->triggers[i], *session);
	if (status && *session >= 0) {
		ktape_session_destroy(*session);
		close(*session);
	}
	close(device);
	return status;
}

int setup_start(int session)
{
	const int err = ktape_session_start(session);

	if (err == -EOPNOTSUPP)
		say("this kernel lacks a tracepoint for the chosen events; choose others with -e");
	else if (err == -EPERM)
		say(LOCKED_DOWN);
	else if (err)
		say("cannot start the session: %s", strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
