// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/ovni.h"

#define JUMBO_SIZE (KTAPE_OVNI_BARE_SIZE + (u32)sizeof(u32))
#define MOVE_SIZE (4 * KTAPE_OVNI_BARE_SIZE + (u32)sizeof(s32))

/* Back to a CPU, the last losses, and OHe. */
#define END_ROOM (MOVE_SIZE + KTAPE_OVNI_MARK_SIZE + KTAPE_OVNI_BARE_SIZE)

/* A mark's kind. */
enum {
	MARK_OPEN,
	MARK_OVER, /* popped while the stream had the thread off its CPU */
};

/* Events on their way into a lane, all at one time. */
struct batch {
	struct ktape_lane *lane;
	u64 time;
	u64 clock;
	struct ktape_tail tail;
	u8 *to;
	u32 nr_events;
};

static struct batch begin_batch(struct ktape_lane *lane, struct ktape_moment at)
{
	const u64 time = max(at.time, lane->time);
	const struct ktape_tail tail = ktape_ring_tail(lane->ring);

	return (struct batch){ lane, time, ktape_loom_ns(at.loom, time), tail, tail.at, 0 };
}

static void put_bare(struct batch *batch, const char *mcv)
{
	batch->to = ktape_ovni_put_bare(batch->to, mcv, batch->clock);
}

static void put_mark(struct batch *batch, const char *mcv, u32 type, s64 value)
{
	batch->to = ktape_ovni_put_mark(batch->to, mcv, batch->clock, type, value);
}

static void append(const struct batch *batch)
{
	ktape_lane_append(batch->lane, batch->tail, batch->to, batch->nr_events, batch->time);
}

static s32 cpu_index(struct ktape_moment at)
{
	return at.cpu < at.loom->nr_cpus ? (s32)at.cpu : KTAPE_OVNI_VIRTUAL_CPU;
}

/* Pops what is over, from the room that was kept for it. */
static void put_pops(struct batch *batch)
{
	struct ktape_lane *lane = batch->lane;
	u32 i, depth = 0;

	if (lane->is_call_over) {
		put_mark(batch, "OM]", KTAPE_OVNI_SYSCALL, lane->call);
		batch->nr_events++;
		lane->call = 0;
		lane->is_call_over = false;
	}
	for (i = lane->depth; i--;) {
		if (lane->frames[i].kind == MARK_OVER) {
			put_mark(batch, "OM]", lane->frames[i].id, lane->frames[i].key);
			batch->nr_events++;
		}
	}
	for (i = 0; i < lane->depth; i++) {
		if (lane->frames[i].kind == MARK_OPEN)
			lane->frames[depth++] = lane->frames[i];
	}
	lane->depth = depth;
}

static void put_loss(struct batch *batch)
{
	struct ktape_lane *lane = batch->lane;

	if (lane->nr_lost != lane->nr_noted)
		put_mark(batch, "OM=", KTAPE_OVNI_LOST, lane->nr_lost);
	lane->nr_noted = lane->nr_lost;
}

/* The thread is on @at.cpu. */
void ktape_ovni_begin(struct ktape_lane *lane, struct ktape_moment at, u64 tag)
{
	struct batch batch;

	ktape_lane_begin(lane, at.time, tag, END_ROOM + KTAPE_OVNI_SWITCH_SIZE);
	batch = begin_batch(lane, at);
	batch.to = ktape_ovni_put_birth(batch.to, batch.clock, cpu_index(at));
	batch.nr_events = 1;
	lane->spare -= batch.to - batch.tail.at;
	lane->cpu = at.cpu;
	lane->ready_cpu = at.cpu;
	append(&batch);
}

static u32 kept_room(const struct ktape_lane *lane)
{
	return END_ROOM + (lane->depth + !!lane->call) * KTAPE_OVNI_MARK_SIZE +
	       (ktape_ovni_is_off_cpu(lane) ? 0 : KTAPE_OVNI_SWITCH_SIZE);
}

/* Finds @size spare bytes, and brings the stream up to date: the thread runs on @cpu. */
bool ktape_ovni_prepare(struct ktape_lane *lane, const struct ktape_loom *loom, u64 time, u32 cpu,
			u32 size)
{
	const struct ktape_moment at = { loom, max(time, lane->time), cpu };
	const s32 index = cpu_index(at);
	struct batch batch;

	if (cpu == lane->ready_cpu && size <= lane->spare)
		return true;
	size += MOVE_SIZE + KTAPE_OVNI_SWITCH_SIZE + KTAPE_OVNI_MARK_SIZE;
	if (size > lane->spare && !ktape_lane_turn(lane, at.time, size, kept_room(lane)))
		return false;

	batch = begin_batch(lane, at);
	if (ktape_ovni_is_off_cpu(lane)) {
		batch.to = ktape_ovni_put_move(batch.to, batch.clock, index);
		batch.nr_events++;
		lane->spare -= KTAPE_OVNI_SWITCH_SIZE;
		ktape_ovni_set_off_cpu(lane, false);
	} else if (cpu != lane->cpu) {
		batch.to = ktape_ovni_put(batch.to, "OAs", batch.clock, &index, sizeof(index));
	}
	put_loss(&batch);
	lane->spare -= batch.to - batch.tail.at;
	put_pops(&batch);
	lane->cpu = cpu;
	lane->ready_cpu = cpu;
	append(&batch);
	return true;
}

