/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of patterns. */
#ifndef KTAPE_SELECT_H
#define KTAPE_SELECT_H

#include <ktape/ktape.h>

#define KTAPE_PATTERN_SEPARATORS ", \t\r\n"
#define KTAPE_ALL_USER_EVENTS "user:*"

/* Refuses what ktape_channel_select() would, on a channel without functions. Needs no session. */
int ktape_select_check(int device, const char *patterns, const char *filter,
		       struct ktape_message *message);

#endif /* KTAPE_SELECT_H */
