/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's own ring, with writers and a reader whose every event can be checked. */
#ifndef KTAPE_RING_MODEL_H
#define KTAPE_RING_MODEL_H

#include <signal.h>
#include <ucontext.h>

#include "format/ctf.h"
#include "kselftest_harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 240

#define NR_SOURCES 3
#define HEADER_SIZE sizeof(struct ktape_ctf_packet)

struct payload {
	u32 number; /* counts each source's attempts */
	u64 time; /* as the writer gave it */
	u8 nr_extra;
	u8 extra[];
} __attribute__((packed));

/* A ring, with what was written to it and what has been read from it. */
static struct {
	struct ktape_ring ring;
	void *memory;
	u32 attempts[NR_SOURCES];
	u64 refused;
	u64 wakes;

	u32 next_number[NR_SOURCES];
	u64 nr_read, nr_skipped, nr_packets, nr_extended, total_lost, time;
	const char *fault;
} t;

static bool overwrites;

static void seal(struct ktape_ring *ring, struct ktape_packet_desc *desc, void *packet)
{
	ktape_ctf_put_packet(packet, desc, (const u8 *)"0123456789abcdef", 0, 0);
}

static void wake(struct ktape_ring *ring)
{
	__atomic_fetch_add(&t.wakes, 1, __ATOMIC_RELAXED);
}

static void make_ring(u32 nr_packets, u32 packet_size)
{
	static const struct ktape_ring_ops ops = { seal, wake };
	struct ktape_ring_shape shape = { nr_packets, packet_size, HEADER_SIZE };

	free(t.memory);
	memset(&t, 0, sizeof(t));
	t.memory = calloc(1, ktape_ring_lay_out(&shape, 64));
	ktape_ring_init(&t.ring, t.memory, &shape, &ops);
	t.ring.overwrites = overwrites;
}

/* As a probe does it. */
static bool emit(u32 source, u64 time, u8 nr_extra)
{
	const u32 size = sizeof(struct payload) + nr_extra;
	const u32 number = t.attempts[source]++;
	const unsigned int level = ktape_ring_enter(&t.ring);
	struct payload *payload;
	void *room;

	if (level || !ktape_ctf_try_reserve(&t.ring, time, source, size, &room))
		room = ktape_ctf_reserve(&t.ring, time, source, size);
	payload = room;
	if (payload) {
		*payload = (struct payload){ number, time, nr_extra };
		for (u8 i = 0; i < nr_extra; i++)
			payload->extra[i] = number + i;
	} else {
		__atomic_fetch_add(&t.refused, 1, __ATOMIC_RELAXED);
	}
	ktape_ring_commit(&t.ring, level);
	return payload;
}

#define REQUIRE(condition) (t.fault = t.fault ?: (condition) ? NULL : #condition)

/* Rebuilds the time as a CTF reader does, and returns the next event. */
static const u8 *read_event(const u8 *at)
{
	const u64 before = t.time;
	const struct payload *payload;
	u32 header, source;

	memcpy(&header, at, sizeof(header));
	source = header & KTAPE_CTF_ID_EXTENDED;
	if (source == KTAPE_CTF_ID_EXTENDED) {
		const struct ktape_ctf_extended *extended = (const void *)at;

		source = extended->id;
		t.time = extended->timestamp;
		t.nr_extended++;
		payload = (const void *)(extended + 1);
	} else {
		t.time += ((header >> KTAPE_CTF_ID_BITS) - t.time) & (KTAPE_CTF_REACH - 1);
		payload = (const void *)(at + sizeof(header));
	}
	if (REQUIRE(source < NR_SOURCES))
		return at;

	REQUIRE(t.time == max(before, payload->time));
	REQUIRE(payload->number >= t.next_number[source]);
	for (u8 i = 0; i < payload->nr_extra; i++)
		REQUIRE(payload->extra[i] == (u8)(payload->number + i));
	t.next_number[source] = payload->number + 1;
	t.nr_read++;
	return payload->extra + payload->nr_extra;
}

#ifdef __x86_64__
#define TRAP_FLAG 0x100

static __attribute__((noinline, unused)) void set_stepping(bool on)
{
	const u64 flags = __builtin_ia32_readeflags_u64();

	__builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~TRAP_FLAG);
}
#endif

#endif /* KTAPE_RING_MODEL_H */
