/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the drain loop shares with its two ways of moving packets: splicing, and lending. */
#ifndef KTAPE_MOVER_H
#define KTAPE_MOVER_H

#include "daemon/drain.h"
#include "daemon/engine.h"
#include "daemon/outlet.h"
#include "daemon/streams.h"

#define NR_MOVER_TAGS 4
#define TAGS_PER_STREAM 2

/* Those of the engine's requests. The watches come first. */
enum drain_tag {
	TAG_SESSION = DRAIN_MAX_WATCHES,
	TAG_SNAPSHOT,
	TAG_MOVER,
	TAG_STREAMS = TAG_MOVER + NR_MOVER_TAGS,
};

struct drain {
	int session;
	int watcher;
	short session_events; /* those that it waits for */
	bool has_hung_up;
	bool has_snapshots; /* there may be one more to save */
	bool skips_held; /* a trigger's snapshot could not be saved */
	bool is_last_look; /* for a trigger's snapshot, as the session has ended */
	const struct delivery *delivery;
	struct manifest manifest;
	struct ledger *ledger; /* of the loop, or NULL */
	struct engine *engine;
	struct mover *mover;
	struct streams streams;
	uint32_t nr_started;
	uint32_t nr_finished;
	uint32_t nr_errands; /* of the mover's, that must be done before the end */
	int watches[DRAIN_MAX_WATCHES];
	uint32_t nr_watches;
	uint64_t max_size;
	uint64_t open_bytes; /* the most that the packets still being written can hold */
	struct drain_stats stats;
};

/* Functions that return an int return -1 after saying what went wrong. */
struct mover {
	int (*start_stream)(struct drain *drain, struct stream *stream);
	/* Optional: the first streams have been started, and nothing has been moved yet. */
	int (*begin)(struct drain *drain);
	/* @tag is below TAGS_PER_STREAM, or if @stream is NULL, below NR_MOVER_TAGS. */
	int (*completed)(struct drain *drain, struct stream *stream, uint32_t tag, int result);
	/* Calls drain_saved(), at once or later. */
	void (*save)(struct drain *drain, enum snapshot_kind kind);
	/* Optional. */
	void (*hurry)(struct drain *drain, enum urgency urgency);
	void (*count)(const struct drain *drain, struct drain_stats *stats);
	/* Frees the mover too. */
	int (*close)(struct drain *drain);
};

/* These set @drain->mover, unless there is no memory even for that. */
int splicer_create(struct drain *drain);
int lender_create(struct drain *drain);

static inline uint32_t drain_stream_tag(const struct drain *drain, const struct stream *stream,
					uint32_t tag)
{
	return TAG_STREAMS + (stream - drain->streams.list) * TAGS_PER_STREAM + tag;
}

/* Counts @size bytes towards the size limit, or cuts the stream and returns false. */
bool drain_admit(struct drain *drain, struct stream *stream, uint32_t size, uint64_t overhead);
/* Ends the session, after a write has failed. */
void drain_fail(struct drain *drain);
/* Gives back @stream->packet. */
int drain_release(struct stream *stream);
/* @result is that of snapshot_save(). */
void drain_saved(struct drain *drain, enum snapshot_kind kind, int result,
		 const struct image_totals *totals);

#endif /* KTAPE_MOVER_H */
