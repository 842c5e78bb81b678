// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module's ring between real threads, under the address and the thread sanitizer. The second
 * reports any access to a packet that the ring's own acquires and releases do not order.
 */
#include <pthread.h>
#include <sched.h>

#include "unit/ring_model.h"

#define NR_EVENTS 200000
#define NR_PACKETS 8
#define PACKET_SIZE 512

static bool is_writing;
static u64 nr_copied;

static bool writer_goes_on(void)
{
	sched_yield();
	return __atomic_load_n(&is_writing, __ATOMIC_ACQUIRE);
}

static void read_packets(void)
{
	const struct ktape_packet_desc *desc;

	while ((desc = ktape_ring_acquire(&t.ring))) {
		const u8 *start = t.ring.data + ktape_ring_position(&t.ring, desc);
		const u8 *at = start + HEADER_SIZE;

		t.time = desc->time_begin;
		for (u32 n = 0; n < desc->nr_events && !t.fault; n++)
			at = read_event(at);
		REQUIRE(at == start + desc->used);
		ktape_ring_release(&t.ring);
	}
}

static void *reader(void *unused)
{
	while (writer_goes_on())
		read_packets();
	return NULL;
}

/* As a snapshot does: a packet from the pin on must stay the one that it was. */
static void *copier(void *faults)
{
	u8 copy[PACKET_SIZE];

	while (writer_goes_on()) {
		u64 seq, sealed;

		ktape_ring_pin(&t.ring, KTAPE_PIN_COPIER, true);
		seq = READ_ONCE(t.ring.pins[KTAPE_PIN_COPIER]);
		/* reader:A pairs with seal:A. */
		sealed = smp_load_acquire(&t.ring.meta->sealed);
		for (; seq < sealed; seq++, nr_copied++) {
			const struct ktape_packet_desc *desc = &t.ring.notes[seq % NR_PACKETS].desc;

			memcpy(copy, t.ring.data + seq % NR_PACKETS * PACKET_SIZE, desc->used);
			*(u64 *)faults += desc->seq != seq ||
					  ((struct ktape_ctf_packet *)copy)->packet_seq_num != seq;
			ktape_ring_move_pin(&t.ring, KTAPE_PIN_COPIER, seq + 1);
		}
		ktape_ring_move_pin(&t.ring, KTAPE_PIN_COPIER, KTAPE_NO_PIN);
	}
	return NULL;
}

FIXTURE(race)
{
	char unused;
};

FIXTURE_VARIANT(race)
{
	bool overwrites;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(race, discard) { false };
FIXTURE_VARIANT_ADD(race, overwrite) { true };
/* clang-format on */

FIXTURE_SETUP(race)
{
	overwrites = variant->overwrites;
	make_ring(NR_PACKETS, PACKET_SIZE);
}

FIXTURE_TEARDOWN(race)
{
	free(t.memory);
}

TEST_F(race, writer_reader_and_snapshots_account_for_every_event)
{
	pthread_t threads[2];
	u64 nr_faults = 0;

	is_writing = true;
	ASSERT_EQ(0, pthread_create(&threads[0], NULL, reader, NULL));
	ASSERT_EQ(0, pthread_create(&threads[1], NULL, copier, &nr_faults));
	for (u64 n = 0; n < NR_EVENTS; n++) {
		if (!emit(0, n, n % 7) || n % 256 == 0)
			sched_yield();
	}
	__atomic_store_n(&is_writing, false, __ATOMIC_RELEASE);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	ktape_ring_flush(&t.ring, NR_EVENTS);
	read_packets();

	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_EQ(0, nr_faults);
	EXPECT_LT(0, t.nr_read);
	EXPECT_LT(0, nr_copied);
	EXPECT_EQ(t.refused, t.ring.lost);
	EXPECT_EQ(NR_EVENTS, t.nr_read + t.ring.lost + t.ring.overwritten);
}

TEST_HARNESS_MAIN
