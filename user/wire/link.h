/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A pipe, a socket or a line to another machine, with a limit on its rate and on its patience.
 * After a failure, reading and writing do nothing until the link has recovered.
 */
#ifndef KTAPE_WIRE_LINK_H
#define KTAPE_WIRE_LINK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>

#include "wire/address.h"

enum urgency {
	URGENCY_NONE, /* wait for the peer for ever */
	URGENCY_SOME, /* for a few seconds after its last sign of life */
	URGENCY_NOW,
};

struct link {
	const struct address *address;
	const atomic_int *urgency; /* enum urgency */
	uint64_t rate; /* bytes a second, or 0 */
	int fds[2]; /* one for each of the address's ports */
	struct addrinfo *found[2];
	int old_flags; /* of standard output */
	int error; /* the first */
	bool has_warned;
	int64_t free_at; /* when the rate allows more */
	int64_t urgent_since; /* 0 if it is not, as is the next */
	int64_t down_since;
	uint64_t bytes;
};

/* Returns -1 after saying why. Either way, link_close() follows. */
int link_open(struct link *link, const struct address *address, uint64_t baud, uint64_t rate,
	      const atomic_int *urgency);
/* For a new link that should not wait for a peer that is missing. Likewise. */
int link_check_peer(const struct link *link);
void link_close(struct link *link);

/* The most that one write should have. On UDP, it is one datagram. */
size_t link_best_size(const struct link *link);
/* Changes @parts. */
void link_write(struct link *link, int port, struct iovec *parts, int count);
/* From the first port. After a failure it gives zeros. */
void link_read(struct link *link, void *to, size_t size);
/* Waits a moment. It fails if the peer has been silent for too long @since. */
void link_pause(struct link *link, int64_t since);
/* Waits until a serial line has sent everything. */
void link_flush(struct link *link);

/* Is 0 if nothing has failed, 1 if there is a new connection, and -1 after saying why not. */
int link_settle(struct link *link);

int64_t monotonic_ns(void);

#endif /* KTAPE_WIRE_LINK_H */
