/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes the session that the options ask for. These return an exit status, after saying why. */
#ifndef KTAPE_SETUP_H
#define KTAPE_SETUP_H

#include "cli/options.h"

int setup_check(struct options *options);
int setup_session(const struct options *options, const char *name, pid_t pid, int *session);
int setup_start(int session);

#endif /* KTAPE_SETUP_H */
