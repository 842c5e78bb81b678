/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The three kinds of file: the device gives sessions, and a session gives streams. */
#ifndef KTAPE_FILES_H
#define KTAPE_FILES_H

#include "control/session.h"

int ktape_device_init(void);
void ktape_device_exit(void);

/* These return a file descriptor, whose file holds a reference to the session. */
int ktape_session_open(struct ktape_session *session, bool owns);
int ktape_stream_open(struct ktape_session *session, struct ktape_stream *stream);

#endif /* KTAPE_FILES_H */
