/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_LIB_SAVE_H
#define KTAPE_LIB_SAVE_H

#include <ktape/ktape.h>

/* Starts a ktaped in place of one that was killed. The session may have been destroyed since. */
int ktape_session_hand_over(int session, const char *name, struct ktape_message *message);

#endif /* KTAPE_LIB_SAVE_H */
