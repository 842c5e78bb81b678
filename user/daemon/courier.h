/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A thread that takes parcels to an outlet, in order. A disk or a peer can keep it waiting, while
 * the drain loop still answers the traced tasks and the user.
 */
#ifndef KTAPE_COURIER_H
#define KTAPE_COURIER_H

#include "daemon/outlet.h"

enum errand_kind {
	ERRAND_STREAM, /* add @stream to the manifest */
	ERRAND_PARCEL,
	ERRAND_SNAPSHOT,
};

/* It is the courier's from courier_send() until courier_collect() returns it. */
struct errand {
	struct errand *next;
	enum errand_kind kind;
	struct manifest_stream stream;
	struct parcel parcel;
	enum snapshot_kind snapshot;

	int result; /* that of the outlet, or of snapshot_save() */
	struct image_totals
		totals; /* a snapshot's; otherwise the outlet's bytes and captures so far */
};

struct courier;

/* @manifest is the courier's until it is closed. Returns NULL after saying why. */
struct courier *courier_create(int session, const struct delivery *delivery,
			       struct manifest *manifest);
/* Does the errands so far, and starts the thread if they succeed. */
int courier_start(struct courier *courier);
void courier_send(struct courier *courier, struct errand *errand);
/* It is readable when there are errands to collect. */
int courier_fd(const struct courier *courier);
/* Returns a list of those that are done. */
struct errand *courier_collect(struct courier *courier);
/* The urgency only rises. */
void courier_hurry(struct courier *courier, enum urgency urgency);
int courier_close(struct courier *courier);

#endif /* KTAPE_COURIER_H */
