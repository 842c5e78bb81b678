// SPDX-License-Identifier: GPL-2.0-or-later
/* Times the module's ring and CTF header code on this machine, with up to eight writers and a reader. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "format/ctf.h"

#define NR_EVENTS 50000000ULL
#define MAX_WRITERS 8
#define NR_PACKETS 16
#define PACKET_SIZE (256U << 10)
#define MAX_PAYLOAD 46 /* that of sched_switch */

/* As far apart as two CPUs' streams are. */
static struct writer {
	struct ktape_ring ring;
	pthread_t thread;
	double ns;
	u8 memory[2 * 4096 + NR_PACKETS * PACKET_SIZE] __attribute__((aligned(4096)));
} writers[MAX_WRITERS];

static unsigned int nr_writers;
static bool is_writing;
static u64 nr_read;

static __always_inline u64 read_counter(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#else
	u64 ticks;

	asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#endif
}

static double thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void seal(struct ktape_ring *unused, struct ktape_packet_desc *desc, void *packet)
{
	static const u8 uuid[16];

	ktape_ctf_put_packet(packet, desc, uuid, 0, 0);
}

/* The writer waits for the reader, since a lost event would look cheap. */
static void wake(struct ktape_ring *ring)
{
	while (!ktape_ring_has_room(ring, PACKET_SIZE))
		sched_yield();
}

static void read_packets(void)
{
	const struct ktape_packet_desc *desc;

	for (struct writer *writer = writers; writer < writers + nr_writers; writer++) {
		while ((desc = ktape_ring_acquire(&writer->ring))) {
			nr_read += desc->nr_events;
			ktape_ring_release(&writer->ring);
		}
	}
}

static void *reader(void *unused)
{
	const struct timespec pause = { 0, 20000 };

	for (; __atomic_load_n(&is_writing, __ATOMIC_ACQUIRE); nanosleep(&pause, NULL))
		read_packets();
	return NULL;
}

static __always_inline void *write_events(struct writer *writer, u32 size)
{
	static u8 payload[MAX_PAYLOAD];
	struct ktape_ring *ring = &writer->ring;
	const double start = thread_ns();

	for (u64 i = NR_EVENTS / nr_writers; i; i--) {
		const unsigned int level = ktape_ring_enter(ring);
		const u64 time = read_counter();
		void *room;

		if (level || !ktape_ctf_try_reserve(ring, time, 1, size, &room))
			room = ktape_ctf_reserve(ring, time, 1, size);
		if (room)
			memcpy(room, payload, size);
		ktape_ring_commit(ring, level);
	}
	writer->ns = thread_ns() - start;
	ktape_ring_flush(ring, read_counter());
	return NULL;
}

static void *write_exits(void *writer)
{
	return write_events(writer, sizeof(u32));
}

static void *write_switches(void *writer)
{
	return write_events(writer, MAX_PAYLOAD);
}

/* Returns nanoseconds per event, or exits if any went missing. */
static double time_events(void *(*write)(void *writer))
{
	static const struct ktape_ring_ops ops = { seal, wake };
	struct ktape_ring_shape shape = { .nr_packets = NR_PACKETS,
					  .packet_size = PACKET_SIZE,
					  .header_size = sizeof(struct ktape_ctf_packet) };
	struct writer *const end = writers + nr_writers;
	pthread_t thread;
	double ns = 0;

	memset(writers, 0, sizeof(writers));
	ktape_ring_lay_out(&shape, 4096);
	for (struct writer *writer = writers; writer < end; writer++)
		ktape_ring_init(&writer->ring, writer->memory, &shape, &ops);
	nr_read = 0;
	is_writing = true;
	pthread_create(&thread, NULL, reader, NULL);
	for (struct writer *writer = writers; writer < end; writer++)
		pthread_create(&writer->thread, NULL, write, writer);
	for (struct writer *writer = writers; writer < end; writer++) {
		pthread_join(writer->thread, NULL);
		ns += writer->ns;
	}
	__atomic_store_n(&is_writing, false, __ATOMIC_RELEASE);
	pthread_join(thread, NULL);
	read_packets();
	if (nr_read != NR_EVENTS) {
		fprintf(stderr, "ring: read %llu of %llu events\n", nr_read, NR_EVENTS);
		exit(125);
	}
	return ns / NR_EVENTS;
}

int main(void)
{
	const double start = thread_ns();

	for (u64 i = 0; i < NR_EVENTS; i++)
		read_counter();
	printf("The ring on this machine, in nanoseconds of a writer's CPU time per event.\n");
	printf("Reading the counter, which they include, takes %.1f.\n",
	       (thread_ns() - start) / NR_EVENTS);
	printf("%7s %20s %14s\n", "writers", "a system call's exit", "a sched_switch");
	for (nr_writers = 1; nr_writers <= MAX_WRITERS; nr_writers *= 2) {
		printf("%7u %20.1f", nr_writers, time_events(write_exits));
		printf(" %14.1f\n", time_events(write_switches));
	}
	return 0;
}
