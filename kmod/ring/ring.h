/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packetized ring and its inline write path. ring.c explains the protocol. */
#ifndef KTAPE_RING_H
#define KTAPE_RING_H

#include <ktape/dump.h>

#include "port.h"

#define KTAPE_NO_PIN (~0ULL)

struct ktape_ring;

/* A trigger can fire while an earlier snapshot is being copied, so each has a pin. */
enum ktape_pin {
	KTAPE_PIN_COPIER,
	KTAPE_PIN_TRIGGER,
	KTAPE_NR_PINS,
};

struct ktape_ring_ops {
	/* A packet is about to go to the reader: finish its header, and pad it. Any context. */
	void (*seal)(struct ktape_ring *ring, struct ktape_packet_desc *desc, void *packet);
	/* There are new packets for the reader. Any context. */
	void (*wake)(struct ktape_ring *ring);
};

/* Its start is also a struct ktape_dump_ring. */
struct ktape_ring {
	/* What every write touches, up to the first two time slots: 48 bytes. */
	u64 head;
	u64 committed;
	u8 *data;
	u32 packet_size;
	u8 nesting;
	bool unsettled;
	u64 time[2 * KTAPE_RING_LEVELS];

	/* What a packet switch or a loss touches. */
	local_t lost;
	u64 tag;
	u64 origin;
	struct ktape_ring_claim claims[KTAPE_RING_LEVELS];
	u64 magic;
	u64 sealed_events;
	u64 sealed_lost;
	u64 sealed_bytes;
	u64 oldest;
	local_t overwritten;
	bool overwrites;
	u32 header_size;
	u32 nr_packets;
	struct ktape_ring_meta *meta;
	struct ktape_packet_desc *descs;
	struct ktape_packet_note *notes;
	const struct ktape_ring_ops *ops;

	/* The reader's. */
	u64 acquired;

	/* The snapshots'. */
	u64 pins[KTAPE_NR_PINS];
};

/**
 * struct ktape_ring_shape - how a ring divides its memory
 * @nr_packets: a power of two, at least 2
 * @packet_size: a power of two
 * @header_size: bytes to leave for &ktape_ring_ops.seal at the start of each packet
 * @data_offset: where the packets start; set by ktape_ring_lay_out()
 * @note_offset: likewise for the notes
 */
struct ktape_ring_shape {
	u32 nr_packets;
	u32 packet_size;
	u32 header_size;
	u32 data_offset;
	u32 note_offset;
};

/* Where a ring's whole records ended at one moment. */
struct ktape_ring_view {
	u64 sealed;
	u64 head;
	u64 lost;
	struct ktape_packet_note open; /* of packet @sealed; with nothing used if there is none */
};

/**
 * struct ktape_record - a request for room, and its result
 * @time: when it happened; raised, if need be, to the time of the record before it
 * @reach: a record takes @size bytes if the one before it is less than this long ago
 * @size: see @reach; on return, the bytes granted
 * @long_size: the bytes that it takes otherwise
 * @nr_events: how many events it counts as; at most one for each byte
 * @align_mask: zeros go in front of it until these bits of its position are clear,
 *              as they must be in the ring's header size
 */
struct ktape_record {
	u64 time;
	u64 reach;
	u32 size;
	u32 long_size;
	u32 nr_events;
	u32 align_mask;
};

size_t ktape_ring_lay_out(struct ktape_ring_shape *shape, u32 page_size);
void ktape_ring_init(struct ktape_ring *ring, void *memory, const struct ktape_ring_shape *shape,
		     const struct ktape_ring_ops *ops);

void *ktape_ring_reserve(struct ktape_ring *ring, struct ktape_record *record);
void ktape_ring_settle(struct ktape_ring *ring);
bool ktape_ring_has_room(const struct ktape_ring *ring, u32 size);
bool ktape_ring_make_room(struct ktape_ring *ring, u32 size);
void ktape_ring_open_packet(struct ktape_ring *ring, u64 time);
void ktape_ring_flush(struct ktape_ring *ring, u64 time);
u64 ktape_ring_written(const struct ktape_ring *ring);

bool ktape_ring_is_readable(const struct ktape_ring *ring);
const struct ktape_packet_desc *ktape_ring_acquire(struct ktape_ring *ring);
void ktape_ring_put_back(struct ktape_ring *ring);
const struct ktape_packet_desc *ktape_ring_owned(const struct ktape_ring *ring, u64 seq);
const struct ktape_packet_desc *ktape_ring_owned_at(const struct ktape_ring *ring, u64 position);
u32 ktape_ring_position(const struct ktape_ring *ring, const struct ktape_packet_desc *desc);
void ktape_ring_release(struct ktape_ring *ring);
void ktape_ring_rewind(struct ktape_ring *ring);

void ktape_ring_pin(struct ktape_ring *ring, enum ktape_pin pin, bool has_writers);
void ktape_ring_move_pin(struct ktape_ring *ring, enum ktape_pin pin, u64 seq);
bool ktape_ring_look(const struct ktape_ring *ring, struct ktape_ring_view *view);
bool ktape_ring_is_still(const struct ktape_ring *ring, const struct ktape_ring_view *view);

/* How many packets have been given back or overwritten. */
static inline u64 ktape_ring_released(const struct ktape_ring *ring)
{
	return READ_ONCE(ring->meta->released) & ~KTAPE_RING_HELD;
}

