// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/rotation.h"

#define BACKLOG 16
#define RETRY_MS 10
#define PATIENCE_MS 2000

/* The name is in the abstract namespace, so it goes with the reader. Returns its size. */
static socklen_t name_socket(struct sockaddr_un *name, const struct ktape_session_info *info)
{
	char *at = stpcpy(name->sun_path + 1, "ktape/");

	name->sun_family = AF_UNIX;
	name->sun_path[0] = '\0';
	for (size_t i = 0; i < sizeof(info->uuid); i++)
		at += snprintf(at, sizeof("00"), "%02x", info->uuid[i]);
	return at - (char *)name;
}

/* The kernel closes the socket of a killed daemon a moment after its end. */
static int bind_when_free(int fd, const struct sockaddr_un *name, socklen_t size)
{
	for (int waited_ms = 0; bind(fd, (const struct sockaddr *)name, size);
	     waited_ms += RETRY_MS) {
		if (errno != EADDRINUSE || waited_ms >= PATIENCE_MS)
			return -1;
		usleep(RETRY_MS * 1000);
	}
	return 0;
}

int rotation_listen(const struct ktape_session_info *info)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un name;
	const socklen_t size = name_socket(&name, info);

	if (fd >= 0 && !bind_when_free(fd, &name, size) && !listen(fd, BACKLOG))
		return fd;
	say("cannot listen for 'ktape rotate': %s", strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

int rotation_accept(int listener)
{
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (fd < 0 || (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
		       (!peer.uid || peer.uid == geteuid())))
		return fd;
	close(fd);
	return -1;
}

int rotation_connect(const struct ktape_session_info *info, const char *name)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	const socklen_t size = name_socket(&address, info);

	if (fd < 0)
		return fail("cannot make a socket: %s", strerror(errno));
	if (!connect(fd, (struct sockaddr *)&address, size))
		return fd;
	close(fd);
	return fail(
		"'%s' is not being written in chunks; start it with -o and --rotate, --rotate-size or --rotate-time",
		name);
}
