/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_LIB_EVENT_H
#define KTAPE_LIB_EVENT_H

/* An ioctl of /dev/ktape-user, if there is one and user:mark is recorded. Returns 0 or -errno. */
int ktape_user_call(unsigned long command, const void *arg);

#endif /* KTAPE_LIB_EVENT_H */
