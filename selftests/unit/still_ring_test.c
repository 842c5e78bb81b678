// SPDX-License-Identifier: GPL-2.0-or-later
/* What a snapshot and a crash dump find in a ring that is being written. */
#include <pthread.h>

#include "recover/salvage.h"
#include "unit/ring_model.h"

static void begin_reading(void)
{
	memset(t.next_number, 0, sizeof(t.next_number));
	t.nr_read = 0;
	t.time = 0;
}

static void read_records(u32 place, u32 size, u32 nr_events, u64 time_begin, u64 time_end)
{
	const u8 *at = t.ring.data + place, *end = at + size;
	const u64 before = t.nr_read;

	REQUIRE(time_begin >= t.time);
	t.time = time_begin;
	while (at < end && !t.fault)
		at = read_event(at);
	REQUIRE(at == end && t.nr_read - before == nr_events && time_end >= t.time);
}

static void read_described(const struct ktape_packet_desc *desc)
{
	read_records(desc->seq % t.ring.nr_packets * t.ring.packet_size + HEADER_SIZE,
		     desc->used - HEADER_SIZE, desc->nr_events, desc->time_begin, desc->time_end);
}

/* Reads all of a pinned ring, as 'ktape snapshot' does. Returns the events before the first. */
static u64 read_snapshot(void)
{
	struct ktape_ring_view view;
	u64 skipped = 0;

	while (!ktape_ring_look(&t.ring, &view))
		;
	begin_reading();
	for (u64 seq = t.ring.pins[KTAPE_PIN_COPIER]; seq < view.sealed + !!view.open.desc.used;
	     seq++) {
		const struct ktape_packet_desc desc =
			seq < view.sealed ? t.ring.notes[seq % t.ring.nr_packets].desc :
					    view.open.desc;

		if (!t.nr_read)
			skipped = desc.total_events - desc.nr_events;
		REQUIRE(desc.seq == seq);
		read_described(&desc);
		REQUIRE(desc.total_events == skipped + t.nr_read);
		ktape_ring_move_pin(&t.ring, KTAPE_PIN_COPIER, seq + 1);
	}
	ktape_ring_move_pin(&t.ring, KTAPE_PIN_COPIER, KTAPE_NO_PIN);
	return skipped;
}

TEST(a_pin_keeps_the_packets_and_new_events_count_as_lost)
{
	u64 skipped;

	overwrites = true;
	make_ring(8, 4096);
	for (u32 i = 0; i < 10000; i++)
		ASSERT_TRUE(emit(0, i, 0));
	ktape_ring_pin(&t.ring, KTAPE_PIN_COPIER, true);
	for (u32 i = 0; i < 4096 / 20; i++)
		EXPECT_TRUE(emit(0, 10000, 0));
	for (u32 i = 0; i < 1000; i++)
		emit(0, 10000, 0);
	EXPECT_LT(500, t.refused);
	EXPECT_EQ(t.refused, t.ring.lost);
	EXPECT_FALSE(ktape_ring_has_room(&t.ring, 100));

	skipped = read_snapshot();
	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_EQ(t.attempts[0], skipped + t.nr_read + t.refused);
	EXPECT_TRUE(emit(0, 10000, 0));
}

TEST(a_snapshot_takes_nothing_away)
{
	make_ring(4, 4096);
	for (u32 i = 0; i < 500; i++)
		ASSERT_TRUE(emit(0, i, 0));
	for (int turn = 0; turn < 2; turn++) {
		ktape_ring_pin(&t.ring, KTAPE_PIN_COPIER, true);
		EXPECT_EQ(0, read_snapshot());
		EXPECT_EQ(500, t.nr_read);
	}
	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_TRUE(ktape_ring_is_readable(&t.ring));
}

static u32 nr_snapshots;

static void *take_snapshots(void *unused)
{
	while (nr_snapshots < 3000) {
		ktape_ring_pin(&t.ring, KTAPE_PIN_COPIER, nr_snapshots % 2);
		read_snapshot();
		WRITE_ONCE(nr_snapshots, nr_snapshots + !!t.nr_read);
	}
	return NULL;
}

TEST(snapshots_on_another_cpu_see_only_whole_packets)
{
	pthread_t thread;

	overwrites = true;
	make_ring(4, 1024);
	ASSERT_EQ(0, pthread_create(&thread, NULL, take_snapshots, NULL));
	for (u32 i = 0; READ_ONCE(nr_snapshots) < 3000; i++)
		emit(0, i, i % 64);
	pthread_join(thread, NULL);
	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_LT(0, t.ring.overwritten);
}

#ifdef __x86_64__
/* After which of its instructions each depth is interrupted, or 0, and by how many events. */
static struct {
	int step;
	int nr_events;
} plan[NR_SOURCES];

