/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The three kinds of file: the device gives sessions, and a session gives streams. */
#ifndef KTAPE_FILES_H
#define KTAPE_FILES_H

#include "control/session.h"

/* What closing a session's file means. */
enum ktape_role {
	KTAPE_ROLE_VISITOR, /* nothing */
	KTAPE_ROLE_OWNER, /* the session is destroyed */
	KTAPE_ROLE_WATCHER, /* it has no reader any more */
};

int ktape_device_init(void);
void ktape_device_exit(void);

/* These return a file descriptor, whose file holds a reference to the session. */
int ktape_session_open(struct ktape_session *session, enum ktape_role role);
int ktape_snapshot_open(struct ktape_session *session, void __user *arg);
int ktape_stream_open(struct ktape_session *session, struct ktape_stream *stream);

#endif /* KTAPE_FILES_H */
