/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How 'ktape rotate' reaches a session's reader: it connects, and is sent the name of the chunk
 * once that is complete. Failures return -1 after saying why.
 */
#ifndef KTAPE_ROTATION_H
#define KTAPE_ROTATION_H

#include <ktape/uapi.h>

int rotation_listen(const struct ktape_session_info *info);
/* Says nothing. Only root and the reader's own user are heard. */
int rotation_accept(int listener);
int rotation_connect(const struct ktape_session_info *info, const char *name);

#endif /* KTAPE_ROTATION_H */
