// SPDX-License-Identifier: GPL-2.0-or-later
/* The recorder that the module's parameters start. It lasts until the module is unloaded. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "control/command.h"
#include "control/flight.h"

#define NAME "flight"

static char *flight;
module_param(flight, charp, 0444);
MODULE_PARM_DESC(flight, "Record these events from now on, in the session \"" NAME "\"");

static char *flight_size = "4M";
module_param(flight_size, charp, 0444);
MODULE_PARM_DESC(flight_size, "Its buffer for each CPU, a power of two (default 4M)");

static char *flight_stop;
module_param(flight_stop, charp, 0444);
MODULE_PARM_DESC(flight_stop, "Stop it on \"oops\", or on any of these events");

/* Runs @command with the text @prefix and then @value. */
static int __init run(int (*command)(struct ktape_session *, const char *),
		      struct ktape_session *session, const char *prefix, const char *value)
{
	char *text = kasprintf(GFP_KERNEL, "%s%s", prefix, value);
	const int err = text ? command(session, text) : -ENOMEM;

	kfree(text);
	return err;
}

static int __init build(struct ktape_session *session)
{
	int err;

	err = run(ktape_command_add_channel, session,
		  "events mode=overwrite buffer_size=", flight_size);
	if (err) {
		pr_err("flight_size=%s: error %d; give a power of two that fits in memory, such as 4M\n",
		       flight_size, err);
		return err;
	}
	err = ktape_command_switch(session, 0, flight);
	if (err) {
		pr_err("flight=%s: error %d; give events or groups, such as sched,irq,syscalls\n",
		       flight, err);
		return err;
	}
	err = ktape_command_add_channel(session, "state state_dump");
	if (!err && flight_stop) {
		err = run(ktape_command_add_trigger, session, "stop on=", flight_stop);
		if (err)
			pr_err("flight_stop=%s: error %d; give oops, or events\n", flight_stop,
			       err);
	}
	return err ?: ktape_session_run(session, true);
}

int __init ktape_flight_init(void)
{
	const struct ktape_session_request request = {
		.attr = { .flags = KTAPE_SESSION_PERSIST, .name = NAME },
		.cpus = cpu_possible_mask,
		.is_modules_own = true,
	};
	struct ktape_session *session;
	int err;

	if (!flight || !*flight)
		return 0;
	session = ktape_session_create(&request);
	if (IS_ERR(session))
		return PTR_ERR(session);
	err = build(session);
	if (err)
		ktape_session_destroy(session);
	ktape_session_put(session);
	/* insmod would take that for an unknown symbol. */
	return err == -ENOENT ? -EINVAL : err;
}

/* Any other session of that name would be pinning the module. */
void ktape_flight_exit(void)
{
	struct ktape_session *session = ktape_session_find(NAME);

	if (IS_ERR(session))
		return;
	ktape_session_destroy(session);
	ktape_session_put(session);
}
