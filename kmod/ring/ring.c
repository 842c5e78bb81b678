// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: The ring
 *
 * A ring is a power of two of equal packets, with a descriptor for each. It
 * knows bytes, packets and times, and nothing of any format. One CPU writes it,
 * from any context, and one reader takes whole packets from any CPU. Three
 * counts of packets, which only grow, divide it::
 *
 *          released        acquired         sealed             head
 *   ... free  |  the reader's  |  ready to read  |  the writers'  |  free ...
 *
 * Writers
 * -------
 * Writers never run side by side; they interrupt each other, and the inner one
 * finishes first. So they need only compiler barriers and a compare-and-swap
 * that is atomic against interrupts. All that a writer must agree on with the
 * next is in one word, the head::
 *
 *   63   61    60     59                    32 31                    0
 *   | slot | closed | events in this packet  | position in the buffer |
 *
 * A record never reaches a packet's last byte, so the position always names its
 * packet. A closed head has no packet open and rests on that last byte, where
 * nothing fits.
 *
 * The newest record's time does not fit in the word, so the word says which of
 * eight slots holds it. Each nesting level has two. A writer puts its time in
 * the one that the head does not name, and the swap that claims the bytes makes
 * that slot current. Every writer therefore sees the exact time of the record
 * before its own. That keeps time from decreasing, whatever the clock does, and
 * lets formats write times as differences.
 *
 * The swap cannot succeed on a head that has come round again. Packets are
 * sealed only when no writer is in progress, and reused only after that.
 *
 * The writer whose record does not fit moves the head to the next packet, and
 * then describes the one that it left. Records below it may still be half
 * written by the writers that it interrupted, so it only marks the ring
 * unsettled. The outermost writer seals on its way out.
 *
 * If the next packet is not free, the event is counted as lost and the current
 * packet stays open. That packet's descriptor gets the count and an end time
 * that covers the loss. Nothing is reserved for a lost event, so every attempt
 * is either in a packet or in the count.
 *
 * A ring that belongs to a thread has one writer at a time, with interrupts off.
 * That one writes its bytes first and then moves the head, with no swap.
 *
 * Overwriting
 * -----------
 * A ring that overwrites frees its oldest packet instead, by advancing @released
 * itself. The reader sets a bit in that word for as long as it owns any packet,
 * and writers then drop events as above. Both sides use a full compare-and-swap,
 * so a packet is either the reader's or overwritten, and never both.
 *
 * Snapshots
 * ---------
 * A packet stays whole after its release, until its place is needed. Writers say
 * so first, by advancing @oldest, which they may not take beyond either of the @pins.
 * Whoever lowers a pin then changes the top bits of @oldest. A writer that saw
 * the earlier pin has either been seen by then, or fails its compare-and-swap.
 *
 * Crashes
 * -------
 * A machine can stop with a record half written at each level, and whole ones
 * after it. So that a dump shows where those are, each level has a claim. A writer
 * notes there which head it means to replace, and whoever interrupts it notes
 * where its record ends. The inline path notes nothing: its record always starts
 * at the committed head.
 *
 * Between CPUs
 * ------------
 * seal:A / reader:A
 *   The writer's release of @sealed follows the packet's bytes and descriptor;
 *   the reader's acquire precedes its reading them.
 * release:B / writer:B
 *   The reader's release of @released follows its last use of the packet; the
 *   writer's acquire precedes its first store there.
 * commit:A / written:A
 *   The same as the first pair, for the committed part of the open packet.
 * pin:B / retire:B
 *   The same as the second pair, for a snapshot's use of a packet.
 */
#include "ring/ring.h"

#define DESC_OFFSET 128

#define OLDEST_GENERATION (1ULL << 56)
#define OLDEST_SEQ(word) ((word) & (OLDEST_GENERATION - 1))

