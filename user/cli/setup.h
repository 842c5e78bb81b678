/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes the session that the options ask for. These return -1 after saying why not. */
#ifndef KTAPE_SETUP_H
#define KTAPE_SETUP_H

#include "cli/options.h"

int setup_check(const struct options *options);
int setup_session(const struct options *options, const char *name, pid_t pid, uint32_t flags);
int setup_start(int session);

#endif /* KTAPE_SETUP_H */
