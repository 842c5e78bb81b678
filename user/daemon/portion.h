/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes CTF packets of the events that an open packet has so far, and later one of its rest. The
 * writers know nothing of this, so their CPUs are not disturbed.
 */
#ifndef KTAPE_PORTION_H
#define KTAPE_PORTION_H

#include "daemon/streams.h"

/* What has been taken of one stream. It starts out zeroed. */
struct portions {
	uint64_t seq; /* of the ring's packet that some was taken of */
	uint32_t taken; /* bytes, with its header; 0 for none */
	uint32_t nr_events; /* in those */
	uint64_t nr_extra; /* packets, beyond the ring's */
	struct ktape_packet last; /* that was made */
	bool has_begun;
};

/* A packet that is ready to go. */
struct portion {
	struct ktape_packet packet;
	const uint8_t *data;
	uint8_t *copy; /* the data if it is not in the ring, for the caller to free */
};

/* These return 1 if they made one, 0 if there is nothing new, and -1 after saying what failed. */
int portion_of_open(struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		    const struct ktape_peek *peek, struct portion *portion);
/* Of @stream->packet. It always makes one. */
int portion_of_sealed(struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		      struct portion *portion);
/* An empty one at @time, for a stream that has had no packet. */
int portion_of_nothing(struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		       const struct ktape_peek *peek, uint64_t time, struct portion *portion);

#endif /* KTAPE_PORTION_H */