#define DUMP_SHOWS(member)                                               \
	_Static_assert(offsetof(struct ktape_ring, member) ==            \
			       offsetof(struct ktape_dump_ring, member), \
		       #member)

DUMP_SHOWS(head);
DUMP_SHOWS(committed);
DUMP_SHOWS(time);
DUMP_SHOWS(lost);
DUMP_SHOWS(tag);
DUMP_SHOWS(origin);
DUMP_SHOWS(claims);
DUMP_SHOWS(magic);

static u32 head_used(const struct ktape_ring *ring, u64 head)
{
	return (u32)head & (ring->packet_size - 1);
}

static u32 head_events(u64 head)
{
	return (head & (KTAPE_HEAD_CLOSED - 1)) >> KTAPE_HEAD_EVENTS_SHIFT;
}

/* Makes @next name the one of @level's two time slots that @head cannot be naming. */
static u64 with_spare_slot(u64 next, u64 head, unsigned int level)
{
	const u64 slot = 2 * level + (~head >> KTAPE_HEAD_SLOT_SHIFT & 1);

	return (next & ((1ULL << KTAPE_HEAD_SLOT_SHIFT) - 1)) | slot << KTAPE_HEAD_SLOT_SHIFT;
}

static u32 seq_index(const struct ktape_ring *ring, u64 seq)
{
	return seq & (ring->nr_packets - 1);
}

/* The packet that an open head is in, given any count of sealed packets since it opened. */
static u64 head_seq(const struct ktape_ring *ring, u64 head, u64 sealed)
{
	return sealed + seq_index(ring, (u32)head / ring->packet_size - sealed);
}

/* The packet that the next switch will open. A closed ring has sealed all before it. */
static u64 next_seq(const struct ktape_ring *ring, u64 head)
{
	const u64 sealed = READ_ONCE(ring->meta->sealed);

	return head & KTAPE_HEAD_CLOSED ? sealed : head_seq(ring, head, sealed) + 1;
}

static bool seq_is_free(const struct ktape_ring *ring, u64 seq)
{
	/* writer:B pairs with release:B. The reader is done with a packet before we reuse it. */
	const u64 released = smp_load_acquire(&ring->meta->released);

	return seq - (released & ~KTAPE_RING_HELD) < ring->nr_packets;
}

/* Is the packet in @seq's place sealed, and not the reader's? */
static bool seq_can_overwrite(const struct ktape_ring *ring, u64 seq)
{
	return ring->overwrites && seq - ring->nr_packets < READ_ONCE(ring->meta->sealed) &&
	       !(READ_ONCE(ring->meta->released) & KTAPE_RING_HELD);
}

/* Takes the packet in @seq's place from the reader's side. */
static bool overwrite_for(struct ktape_ring *ring, u64 seq)
{
	const u64 oldest = seq - ring->nr_packets;
	const u32 nr_events = ring->descs[seq_index(ring, seq)].nr_events;

	if (cmpxchg(&ring->meta->released, oldest, oldest + 1) == oldest)
		local_add(nr_events, &ring->overwritten);
	return seq_is_free(ring, seq);
}

/* A trigger's pin can pass to the copier, who sets theirs first. So that is read last. */
static bool is_pinned(const struct ktape_ring *ring, u64 seq)
{
	/* retire:B pairs with pin:B. */
	if (seq >= smp_load_acquire(&ring->pins[KTAPE_PIN_TRIGGER]))
		return true;
	/* Likewise. */
	return seq >= smp_load_acquire(&ring->pins[KTAPE_PIN_COPIER]);
}

/* Takes the packet in @seq's place from the snapshots' side. */
static bool retire_for(struct ktape_ring *ring, u64 seq)
{
	u64 word;

	do {
		/* Pairs with the swap in ktape_ring_pin(). Its bits come before the pin. */
		word = smp_load_acquire(&ring->oldest);
		if (seq - OLDEST_SEQ(word) < ring->nr_packets)
			return true;
		if (is_pinned(ring, OLDEST_SEQ(word)))
			return false;
	} while (cmpxchg(&ring->oldest, word, word + 1) != word);
	return true;
}

/* Makes @seq's place the writers', if nobody else needs what is there. */
static bool take_place(struct ktape_ring *ring, u64 seq)
{
	if (seq_is_free(ring, seq))
		return retire_for(ring, seq);
	return seq_can_overwrite(ring, seq) && retire_for(ring, seq) && overwrite_for(ring, seq);
}

/* The writer at @level is about to replace @head, whose record has the time @time. */
static void note_claims(struct ktape_ring *ring, u64 head, u64 time, unsigned int level)
{
	const unsigned int outer = (head >> KTAPE_HEAD_SLOT_SHIFT) / 2;

	if (outer < level && head != READ_ONCE(ring->committed)) {
		WRITE_ONCE(ring->claims[outer].time, time);
		WRITE_ONCE(ring->claims[outer].after, head);
	}
	WRITE_ONCE(ring->claims[level].before, head);
}

static void clear_claims(struct ktape_ring *ring)
{
	unsigned int level;

	for (level = 0; level < KTAPE_RING_LEVELS; level++) {
		WRITE_ONCE(ring->claims[level].after, KTAPE_HEAD_NONE);
		WRITE_ONCE(ring->claims[level].before, KTAPE_HEAD_NONE);
	}
}

static bool head_takes(const struct ktape_ring *ring, u64 head, u32 size)
{
	return !(head & KTAPE_HEAD_CLOSED) && ktape_head_fits(ring, head, size);
}

static void describe_end(struct ktape_ring *ring, u64 head, u64 time, u64 lost)
{
	struct ktape_packet_desc *desc = &ring->descs[(u32)head / ring->packet_size];

	desc->used = head_used(ring, head);
	desc->nr_events = head_events(head);
	desc->time_end = time;
	desc->total_lost = lost;
}

static void seal_until(struct ktape_ring *ring, u64 end)
{
	u64 seq = ring->meta->sealed;

	if (seq == end)
		return;
	for (; seq != end; seq++) {
		struct ktape_packet_desc *desc = &ring->descs[seq_index(ring, seq)];

		/* Readers take losses as a difference, so the first packet's pass to the second. */
		if (!seq)
			desc->total_lost = 0;
		ring->sealed_events += desc->nr_events;
		WRITE_ONCE(desc->total_events, ring->sealed_events);
		desc->seq = seq;
		desc->tag = READ_ONCE(ring->tag);
		ring->ops->seal(ring, desc, ring->data + ktape_ring_position(ring, desc));
		ring->notes[seq_index(ring, seq)] =
			(struct ktape_packet_note){ *desc, ring->sealed_lost, ring->sealed_bytes,
						    ring->origin };
		ring->sealed_lost = desc->total_lost;
		ring->sealed_bytes += desc->used;
	}
	/* seal:A pairs with reader:A. The bytes and descriptors come before the count. */
	smp_store_release(&ring->meta->sealed, end);
	ring->ops->wake(ring);
}

/* Returns the bytes that the ring needs. The notes back up the descriptors, from the far end. */
size_t ktape_ring_lay_out(struct ktape_ring_shape *shape, u32 page_size)
{
	const size_t descs = shape->nr_packets * sizeof(struct ktape_packet_desc);
	const size_t notes = shape->nr_packets * sizeof(struct ktape_packet_note);

	shape->data_offset = round_up(DESC_OFFSET + descs, page_size);
	shape->note_offset = shape->data_offset + shape->nr_packets * shape->packet_size;
	return shape->note_offset + round_up(notes, page_size);
}

/* @ring and @memory are zeroed. */
void ktape_ring_init(struct ktape_ring *ring, void *memory, const struct ktape_ring_shape *shape,
		     const struct ktape_ring_ops *ops)
{
	struct ktape_ring_meta *meta = memory;

	meta->magic = KTAPE_RING_MAGIC;
	meta->version = KTAPE_RING_VERSION;
	meta->size = sizeof(*meta);
	meta->desc_offset = DESC_OFFSET;
	meta->desc_size = sizeof(*ring->descs);
	meta->data_offset = shape->data_offset;
	meta->nr_packets = shape->nr_packets;
	meta->packet_size = shape->packet_size;

	ring->meta = meta;
	ring->descs = memory + DESC_OFFSET;
	ring->notes = memory + shape->note_offset;
	ring->data = memory + shape->data_offset;
	ring->nr_packets = shape->nr_packets;
	ring->packet_size = shape->packet_size;
	ring->header_size = shape->header_size;
	ring->ops = ops;
	ring->head = KTAPE_HEAD_CLOSED | (shape->packet_size - 1);
	ring->committed = ring->head;
	ring->pins[KTAPE_PIN_COPIER] = KTAPE_NO_PIN;
	ring->pins[KTAPE_PIN_TRIGGER] = KTAPE_NO_PIN;
	ring->magic = KTAPE_RING_MAGIC;
	clear_claims(ring);
}

/**
 * ktape_ring_reserve() - claim room for a record, or count it as lost
 * @ring: an entered ring
 * @record: the request; its time and size are updated to what was granted
 *
 * Context: Any, NMI included.
 * Return: Where to write the record, or NULL.
 */
void *ktape_ring_reserve(struct ktape_ring *ring, struct ktape_record *record)
{
	const unsigned int level = READ_ONCE(ring->nesting) - 1;
	const u64 events = (u64)record->nr_events << KTAPE_HEAD_EVENTS_SHIFT;
	u64 head, start, time, lost;
	u32 size, padding;
	bool switches;

	if (level >= KTAPE_RING_LEVELS ||
	    record->long_size >= ring->packet_size - ring->header_size)
		goto lost;

	do {
		u64 previous, seq;

		head = READ_ONCE(ring->head);
		previous = READ_ONCE(ring->time[head >> KTAPE_HEAD_SLOT_SHIFT]);
		note_claims(ring, head, previous, level);
		lost = local_read(&ring->lost);
		time = max(record->time, previous);
		size = time - previous < record->reach ? record->size : record->long_size;
		padding = -head & record->align_mask;
		start = head + padding;
		switches = !head_takes(ring, head, padding + size);
		if (!switches)
			continue;

		seq = next_seq(ring, head);
		if (!take_place(ring, seq))
			goto lost;
		/* A packet begins at its first record's time, so the short form reaches. */
		size = record->size;
		start = seq_index(ring, seq) * ring->packet_size + ring->header_size;
	} while (!ktape_head_advance(ring, head,
				     with_spare_slot(start + size + events, head, level), time));

	if (switches) {
		if (!(head & KTAPE_HEAD_CLOSED))
			describe_end(ring, head, time, lost);
		ring->descs[start / ring->packet_size].time_begin = time;
	} else if (padding) {
		memset(ring->data + (u32)head, 0, padding);
	}
	WRITE_ONCE(ring->unsettled, true);
	record->time = time;
	record->size = size;
	return ring->data + (u32)start;

lost:
	local_add(record->nr_events, &ring->lost);
	return NULL;
}

/* The rest of ktape_ring_commit(): publishes what slow and nested writers have done. */
void ktape_ring_settle(struct ktape_ring *ring)
{
	do {
		u64 head;

		ktape_ring_enter(ring);
		WRITE_ONCE(ring->unsettled, false);
		barrier();
		head = READ_ONCE(ring->head);
		/* commit:A, as in ktape_ring_commit(). */
		smp_store_release(&ring->committed, head);
		clear_claims(ring);
		seal_until(ring, head_seq(ring, head, ring->meta->sealed));
		barrier();
		WRITE_ONCE(ring->nesting, 0);
		barrier();
	} while (READ_ONCE(ring->unsettled));
}

/* Would a record of @size bytes fit now? Anyone may ask this. */
bool ktape_ring_has_room(const struct ktape_ring *ring, u32 size)
{
	const u64 head = READ_ONCE(ring->head), seq = next_seq(ring, head);

	if (head_takes(ring, head, size) || seq < ring->nr_packets)
		return true;
	return (seq_is_free(ring, seq) || seq_can_overwrite(ring, seq)) &&
	       !is_pinned(ring, seq - ring->nr_packets);
}

/* The same for a ring's only writer. A yes holds until it writes. */
bool ktape_ring_make_room(struct ktape_ring *ring, u32 size)
{
	const u64 head = READ_ONCE(ring->head);

	return head_takes(ring, head, size) || take_place(ring, next_seq(ring, head));
}

/* For a closed ring whose only writer has made room. From here on the head names slot 0. */
void ktape_ring_open_packet(struct ktape_ring *ring, u64 time)
{
	struct ktape_record empty = { .time = time };
	const unsigned int level = ktape_ring_enter(ring);

	ktape_ring_reserve(ring, &empty);
	WRITE_ONCE(ring->time[0], empty.time);
	barrier();
	WRITE_ONCE(ring->head, ring->head & ((1ULL << KTAPE_HEAD_SLOT_SHIFT) - 1));
	ktape_ring_commit(ring, level);
}

static void close_packet(struct ktape_ring *ring, u64 time)
{
	const u64 head = ring->head;
	u64 *newest = &ring->time[head >> KTAPE_HEAD_SLOT_SHIFT];

	if (head & KTAPE_HEAD_CLOSED)
		return;
	*newest = max(time, *newest);
	describe_end(ring, head, *newest, local_read(&ring->lost));
	barrier();
	WRITE_ONCE(ring->head, head | KTAPE_HEAD_CLOSED | (ring->packet_size - 1));
	WRITE_ONCE(ring->committed, ring->head);
	clear_claims(ring);
	seal_until(ring, head_seq(ring, head, ring->meta->sealed) + 1);
}

/**
 * ktape_ring_flush() - seal the open packet
 * @ring: a ring that nothing is writing to, nor will until this returns
 * @time: now
 *
 * Losses that no packet has reported get an empty one. If none is free, they
 * remain owed, and the caller flushes again after a release.
 *
 * Context: Any CPU.
 */
void ktape_ring_flush(struct ktape_ring *ring, u64 time)
{
	close_packet(ring, time);
	while (ktape_ring_owes_losses(ring) && ktape_ring_make_room(ring, 0)) {
		ktape_ring_open_packet(ring, time);
		close_packet(ring, time);
	}
}

/* Events committed so far. While a packet is being sealed, its events may be missing. */
u64 ktape_ring_written(const struct ktape_ring *ring)
{
	u64 sealed, head, events;

	do {
		/* reader:A pairs with seal:A. */
		sealed = smp_load_acquire(&ring->meta->sealed);
		events = READ_ONCE(ring->descs[seq_index(ring, sealed - 1)].total_events);
		/* written:A pairs with commit:A. */
		head = smp_load_acquire(&ring->committed);
	} while (sealed != READ_ONCE(ring->meta->sealed));

	if (!(head & KTAPE_HEAD_CLOSED) && head_seq(ring, head, sealed) == sealed)
		events += head_events(head);
	return events;
}

/* The reader's side. Its caller lets in one thread at a time. */

static bool is_sealed(const struct ktape_ring *ring, u64 seq)
{
	/* reader:A pairs with seal:A. The count comes before the bytes and descriptors. */
	return seq < smp_load_acquire(&ring->meta->sealed);
}

/* Anyone may ask this. */
bool ktape_ring_is_readable(const struct ktape_ring *ring)
{
	const u64 acquired = READ_ONCE(ring->acquired), released = ktape_ring_released(ring);

	return is_sealed(ring, max(acquired, released));
}

/* Stops the writers from overwriting the oldest packet, if there is one, and skips to it. */
static void hold(struct ktape_ring *ring)
{
	u64 *word = &ring->meta->released;
	u64 released;

	do {
		released = READ_ONCE(*word);
		if (released & KTAPE_RING_HELD)
			return;
		WRITE_ONCE(ring->acquired, released);
	} while (is_sealed(ring, released) &&
		 cmpxchg(word, released, released | KTAPE_RING_HELD) != released);
}

/* Makes the oldest ready packet the reader's, or returns NULL. */
const struct ktape_packet_desc *ktape_ring_acquire(struct ktape_ring *ring)
{
	u64 seq;

	if (ring->overwrites) {
		hold(ring);
		if (!(READ_ONCE(ring->meta->released) & KTAPE_RING_HELD))
			return NULL;
	}
	seq = ring->acquired;
	if (!is_sealed(ring, seq))
		return NULL;
	WRITE_ONCE(ring->acquired, seq + 1);
	return &ring->descs[seq_index(ring, seq)];
}

/* The reader has owned a packet until now, so no writer is changing the word. */
static void set_owned(struct ktape_ring *ring, u64 released, u64 acquired)
{
	const u64 held = ring->overwrites && released < acquired ? KTAPE_RING_HELD : 0;

	WRITE_ONCE(ring->acquired, acquired);
	/* release:B pairs with writer:B. Our reads of the packet come before its reuse. */
	smp_store_release(&ring->meta->released, released | held);
}

/* Undoes ktape_ring_acquire(). */
void ktape_ring_put_back(struct ktape_ring *ring)
{
	set_owned(ring, ktape_ring_released(ring), ring->acquired - 1);
}

/* Returns packet @seq if the reader owns it, or NULL. */
const struct ktape_packet_desc *ktape_ring_owned(const struct ktape_ring *ring, u64 seq)
{
	if (seq < ktape_ring_released(ring) || seq >= ring->acquired)
		return NULL;
	return &ring->descs[seq_index(ring, seq)];
}

/* Returns the packet that holds byte @position of the buffer if the reader owns it, or NULL. */
const struct ktape_packet_desc *ktape_ring_owned_at(const struct ktape_ring *ring, u64 position)
{
	if (position >= (u64)ring->nr_packets * ring->packet_size)
		return NULL;
	return ktape_ring_owned(ring, head_seq(ring, position, ktape_ring_released(ring)));
}

/* Where a packet starts in the buffer. */
u32 ktape_ring_position(const struct ktape_ring *ring, const struct ktape_packet_desc *desc)
{
	return (desc - ring->descs) * ring->packet_size;
}

/* Frees the oldest packet that the reader owns. */
void ktape_ring_release(struct ktape_ring *ring)
{
	set_owned(ring, ktape_ring_released(ring) + 1, ring->acquired);
}

/* The reader has gone: the next one gets the packets that it did not release. */
void ktape_ring_rewind(struct ktape_ring *ring)
{
	const u64 released = ktape_ring_released(ring);

	if (released < ring->acquired)
		set_owned(ring, released, released);
}

/* The snapshots' side. Each pin has one user at a time. */

/**
 * ktape_ring_pin() - keep the writers from all the packets that are still whole
 * @ring: any ring
 * @pin: which to set
 * @has_writers: leave them the oldest of a full ring, unless that is much of it
 *
 * Context: Any, NMI included.
 */
void ktape_ring_pin(struct ktape_ring *ring, enum ktape_pin pin, bool has_writers)
{
	u64 word, first = OLDEST_SEQ(READ_ONCE(ring->oldest));

	if (has_writers && ring->nr_packets >= 4 &&
	    READ_ONCE(ring->meta->sealed) + 1 >= first + ring->nr_packets &&
	    (ring->overwrites || ktape_ring_released(ring) > first))
		first++;
	WRITE_ONCE(ring->pins[pin], first);
	do {
		word = READ_ONCE(ring->oldest);
	} while (cmpxchg(&ring->oldest, word, word + OLDEST_GENERATION) != word);
	WRITE_ONCE(ring->pins[pin], max(first, OLDEST_SEQ(word)));
}

/* Gives up the packets before @seq, which some pin covers, or which is %KTAPE_NO_PIN. */
void ktape_ring_move_pin(struct ktape_ring *ring, enum ktape_pin pin, u64 seq)
{
	/* pin:B pairs with retire:B. Our reads of the packets come before their reuse. */
	smp_store_release(&ring->pins[pin], seq);
}

/* Returns false if a writer was busy sealing. Then @view has only the packets before that. */
bool ktape_ring_look(const struct ktape_ring *ring, struct ktape_ring_view *view)
{
	/* reader:A pairs with seal:A. */
	const u64 sealed = smp_load_acquire(&ring->meta->sealed);
	/* written:A pairs with commit:A. */
	const u64 head = smp_load_acquire(&ring->committed);
	const struct ktape_packet_note *last = &ring->notes[seq_index(ring, sealed - 1)];
	const u64 lost = local_read(&ring->lost);
	const struct ktape_packet_note open = {
		.desc = { .seq = sealed,
			  .time_begin = ring->descs[seq_index(ring, sealed)].time_begin,
			  .time_end = READ_ONCE(ring->time[head >> KTAPE_HEAD_SLOT_SHIFT]),
			  .total_events = last->desc.total_events + head_events(head),
			  .total_lost = lost,
			  .tag = READ_ONCE(ring->tag),
			  .used = head_used(ring, head),
			  .nr_events = head_events(head) },
		.lost_before = last->desc.total_lost,
		.bytes_before = last->bytes_before + last->desc.used,
		.origin = READ_ONCE(ring->origin),
	};
	const bool is_in_next = head_seq(ring, head, sealed) == sealed;

	*view = (struct ktape_ring_view){ .sealed = sealed, .head = head, .lost = lost };
	/* Pairs with seal:A. What was read above comes before the second look at the count. */
	smp_rmb();
	if (sealed != READ_ONCE(ring->meta->sealed))
		return false;
	if (head & KTAPE_HEAD_CLOSED)
		return !is_in_next || !sealed;
	if (is_in_next)
		view->open = open;
	return is_in_next;
}

/*
 * Has no writer come since @view was taken? Then it has the exact time of its last record, since
 * a time slot is reused only after the head has left it. Writers do not order those two stores
 * for other CPUs, so the caller first gives them time to arrive.
 */
bool ktape_ring_is_still(const struct ktape_ring *ring, const struct ktape_ring_view *view)
{
	return !READ_ONCE(ring->nesting) && READ_ONCE(ring->head) == view->head &&
	       READ_ONCE(ring->meta->sealed) == view->sealed;
}
