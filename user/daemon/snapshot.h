/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saves what a live session's buffers hold. */
#ifndef KTAPE_SNAPSHOT_H
#define KTAPE_SNAPSHOT_H

#include "daemon/outlet.h"

/* What snapshot_save() returns if only a trigger's snapshot was wanted, and there is none. */
#define SNAPSHOT_NONE 1

/* @request has its flags, and gets the rest. Returns -1 after saying what went wrong. */
int snapshot_save(int session, struct outlet *outlet, enum snapshot_kind kind,
		  struct ktape_snapshot *request, struct image_totals *totals);

/* For a drain: a trigger's snapshot if there is one, or the last of a flight recorder. */
static inline int snapshot_save_kind(int session, struct outlet *outlet, enum snapshot_kind kind,
				     struct image_totals *totals)
{
	struct ktape_snapshot request = { .flags = kind == SNAPSHOT_TRIGGERED ?
							   KTAPE_SNAPSHOT_HELD :
							   0 };

	return snapshot_save(session, outlet, kind, &request, totals);
}

#endif /* KTAPE_SNAPSHOT_H */
