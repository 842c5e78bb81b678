/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What -o, and the source of 'ktape receive', can name. Failures return -1 after saying why. */
#ifndef KTAPE_WIRE_ADDRESS_H
#define KTAPE_WIRE_ADDRESS_H

#include <netdb.h>
#include <stdint.h>

enum address_kind {
	ADDRESS_PATH,
	ADDRESS_STDIO,
	ADDRESS_SERIAL,
	ADDRESS_TCP, /* from here on, they have a host */
	ADDRESS_UDP,
	ADDRESS_RELAYD,
};

struct address {
	enum address_kind kind;
	const char *text;
	char host[256]; /* may be empty */
	uint16_t ports[2]; /* the second is lttng-relayd's for data */
	int fd; /* for ADDRESS_STDIO */
};

int address_parse(struct address *address, const char *text);
int address_parse_baud(const char *text, uint64_t *baud);
/* Without a host it is the loopback's. The caller frees *@found with freeaddrinfo(). */
int address_resolve(const struct address *address, uint16_t port, struct addrinfo **found);
/* Returns a raw line that does not block. A @baud of 0 leaves the speed as it is. */
int address_open_serial(const struct address *address, uint64_t baud);

#endif /* KTAPE_WIRE_ADDRESS_H */
