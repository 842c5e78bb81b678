// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's own ring and CTF header code, run natively. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "unit/ring_model.h"

static bool read_packet(void)
{
	const struct ktape_packet_desc *desc = ktape_ring_acquire(&t.ring);
	const u64 first = t.nr_read;
	const struct ktape_ctf_packet *header;
	const u8 *at, *end;

	if (!desc)
		return false;
	header = (const void *)(t.ring.data + ktape_ring_position(&t.ring, desc));
	if (overwrites && header->packet_seq_num > t.nr_packets) {
		t.nr_packets = header->packet_seq_num;
		t.nr_skipped = desc->total_events - desc->nr_events - t.nr_read;
	}
	REQUIRE(header->packet_seq_num == t.nr_packets);
	REQUIRE(header->timestamp_begin >= t.time);
	REQUIRE(header->events_discarded >= t.total_lost);
	t.time = header->timestamp_begin;
	end = (const u8 *)header + header->content_size / 8;
	for (at = (const u8 *)(header + 1); at < end && !t.fault;)
		at = read_event(at);
	REQUIRE(at == end);
	REQUIRE(header->timestamp_end >= t.time);
	REQUIRE(desc->nr_events == t.nr_read - first &&
		desc->total_events == t.nr_read + t.nr_skipped);

	t.time = header->timestamp_end;
	t.total_lost = header->events_discarded;
	t.nr_packets++;
	memset((void *)header, 0xff, t.ring.packet_size);
	ktape_ring_release(&t.ring);
	return true;
}

/* Reads the rest and balances the books. Returns the first rule that was broken, or "". */
static const char *finish(void)
{
	do {
		ktape_ring_flush(&t.ring, 0);
	} while (read_packet());
	REQUIRE(t.total_lost == t.refused);
	REQUIRE(t.nr_skipped == (u64)t.ring.overwritten);
	REQUIRE(t.nr_read + t.nr_skipped + t.total_lost ==
		(u64)t.attempts[0] + t.attempts[1] + t.attempts[2]);
	REQUIRE(ktape_ring_written(&t.ring) == t.nr_read + t.nr_skipped);
	REQUIRE(!t.ring.nesting);
	return t.fault ?: "";
}

TEST(keeps_every_event_for_any_page_size)
{
	for (u32 size = 4096; size <= 65536; size *= 4) {
		make_ring(2, size);
		for (u32 i = 0; i < 50000; i++) {
			ASSERT_TRUE(emit(0, i * 1000ULL, i % 200));
			read_packet();
		}
		EXPECT_STREQ("", finish());
		EXPECT_EQ(50000, t.nr_read);
		EXPECT_EQ(t.nr_packets, t.wakes);
	}
}

TEST(short_time_reaches_just_under_its_range)
{
	make_ring(2, 4096);
	emit(0, 5, 0);
	emit(0, 5 + KTAPE_CTF_REACH - 1, 0);
	emit(0, 5 + 2 * KTAPE_CTF_REACH - 1, 0);
	EXPECT_STREQ("", finish());
	EXPECT_EQ(1, t.nr_extended);
}

TEST(time_holds_still_while_the_clock_goes_back)
{
	make_ring(4, 4096);
	emit(0, 1ULL << 40, 0);
	for (u32 i = 0; i < 500; i++)
		emit(0, (1ULL << 40) - i, 0);
	EXPECT_STREQ("", finish());
	EXPECT_EQ(1ULL << 40, t.time);
}

TEST(loss_belongs_to_the_packet_that_was_open)
{
	u64 time = 0;

	make_ring(4, 4096);
	while (t.refused < 7)
		emit(0, ++time, 0);
	EXPECT_EQ(time - 7, ktape_ring_written(&t.ring));
	for (int i = 0; i < 3; i++)
		ASSERT_TRUE(read_packet());
	EXPECT_EQ(0, t.total_lost);

	ASSERT_TRUE(emit(0, ++time, 0));
	ASSERT_TRUE(read_packet());
	EXPECT_EQ(7, t.total_lost);
	EXPECT_EQ(time, t.time);
	EXPECT_STREQ("", finish());
}

TEST(owned_packet_is_not_reused)
{
	static u8 copy[4096];

	make_ring(2, sizeof(copy));
	while (emit(0, 0, 0))
		;
	ASSERT_NE(NULL, ktape_ring_acquire(&t.ring));
	memcpy(copy, t.ring.data, sizeof(copy));
	for (int i = 0; i < 1000; i++)
		EXPECT_FALSE(emit(0, 0, 0));
	EXPECT_EQ(0, memcmp(copy, t.ring.data, sizeof(copy)));
	EXPECT_NE(NULL, ktape_ring_owned_at(&t.ring, sizeof(copy) - 1));
	EXPECT_EQ(NULL, ktape_ring_owned_at(&t.ring, sizeof(copy)));
	ktape_ring_rewind(&t.ring);
	EXPECT_STREQ("", finish());
}

