// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Memory order
 *
 * For TIME to explain what each load saw, an access and its number must be one act. So
 * the recorders take turns. A turn covers a run of the interpreter, or one step from its
 * beginning until it is settled. A task that loses its CPU settles on the way out, so
 * whoever has the turn is running, and the others can spin.
 *
 * Whoever asks in vain is next, or a task that spins on a lock could starve its owner.
 */
#include <linux/sched.h>

#include "arm64/recorder.h"

/* For one who has asked, and may since have lost the CPU. */
#define PATIENCE 200

void ktape_accord_init(struct ktape_accord *accord, const struct ktape_channel_attr *attr,
		       u32 vector_length)
{
	*accord = (struct ktape_accord){
		.vector_length = vector_length,
		.is_step_only = attr->flags & KTAPE_CHANNEL_STEP_ONLY,
		.has_order = attr->flags & KTAPE_CHANNEL_MEMORY_ORDER,
		.snapshot_interval = attr->snapshot_interval ?: KTAPE_XTRACE_SNAPSHOT_INTERVAL,
		.snapshot_stride = attr->mode == KTAPE_MODE_OVERWRITE ?
					   attr->buffer_size / KTAPE_SNAPSHOTS_PER_BUFFER :
					   S64_MAX,
		.part_stride = attr->part_size ?
				       attr->part_size - KTAPE_MAX_RECORD - KTAPE_SVCRET_SIZE :
				       S64_MAX,
		.max_instructions = attr->max_instructions,
	};
	ktape_accord_refill(accord);
}

/* Nothing is being recorded. */
void ktape_accord_refill(struct ktape_accord *accord)
{
	atomic64_set(&accord->nr_unclaimed, accord->max_instructions);
	atomic64_set(&accord->nr_unspent, accord->max_instructions);
}

u32 ktape_accord_claim_quota(struct ktape_accord *accord, u32 count)
{
	s64 left = atomic64_read(&accord->nr_unclaimed);
	u32 granted;

	do {
		granted = min_t(s64, count, left);
	} while (granted && !atomic64_try_cmpxchg(&accord->nr_unclaimed, &left, left - granted));
	return granted;
}

/* Both this and the next are full barriers, for the sake of the task's own accesses. */
bool ktape_accord_take_turn(struct ktape_accord *accord, const void *who)
{
	const void *next = READ_ONCE(accord->next);

	if ((!next || next == who) && !cmpxchg(&accord->is_taken, false, true)) {
		if (next)
			WRITE_ONCE(accord->next, NULL);
		return true;
	}
	if (!next)
		WRITE_ONCE(accord->next, who);
	return false;
}

void ktape_accord_end_turn(struct ktape_accord *accord)
{
	xchg(&accord->is_taken, false);
}

/* Returns when it is worth @who's trying again. */
void ktape_accord_await_turn(struct ktape_accord *accord, const void *who)
{
	unsigned int tries;

	for (tries = 0; tries < PATIENCE; tries++) {
		const void *next = READ_ONCE(accord->next);

		if (!READ_ONCE(accord->is_taken) && (!next || next == who))
			return;
		cpu_relax();
	}
	if (!READ_ONCE(accord->is_taken))
		WRITE_ONCE(accord->next, NULL);
	cond_resched();
}
