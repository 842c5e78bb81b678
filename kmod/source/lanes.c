// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A thread gets a lane with its first event, in whatever context that comes, and keeps it
 * until it dies or the session stops. One that finds none is counted, and does not ask again.
 */
#include <linux/vmalloc.h>

#include "source/lanes.h"

#define NR_SLOTS (1U << KTAPE_LANE_SLOT_BITS)

/* Free seats that one thread looks at, perhaps with the scheduler's lock held. */
#define MAX_TRIES 32

static_assert(NR_SLOTS >= 4 * KTAPE_MAX_THREADS);
static_assert(PID_MAX_LIMIT <= KTAPE_IDLE_TID);

DEFINE_PER_CPU(bool, ktape_lanes_are_busy);

/* Sessions can share a loom, so those that have one clock must agree to the nanosecond. */
static DEFINE_MUTEX(epochs_lock);
static struct epoch {
	unsigned int users;
	u64 scale;
	u64 ns;
} epochs[KTAPE_SOURCE_BOOT + 1];

/* Readers of a thread's packets need its losses exactly, even those of the ring's first. */
static void seal(const struct ktape_stream *stream, struct ktape_packet_desc *desc, void *packet)
{
	desc->total_lost = local_read(&stream->ring.lost);
}

const struct ktape_framing *ktape_lanes_framing(void)
{
	static const struct ktape_framing framing = { .seal = seal };

	return &framing;
}

static struct epoch *epoch_of(const struct ktape_clock *clock)
{
	const enum ktape_clock_source source = READ_ONCE(clock->source);

	return &epochs[source == KTAPE_SOURCE_BRIDGE ? KTAPE_SOURCE_COUNTER : source];
}

/* ovni's clock is the wall's, which machines share, unless the session asks for the monotonic. */
static void set_loom(struct ktape_loom *loom, const struct ktape_clock *clock)
{
	struct epoch *epoch = epoch_of(clock);

	mutex_lock(&epochs_lock);
	if (!epoch->users++) {
		*loom = (struct ktape_loom){ div64_u64((u64)NSEC_PER_SEC << 32, clock->hz) };
		epoch->scale = loom->scale;
		epoch->ns =
			epoch == &epochs[KTAPE_SOURCE_MONOTONIC] ?
				0 :
				ktime_get_real_ns() - ktape_loom_ns(loom, ktape_clock_read(clock));
	}
	*loom = (struct ktape_loom){ epoch->scale, epoch->ns, cpumask_last(cpu_present_mask) + 1,
				     clock->hz / NSEC_PER_SEC + 1 };
	mutex_unlock(&epochs_lock);
}

/* All the arguments outlive the lanes. */
struct ktape_lanes *ktape_lanes_create(struct ktape_channel *channel,
				       const struct ktape_audience *audience,
				       struct ktape_metadata *legend)
{
	struct ktape_lanes *lanes = vzalloc(struct_size(lanes, seats, channel->stream_limit));
	int err;
	u32 i;

	if (!lanes)
		return ERR_PTR(-ENOMEM);
	lanes->gates = channel->streams;
	lanes->clock = &channel->domain->clock;
	lanes->channel = channel;
	lanes->audience = audience;
	lanes->is_ovni = channel->attr.format == KTAPE_FORMAT_OVNI;
	lanes->lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	lanes->legend.text = legend;
	INIT_LIST_HEAD(&lanes->free);
	for (i = 0; i < NR_SLOTS; i++)
		lanes->slots[i] = &lanes->nobody;
	for (i = 0; i < channel->stream_limit; i++) {
		lanes->seats[i].lane.ring = &channel->pool[i]->ring;
		list_add_tail(&lanes->seats[i].link, &lanes->free);
	}

	if (lanes->is_ovni)
		set_loom(&lanes->loom, lanes->clock);
	err = lanes->is_ovni ? ktape_legend_begin_ovni(&lanes->legend, channel, &lanes->loom) :
			       ktape_legend_begin_xray(&lanes->legend, lanes->clock);
	if (!err)
		return lanes;
	ktape_lanes_free(lanes);
	return ERR_PTR(err);
}

void ktape_lanes_free(struct ktape_lanes *lanes)
{
	if (lanes && lanes->is_ovni) {
		mutex_lock(&epochs_lock);
		epoch_of(lanes->clock)->users--;
		mutex_unlock(&epochs_lock);
	}
	vfree(lanes);
}

/* For events that could not get as far as their lane. Any context. */
void ktape_lanes_lose(struct ktape_lanes *lanes, unsigned long nr_events)
{
	atomic64_add(nr_events, &lanes->channel->tally.lost);
}

/* Returns the time, or 0 if @gate keeps the task out. The gates open on one CPU after another. */
u64 ktape_lanes_pass_gate(const struct ktape_lanes *lanes, const struct task_struct *task,
			  enum ktape_purpose purpose, unsigned long gate)
{
	if (purpose == KTAPE_TO_CLOSE && gate & BIT(KTAPE_GATE_STOPPED) &&
	    !READ_ONCE(lanes->is_running))
		return 0;
	if (purpose == KTAPE_TO_OPEN &&
	    (gate & KTAPE_GATES_SHUT ||
	     (gate & BIT(KTAPE_GATE_FOLLOW) && !ktape_audience_has(lanes->audience, task))))
		return 0;
	return ktape_clock_read(lanes->clock);
}

