/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a session's recorders share: their settings, a quota of instructions and one memory order. */
#ifndef KTAPE_ACCORD_H
#define KTAPE_ACCORD_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <ktape/uapi.h>

struct ktape_accord {
	u32 vector_length;
	bool is_step_only;
	bool has_order;
	u64 snapshot_interval;
	u64 snapshot_stride; /* the most bytes from one snapshot to the next */
	u64 part_stride; /* an instruction that begins this far into a part goes to the next */
	u64 max_instructions; /* or 0 */

	/* What is claimed and not spent is on its way to a stream, or comes back. */
	atomic64_t nr_unclaimed ____cacheline_aligned;
	atomic64_t nr_unspent;

	int is_taken;
	const void *next; /* whoever has asked for the turn after this, or NULL */
	u64 time; /* for the next memory instruction; it belongs to whoever has the turn */
};

void ktape_accord_init(struct ktape_accord *accord, const struct ktape_channel_attr *attr,
		       u32 vector_length);
void ktape_accord_refill(struct ktape_accord *accord);
u32 ktape_accord_claim_quota(struct ktape_accord *accord, u32 count);

bool ktape_accord_take_turn(struct ktape_accord *accord, const void *who);
void ktape_accord_end_turn(struct ktape_accord *accord);
void ktape_accord_await_turn(struct ktape_accord *accord, const void *who);

/* Returns how many of @count instructions may be recorded. */
static inline u32 ktape_accord_claim(struct ktape_accord *accord, u32 count)
{
	return accord->max_instructions ? ktape_accord_claim_quota(accord, count) : count;
}

static inline void ktape_accord_unclaim(struct ktape_accord *accord, u32 count)
{
	if (accord->max_instructions && count)
		atomic64_add(count, &accord->nr_unclaimed);
}

static inline void ktape_accord_spend(struct ktape_accord *accord, u32 count)
{
	if (accord->max_instructions)
		atomic64_sub(count, &accord->nr_unspent);
}

static inline bool ktape_accord_is_spent(const struct ktape_accord *accord)
{
	return accord->max_instructions && !atomic64_read(&accord->nr_unspent);
}

#endif /* KTAPE_ACCORD_H */
