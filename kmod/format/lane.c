// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/lane.h"

/* ktape_ring_make_room() has said yes. @kept is the room for the stream's end. */
void ktape_lane_begin(struct ktape_lane *lane, u64 time, u64 tag, u32 kept)
{
	struct ktape_ring *ring = lane->ring;

	lane->time = time;
	lane->ready_cpu = KTAPE_LANE_UNREADY;
	lane->cpu = KTAPE_LANE_UNREADY;
	lane->depth = 0;
	lane->nr_lost = 0;
	lane->nr_noted = 0;
	lane->call = 0;
	lane->is_call_over = false;
	WRITE_ONCE(ring->tag, tag | KTAPE_THREAD_TAG_BEGINS);
	ktape_ring_open_packet(ring, time);
	lane->spare = ktape_ring_room_left(ring) - kept;
}

/*
 * Goes on to the next packet, if that is free and has room for @size bytes beside the @kept
 * ones. Every packet says where the thread is, so that a reader can begin with any.
 */
bool ktape_lane_turn(struct ktape_lane *lane, u64 time, u32 size, u32 kept)
{
	struct ktape_ring *ring = lane->ring;

	if (size + kept >= ring->packet_size || !ktape_ring_make_room(ring, ring->packet_size))
		return false;
	ktape_ring_flush(ring, time);
	WRITE_ONCE(ring->tag, ring->tag & ~KTAPE_THREAD_TAG_BEGINS);
	ktape_ring_open_packet(ring, time);
	lane->spare = ktape_ring_room_left(ring) - kept;
	lane->cpu = KTAPE_LANE_UNREADY;
	return true;
}

void ktape_lane_lose(struct ktape_lane *lane, u32 nr_events)
{
	local_add(nr_events, &lane->ring->lost);
	lane->nr_lost += nr_events;
	lane->ready_cpu = KTAPE_LANE_UNREADY;
}

/* The format has written its last record. */
void ktape_lane_end(struct ktape_lane *lane, enum ktape_thread_end end)
{
	struct ktape_ring *ring = lane->ring;

	WRITE_ONCE(ring->tag, ring->tag | (u64)end << KTAPE_THREAD_TAG_END_SHIFT);
	ktape_ring_flush(ring, lane->time);
}
