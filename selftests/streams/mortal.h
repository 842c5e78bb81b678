/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_MORTAL_H
#define KTAPE_MORTAL_H

#include <stdbool.h>

/* The process gets SIGKILL at one of its next few hundred changes to files or to the session. */
void mortal_arm(unsigned int seed);
/* One such moment. */
void mortal_tick(void);

#endif /* KTAPE_MORTAL_H */
