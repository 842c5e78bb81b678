/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a thread's calls into its lane as XRay records. */
#ifndef KTAPE_FORMAT_XRAY_H
#define KTAPE_FORMAT_XRAY_H

#include <ktape/xray.h>

#include "format/lane.h"

/* The most that an exit takes: the thread may have moved, or the delta grown too large. */
#define KTAPE_XRAY_EXIT_ROOM (KTAPE_XRAY_METADATA_SIZE + KTAPE_XRAY_FUNCTION_SIZE)

/* A frame's kind. */
enum ktape_call_kind {
	KTAPE_CALL_USER,
	KTAPE_CALL_SYSTEM,
	KTAPE_CALL_KERNEL,
};

/* How to widen an argument that has only some bits of its register. */
struct ktape_xray_argument {
	u64 mask;
	u64 sign;
};

struct ktape_xray_function {
	u32 nr_arguments;
	struct ktape_xray_argument arguments[KTAPE_MAX_ARGUMENTS];
};

void ktape_xray_begin(struct ktape_lane *lane, u64 time, u64 tag, u64 seconds, u32 micros);
bool ktape_xray_prepare(struct ktape_lane *lane, u64 time, u32 cpu, u32 size);
void ktape_xray_leave(struct ktape_lane *lane, u64 time, u32 cpu, enum ktape_xray_action action);
void ktape_xray_return(struct ktape_lane *lane, u64 time, u32 cpu, u32 id, u64 sp);
void ktape_xray_unwind(struct ktape_lane *lane, u64 time, u32 cpu, u32 depth);
void ktape_xray_custom(struct ktape_lane *lane, u64 time, u32 cpu, const void *data, u32 size);
void ktape_xray_end(struct ktape_lane *lane, u64 time, enum ktape_thread_end end);

static __always_inline bool ktape_xray_is_ready(const struct ktape_lane *lane, u64 time, u32 cpu)
{
	return cpu == lane->ready_cpu && !((time - lane->time) >> 32);
}

static __always_inline u32 ktape_xray_call_size(const struct ktape_xray_function *function)
{
	return KTAPE_XRAY_FUNCTION_SIZE + function->nr_arguments * KTAPE_XRAY_METADATA_SIZE +
	       KTAPE_XRAY_EXIT_ROOM;
}

static __always_inline bool ktape_xray_can_enter(const struct ktape_lane *lane, u64 time, u32 cpu,
						 const struct ktape_xray_function *function)
{
	return ktape_xray_is_ready(lane, time, cpu) && lane->depth < KTAPE_LANE_DEPTH &&
	       ktape_xray_call_size(function) <= lane->spare;
}

/* ktape_xray_can_enter() has said yes. */
static __always_inline void ktape_xray_put_entry(struct ktape_lane *lane, u64 time,
						 const struct ktape_xray_function *function,
						 struct ktape_frame call,
						 const unsigned long *values)
{
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);
	const u32 count = function->nr_arguments, delta = time - lane->time;
	u8 *to;
	u32 n;

	lane->spare -= ktape_xray_call_size(function);
	lane->frames[lane->depth++] = call;
	to = ktape_xray_put_function(tail.at, count ? KTAPE_XRAY_ENTRY_ARGS : KTAPE_XRAY_ENTRY,
				     call.id, delta);
	for (n = 0; n < count; n++) {
		const struct ktape_xray_argument *how = &function->arguments[n];

		to = ktape_xray_put_value(to, KTAPE_XRAY_ARGUMENT,
					  ((values[n] & how->mask) ^ how->sign) - how->sign);
	}
	ktape_lane_append(lane, tail, to, 1, time);
}

/* Returns true if it has opened @call. Otherwise the exit counts as lost too. */
static __always_inline bool ktape_xray_enter(struct ktape_lane *lane, u64 time, u32 cpu,
					     const struct ktape_xray_function *function,
					     struct ktape_frame call, const unsigned long *values)
{
	if (unlikely(!ktape_xray_can_enter(lane, time, cpu, function))) {
		if (lane->depth == KTAPE_LANE_DEPTH ||
		    !ktape_xray_prepare(lane, time, cpu, ktape_xray_call_size(function))) {
			ktape_lane_lose(lane, 2);
			return false;
		}
		time = lane->time;
	}
	ktape_xray_put_entry(lane, time, function, call, values);
	return true;
}

/* The lane is ready. */
static __always_inline void ktape_xray_put_exit(struct ktape_lane *lane, u64 time)
{
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);
	const u32 id = lane->frames[--lane->depth].id, delta = time - lane->time;

	lane->spare += KTAPE_XRAY_EXIT_ROOM - KTAPE_XRAY_FUNCTION_SIZE;
	ktape_lane_append(lane, tail, ktape_xray_put_function(tail.at, KTAPE_XRAY_EXIT, id, delta),
			  1, time);
}

/* Is the call at @depth, counting from 1, the one of function @id that was entered at @sp? */
static __always_inline bool ktape_xray_is_in(const struct ktape_lane *lane, u32 depth, u32 id,
					     u64 sp)
{
	return depth && lane->frames[depth - 1].id == id && lane->frames[depth - 1].key == sp;
}

#endif /* KTAPE_FORMAT_XRAY_H */