struct ktape_lane *ktape_lanes_find_slowly(const struct ktape_lanes *lanes,
					   const struct task_struct *task)
{
	const u32 home = ktape_lanes_home(task);
	u32 distance;

	for (distance = READ_ONCE(lanes->reach); distance; distance--) {
		struct ktape_lane_seat *seat =
			READ_ONCE(lanes->slots[(home + distance) % NR_SLOTS]);

		if (READ_ONCE(seat->task) == task)
			return &seat->lane;
	}
	return NULL;
}

static void enter_in_table(struct ktape_lanes *lanes, struct ktape_lane_seat *seat,
			   const struct task_struct *task)
{
	const u32 home = ktape_lanes_home(task);
	u32 distance = 0;

	while (lanes->slots[(home + distance) % NR_SLOTS] != &lanes->nobody)
		distance++;
	seat->slot = (home + distance) % NR_SLOTS;
	WRITE_ONCE(seat->task, task);
	WRITE_ONCE(lanes->slots[seat->slot], seat);
	WRITE_ONCE(lanes->reach, max(lanes->reach, distance));
}

/* A seat is no use while its ring is still full of earlier threads. */
static struct ktape_lane *take_free(struct ktape_lanes *lanes, const struct task_struct *task)
{
	struct ktape_lane *lane = NULL;
	unsigned int tries;

	arch_spin_lock(&lanes->lock);
	for (tries = 0; !lane && tries < MAX_TRIES && !list_empty(&lanes->free); tries++) {
		struct ktape_lane_seat *seat =
			list_first_entry(&lanes->free, struct ktape_lane_seat, link);

		if (!ktape_ring_make_room(seat->lane.ring, 0)) {
			list_move_tail(&seat->link, &lanes->free);
			continue;
		}
		list_del(&seat->link);
		enter_in_table(lanes, seat, task);
		lane = &seat->lane;
	}
	arch_spin_unlock(&lanes->lock);
	return lane;
}

static void begin_xray(const struct ktape_lanes *lanes, struct ktape_lane *lane, u64 time, u64 tag)
{
	const struct ktape_clock *clock = lanes->clock;
	const u64 ns = clock->realtime_offset_ns + time / clock->hz * NSEC_PER_SEC +
		       time % clock->hz * NSEC_PER_SEC / clock->hz;

	ktape_xray_begin(lane, time, tag, ns / NSEC_PER_SEC, ns % NSEC_PER_SEC / NSEC_PER_USEC);
}

/* ovni has no place for the idle tasks. Nothing would come to take a dead task's lane back. */
static bool is_wanted(const struct ktape_lanes *lanes, const struct task_struct *task)
{
	return ktape_audience_has(lanes->audience, task) && (task->pid || !lanes->is_ovni) &&
	       !(READ_ONCE(task->__state) & TASK_DEAD);
}

/* All that ktape_lanes_get() does not do inline. */
struct ktape_lane *ktape_lanes_take(struct ktape_lanes *lanes, const struct task_struct *task,
				    u64 time)
{
	const struct ktape_moment at = { &lanes->loom, time, raw_smp_processor_id() };
	const u32 tid = task->pid ?: KTAPE_IDLE_TID + at.cpu;
	const u64 tag = tid | (u64)task->tgid << KTAPE_THREAD_TAG_PID_SHIFT;
	struct ktape_lane *lane = ktape_lanes_find_slowly(lanes, task);

	if (lane || !is_wanted(lanes, task) || test_bit(tid, lanes->unserved))
		return lane;
	lane = take_free(lanes, task);
	if (!lane) {
		set_bit(tid, lanes->unserved);
		atomic64_inc(&lanes->channel->tally.unserved);
	} else if (lanes->is_ovni) {
		ktape_ovni_begin(lane, at, tag);
	} else {
		begin_xray(lanes, lane, time, tag);
	}
	return lane;
}

/* Ends the stream, and gives it to the reader. Returns the time of its last record. */
u64 ktape_lanes_vacate(struct ktape_lanes *lanes, struct ktape_lane *lane, u64 time,
		       enum ktape_thread_end end)
{
	struct ktape_lane_seat *seat = container_of(lane, struct ktape_lane_seat, lane);

	if (lanes->is_ovni)
		ktape_ovni_end(lane, (struct ktape_moment){ &lanes->loom, time }, end);
	else
		ktape_xray_end(lane, time, end);
	time = lane->time;
	arch_spin_lock(&lanes->lock);
	WRITE_ONCE(lanes->slots[seat->slot], &lanes->nobody);
	WRITE_ONCE(seat->task, NULL);
	list_add_tail(&seat->link, &lanes->free);
	arch_spin_unlock(&lanes->lock);
	return time;
}
