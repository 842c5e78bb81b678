// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The general writer. An event's size is known only once its strings are copied,
 * and they can change at any time, so it is put together in a scratch area first:
 *
 *	| the contexts' values | the contexts' bytes | the event's bytes ...
 *	0                      CONTEXTS_AT           KTAPE_SCRATCH_EXTRA
 */
#include "format/ctf.h"
#include "source/sink.h"

#define CONTEXTS_AT (KTAPE_SCRATCH_EXTRA / 2)

/* Their bytes are fewer than their values', but start after the room for a header. */
static_assert(sizeof(struct ktape_context_values) + 2 * sizeof(struct ktape_ctf_aligned) <=
	      CONTEXTS_AT);

/* How many scratch areas, of whichever streams, the writers on this CPU are using. */
static DEFINE_PER_CPU(unsigned int, depth);

/* Returns NULL if there is none to be had. Otherwise, ktape_scratch_put() must follow. */
u8 *ktape_scratch_get(const struct ktape_stream *stream)
{
	const unsigned int level = raw_cpu_read(depth);

	if (unlikely(level == KTAPE_RING_LEVELS || test_bit(KTAPE_GATE_ABSENT, &stream->gate)))
		return NULL;
	/* Not atomic: whoever interrupts this leaves the count as they found it. */
	raw_cpu_write(depth, level + 1);
	barrier();
	return stream->scratch + level * stream->channel->scratch_size;
}

void ktape_scratch_put(void)
{
	barrier();
	raw_cpu_dec(depth);
}

/* Does a stream with this @gate take the event? */
bool ktape_sink_admits(const struct ktape_sink *sink, unsigned long gate,
		       const struct task_struct *subject)
{
	if (gate & (BIT(KTAPE_GATE_STOPPED) | BIT(KTAPE_GATE_HINT)))
		return false;
	return !(gate & BIT(KTAPE_GATE_FOLLOW)) || ktape_audience_has(sink->audience, current) ||
	       (subject && ktape_audience_has(sink->audience, subject));
}

/**
 * ktape_draft_begin() - encode an event's own fields
 * @draft: filled in
 * @hook: its class and channel
 * @stream: one that nothing on another CPU writes to
 * @record: not used again once this has returned
 *
 * Return: true if the caller must submit @draft, and false if the event was counted as lost.
 */
bool ktape_draft_begin(struct ktape_draft *draft, const struct ktape_hook *hook,
		       struct ktape_stream *stream, struct ktape_source_record record)
{
	const struct ktape_sink *sink = hook->sink;
	u8 *scratch = ktape_scratch_get(stream);

	if (likely(scratch)) {
		u8 *start = scratch + KTAPE_SCRATCH_EXTRA;
		struct ktape_cursor cursor = { start, start + sink->max_event_size,
					       sink->is_aligned };

		if (likely(hook->id != KTAPE_NO_ID &&
			   ktape_encode(&cursor, &hook->class->fields, record))) {
			*draft = (struct ktape_draft){ hook, stream, scratch, cursor.at - start };
			return true;
		}
		ktape_scratch_put();
	}
	ktape_stream_lose(stream, 1);
	return false;
}

static __always_inline void *reserve(const struct ktape_draft *draft, unsigned int level, u32 size)
{
	struct ktape_ring *ring = &draft->stream->ring;
	const u64 time = ktape_clock_read(&draft->stream->channel->domain->clock);
	const u32 id = draft->hook->id;
	void *room;

	if (draft->hook->sink->is_aligned)
		return ktape_ctf_reserve_aligned(ring, time, id, size);
	if (!level && id < KTAPE_CTF_ID_EXTENDED &&
	    ktape_ctf_try_reserve(ring, time, id, size, &room))
		return room;
	return ktape_ctf_reserve(ring, time, id, size);
}

/*
 * Also writes what goes between the header and the event's own fields. Interrupts
 * are off so that sequence numbers and counters rise in the order of the stream.
 */
static noinline void *reserve_with_contexts(const struct ktape_draft *draft, unsigned int level)
{
	const struct ktape_sink *sink = draft->hook->sink;
	const struct ktape_fields *contexts = ktape_contexts_fields(sink->contexts);
	const struct ktape_fields *own = &draft->hook->class->fields;
	struct ktape_context_values *values = (void *)draft->scratch;
	u8 *start = draft->scratch + CONTEXTS_AT + sizeof(struct ktape_ctf_aligned);
	struct ktape_cursor cursor = { start, draft->scratch + KTAPE_SCRATCH_EXTRA,
				       sink->is_aligned };
	unsigned long flags;
	void *room;

	ktape_contexts_read_task(sink->contexts, values, draft->size);
	local_irq_save(flags);
	ktape_contexts_read_counts(sink->contexts, values);
	if (cursor.is_aligned)
		ktape_cursor_align(&cursor,
				   ktape_fields_alignment(contexts->list, contexts->count));
	ktape_encode(&cursor, contexts, (struct ktape_source_record){ values, sizeof(*values) });
	if (cursor.is_aligned)
		ktape_cursor_align(&cursor, ktape_fields_alignment(own->list, own->count));
	room = reserve(draft, level, cursor.at - start + draft->size);
	local_irq_restore(flags);

	return room ? memcpy(room, start, cursor.at - start) + (cursor.at - start) : NULL;
}

void ktape_draft_submit(const struct ktape_draft *draft)
{
	struct ktape_ring *ring = &draft->stream->ring;
	const unsigned int level = ktape_ring_enter(ring);
	void *room = draft->hook->sink->is_plain ? reserve(draft, level, draft->size) :
						   reserve_with_contexts(draft, level);

	if (likely(room))
		memcpy(room, draft->scratch + KTAPE_SCRATCH_EXTRA, draft->size);
	ktape_scratch_put();
	ktape_ring_commit(ring, level);
}

void ktape_write_accepted(const struct ktape_hook *hook, struct ktape_stream *stream,
			  struct ktape_source_record record)
{
	struct ktape_draft draft;

	if (ktape_draft_begin(&draft, hook, stream, record))
		ktape_draft_submit(&draft);
}

static bool is_attached(const struct ktape_hook *hook)
{
	/* Pairs with the release in ktape_hook_run(). */
	return smp_load_acquire(&hook->is_attached);
}

void ktape_class_emit(const struct ktape_class *class, const void *record, u32 size)
{
	const struct ktape_hook *hook;

	preempt_disable_notrace();
	list_for_each_entry_lockless(hook, &class->hooks, link) {
		if (is_attached(hook))
			ktape_write(hook, record, size);
	}
	preempt_enable_notrace();
}

void ktape_class_lose(const struct ktape_class *class)
{
	const struct ktape_hook *hook;

	preempt_disable_notrace();
	list_for_each_entry_lockless(hook, &class->hooks, link) {
		struct ktape_stream *stream = ktape_sink_open(hook->sink, NULL);

		if (stream && is_attached(hook))
			ktape_stream_lose(stream, 1);
	}
	preempt_enable_notrace();
}
