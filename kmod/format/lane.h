/* SPDX-License-Identifier: GPL-2.0-or-later */
/**
 * DOC: Lanes
 *
 * A lane is a ring while one thread has it, and what its stream has said so far. XRay's
 * and ovni's readers reject a stream that ends what it never began, or begins what it
 * cannot end. So a record that opens something is written only if the packet also has room
 * for all that is then open to be closed. Closing never waits for a free packet, and a loss
 * takes both ends of a call or neither.
 *
 * A lane has one writer at a time, which nothing interrupts.
 */
#ifndef KTAPE_FORMAT_LANE_H
#define KTAPE_FORMAT_LANE_H

#include "ring/ring.h"

#define KTAPE_LANE_DEPTH 128

/* As a CPU: the next record needs others in front of it, wherever the thread is. */
#define KTAPE_LANE_UNREADY (~0U)

/* A call or a mark that is open in the stream. */
struct ktape_frame {
	u64 key; /* a call's stack pointer, or a mark's value */
	u32 id; /* its function, or its type */
	u32 kind; /* the format's own */
};

/**
 * struct ktape_lane - one thread's stream
 * @frames: innermost last
 * @ring: where it goes
 * @time: of the newest record, by the session's clock
 * @ready_cpu: where the thread can write with no more ado
 * @spare: the bytes of the open packet that are not kept for closing
 * @depth: how many of @frames are open
 * @cpu: where the stream last said that the thread was, unless it must say that again
 * @nr_lost: the thread's events so far that are not in the stream
 * @nr_noted: how many of those the stream has told of
 * @call: ovni's mark for the system call that is open, or 0
 * @is_call_over: that call has returned, but the stream has yet to say so
 */
struct ktape_lane {
	struct ktape_frame frames[KTAPE_LANE_DEPTH];
	struct ktape_ring *ring;
	u64 time;
	u32 ready_cpu;
	u32 spare;
	u32 depth;
	u32 cpu;
	u64 nr_lost;
	u64 nr_noted;
	u32 call;
	bool is_call_over;
};

void ktape_lane_begin(struct ktape_lane *lane, u64 time, u64 tag, u32 kept);
bool ktape_lane_turn(struct ktape_lane *lane, u64 time, u32 size, u32 kept);
void ktape_lane_lose(struct ktape_lane *lane, u32 nr_events);
void ktape_lane_end(struct ktape_lane *lane, enum ktape_thread_end end);

/* Publishes the bytes up to @end. The caller takes them from @lane->spare, or from what it kept. */
static __always_inline void ktape_lane_append(struct ktape_lane *lane, struct ktape_tail tail,
					      const u8 *end, u32 nr_events, u64 time)
{
	lane->time = time;
	ktape_ring_append(tail, end, nr_events, time);
}

#endif /* KTAPE_FORMAT_LANE_H */
