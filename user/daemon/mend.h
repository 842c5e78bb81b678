/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes a whole stream of a thread's packets, when some are missing. It leaves out what ends
 * something that it has not seen begin, and makes up no more than the readers insist on.
 * Functions that return an int return -1 after saying what went wrong.
 */
#ifndef KTAPE_MEND_H
#define KTAPE_MEND_H

#include "daemon/roster.h"

/* More than a lane can have open. */
#define MEND_DEPTH 256

struct mender {
	struct output_file *file;
	const struct mend_ops *ops;
	int status; /* of the first write that failed */
	uint64_t nr_dropped; /* events */

	bool has_begun;
	bool is_resumed; /* what follows is as it was at the end of the trace before */
	bool is_placed; /* on a CPU, by XRay's NewCPUId or while it runs in ovni */
	int32_t cpu;
	uint64_t time; /* the current tick, or the latest clock */
	uint64_t placed_at;
	uint64_t *latest; /* if not NULL, the latest @placed_at on each CPU among all threads */
	uint32_t depth;
	struct ktape_ovni_mark open[MEND_DEPTH]; /* for XRay, the values are functions */
};

struct mend_ops {
	/* Takes the record at @at, and returns its size, or 0 if there is no whole one. */
	size_t (*take)(struct mender *mender, const uint8_t *at, size_t left);
	void (*skip)(struct mender *mender);
	void (*finish)(struct mender *mender, uint64_t until);
};

extern const struct mend_ops xray_mend_ops, ovni_mend_ops;

/* @file has a life that is open. The mender appends to it. */
void mender_begin(struct mender *mender, struct output_file *file);
/* Takes whole packets. */
int mender_feed(struct mender *mender, const uint8_t *data, size_t size);
/* @file's mender takes a packet in its place, and makes @packet an empty one. */
int mender_put_packet(struct output_file *file, struct ktape_packet *packet, const uint8_t *data);
/* Packets are missing here. */
int mender_skip(struct mender *mender);
/* The thread stays as it is @until then by the session's clock, unless that is earlier. */
int mender_finish(struct mender *mender, uint64_t until);
/* Finishes the file, and remembers what was open. In the next @file, that is opened again. */
int mender_pause(struct mender *mender);
void mender_resume(struct mender *mender, struct output_file *file);

/* For the formats. */
void mender_put(struct mender *mender, const uint8_t *start, const uint8_t *end);

#endif /* KTAPE_MEND_H */
