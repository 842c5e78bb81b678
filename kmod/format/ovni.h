/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes a thread's life into its lane as ovni events. The stream never has a thread on a CPU
 * that it is not on: leaving always finds room, and an arrival that finds none is made up for
 * with the next event that does.
 */
#ifndef KTAPE_FORMAT_OVNI_H
#define KTAPE_FORMAT_OVNI_H

#include <ktape/ovni_uapi.h>

#include "format/lane.h"

#define KTAPE_OVNI_BARE_SIZE ((u32)sizeof(struct ktape_ovni_event))
#define KTAPE_OVNI_MARK_SIZE (KTAPE_OVNI_BARE_SIZE + (u32)sizeof(struct ktape_ovni_mark))
#define KTAPE_OVNI_SWITCH_SIZE (2 * KTAPE_OVNI_BARE_SIZE)

/* What all threads of a channel share. */
struct ktape_loom {
	u64 scale; /* nanoseconds in 2^32 ticks */
	u64 epoch;
	u32 nr_cpus; /* any beyond are the virtual one */
	u32 one_ns; /* ticks that are sure to make a nanosecond */
};

/* When and where something happens. */
struct ktape_moment {
	const struct ktape_loom *loom;
	u64 time;
	u32 cpu;
};

static __always_inline u64 ktape_loom_ns(const struct ktape_loom *loom, u64 time)
{
	return loom->epoch + mul_u64_u64_shr(time, loom->scale, 32);
}

static __always_inline bool ktape_ovni_is_off_cpu(const struct ktape_lane *lane)
{
	return lane->ring->tag & KTAPE_THREAD_TAG_OFF_CPU;
}

static __always_inline void ktape_ovni_set_off_cpu(const struct ktape_lane *lane, bool is_off)
{
	const u64 tag = lane->ring->tag & ~KTAPE_THREAD_TAG_OFF_CPU;

	WRITE_ONCE(lane->ring->tag, tag | (is_off ? KTAPE_THREAD_TAG_OFF_CPU : 0));
}

void ktape_ovni_begin(struct ktape_lane *lane, struct ktape_moment at, u64 tag);
bool ktape_ovni_prepare(struct ktape_lane *lane, const struct ktape_loom *loom, u64 time, u32 cpu,
			u32 size);
void ktape_ovni_enter_call(struct ktape_lane *lane, struct ktape_moment at, u32 call);
void ktape_ovni_leave_call(struct ktape_lane *lane, struct ktape_moment at);
void ktape_ovni_push(struct ktape_lane *lane, struct ktape_moment at, u32 type, s64 value);
bool ktape_ovni_pop(struct ktape_lane *lane, struct ktape_moment at, u32 type, s64 value);
void ktape_ovni_emit(struct ktape_lane *lane, struct ktape_moment at, const char *mcv,
		     const void *payload, u32 size, bool is_jumbo);
void ktape_ovni_text(struct ktape_lane *lane, struct ktape_moment at, s32 value, const char *text,
		     u32 length);
void ktape_ovni_end(struct ktape_lane *lane, struct ktape_moment at, enum ktape_thread_end end);

static __always_inline void ktape_ovni_append_call(struct ktape_lane *lane, struct ktape_moment at,
						   const char *mcv, u32 call)
{
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);
	const u64 time = max(at.time, lane->time), clock = ktape_loom_ns(at.loom, time);

	ktape_lane_append(lane, tail,
			  ktape_ovni_put_mark(tail.at, mcv, clock, KTAPE_OVNI_SYSCALL, call), 1,
			  time);
}

static __always_inline bool ktape_ovni_can_call(const struct ktape_lane *lane, u32 cpu)
{
	return cpu == lane->ready_cpu && 2 * KTAPE_OVNI_MARK_SIZE <= lane->spare && !lane->call;
}

/* The common case of ktape_ovni_enter_call(), if ktape_ovni_can_call() says yes. */
static __always_inline void ktape_ovni_put_call(struct ktape_lane *lane, struct ktape_moment at,
						u32 call)
{
	lane->spare -= 2 * KTAPE_OVNI_MARK_SIZE;
	lane->call = call;
	ktape_ovni_append_call(lane, at, "OM[", call);
}

/* That of ktape_ovni_leave_call(): one is open, and the stream has the thread on its CPU. */
static __always_inline void ktape_ovni_put_return(struct ktape_lane *lane, struct ktape_moment at)
{
	const u32 call = lane->call;

	lane->call = 0;
	ktape_ovni_append_call(lane, at, "OM]", call);
}

static __always_inline void ktape_ovni_append_switch(struct ktape_lane *lane,
						     struct ktape_moment at, const char *first,
						     const char *second, bool is_off)
{
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);
	const u64 time = max(at.time, lane->time), clock = ktape_loom_ns(at.loom, time);

	ktape_ovni_set_off_cpu(lane, is_off);
	ktape_lane_append(
		lane, tail,
		ktape_ovni_put_bare(ktape_ovni_put_bare(tail.at, first, clock), second, clock), 1,
		time);
}

/* The stream has the thread on its CPU. */
static __always_inline void ktape_ovni_switch_out(struct ktape_lane *lane, struct ktape_moment at)
{
	lane->ready_cpu = KTAPE_LANE_UNREADY;
	ktape_ovni_append_switch(lane, at, "OHp", "KCO", true);
}

/* The stream has the thread off its CPU. */
static __always_inline void ktape_ovni_switch_in(struct ktape_lane *lane, struct ktape_moment at)
{
	if (likely(at.cpu == lane->cpu && 2 * KTAPE_OVNI_SWITCH_SIZE <= lane->spare &&
		   lane->nr_lost == lane->nr_noted)) {
		lane->spare -= 2 * KTAPE_OVNI_SWITCH_SIZE;
		lane->ready_cpu = at.cpu;
		ktape_ovni_append_switch(lane, at, "KCI", "OHr", false);
	} else if (!ktape_ovni_prepare(lane, at.loom, at.time, at.cpu, 0)) {
		ktape_lane_lose(lane, 1);
	}
}

#endif /* KTAPE_FORMAT_OVNI_H */
