/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session's xtrace channels, with a recorder for each CPU or for each stream of a pool. */
#ifndef KTAPE_RECORDERS_H
#define KTAPE_RECORDERS_H

#include "arm64/recorder.h"

struct ktape_recorders {
	struct ktape_accord accord;
	struct ktape_channel *channels[KTAPE_XTRACE_CHANNELS]; /* they become the session's */
	u32 count;
	struct ktape_recorder *list[]; /* by the streams' number; NULL where there are none */
};

struct ktape_recorders *ktape_recorders_create(const struct ktape_channel_attr *attr, u32 id,
					       const struct ktape_domain *domain);
void ktape_recorders_free_channels(struct ktape_recorders *recorders);
void ktape_recorders_free(struct ktape_recorders *recorders);
void ktape_recorders_wake(const struct ktape_recorders *recorders);
void ktape_recorders_count(const struct ktape_recorders *recorders,
			   struct ktape_session_info *info);

#endif /* KTAPE_RECORDERS_H */
