// SPDX-License-Identifier: GPL-2.0-or-later
/* Times the module's ring and CTF header code on this machine, with a reader on another thread. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "format/ctf.h"

#define NR_EVENTS 50000000ULL
#define NR_PACKETS 16
#define PACKET_SIZE (256U << 10)
#define MAX_PAYLOAD 46 /* that of sched_switch */

static struct ktape_ring ring;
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
static void wake(struct ktape_ring *unused)
{
	while (!ktape_ring_has_room(&ring, PACKET_SIZE))
		sched_yield();
}

static void read_packets(void)
{
	const struct ktape_packet_desc *desc;

	while ((desc = ktape_ring_acquire(&ring))) {
		nr_read += desc->nr_events;
		ktape_ring_release(&ring);
	}
}

static void *reader(void *unused)
{
	const struct timespec pause = { 0, 20000 };

	for (; __atomic_load_n(&is_writing, __ATOMIC_ACQUIRE); nanosleep(&pause, NULL))
		read_packets();
	return NULL;
}

static __always_inline void write_events(u32 size)
{
	static u8 payload[MAX_PAYLOAD];

	for (u64 i = 0; i < NR_EVENTS; i++) {
		const unsigned int level = ktape_ring_enter(&ring);
		const u64 time = read_counter();
		void *room;

		if (level || !ktape_ctf_try_reserve(&ring, time, 1, size, &room))
			room = ktape_ctf_reserve(&ring, time, 1, size);
		if (room)
			memcpy(room, payload, size);
		ktape_ring_commit(&ring, level);
	}
}

/* Returns nanoseconds per event, or exits if any went missing. */
static __always_inline double time_events(u32 size)
{
	static const struct ktape_ring_ops ops = { seal, wake };
	static u8 memory[2 * 4096 + NR_PACKETS * PACKET_SIZE] __attribute__((aligned(4096)));
	struct ktape_ring_shape shape = { NR_PACKETS, PACKET_SIZE,
					  sizeof(struct ktape_ctf_packet) };
	pthread_t thread;
	double ns;

	memset(memory, 0, sizeof(memory));
	memset(&ring, 0, sizeof(ring));
	ktape_ring_lay_out(&shape, 4096);
	ktape_ring_init(&ring, memory, &shape, &ops);
	nr_read = 0;
	is_writing = true;
	pthread_create(&thread, NULL, reader, NULL);

	ns = thread_ns();
	write_events(size);
	ns = thread_ns() - ns;

	ktape_ring_flush(&ring, read_counter());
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
	printf("The ring on this machine, in nanoseconds of the writer's CPU time per event:\n");
	printf("  %5.1f  reading the counter, which the others include\n",
	       (thread_ns() - start) / NR_EVENTS);
	printf("  %5.1f  a system call's exit\n", time_events(sizeof(u32)));
	printf("  %5.1f  a sched_switch\n", time_events(MAX_PAYLOAD));
	return 0;
}
