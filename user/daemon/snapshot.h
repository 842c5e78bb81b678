/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saves what a live session's buffers hold. */
#ifndef KTAPE_SNAPSHOT_H
#define KTAPE_SNAPSHOT_H

#include "daemon/image.h"

/* What snapshot_save() returns if only a trigger's snapshot was wanted, and there is none. */
#define SNAPSHOT_NONE 1

/* @request has its flags, and gets the rest. Returns -1 after saying what went wrong. */
int snapshot_save(int session, const char *path, struct ktape_snapshot *request,
		  struct image_totals *totals);

#endif /* KTAPE_SNAPSHOT_H */
