// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape mark: puts a line of text into every session that records user:mark. */
#include <argz.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ktape/event.h>

#include "base/message.h"
#include "cli/commands.h"

static void explain(int err)
{
	const bool is_missing = err == -ENOENT || err == -ENODEV || err == -ENXIO;

	if (is_missing && access("/sys/kernel/ktape", F_OK))
		say("the ktape module is not loaded; run 'sudo insmod ktape.ko' or 'sudo modprobe ktape'");
	else if (is_missing)
		say("the module is loaded but %s is missing; mount devtmpfs, or pass the device into this container",
		    KTAPE_USER_DEVICE);
	else if (err == -EACCES || err == -EPERM)
		say("you may not use %s; root can allow everyone with 'chmod 666 %s', or a group with chgrp and mode 660",
		    KTAPE_USER_DEVICE, KTAPE_USER_DEVICE);
	else
		say("cannot write the mark: %s", strerror(-err));
}

int cmd_mark(int argc, char **argv)
{
	char **words = argv + 1, *text = NULL;
	size_t size;
	int err;

	if (*words && !strcmp(*words, "--"))
		words++;
	if (!*words) {
		say("the form is: ktape mark TEXT...");
		return EXIT_USAGE;
	}
	err = -argz_create(words, &text, &size);
	if (!err) {
		argz_stringify(text, size, ' ');
		err = ktape_mark(text);
		free(text);
	}
	if (err)
		explain(err);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
