// SPDX-License-Identifier: GPL-2.0-or-later
/* A thread ends before a gap, and is born again where a packet next says which CPU it is on. */
#include <sys/param.h>

#include "daemon/mend.h"
#include "daemon/records.h"

#define BARE_SIZE sizeof(struct ktape_ovni_event)
#define MARK_SIZE (BARE_SIZE + sizeof(struct ktape_ovni_mark))

static const struct legend *legend_of(const struct mender *mender)
{
	return &mender->file->output->roster->legend;
}

/* Returns false for a mark that ovniemu would refuse. */
static bool follow_mark(struct mender *mender, const uint8_t *at)
{
	struct ktape_ovni_mark mark, *top = mender->open + mender->depth;

	memcpy(&mark, at + BARE_SIZE, sizeof(mark));
	if ((uint32_t)mark.type >= KTAPE_OVNI_NR_TYPES ||
	    !legend_of(mender)->marks[mark.type].title)
		return false;
	if (ovni_is(at, "OM[")) {
		if (mender->depth == MEND_DEPTH)
			return false;
		mender->open[mender->depth++] = mark;
	} else if (ovni_is(at, "OM]")) {
		while (top > mender->open && top[-1].type != mark.type)
			top--;
		if (top == mender->open || top[-1].value != mark.value)
			return false;
		memmove(top - 1, top, (mender->open + mender->depth-- - top) * sizeof(*top));
	}
	return true;
}

static void begin_life(struct mender *mender)
{
	uint8_t event[BARE_SIZE + sizeof(struct ktape_ovni_birth)];

	mender_put(mender, event, ktape_ovni_put_birth(event, mender->time, mender->cpu));
	mender->has_begun = true;
	mender->is_placed = true;
	mender->placed_at = mender->time;
}

/* One that is switched out runs nowhere, until its next event moves it. */
static void resume_life(struct mender *mender)
{
	const bool was_placed = mender->is_placed;
	uint8_t event[MARK_SIZE];

	if (!was_placed)
		mender->cpu = KTAPE_OVNI_VIRTUAL_CPU;
	begin_life(mender);
	for (const struct ktape_ovni_mark *mark = mender->open; mark < mender->open + mender->depth;
	     mark++)
		mender_put(
			mender, event,
			ktape_ovni_put_mark(event, "OM[", mender->time, mark->type, mark->value));
	if (!was_placed)
		mender_put(mender, event,
			   ktape_ovni_put_bare(ktape_ovni_put_bare(event, "OHp", mender->time),
					       "KCO", mender->time));
	mender->is_placed = was_placed;
	mender->is_resumed = false;
}

static void end_life(struct mender *mender)
{
	uint8_t events[MAX_ENDING] = {};

	if (!mender->has_begun)
		return;
	if (!mender->is_placed)
		mender_put(mender, events,
			   ktape_ovni_put_move(events, mender->time, KTAPE_OVNI_VIRTUAL_CPU));
	while (mender->depth) {
		const struct ktape_ovni_mark *mark = &mender->open[--mender->depth];

		mender_put(
			mender, events,
			ktape_ovni_put_mark(events, "OM]", mender->time, mark->type, mark->value));
	}
	mender_put(mender, events, ktape_ovni_put_bare(events, "OHe", mender->time));
	mender->has_begun = false;
	mender->is_placed = false;
}

/* Returns true if the event goes into the stream as it is. */
static bool follow(struct mender *mender, const uint8_t *at, size_t size)
{
	const bool names_cpu =
		(ovni_is(at, "OHx") || ovni_is(at, "OAs")) && size >= BARE_SIZE + sizeof(int32_t);

	if (names_cpu)
		memcpy(&mender->cpu, at + BARE_SIZE, sizeof(mender->cpu));
	if (!mender->has_begun) {
		if (names_cpu)
			begin_life(mender);
		return false;
	}
	if (ovni_is(at, "OHr")) {
		/* A life that began in the middle of a move is running already. */
		if (mender->is_placed)
			return false;
		mender->is_placed = true;
		mender->placed_at = mender->time;
	} else if (ovni_is(at, "OHp")) {
		mender->is_placed = false;
	} else if (ovni_is(at, "OHe")) {
		end_life(mender);
		return false;
	} else if (ovni_is(at, "OM") && (size != MARK_SIZE || !follow_mark(mender, at))) {
		mender->nr_dropped++;
		return false;
	}
	return true;
}

static size_t ovni_take(struct mender *mender, const uint8_t *at, size_t left)
{
	const size_t size = ovni_event_size(at, left);

	if (!size)
		return 0;
	mender->time = MAX(mender->time, ovni_clock(at));
	if (mender->is_resumed)
		resume_life(mender);
	if (follow(mender, at, size))
		mender_put(mender, at, at + size);
	if (mender->is_placed && mender->latest &&
	    (uint32_t)mender->cpu < legend_of(mender)->nr_cpus)
		mender->latest[mender->cpu] = MAX(mender->latest[mender->cpu], mender->placed_at);
	return size;
}

/* The streams of a running session are not cut at one instant, so the CPU may have a new thread. */
static void ovni_finish(struct mender *mender, uint64_t until)
{
	const bool is_replaced = mender->is_placed && mender->latest &&
				 (uint32_t)mender->cpu < legend_of(mender)->nr_cpus &&
				 mender->latest[mender->cpu] > mender->placed_at;

	if (until && !is_replaced)
		mender->time = MAX(mender->time, legend_clock(legend_of(mender), until));
	end_life(mender);
}

const struct mend_ops ovni_mend_ops = { ovni_take, end_life, ovni_finish };