static int depth, nr_steps[NR_SOURCES];
static u64 nr_finished, nr_torn_seen[NR_SOURCES + 1];

static void get_desc(struct salvage *salvage, uint32_t index, struct ktape_packet_desc *desc)
{
	*desc = t.ring.descs[index];
}

static void take(struct salvage *salvage, const struct piece *piece)
{
	read_records(piece->place, piece->size, piece->nr_events, piece->time_begin,
		     piece->time_end);
}

/* Every finished event is whole, and each unfinished one is whole, reported or not begun. */
static void crash(void)
{
	const u64 sealed = t.ring.meta->sealed;
	struct salvage salvage = {
		.packet_size = t.ring.packet_size,
		.nr_packets = t.ring.nr_packets,
		.header_size = HEADER_SIZE,
		.sealed = sealed,
		.last = sealed ? t.ring.notes[(sealed - 1) % t.ring.nr_packets] :
				 (struct ktape_packet_note){},
		.get_desc = get_desc,
		.take = take,
	};
	u64 seq, found;

	memcpy(&salvage.ring, &t.ring, sizeof(salvage.ring));
	begin_reading();
	for (seq = salvage_oldest(&salvage); seq < sealed; seq++)
		read_described(&t.ring.descs[seq % t.ring.nr_packets]);
	found = salvage.last.desc.total_events - t.nr_read;
	salvage_unsealed(&salvage);
	found += t.nr_read;

	REQUIRE(found >= nr_finished);
	REQUIRE(found + salvage.nr_torn <= nr_finished + depth + 1);
	REQUIRE(found + salvage.nr_torn >= ktape_ring_written(&t.ring));
	REQUIRE(salvage.total_lost == t.ring.lost + salvage.nr_torn);
	nr_torn_seen[min(salvage.nr_torn, NR_SOURCES)]++;
}

/* Far enough apart that leaving one out puts the next beyond the reach of a short time. */
static void write_events(int count, bool steps)
{
	static u64 time;

	while (count--) {
		time += KTAPE_CTF_REACH * 3 / 4;
		set_stepping(steps);
		if (emit(depth, time, 0))
			__atomic_fetch_add(&nr_finished, 1, __ATOMIC_RELAXED);
		set_stepping(false);
	}
}

static void on_step(int signal)
{
	const int step = ++nr_steps[depth];

	crash();
	if (step != plan[depth].step)
		return;
	depth++;
	write_events(plan[depth - 1].nr_events, plan[depth].step);
	crash();
	depth--;
}

/* Returns false once the interrupt at @level comes too late for every one of the fills. */
static bool run_plan(int level)
{
	/* A packet holds two events, so these are: closed, open, full, and about to overwrite. */
	static const int fills[] = { 0, 1, 2, 8 };
	const struct sigaction action = { .sa_handler = on_step, .sa_flags = SA_NODEFER };
	bool has_come = false;

	sigaction(SIGTRAP, &action, NULL);
	overwrites = true;
	for (size_t fill = 0; fill < ARRAY_SIZE(fills) && !t.fault; fill++) {
		make_ring(4, 128);
		memset(nr_steps, 0, sizeof(nr_steps));
		nr_finished = 0;
		write_events(fills[fill], false);
		write_events(1, true);
		has_come |= nr_steps[level] >= plan[level].step;
	}
	return has_come;
}

TEST(crash_at_every_instruction_around_an_interrupt)
{
	for (plan[0].nr_events = 1; plan[0].nr_events <= 4; plan[0].nr_events += 3) {
		for (plan[0].step = 1; run_plan(0); plan[0].step += 2)
			;
	}
	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_LT(1000, nr_torn_seen[1]);
}

TEST(crash_in_an_nmi_inside_an_interrupt)
{
	plan[0].nr_events = 1;
	plan[1].nr_events = 2;
	for (plan[0].step = 20; plan[0].step < 250; plan[0].step += 37) {
		for (plan[1].step = 1; run_plan(1); plan[1].step += 13)
			;
	}
	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_LT(100, nr_torn_seen[2]);
}

TEST(crash_while_the_session_stops)
{
	signal(SIGTRAP, on_step);
	make_ring(4, 128);
	write_events(3, false);
	set_stepping(true);
	ktape_ring_flush(&t.ring, 0);
	set_stepping(false);
	EXPECT_STREQ("", t.fault ?: "");
	EXPECT_LT(50, nr_torn_seen[0]);
}
#else
TEST(crash_at_every_instruction_around_an_interrupt)
{
	SKIP(return, "only x86 lets a program step itself");
}
#endif

TEST_HARNESS_MAIN