TEST(overwriting_keeps_the_newest_packets)
{
	overwrites = true;
	make_ring(4, 4096);
	for (u32 i = 0; i < 10000; i++)
		ASSERT_TRUE(emit(0, i, 0));
	EXPECT_STREQ("", finish());
	EXPECT_EQ(10000, t.next_number[0]);
	EXPECT_LT(3 * (4096 - HEADER_SIZE) / (4 + sizeof(struct payload)) - 3, t.nr_read);
	EXPECT_LT(9000, t.nr_skipped);
}

TEST(overwriting_stops_while_the_reader_owns_a_packet)
{
	static u8 copy[4096];
	const u8 *packet;

	overwrites = true;
	make_ring(2, sizeof(copy));
	EXPECT_EQ(NULL, ktape_ring_acquire(&t.ring));
	for (int i = 0; i < 1000; i++)
		ASSERT_TRUE(emit(0, 0, 0));
	packet = t.ring.data + ktape_ring_position(&t.ring, ktape_ring_acquire(&t.ring));
	memcpy(copy, packet, sizeof(copy));
	for (int i = 0; i < 1000; i++)
		emit(0, 0, 0);
	EXPECT_FALSE(emit(0, 0, 0));
	EXPECT_EQ(0, memcmp(copy, packet, sizeof(copy)));
	ktape_ring_put_back(&t.ring);
	EXPECT_TRUE(emit(0, 0, 0));
	EXPECT_STREQ("", finish());
}

TEST(aligned_events_have_zeros_between_them)
{
	struct ktape_packet_desc desc = { .nr_events = 2 };
	u8 *payloads[2];

	make_ring(2, 4096);
	memset(t.ring.data, 0xff, 4096);
	t.ring.header_size = 88;
	for (int i = 0; i < 2; i++) {
		ktape_ring_enter(&t.ring);
		payloads[i] = ktape_ctf_reserve_aligned(&t.ring, 5, 70000, 1);
		ktape_ring_commit(&t.ring, 0);
	}
	EXPECT_EQ(88 + 12, payloads[0] - t.ring.data);
	EXPECT_EQ(104 + 12, payloads[1] - t.ring.data);
	EXPECT_EQ(0, memcmp(payloads[0], "\xff\0\0\0\5", 5));
	desc.used = 117;
	ktape_ctf_pad_packet(t.ring.data, &desc);
	EXPECT_EQ(120, desc.used);
	EXPECT_EQ(3, KTAPE_CTF_TAG_PADDING(desc.tag));
}

TEST(id_too_large_for_the_short_header_gets_the_long_one)
{
	const struct ktape_ctf_extended *header;

	make_ring(2, 4096);
	ktape_ring_enter(&t.ring);
	header = ktape_ctf_reserve(&t.ring, 7, KTAPE_CTF_ID_EXTENDED, 0);
	EXPECT_EQ(HEADER_SIZE + sizeof(*header), (const u8 *)header - t.ring.data);
	EXPECT_EQ(KTAPE_CTF_ID_EXTENDED, header[-1].id);
}

TEST(loss_after_the_last_packet_gets_an_empty_one)
{
	make_ring(2, 4096);
	while (emit(0, 0, 0))
		;
	ktape_ring_flush(&t.ring, 0);
	EXPECT_FALSE(emit(0, 0, 0));
	EXPECT_STREQ("", finish());
	EXPECT_EQ(3, t.nr_packets);
	EXPECT_EQ(2, t.total_lost);
}

TEST(oversized_event_is_lost_and_the_first_packet_says_zero)
{
	make_ring(2, 256);
	EXPECT_TRUE(emit(0, 0, 0));
	EXPECT_FALSE(emit(0, 0, 255));
	ktape_ring_flush(&t.ring, 0);
	ASSERT_TRUE(read_packet());
	EXPECT_EQ(0, t.total_lost);
	EXPECT_STREQ("", finish());
	EXPECT_EQ(1, t.total_lost);
}

TEST(fifth_level_loses_its_event)
{
	make_ring(2, 4096);
	for (int i = 0; i < KTAPE_RING_LEVELS - 1; i++)
		ktape_ring_enter(&t.ring);
	EXPECT_TRUE(emit(0, 1, 0));
	ktape_ring_enter(&t.ring);
	EXPECT_FALSE(emit(0, 2, 0));
	for (int i = KTAPE_RING_LEVELS; i--;)
		ktape_ring_commit(&t.ring, i);
	EXPECT_STREQ("", finish());
}

#ifdef __x86_64__
/* What interrupts each depth: this many events at this time, after every @stride instructions. */
static struct burst {
	int stride;
	int nr_events;
	u64 time;
} plan[NR_SOURCES];

static int depth, nr_steps;
static bool is_fork;

