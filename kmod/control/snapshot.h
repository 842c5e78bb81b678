/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SNAPSHOT_H
#define KTAPE_SNAPSHOT_H

#include <ktape/uapi.h>

struct ktape_session;

/* A session's one snapshot. The session's lock guards all but the first two fields. */
struct ktape_snapshot_state {
	unsigned long bits;
	unsigned long copied_at; /* when its file was last read, in jiffies */
	u32 trigger; /* its number, if it is a trigger's */
	bool is_held; /* it is a trigger's, and ready */
	bool is_open;
	bool is_owed; /* one is to be held as soon as no other is */
};

/* A trigger calls these two in turn, from any context, and then has the third called. */
bool ktape_snapshot_request(struct ktape_session *session, u32 trigger);
void ktape_snapshot_freeze(struct ktape_session *session);
void ktape_snapshot_follow(struct ktape_session *session);

int ktape_snapshot_begin(struct ktape_session *session, struct ktape_snapshot *request);
void ktape_snapshot_end(struct ktape_session *session, bool is_saved);

#endif /* KTAPE_SNAPSHOT_H */