/* Closes the system call that is open, if one is. */
void ktape_ovni_leave_call(struct ktape_lane *lane, struct ktape_moment at)
{
	if (lane->call && ktape_ovni_is_off_cpu(lane)) {
		lane->is_call_over = true;
		lane->cpu = KTAPE_LANE_UNREADY;
	} else if (lane->call) {
		ktape_ovni_put_return(lane, at);
	}
}

void ktape_ovni_enter_call(struct ktape_lane *lane, struct ktape_moment at, u32 call)
{
	ktape_ovni_leave_call(lane, at);
	if (ktape_ovni_prepare(lane, at.loom, at.time, at.cpu, 2 * KTAPE_OVNI_MARK_SIZE))
		ktape_ovni_put_call(lane, at, call);
	else
		ktape_lane_lose(lane, 2);
}

void ktape_ovni_push(struct ktape_lane *lane, struct ktape_moment at, u32 type, s64 value)
{
	struct batch batch;

	if (!ktape_ovni_prepare(lane, at.loom, at.time, at.cpu, 2 * KTAPE_OVNI_MARK_SIZE) ||
	    lane->depth == KTAPE_LANE_DEPTH) {
		ktape_lane_lose(lane, 1);
		return;
	}
	batch = begin_batch(lane, at);
	put_mark(&batch, "OM[", type, value);
	batch.nr_events = 1;
	lane->spare -= 2 * KTAPE_OVNI_MARK_SIZE;
	lane->frames[lane->depth++] = (struct ktape_frame){ value, type, MARK_OPEN };
	append(&batch);
}

/* Returns false unless @value is on top of that stack in the stream. */
bool ktape_ovni_pop(struct ktape_lane *lane, struct ktape_moment at, u32 type, s64 value)
{
	struct ktape_frame *mark = lane->frames + lane->depth;
	struct batch batch;

	while (mark > lane->frames && (mark[-1].id != type || mark[-1].kind != MARK_OPEN))
		mark--;
	if (mark == lane->frames || mark[-1].key != (u64)value)
		return false;
	mark[-1].kind = MARK_OVER;
	if (ktape_ovni_is_off_cpu(lane)) {
		lane->cpu = KTAPE_LANE_UNREADY;
		return true;
	}
	batch = begin_batch(lane, at);
	put_pops(&batch);
	append(&batch);
	return true;
}

static void put_jumbo(struct batch *batch, const char *mcv, const void *data, u32 size)
{
	u8 *flags = batch->to;

	batch->to = ktape_ovni_put(batch->to, mcv, batch->clock, &size, sizeof(size));
	*flags |= KTAPE_OVNI_JUMBO;
	memcpy(batch->to, data, size);
	batch->to += size;
}

/* For one event that opens nothing, and takes at most @size bytes. */
static bool begin_event(struct batch *batch, struct ktape_lane *lane, struct ktape_moment at,
			u32 size)
{
	if (!ktape_ovni_prepare(lane, at.loom, at.time, at.cpu, size)) {
		ktape_lane_lose(lane, 1);
		return false;
	}
	*batch = begin_batch(lane, at);
	batch->nr_events = 1;
	return true;
}

static void end_event(const struct batch *batch)
{
	batch->lane->spare -= batch->to - batch->tail.at;
	append(batch);
}

void ktape_ovni_emit(struct ktape_lane *lane, struct ktape_moment at, const char *mcv,
		     const void *payload, u32 size, bool is_jumbo)
{
	struct batch batch;

	if (!begin_event(&batch, lane, at, JUMBO_SIZE + size))
		return;
	if (is_jumbo)
		put_jumbo(&batch, mcv, payload, size);
	else
		batch.to = ktape_ovni_put(batch.to, mcv, batch.clock, payload, size);
	end_event(&batch);
}

/* A label can have only the start of the text, so all of it follows in an event that is ignored. */
void ktape_ovni_text(struct ktape_lane *lane, struct ktape_moment at, s32 value, const char *text,
		     u32 length)
{
	struct batch batch;

	if (!begin_event(&batch, lane, at, KTAPE_OVNI_MARK_SIZE + JUMBO_SIZE + length))
		return;
	put_mark(&batch, "OM=", KTAPE_OVNI_TEXT, value);
	put_jumbo(&batch, "OU]", text, length);
	end_event(&batch);
}

/* No mark stays open, since the stream goes on if the thread's id comes back. */
void ktape_ovni_end(struct ktape_lane *lane, struct ktape_moment at, enum ktape_thread_end end)
{
	struct batch batch = begin_batch(lane, at);
	u32 i;

	if (ktape_ovni_is_off_cpu(lane))
		batch.to = ktape_ovni_put_move(batch.to, batch.clock, KTAPE_OVNI_VIRTUAL_CPU);
	put_loss(&batch);
	lane->is_call_over = lane->call;
	for (i = 0; i < lane->depth; i++)
		lane->frames[i].kind = MARK_OVER;
	put_pops(&batch);
	put_bare(&batch, "OHe");
	batch.nr_events++;
	ktape_ovni_set_off_cpu(lane, false);
	append(&batch);
	ktape_lane_end(lane, end);
}