/* Shared by the forks. */
struct outcome {
	int nr_runs[NR_SOURCES];
	const char *fault;
};

static struct outcome *outcome;

/* After each instruction, one process takes the interrupt and another goes on without it. */
static void on_step(int signal, siginfo_t *info, void *context)
{
	const struct burst *burst = &plan[depth];
	int status;

	if (++nr_steps % burst->stride)
		return;
	if (fork()) {
		if (wait(&status) < 0 || status)
			outcome->fault = "crashed";
		return;
	}
	is_fork = true;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
	depth++;
	set_stepping(plan[depth].stride);
	for (int i = 0; i < burst->nr_events; i++)
		emit(depth, burst->time, 0);
	set_stepping(false);
	/* A reader on another CPU must find nothing half written. */
	while (read_packet())
		;
	depth--;
}

/* Writes one event after some others, and returns the fault that any interleaving had. */
static const char *run_plan(void)
{
	/* A packet holds two events, so these are: closed, open, full, nearly and wholly full. */
	static const int fills[] = { 0, 1, 2, 7, 8 };
	const struct sigaction action = { .sa_sigaction = on_step,
					  .sa_flags = SA_SIGINFO | SA_NODEFER };

	if (!outcome)
		outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGTRAP, &action, NULL);
	for (size_t fill = 0; fill < ARRAY_SIZE(fills); fill++) {
		make_ring(4, 128);
		for (int i = 0; i < fills[fill]; i++)
			emit(0, 1000, 0);
		set_stepping(true);
		emit(0, 2000, 0);
		set_stepping(false);
		emit(0, 2001, 0);
		if (*finish())
			outcome->fault = t.fault;
		outcome->nr_runs[!!t.attempts[1] + !!t.attempts[2]]++;
		if (is_fork)
			_exit(0);
	}
	return outcome->fault ?: "";
}

TEST(interrupt_at_every_instruction)
{
	static const u64 times[] = { 1500, 3000, 3000 + KTAPE_CTF_REACH };
	static const int lengths[] = { 1, 2, 9 };

	for (int i = 0; i < 9; i++) {
		plan[0] = (struct burst){ 1, lengths[i % 3], times[i / 3] };
		ASSERT_STREQ("", run_plan());
	}
	EXPECT_LT(3000, outcome->nr_runs[1]);
}

TEST(interrupt_at_every_instruction_of_an_overwrite)
{
	overwrites = true;
	for (int nr_events = 1; nr_events < 12; nr_events += 4) {
		plan[0] = (struct burst){ 1, nr_events, 3000 };
		ASSERT_STREQ("", run_plan());
	}
	EXPECT_LT(1000, outcome->nr_runs[1]);
}

TEST(nmi_inside_an_interrupt)
{
	plan[0] = (struct burst){ 11, 1, 2500 };
	plan[1] = (struct burst){ 3, 2, 2200 };
	ASSERT_STREQ("", run_plan());
	EXPECT_LT(2000, outcome->nr_runs[2]);
}
#else
TEST(interrupt_at_every_instruction)
{
	SKIP(return, "only x86 lets a program step itself");
}
#endif

static bool is_writing;
static u64 ticks;

static u64 tick(void)
{
	return __atomic_add_fetch(&ticks, 4099, __ATOMIC_RELAXED);
}

static void on_timer(int signal)
{
	for (int i = 0; i < 5; i++)
		emit(signal == SIGALRM ? 1 : 2, tick(), i * 20);
}

static void *reader(void *unused)
{
	while (__atomic_load_n(&is_writing, __ATOMIC_ACQUIRE))
		read_packet();
	return NULL;
}

static void race_with_a_reader(struct __test_metadata *_metadata)
{
	const struct itimerval often = { { 0, 50 }, { 0, 50 } };
	sigset_t all, none;
	pthread_t thread;

	make_ring(8, 4096);
	is_writing = true;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &none);
	ASSERT_EQ(0, pthread_create(&thread, NULL, reader, NULL));
	signal(SIGALRM, on_timer);
	signal(SIGPROF, on_timer);
	setitimer(ITIMER_REAL, &often, NULL);
	setitimer(ITIMER_PROF, &often, NULL);

	pthread_sigmask(SIG_SETMASK, &none, NULL);
	for (u32 i = 0; i < 3000000 || t.wakes < 100; i++)
		emit(0, tick(), i % 64);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	__atomic_store_n(&is_writing, false, __ATOMIC_RELEASE);
	pthread_join(thread, NULL);

	EXPECT_STREQ("", finish());
	EXPECT_LT(0, t.attempts[1]);
}

TEST(reader_on_another_cpu_with_timer_interrupts)
{
	race_with_a_reader(_metadata);
}

TEST(the_same_while_overwriting)
{
	overwrites = true;
	race_with_a_reader(_metadata);
}

TEST_HARNESS_MAIN
