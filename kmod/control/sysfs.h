/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SYSFS_H
#define KTAPE_SYSFS_H

#include "control/session.h"

int ktape_sysfs_init(void);
void ktape_sysfs_exit(void);
int ktape_sysfs_add_session(struct ktape_session *session);
int ktape_sysfs_add_channel(struct ktape_session *session, const struct ktape_channel *channel);
int ktape_sysfs_add_streams(struct ktape_session *session, const struct ktape_channel *channel);
void ktape_sysfs_remove(struct ktape_session *session);

#endif /* KTAPE_SYSFS_H */
