// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "wire/address.h"

#define FRAMES_PORT 5345

static const struct scheme {
	const char *prefix;
	enum address_kind kind;
	uint16_t ports[2];
} schemes[] = {
	{ "tcp://", ADDRESS_TCP, { FRAMES_PORT } },
	{ "udp://", ADDRESS_UDP, { FRAMES_PORT } },
	{ "net://", ADDRESS_RELAYD, { 5342, 5343 } },
	{},
};

static const struct speed {
	uint32_t baud;
	speed_t code;
} speeds[] = {
	{ 9600, B9600 },       { 19200, B19200 },     { 38400, B38400 },
	{ 57600, B57600 },     { 115200, B115200 },   { 230400, B230400 },
	{ 460800, B460800 },   { 500000, B500000 },   { 921600, B921600 },
	{ 1000000, B1000000 }, { 1500000, B1500000 }, { 2000000, B2000000 },
	{ 3000000, B3000000 }, { 4000000, B4000000 }, {},
};

static bool parse_place(struct address *address, const char *at)
{
	const bool has_brackets = *at == '[';
	const size_t length = strcspn(at + has_brackets, has_brackets ? "]" : ":/");

	if (length >= sizeof(address->host) || (has_brackets && !at[length + 1]))
		return false;
	memcpy(address->host, at + has_brackets, length);
	at += length + 2 * has_brackets;
	for (int i = 0; i < 2 && *at == ':' && address->ports[i]; i++) {
		char *end;
		const unsigned long port = strtoul(at + 1, &end, 10);

		if (!isdigit((unsigned char)at[1]) || port > UINT16_MAX)
			return false;
		address->ports[i] = port;
		at = end;
	}
	return !*at || !strcmp(at, "/");
}

int address_parse(struct address *address, const char *text)
{
	const char *separator = strstr(text, "://");
	struct stat status;

	*address = (struct address){ .text = text };
	for (const struct scheme *scheme = schemes; scheme->prefix; scheme++) {
		if (strncmp(text, scheme->prefix, strlen(scheme->prefix)))
			continue;
		address->kind = scheme->kind;
		memcpy(address->ports, scheme->ports, sizeof(address->ports));
		if (!parse_place(address, text + strlen(scheme->prefix)))
			return fail(
				"'%s' is not an address; try %sHOST:%u, with an IPv6 address in []",
				text, scheme->prefix, scheme->ports[0]);
		return 0;
	}
	if (separator && strchr(text, '/') > separator)
		return fail(
			"'%s' is none of tcp://, udp:// and net://; a serial line is named by its path, and a directory can begin with ./",
			text);
	if (!strcmp(text, "-"))
		address->kind = ADDRESS_STDIO;
	else if (!stat(text, &status) && S_ISCHR(status.st_mode))
		address->kind = ADDRESS_SERIAL;
	return 0;
}

static speed_t code_of(uint64_t baud)
{
	const struct speed *speed = speeds;

	while (speed->baud && speed->baud != baud)
		speed++;
	return speed->code;
}

int address_parse_baud(const char *text, uint64_t *baud)
{
	if (parse_number(text, baud) && code_of(*baud))
		return 0;
	return fail("--baud '%s' is not a usual speed; try 115200, 921600 or 3000000", text);
}

int address_resolve(const struct address *address, uint16_t port, struct addrinfo **found)
{
	const struct addrinfo hints = {
		.ai_socktype = address->kind == ADDRESS_UDP ? SOCK_DGRAM : SOCK_STREAM,
		.ai_flags = AI_NUMERICSERV,
	};
	const char *host = address->host[0] ? address->host : "127.0.0.1";
	char service[sizeof("65535")];
	int error;

	snprintf(service, sizeof(service), "%u", port);
	/* A small system may have no file that says what this name is. */
	error = getaddrinfo(strcmp(host, "localhost") ? host : "127.0.0.1", service, &hints, found);
	return error ? fail("cannot find the host '%s': %s; check the name, or give its address",
			    host, gai_strerror(error)) :
		       0;
}

int address_open_serial(const struct address *address, uint64_t baud)
{
	const int fd = open(address->text, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	struct termios line;

	if (fd < 0)
		return fail("cannot open '%s': %s", address->text, strerror(errno));
	if (!tcgetattr(fd, &line)) {
		cfmakeraw(&line);
		line.c_cflag |= CLOCAL | CREAD;
		line.c_iflag &= ~IXOFF;
		if ((!baud || !cfsetspeed(&line, code_of(baud))) && !tcsetattr(fd, TCSANOW, &line))
			return fd;
	}
	say("cannot use '%s' as a serial line: %s; for another kind of device, redirect '-' to it",
	    address->text, strerror(errno));
	close(fd);
	return -1;
}
