// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Records some of this program's own system calls into a directory.
 *
 *	cc session.c $(pkg-config --cflags --libs libktape) -o session
 *	sudo ./session trace && sudo babeltrace2 trace
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <ktape/ktape.h>

static struct ktape_message message;

static int check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "cannot %s: %s\n", what,
			message.text[0] ? message.text : strerror(-result));
		exit(EXIT_FAILURE);
	}
	message.text[0] = '\0';
	return result;
}

int main(int argc, char **argv)
{
	struct ktape_session_attr session_attr = {
		.flags = KTAPE_SESSION_FOLLOW,
		.pid = getpid(),
	};
	struct ktape_channel_attr channel_attr = {
		.name = "calls",
		.buffer_size = 1 << 20,
		.packet_size = 64 << 10,
		.contexts = 1 << KTAPE_CONTEXT_TID | 1 << KTAPE_CONTEXT_COMM,
	};
	struct ktape_channel_info info;
	int device, session, channel;

	if (argc != 2) {
		fprintf(stderr, "usage: %s DIRECTORY\n", argv[0]);
		return EXIT_FAILURE;
	}
	snprintf(session_attr.name, sizeof(session_attr.name), "example-%d", getpid());

	device = check(ktape_open(), "open " KTAPE_DEVICE);
	session = check(ktape_session_create(device, &session_attr), "create a session");
	channel = check(ktape_channel_create(session, &channel_attr), "create a channel");
	check(ktape_channel_select(session, channel, "sys_enter_close", "fd >= 1000 && fd & 1",
				   &message),
	      "select the events");
	check(ktape_session_save(session_attr.name, argv[1], &message), "save the session");
	check(ktape_session_start(session), "start the session");

	for (int fd = 1000; fd < 1010; fd++)
		close(fd);

	check(ktape_session_destroy(session), "end the session");
	check(ktape_session_wait(session, 10000), "finish the trace");
	check(ktape_channel_get_info(session, channel, &info), "count the events");
	printf("%llu events are in %s\n", info.read, argv[1]);
	close(session);
	close(device);
	return EXIT_SUCCESS;
}
