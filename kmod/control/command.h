/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be written to sysfs. Each returns 0 or a negative errno. */
#ifndef KTAPE_COMMAND_H
#define KTAPE_COMMAND_H

#include "control/session.h"

int ktape_command_create(const char *text);
int ktape_command_destroy(const char *text);
int ktape_command_add_channel(struct ktape_session *session, const char *text);
int ktape_command_add_function(struct ktape_session *session, u32 channel, const char *text);
int ktape_command_switch(struct ktape_session *session, u32 channel, const char *text);
int ktape_command_add_trigger(struct ktape_session *session, const char *text);
int ktape_command_remove_trigger(struct ktape_session *session, const char *text);
int ktape_command_trigger(struct ktape_session *session, const char *text);

#endif /* KTAPE_COMMAND_H */
