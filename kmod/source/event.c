// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/event.h"

static bool follows(const struct ktape_scope *scope, const struct task_struct *subject)
{
	return ktape_scope_has(scope, current) || (subject && ktape_scope_has(scope, subject));
}

/* All that ktape_event_begin() does not do inline. On success the ring is entered. */
void *ktape_event_begin_slow(const struct ktape_sink *sink, const struct task_struct *subject,
			     u32 id, u32 size)
{
	struct ktape_stream *stream = this_cpu_ptr(sink->streams);
	const unsigned long gate = READ_ONCE(stream->gate);
	struct ktape_ring *ring = &stream->ring;
	unsigned int level;
	void *payload;
	u64 time;

	if (gate & (BIT(KTAPE_GATE_STOPPED) | BIT(KTAPE_GATE_HINT)))
		return NULL;
	if (gate & BIT(KTAPE_GATE_FOLLOW) && !follows(sink->scope, subject))
		return NULL;
	if (unlikely(gate & BIT(KTAPE_GATE_ABSENT))) {
		local_inc(&ring->lost);
		return NULL;
	}

	time = ktape_clock_read(&stream->channel->domain->clock);
	level = ktape_ring_enter(ring);
	if (!level && ktape_ctf_try_reserve(ring, time, id, size, &payload))
		return payload;
	payload = ktape_ctf_reserve(ring, time, id, size);
	if (!payload)
		ktape_ring_commit(ring, level);
	return payload;
}