/* Are there losses that no sealed packet reports? */
static inline bool ktape_ring_owes_losses(const struct ktape_ring *ring)
{
	return (u64)local_read(&ring->lost) != ring->sealed_lost;
}

static __always_inline bool ktape_head_fits(const struct ktape_ring *ring, u64 head, u32 size)
{
	return (((u32)head + size) ^ (u32)head) < ring->packet_size;
}

/* The most that a record can take of the open packet. Only a ring's one writer may ask. */
static inline u32 ktape_ring_room_left(const struct ktape_ring *ring)
{
	return ~(u32)ring->head & (ring->packet_size - 1);
}

/* Where the next record goes, for a ring's one writer, if nothing interrupts it. */
struct ktape_tail {
	struct ktape_ring *ring;
	u64 head;
	u8 *at;
};

/* A packet is open. */
static __always_inline struct ktape_tail ktape_ring_tail(struct ktape_ring *ring)
{
	return (struct ktape_tail){ ring, ring->head, ring->data + (u32)ring->head };
}

/* Publishes what has been written from the tail up to @end. */
static __always_inline void ktape_ring_append(struct ktape_tail tail, const u8 *end, u32 nr_events,
					      u64 time)
{
	const u64 head = tail.head + (end - tail.at) + ((u64)nr_events << KTAPE_HEAD_EVENTS_SHIFT);

	WRITE_ONCE(tail.ring->time[0], time);
	/* commit:A pairs with written:A. */
	smp_store_release(&tail.ring->committed, head);
	WRITE_ONCE(tail.ring->head, head);
}

/* Replaces @head with @next, whose newest record has the time @time. Fails if a writer came. */
static __always_inline bool ktape_head_advance(struct ktape_ring *ring, u64 head, u64 next,
					       u64 time)
{
	WRITE_ONCE(ring->time[next >> KTAPE_HEAD_SLOT_SHIFT], time);
	barrier();
	next = cmpxchg_local(&ring->head, head, next);
	barrier();
	return next == head;
}

/**
 * ktape_ring_enter() - begin a write
 * @ring: a ring that only this CPU writes to
 *
 * Every call is matched by one of ktape_ring_commit(), whether or not the
 * writer got room in between.
 *
 * Context: Any, NMI included, with preemption off until the commit.
 * Return: How many other writers this one has interrupted.
 */
static __always_inline unsigned int ktape_ring_enter(struct ktape_ring *ring)
{
	const unsigned int level = READ_ONCE(ring->nesting);

	/* Not atomic: whoever interrupts this leaves the count as they found it. */
	WRITE_ONCE(ring->nesting, level + 1);
	barrier();
	return level;
}

/* The same at level 0 only. Returns false, and has not entered, if that is taken. */
static __always_inline bool ktape_ring_enter_alone(struct ktape_ring *ring)
{
	if (unlikely(READ_ONCE(ring->nesting)))
		return false;
	WRITE_ONCE(ring->nesting, 1);
	barrier();
	return true;
}

/**
 * ktape_ring_try_reserve() - the common case of ktape_ring_reserve()
 * @ring: entered at level 0
 * @time: when the event happened
 * @reach: the record before it must be less than this long ago
 * @size: bytes for one event; not 0, and less than 2 GiB
 * @room: where to put their address
 *
 * Return: false if the caller must ask ktape_ring_reserve() instead.
 */
static __always_inline bool ktape_ring_try_reserve(struct ktape_ring *ring, u64 time, u64 reach,
						   u32 size, void **room)
{
	/* This is the head unless a writer has interrupted, and then the swap fails. */
	const u64 head = READ_ONCE(ring->committed);
	const u64 slot = head >> KTAPE_HEAD_SLOT_SHIFT;

	/* Level 0 goes back and forth between the first two slots. */
	if (unlikely(slot > 1 || time - READ_ONCE(ring->time[slot]) >= reach ||
		     !ktape_head_fits(ring, head, size)))
		return false;
	*room = ring->data + (u32)head;
	return likely(ktape_head_advance(ring, head,
					 (head + size + (1ULL << KTAPE_HEAD_EVENTS_SHIFT)) ^
						 (1ULL << KTAPE_HEAD_SLOT_SHIFT),
					 time));
}

/* Ends a write at level 0. Returns true if the caller must go on to ktape_ring_settle(). */
static __always_inline bool ktape_ring_leave(struct ktape_ring *ring)
{
	barrier();
	/* commit:A pairs with written:A. Every record below this head is whole. */
	smp_store_release(&ring->committed, READ_ONCE(ring->head));
	barrier();
	WRITE_ONCE(ring->nesting, 0);
	barrier();
	return unlikely(READ_ONCE(ring->unsettled));
}

/**
 * ktape_ring_commit() - end a write
 * @ring: an entered ring
 * @level: what ktape_ring_enter() returned
 */
static __always_inline void ktape_ring_commit(struct ktape_ring *ring, unsigned int level)
{
	if (likely(!level)) {
		if (ktape_ring_leave(ring))
			ktape_ring_settle(ring);
		return;
	}
	barrier();
	if (level < KTAPE_RING_LEVELS)
		WRITE_ONCE(ring->claims[level].before, KTAPE_HEAD_NONE);
	barrier();
	WRITE_ONCE(ring->nesting, level);
}

#endif /* KTAPE_RING_H */
