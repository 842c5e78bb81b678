// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/xray.h"

#define LOSS_ROOM (KTAPE_XRAY_METADATA_SIZE + KTAPE_XRAY_LOSS_SIZE)

/* The CPU, if the buffer has yet to name one; the last losses; EndOfBuffer. */
#define END_ROOM (2 * KTAPE_XRAY_METADATA_SIZE + LOSS_ROOM)

/* @seconds and @micros are the wall clock's at @time. */
void ktape_xray_begin(struct ktape_lane *lane, u64 time, u64 tag, u64 seconds, u32 micros)
{
	struct ktape_tail tail;
	u8 *to;

	ktape_lane_begin(lane, time, tag, END_ROOM);
	tail = ktape_ring_tail(lane->ring);
	to = ktape_xray_put_opening(tail.at, KTAPE_THREAD_TAG_TID(tag), seconds, micros);
	lane->spare -= to - tail.at;
	ktape_lane_append(lane, tail, to, 0, time);
}

/* Makes @time the current tick, in one record. */
static u8 *put_place(struct ktape_lane *lane, u8 *to, u64 time, u32 cpu)
{
	if (cpu == lane->cpu)
		return ktape_xray_put_value(to, KTAPE_XRAY_TSC_WRAP, time);
	lane->cpu = cpu;
	return ktape_xray_put_cpu(to, cpu, time);
}

static u8 *put_loss(struct ktape_lane *lane, u8 *to, u64 time)
{
	unsigned long count = lane->nr_lost - lane->nr_noted;
	u8 *digit;

	if (!count)
		return to;
	lane->nr_noted = lane->nr_lost;
	to = ktape_xray_put_custom(to, KTAPE_XRAY_LOSS_SIZE, time);
	memset(to, ' ', KTAPE_XRAY_LOSS_SIZE);
	memcpy(to, KTAPE_XRAY_LOSS_TEXT, sizeof(KTAPE_XRAY_LOSS_TEXT) - 1);
	for (digit = to + KTAPE_XRAY_LOSS_SIZE; count; count /= 10)
		*--digit = '0' + count % 10;
	return to + KTAPE_XRAY_LOSS_SIZE;
}

/* Finds @size spare bytes, and brings the stream up to date. Then @lane->time is now. */
bool ktape_xray_prepare(struct ktape_lane *lane, u64 time, u32 cpu, u32 size)
{
	struct ktape_tail tail;
	u8 *to;

	time = max(time, lane->time);
	size += KTAPE_XRAY_METADATA_SIZE + (lane->nr_lost != lane->nr_noted ? LOSS_ROOM : 0);
	if (size > lane->spare &&
	    !ktape_lane_turn(lane, time, size, END_ROOM + lane->depth * KTAPE_XRAY_EXIT_ROOM))
		return false;
	tail = ktape_ring_tail(lane->ring);
	to = put_loss(lane, put_place(lane, tail.at, time, cpu), time);
	lane->spare -= to - tail.at;
	lane->ready_cpu = cpu;
	ktape_lane_append(lane, tail, to, 0, time);
	return true;
}

/* Closes the innermost call. */
void ktape_xray_leave(struct ktape_lane *lane, u64 time, u32 cpu, enum ktape_xray_action action)
{
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);
	u8 *to = tail.at;

	time = max(time, lane->time);
	if (cpu != lane->cpu || (time - lane->time) >> 32) {
		to = put_place(lane, to, time, cpu);
		lane->time = time;
	}
	to = ktape_xray_put_function(to, action, lane->frames[--lane->depth].id, time - lane->time);
	lane->spare += KTAPE_XRAY_EXIT_ROOM - (to - tail.at);
	if (lane->nr_lost == lane->nr_noted)
		lane->ready_cpu = cpu;
	ktape_lane_append(lane, tail, to, 1, time);
}

/* Closes calls until @depth are left. */
void ktape_xray_unwind(struct ktape_lane *lane, u64 time, u32 cpu, u32 depth)
{
	while (lane->depth > depth)
		ktape_xray_leave(lane, time, cpu, KTAPE_XRAY_EXIT);
}

/* Closes a call and any that were abandoned inside it, unless its entry is not in the stream. */
void ktape_xray_return(struct ktape_lane *lane, u64 time, u32 cpu, u32 id, u64 sp)
{
	u32 depth = lane->depth;

	while (depth && !ktape_xray_is_in(lane, depth, id, sp))
		depth--;
	if (depth)
		ktape_xray_unwind(lane, time, cpu, depth - 1);
}

/* NULs pad @data to a multiple of 8 bytes. Readers reject an event with none. */
void ktape_xray_custom(struct ktape_lane *lane, u64 time, u32 cpu, const void *data, u32 size)
{
	const u32 padded = round_up(max(size, 1U), 8U);
	struct ktape_tail tail;
	u8 *to;

	if ((!ktape_xray_is_ready(lane, time, cpu) ||
	     KTAPE_XRAY_METADATA_SIZE + padded > lane->spare) &&
	    !ktape_xray_prepare(lane, time, cpu, KTAPE_XRAY_METADATA_SIZE + padded)) {
		ktape_lane_lose(lane, 1);
		return;
	}
	tail = ktape_ring_tail(lane->ring);
	to = ktape_xray_put_custom(tail.at, padded, max(time, lane->time));
	memset(to + padded - 8, 0, 8);
	memcpy(to, data, size);
	lane->spare -= KTAPE_XRAY_METADATA_SIZE + padded;
	/* It does not move the current tick. */
	ktape_ring_append(tail, to + padded, 1, max(time, lane->time));
}

/* Calls that are open stay so, and readers leave them out. */
void ktape_xray_end(struct ktape_lane *lane, u64 time, enum ktape_thread_end end)
{
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);
	u8 *to = tail.at;

	time = max(time, lane->time);
	if (lane->cpu == KTAPE_LANE_UNREADY)
		to = put_place(lane, to, time, 0);
	to = ktape_xray_put_value(put_loss(lane, to, time), KTAPE_XRAY_END_OF_BUFFER, 0);
	ktape_lane_append(lane, tail, to, 0, time);
	ktape_lane_end(lane, end);
}
