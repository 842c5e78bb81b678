/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ioctls that only the library itself makes. */
#ifndef KTAPE_CONTROL_H
#define KTAPE_CONTROL_H

#include <ktape/ktape.h>

int ktape_get_description(int fd, uint32_t channel, const char *pattern, char **text);
int ktape_switch_pattern(int session, const char *pattern, struct ktape_event_switch *request);

#endif /* KTAPE_CONTROL_H */
