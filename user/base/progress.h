/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A progress bar, if stderr is a terminal. */
#ifndef KTAPE_PROGRESS_H
#define KTAPE_PROGRESS_H

#include <stdint.h>

void progress_begin(const char *activity, uint64_t total);
void progress_add(uint64_t amount);
void progress_end(void);

#endif /* KTAPE_PROGRESS_H */
