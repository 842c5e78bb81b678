/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes packets that are in memory, to a directory or to another machine. Its functions may
 * block. Those that return an int return -1 after saying what went wrong.
 */
#ifndef KTAPE_OUTLET_H
#define KTAPE_OUTLET_H

#include "daemon/delivery.h"
#include "daemon/image.h"
#include "wire/link.h"

#define LIVE_INTERVAL_NS 200000000

/* It is also on the wire. */
struct manifest_stream {
	uint32_t channel;
	uint32_t number;
	uint64_t nr_packets; /* so far */
	uint64_t nr_events;
	uint64_t total_lost; /* for a snapshot */
};

/* All that is known of a trace, apart from its packets. Its lists and texts only grow. */
struct manifest {
	struct image image; /* without operations */
	char host[KTAPE_NAME_SIZE];
	char name[KTAPE_NAME_SIZE];
	struct storage storage;
	bool rotates;
	uint32_t keep;
	uint32_t nr_streams;
	struct manifest_stream *streams;
	struct ledger *ledger; /* for the outlet, or NULL */
};

enum parcel_kind {
	PARCEL_PACKET,
	PARCEL_QUIET, /* the stream has nothing more before the packet's end time */
	PARCEL_TURN, /* the chunk begins */
};

enum snapshot_kind {
	SNAPSHOT_ALONE,
	SNAPSHOT_TRIGGERED, /* it goes into a folder of its own */
	SNAPSHOT_LAST, /* of a flight recorder */
	NR_SNAPSHOT_KINDS,
};

struct parcel {
	enum parcel_kind kind;
	uint32_t stream; /* in the manifest */
	uint32_t chunk;
	uint64_t number; /* of the stream's parcels before it */
	bool is_cut; /* by the size limit; there is no data */
	bool begins_capture;
	struct ktape_packet packet;
	const void *data;
};

/* What commit() returns if all that was put since the last one must be put again. */
#define OUTLET_AGAIN 1

struct outlet {
	const struct outlet_ops *ops;
	const struct manifest *manifest;
	atomic_int urgency; /* enum urgency; any thread may set this */
	uint64_t bytes; /* stored or sent */
	uint64_t nr_captures;
	uint64_t nr_left_out; /* instructions that followed a gap */
};

struct outlet_ops {
	/* First of all, and when the manifest has more streams. */
	int (*describe)(struct outlet *outlet);
	int (*put)(struct outlet *outlet, const struct parcel *parcel);
	/* Returns when the parcels have arrived, as far as it can know. */
	int (*commit)(struct outlet *outlet);
	int (*save)(struct outlet *outlet, struct image *image, enum snapshot_kind kind,
		    struct image_totals *totals);
	/* Ends the trace, and frees the outlet. */
	int (*close)(struct outlet *outlet);
};

/* Fills in all but the image and the streams. */
void manifest_begin(struct manifest *manifest, const struct delivery *delivery, const char *name);
/* Returns NULL after saying why. The caller frees the list in the end. */
struct manifest_stream *manifest_add_stream(struct manifest *manifest, uint32_t channel,
					    uint32_t number);

/* These return NULL after saying why. Their arguments outlive what they return. */
struct outlet *outlet_create(const struct delivery *delivery, const struct manifest *manifest);
struct outlet *outlet_create_directory(const char *path, const struct manifest *manifest);
struct outlet *outlet_create_frames(const struct delivery *delivery,
				    const struct manifest *manifest);
struct outlet *outlet_create_relayd(const struct delivery *delivery,
				    const struct manifest *manifest);

#endif /* KTAPE_OUTLET_H */
