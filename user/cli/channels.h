/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out a session's channels from its options. These return -1 after saying what is wrong. */
#ifndef KTAPE_CHANNELS_H
#define KTAPE_CHANNELS_H

#include "cli/options.h"

int channels_begin(struct options *options, const char *name);
int channels_finish(struct options *options);

#endif /* KTAPE_CHANNELS_H */
