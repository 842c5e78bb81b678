// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Between the last sealed packet and the head, all is whole except for one record
 * from each writer that was under way. The ring's claims say where those are; see
 * kmod/ring/ring.c. What lies between them and the packets' ends are the pieces.
 */
#include <sys/param.h>

#include "recover/salvage.h"

/* A place between two records. */
struct point {
	uint32_t packet; /* counts from the first that is not sealed */
	uint32_t used;
	uint32_t nr_events;
	uint64_t time;
};

struct walk {
	struct salvage *salvage;
	struct point at;
	struct piece next; /* the totals so far */
	uint64_t nr_dropped; /* by the ring, so far */
};

static struct point point_at(const struct salvage *salvage, uint64_t head, uint64_t time)
{
	return (struct point){
		.packet = ((uint32_t)head / salvage->packet_size - salvage->sealed) %
			  salvage->nr_packets,
		.used = (uint32_t)head % salvage->packet_size,
		.nr_events = (head & (KTAPE_HEAD_CLOSED - 1)) >> KTAPE_HEAD_EVENTS_SHIFT,
		.time = time,
	};
}

/* Grows along the ring. A closed head, and KTAPE_HEAD_NONE, come before all others. */
static uint64_t rank(const struct salvage *salvage, uint64_t head)
{
	const struct point point = point_at(salvage, head, 0);

	if (head & KTAPE_HEAD_CLOSED)
		return 0;
	return 1 + (uint64_t)point.packet * salvage->packet_size + point.used;
}

static uint32_t index_of(const struct salvage *salvage, uint32_t packet)
{
	return (salvage->sealed + packet) % salvage->nr_packets;
}

static struct ktape_packet_desc desc_of(struct salvage *salvage, uint32_t packet)
{
	struct ktape_packet_desc desc;

	salvage->get_desc(salvage, index_of(salvage, packet), &desc);
	return desc;
}

static void begin_packet(struct walk *walk, uint32_t packet)
{
	walk->at = (struct point){ .packet = packet,
				   .used = walk->salvage->header_size,
				   .time = desc_of(walk->salvage, packet).time_begin };
}

/* @end is in the same packet. */
static void take_piece(struct walk *walk, struct point end)
{
	struct salvage *salvage = walk->salvage;
	struct piece *piece = &walk->next;

	if (end.used <= walk->at.used || end.used > salvage->packet_size)
		return;
	piece->time_begin = walk->at.time;
	piece->time_end = end.time;
	piece->total_lost = walk->nr_dropped + salvage->nr_torn;
	piece->size = end.used - walk->at.used;
	piece->nr_events = end.nr_events - walk->at.nr_events;
	piece->place = index_of(salvage, end.packet) * salvage->packet_size + walk->at.used;
	salvage->take(salvage, piece);

	piece->seq++;
	piece->lost_before = piece->total_lost;
	piece->events_before += piece->nr_events;
	piece->position += piece->size;
}

/* For a packet that a writer has left, and has had the time to describe. */
static void take_rest_of_packet(struct walk *walk)
{
	const struct ktape_packet_desc desc = desc_of(walk->salvage, walk->at.packet);

	walk->nr_dropped = MAX(walk->nr_dropped, desc.total_lost);
	take_piece(walk,
		   (struct point){ walk->at.packet, desc.used, desc.nr_events, desc.time_end });
}

static void take_packets_before(struct walk *walk, uint32_t packet)
{
	while (walk->at.packet < packet) {
		take_rest_of_packet(walk);
		begin_packet(walk, walk->at.packet + 1);
	}
}

/* Takes all before the record that the writer at @level had claimed, if any, and skips that. */
static void pass_claim(struct walk *walk, unsigned int level)
{
	struct salvage *salvage = walk->salvage;
	const struct ktape_dump_ring *ring = &salvage->ring;
	const unsigned int slot = ring->head >> KTAPE_HEAD_SLOT_SHIFT;
	struct ktape_ring_claim claim = ring->claims[level];
	struct point before, after;

	if (slot / 2 == level) {
		claim.after = ring->head;
		claim.time = ring->time[slot];
	}
	if (!level && rank(salvage, claim.before) <= rank(salvage, ring->committed))
		claim.before = ring->committed;
	if (claim.before == KTAPE_HEAD_NONE ||
	    rank(salvage, claim.after) <= rank(salvage, claim.before) ||
	    rank(salvage, claim.after) > rank(salvage, ring->head))
		return;

	before = point_at(salvage, claim.before, claim.time);
	after = point_at(salvage, claim.after, claim.time);
	if (claim.before & KTAPE_HEAD_CLOSED) {
		before.nr_events = 0;
	} else {
		take_packets_before(walk, before.packet);
		take_piece(walk, before);
	}
	salvage->nr_torn +=
		after.nr_events - (before.packet == after.packet ? before.nr_events : 0);
	walk->at = after;
}

uint64_t salvage_oldest(const struct salvage *salvage)
{
	const uint64_t head = salvage->ring.head;
	const uint64_t end = salvage->sealed +
			     (head & KTAPE_HEAD_CLOSED ? 0 : point_at(salvage, head, 0).packet + 1);

	return end > salvage->nr_packets ? end - salvage->nr_packets : 0;
}

void salvage_unsealed(struct salvage *salvage)
{
	const struct ktape_dump_ring *ring = &salvage->ring;
	const struct ktape_packet_note *last = &salvage->last;
	const struct point head =
		point_at(salvage, ring->head, ring->time[ring->head >> KTAPE_HEAD_SLOT_SHIFT]);
	struct walk walk = {
		.salvage = salvage,
		.next = { .seq = salvage->sealed,
			  .lost_before = last->desc.total_lost,
			  .events_before = last->desc.total_events,
			  .tag = ring->tag,
			  .position = last->bytes_before + last->desc.used - ring->origin },
		.nr_dropped = last->desc.total_lost,
	};

	salvage->nr_torn = 0;
	begin_packet(&walk, 0);
	if (!(ring->head & KTAPE_HEAD_CLOSED)) {
		for (unsigned int level = 0; level < KTAPE_RING_LEVELS; level++)
			pass_claim(&walk, level);
		take_packets_before(&walk, head.packet);
		walk.nr_dropped = MAX(walk.nr_dropped, ring->lost);
		take_piece(&walk, head);
	} else if (!head.packet) {
		/* The session was stopping. */
		take_rest_of_packet(&walk);
	}
	salvage->total_lost = MAX(walk.nr_dropped, ring->lost) + salvage->nr_torn;
}
