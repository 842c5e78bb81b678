// SPDX-License-Identifier: GPL-2.0-or-later
/* A call that is open before a gap stays so, and readers leave it out. */
#include "base/units.h"
#include "daemon/mend.h"
#include "daemon/records.h"

#define NS_PER_US 1000

/* A buffer must name a CPU next, so this comes with the first record that does. */
static void put_opening(struct mender *mender)
{
	const struct life *life = file_life(mender->file);
	const uint64_t ns = output_wall_ns(mender->file->output, life->time_begin);
	uint8_t records[2 * KTAPE_XRAY_METADATA_SIZE];

	mender_put(mender, records,
		   ktape_xray_put_opening(records, life->tid, ns / NSEC_PER_SEC,
					  ns % NSEC_PER_SEC / NS_PER_US));
	mender->has_begun = true;
}

static void reopen_calls(struct mender *mender)
{
	uint8_t record[KTAPE_XRAY_FUNCTION_SIZE];

	for (uint32_t i = 0; i < mender->depth; i++)
		mender_put(mender, record,
			   ktape_xray_put_function(record, KTAPE_XRAY_ENTRY, mender->open[i].value,
						   0));
	mender->is_resumed = false;
}

/* Returns false for an exit that has no entry. */
static bool follow_call(struct mender *mender, const uint8_t *at)
{
	const enum ktape_xray_action action = xray_action(at);

	if (action == KTAPE_XRAY_ENTRY || action == KTAPE_XRAY_ENTRY_ARGS) {
		if (mender->depth == MEND_DEPTH)
			mender->depth = 0;
		mender->open[mender->depth++].value = xray_id(at);
		return true;
	}
	if (!mender->depth || mender->open[mender->depth - 1].value != xray_id(at))
		return false;
	mender->depth--;
	return true;
}

static size_t xray_take(struct mender *mender, const uint8_t *at, size_t left)
{
	const size_t size = xray_record_size(at, left);
	uint8_t wrap[KTAPE_XRAY_METADATA_SIZE];

	if (!size)
		return 0;
	mender->is_placed |= *at == KTAPE_XRAY_NEW_CPU;
	if (!mender->is_placed || *at == KTAPE_XRAY_NEW_BUFFER || *at == KTAPE_XRAY_WALL_TIME ||
	    *at == KTAPE_XRAY_END_OF_BUFFER)
		return size;
	if (!mender->has_begun)
		put_opening(mender);
	mender->time = xray_tick_after(at, mender->time);
	if (!xray_is_function(at) || follow_call(mender, at)) {
		mender_put(mender, at, at + size);
		if (mender->is_resumed)
			reopen_calls(mender);
		return size;
	}
	/* The next record's delta counts from this one. */
	mender_put(mender, wrap, ktape_xray_put_value(wrap, KTAPE_XRAY_TSC_WRAP, mender->time));
	mender->nr_dropped++;
	return size;
}

static void xray_skip(struct mender *mender)
{
	mender->is_placed = false;
	mender->depth = 0;
}

static void xray_finish(struct mender *mender, uint64_t until)
{
	uint8_t record[KTAPE_XRAY_METADATA_SIZE];

	if (mender->has_begun)
		mender_put(mender, record,
			   ktape_xray_put_value(record, KTAPE_XRAY_END_OF_BUFFER, 0));
}

const struct mend_ops xray_mend_ops = { xray_take, xray_skip, xray_finish };
