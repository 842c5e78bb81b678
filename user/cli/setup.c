// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/nearest.h"
#include "cli/setup.h"
#include "daemon/connect.h"
#include "daemon/message.h"
#include "daemon/output.h"

static const char *hint_option(const struct options *options)
{
	return options->has_xtrace ? "--xtrace" : "--trigger hint";
}

/* What can be refused without changing anything. */
int setup_check(const struct options *options)
{
	struct utsname machine;
	int device;

	uname(&machine);
	if (options_use_hints(options) && strcmp(machine.machine, "aarch64"))
		return fail(
			"%s needs an aarch64 machine, and this one is %s; leave it out to record kernel events",
			hint_option(options), machine.machine);
	if (options_use_hints(options) && !options->command && !options->pid)
		return fail("%s needs a program whose hints count; give a COMMAND or --pid",
			    hint_option(options));
	device = connect_device();
	if (device < 0)
		return -1;
	close(device);
	return options->output ? output_check(options->output, !options->has_xtrace) : 0;
}

static int refuse_hints(const struct options *options, int err)
{
	if (err == -EBUSY)
		return fail(
			"another session is using hints, or a debugged program still holds its marks; end that first ('ktape status' lists sessions)");
	return fail(
		"%s needs a kernel with CONFIG_DYNAMIC_FTRACE and kernel.ftrace_enabled=1, and no live patch on its signal code: %s",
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
	case -ESRCH:
		return fail("there is no process %d; check --pid", attr->pid);
	case -ENXIO:
		return fail(
			"--cpus names a CPU that this machine lacks; see /sys/devices/system/cpu/present");
	case -EBUSY:
	case -EOPNOTSUPP:
		return refuse_hints(options, err);
	default:
		return fail("cannot create a session: %s", strerror(-err));
	}
}

static int refuse_channel(int device, const struct options *options, int err)
{
	const struct short_text size = format_size(options->buffer_size);
	struct ktape_info info;

	if (err == -ENOMEM)
		return fail(
			"there is not enough free memory for %u buffers of %s; lower --buffer-size, or select fewer --cpus",
			options->nr_cpus, size.text);
	if (err == -EDQUOT && !ktape_get_info(device, &info))
		return fail(
			"%u buffers of %s would pass ktape's memory limit of %s (%s in use); lower --buffer-size, or raise " KTAPE_SYSFS
			"/memory_limit",
			options->nr_cpus, size.text, format_size(info.memory_limit).text,
			format_size(info.memory_used).text);
	if (err == -EBUSY || err == -EOPNOTSUPP)
		return refuse_hints(options, err);
	return fail("cannot create the buffers: %s", strerror(-err));
}

static int add_channel(int device, int session, const struct options *options,
		       struct ktape_channel_attr attr)
{
	int id;

	attr.buffer_size = options->buffer_size;
	attr.packet_size = options->packet_size;
	id = ktape_channel_create(session, &attr);
	return id < 0 ? refuse_channel(device, options, id) : id;
}

static int refuse_event(int device, const char *pattern, int err)
{
	struct nearest nearest = { .typed = pattern };
	char *list;

	if (err != -ENOENT || ktape_get_events(device, &list) < 0)
		return fail("cannot enable '%s': %s", pattern, strerror(-err));
	nearest_offer_events(&nearest, list);
	free(list);
	return fail("no event matches '%s'; did you mean '%s'? 'ktape list' shows them all",
		    pattern, nearest.name);
}

static int add_events(int device, int session, const struct options *options)
{
	static const struct ktape_channel_attr attr = { .name = "events",
							.format = KTAPE_FORMAT_CTF,
							.mode = KTAPE_MODE_DISCARD };
	const int channel = add_channel(device, session, options, attr);
	char *list, *rest;
	const char *pattern;
	int err = 0;

	if (channel < 0)
		return -1;
	list = strdup(options->events);
	if (!list)
		return fail("out of memory");
	for (rest = list; !err && (pattern = strsep(&rest, ", \t\r\n"));) {
		err = *pattern ? ktape_channel_switch(session, channel, pattern, true) : 0;
		if (err)
			refuse_event(device, pattern, err);
	}
	free(list);
	return err ? -1 : 0;
}

static int add_channels(int device, int session, const struct options *options)
{
	static const struct ktape_channel_attr xtrace = { .name = "xtrace",
							  .format = KTAPE_FORMAT_XTRACE,
							  .mode = KTAPE_MODE_BLOCK };

	if (options->events && add_events(device, session, options))
		return -1;
	return options->has_xtrace && add_channel(device, session, options, xtrace) < 0 ? -1 : 0;
}

/* Returns the file of a stopped session. @pid is the process that -F or hints refer to. */
int setup_session(const struct options *options, const char *name, pid_t pid, uint32_t flags)
{
	const bool follows = options->follows || options->pid;
	struct ktape_session_attr attr = {
		.flags = flags | (follows ? KTAPE_SESSION_FOLLOW : 0) |
			 (options->has_trigger ? KTAPE_SESSION_HINT_GATE : 0),
		.pid = follows || options_use_hints(options) ? pid : 0,
		.cpus_size = options->cpus.count ? sizeof(options->cpus.bits) : 0,
		.cpus = (uintptr_t)options->cpus.bits,
	};
	int device, session;

	if (strlen(name) >= sizeof(attr.name))
		return fail("a session's name has at most %zu characters", sizeof(attr.name) - 1);
	snprintf(attr.name, sizeof(attr.name), "%s", name);
	device = connect_device();
	if (device < 0)
		return -1;

	session = ktape_session_create(device, &attr);
	if (session < 0) {
		session = refuse_session(options, &attr, session);
	} else if (add_channels(device, session, options)) {
		ktape_session_destroy(session);
		close(session);
		session = -1;
	}
	close(device);
	return session;
}

int setup_start(int session)
{
	const int err = ktape_session_start(session);

	if (err == -EOPNOTSUPP)
		return fail(
			"this kernel lacks a tracepoint for the chosen events (system calls need CONFIG_FTRACE_SYSCALLS); choose others with -e");
	return err ? fail("cannot start the session: %s", strerror(-err)) : 0;
}
