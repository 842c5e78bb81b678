/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The streams of a session that this process has open. */
#ifndef KTAPE_STREAMS_H
#define KTAPE_STREAMS_H

#include "daemon/output.h"

#define HAS_A_READER "the session already has a reader; 'ktape status' names it"

struct stream {
	struct output_file file; /* where an outlet has the packets, only its size and its cut */
	int fd;
	const struct ktape_ring_meta *ring; /* NULL until it is mapped */
	struct ktape_packet packet;
	void *own; /* the mover's; it is freed with the stream */
};

/* Starts out zeroed. */
struct streams {
	struct stream *list; /* moves as it grows, but keeps its order */
	uint32_t count;
	struct ktape_channel_info channels[KTAPE_MAX_CHANNELS];
	bool *is_open[KTAPE_MAX_CHANNELS]; /* by the stream's number */
	uint32_t nr_channels;
};

int streams_open_new(struct streams *streams, int session);
/* Others know a stream by its place in the list, so each has the same under every daemon. */
void streams_note(struct streams *streams, uint32_t place, struct ledger *ledger);
void streams_restore_order(struct streams *streams, const struct ledger *ledger);
void streams_close(struct streams *streams);
int stream_map(struct stream *stream);

/* Of a stream that is mapped: has packet @seq been given back, or overwritten? */
static inline bool stream_has_passed(const struct stream *stream, uint64_t seq)
{
	return (__atomic_load_n(&stream->ring->released, __ATOMIC_RELAXED) & ~KTAPE_RING_HELD) >
	       seq;
}

static inline const uint8_t *stream_bytes(const struct stream *stream, uint64_t offset)
{
	return (const uint8_t *)stream->ring + offset;
}

#endif /* KTAPE_STREAMS_H */
