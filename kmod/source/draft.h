/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The general writer. An event's size is known only once its strings are copied,
 * and they can change at any time, so it is drafted in a scratch area first:
 *
 *	| the contexts' values | the contexts' bytes | the event's bytes ... | slack |
 *	                                              KTAPE_DRAFT_AT
 *
 * All of this works in any context, NMI included, and needs preemption off.
 */
#ifndef KTAPE_DRAFT_H
#define KTAPE_DRAFT_H

#include "source/sink.h"

#define KTAPE_DRAFT_AT (KTAPE_SCRATCH_EXTRA - 2 * KTAPE_PLAN_SLACK)

/* An event whose own fields are encoded, and which is not in the ring yet. */
struct ktape_draft {
	const struct ktape_hook *hook;
	struct ktape_stream *stream;
	u8 *scratch;
	u32 size;
};

/* How many scratch areas, of whichever streams, the writers on this CPU are using. */
DECLARE_PER_CPU(unsigned int, ktape_scratch_depth);

/*
 * For each interrupt_context_level(): interrupts are off, and ktape is running kernel
 * code to make up an event. Any tracepoint that fires there is ktape's own doing.
 */
DECLARE_PER_CPU(bool[KTAPE_RING_LEVELS], ktape_is_inside);

u8 *ktape_draft_encode(const struct ktape_hook *hook, u8 *to, u8 *end,
		       struct ktape_source_record record);
void ktape_draft_abandon(const struct ktape_hook *hook, struct ktape_stream *stream);
void *ktape_draft_reserve(const struct ktape_hook *hook, struct ktape_stream *stream, u8 *scratch,
			  u32 size);

/* Returns NULL if there is none to be had. Otherwise, ktape_scratch_put() must follow. */
static __always_inline u8 *ktape_scratch_get(const struct ktape_stream *stream)
{
	const unsigned int depth = raw_cpu_read(ktape_scratch_depth);

	if (unlikely(depth == KTAPE_RING_LEVELS || test_bit(KTAPE_GATE_ABSENT, &stream->gate)))
		return NULL;
	/* Not atomic: whoever interrupts this leaves the count as they found it. */
	raw_cpu_write(ktape_scratch_depth, depth + 1);
	barrier();
	return stream->scratch + depth * stream->channel->scratch_size;
}

static __always_inline void ktape_scratch_put(void)
{
	barrier();
	raw_cpu_dec(ktape_scratch_depth);
}

/**
 * ktape_draft_begin() - encode an event's own fields
 * @draft: filled in
 * @hook: its class and channel
 * @stream: one that nothing on another CPU writes to
 * @record: not used again once this has returned
 *
 * Return: true if the caller must submit @draft, and false if the event is dealt with.
 */
static __always_inline bool ktape_draft_begin(struct ktape_draft *draft,
					      const struct ktape_hook *hook,
					      struct ktape_stream *stream,
					      struct ktape_source_record record)
{
	u8 *scratch = ktape_scratch_get(stream);

	if (likely(scratch)) {
		u8 *start = scratch + KTAPE_DRAFT_AT, *end = start + hook->sink->max_event_size;

		end = likely(hook->plan) ? ktape_plan_run(hook->plan, start, end, record) :
					   ktape_draft_encode(hook, start, end, record);
		if (likely(end)) {
			*draft = (struct ktape_draft){ hook, stream, scratch, end - start };
			return true;
		}
		ktape_draft_abandon(hook, stream);
	} else {
		ktape_stream_lose(stream, 1);
	}
	return false;
}

static __always_inline void ktape_draft_submit(const struct ktape_draft *draft)
{
	struct ktape_ring *ring = &draft->stream->ring;
	const unsigned int level = ktape_ring_enter(ring);
	void *room;

	if (unlikely(level || !ktape_hook_is_plain(draft->hook) ||
		     test_bit(KTAPE_GATE_CLOCK, &draft->stream->gate) ||
		     !ktape_ctf_try_reserve(ring, ktape_counter_read(), draft->hook->id,
					    draft->size, &room)))
		room = ktape_draft_reserve(draft->hook, draft->stream, draft->scratch, draft->size);
	if (likely(room))
		memcpy(room, draft->scratch + KTAPE_DRAFT_AT, draft->size);
	ktape_scratch_put();
	ktape_ring_commit(ring, level);
}

#endif /* KTAPE_DRAFT_H */
