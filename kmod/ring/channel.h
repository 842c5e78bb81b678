/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_CHANNEL_H
#define KTAPE_CHANNEL_H

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "ring/buffer.h"
#include "ring/clock.h"
#include "ring/journal.h"
#include "ring/ring.h"

/* Bit numbers: the reasons why a probe cannot simply read the counter and write. */
enum ktape_gate {
	KTAPE_GATE_STOPPED, /* the session is stopped, or the CPU is not selected */
	KTAPE_GATE_HINT, /* no hint has opened this CPU */
	KTAPE_GATE_TRIGGER, /* a trigger has stopped the session, or has yet to start it */
	KTAPE_GATE_FOLLOW, /* only some tasks are recorded */
	KTAPE_GATE_CLOCK, /* the clock is not the raw counter */
	KTAPE_GATE_ABSENT, /* the CPU has no buffer */
	KTAPE_GATE_DETOUR, /* this is no real stream; see struct ktape_hook */
};

/* Those that let no event through. */
#define KTAPE_GATES_SHUT (BIT(KTAPE_GATE_STOPPED) | BIT(KTAPE_GATE_HINT) | BIT(KTAPE_GATE_TRIGGER))

enum ktape_stream_state {
	KTAPE_STREAM_QUIET, /* no writer can come */
	KTAPE_STREAM_LIVE,
	KTAPE_STREAM_FINISHED, /* no writer will ever come */
};

/* A ring bound to a CPU, or one of a pool for threads. */
struct ktape_stream {
	unsigned long gate; /* in one cache line with the busy start of the ring */
	struct ktape_ring ring;
	struct ktape_channel *channel;
	unsigned int cpu; /* or its place in the pool */
	bool is_held; /* beside a pool: this CPU is writing to one of its streams */
	u64 left_at; /* for ovni: when a thread last left the CPU, by its stream */
	struct ktape_buffer buffer;
	void *scratch; /* where events are put together: one area for each nesting level */
	struct irq_work wake;
	wait_queue_head_t readable;

	struct mutex lock; /* the reader's side of @ring, and the fields below */
	enum ktape_stream_state state;
	bool has_reader;
	u64 events_read;
	u64 cursor;

	/* The session's snapshot's. */
	struct ktape_ring_view view;
	bool has_view;
} ____cacheline_aligned;

/* What a format keeps at the start of each packet. */
struct ktape_framing {
	u32 header_size;
	void (*seal)(const struct ktape_stream *stream, struct ktape_packet_desc *desc,
		     void *packet);
};

/* What the channels of one session share. It outlives them. */
struct ktape_domain {
	struct ktape_clock clock;
	cpumask_var_t cpus;
	u8 uuid[16];
	struct ktape_journal *journal;
	struct work_struct *cpu_came; /* scheduled when one of @cpus is about to come online */
};

/* Also a struct ktape_dump_tally. */
struct ktape_tally {
	atomic64_t unserved;
	atomic64_t lost;
} __aligned(sizeof(struct ktape_dump_tally));

/* Streams of one format, mode and size. */
struct ktape_channel {
	struct ktape_stream __percpu
		*streams; /* one for every possible CPU; NULL for xtrace's pools */
	cpumask_var_t cpus; /* those whose stream has a buffer; it only grows */
	struct ktape_stream **pool; /* if there is one, only its streams have buffers */
	u32 stream_limit;
	struct mutex growth; /* held to add to @cpus */
	bool is_in_journal; /* likewise */
	struct hlist_node hotplug;
	const struct ktape_domain *domain;
	const struct ktape_framing *framing; /* or NULL */
	struct ktape_channel_attr attr;
	struct ktape_ring_shape shape;
	size_t ring_size;
	wait_queue_head_t room; /* woken when a packet is released, or a pin moves */
	u32 vector_bits; /* for xtrace */
	u32 scratch_size; /* of one area */
	u32 id;
	struct ktape_tally tally;
};

/* A scratch area has this many bytes more than the channel's largest event. */
#define KTAPE_SCRATCH_EXTRA SZ_4K

/* Visits the streams that have a buffer. */
#define ktape_for_each_stream(stream, channel)                       \
	for ((stream) = ktape_channel_next(channel, NULL); (stream); \
	     (stream) = ktape_channel_next(channel, stream))

int ktape_channels_init(void);
void ktape_channels_exit(void);

struct ktape_channel *ktape_channel_create(const struct ktape_channel_attr *attr, u32 id,
					   const struct ktape_domain *domain,
					   const struct ktape_framing *framing);
int ktape_channel_describe(struct ktape_channel *channel);
void ktape_channel_free(struct ktape_channel *channel);
struct ktape_stream *ktape_channel_stream(const struct ktape_channel *channel, unsigned int number);
struct ktape_stream *ktape_channel_next(const struct ktape_channel *channel,
					const struct ktape_stream *stream);
void ktape_channel_set_gate(struct ktape_channel *channel, const struct cpumask *cpus,
			    enum ktape_gate gate, bool set);
void ktape_channel_set_state(struct ktape_channel *channel, enum ktape_stream_state state);
void ktape_channel_count(const struct ktape_channel *channel, struct ktape_channel_info *info);
void ktape_stream_count(const struct ktape_stream *stream, struct ktape_channel_info *info);
void ktape_stream_flush(struct ktape_stream *stream);
void ktape_stream_offer_room(struct ktape_stream *stream);
void ktape_stream_move_pin(struct ktape_stream *stream, enum ktape_pin pin, u64 seq);

#endif /* KTAPE_CHANNEL_H */
