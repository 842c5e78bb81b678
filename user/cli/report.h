/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a person what a session has recorded, and what it has not. */
#ifndef KTAPE_REPORT_H
#define KTAPE_REPORT_H

#include <ktape/ktape.h>

#include "daemon/drain.h"

/* A session's counts, by what they count. */
struct totals {
	struct ktape_session_info session;
	struct ktape_channel_info events; /* all zero if it has no such channel */
	struct ktape_channel_info instructions;
	bool overwrites; /* some channel that the user made does */
};

struct totals report_get_totals(int session);
uint64_t report_unread(const struct totals *totals);
void report_progress(const struct totals *totals, const struct drain_stats *stats, double seconds);
void report_summary(int session, const struct totals *totals, const struct drain_stats *stats,
		    const char *path);
void report_buffers(int session, const struct totals *totals, const char *name);
void report_image(const struct image_totals *totals, const char *path);

#endif /* KTAPE_REPORT_H */
