/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_RECEIVE_SOURCE_H
#define KTAPE_RECEIVE_SOURCE_H

#include "receive/receiver.h"

/*
 * Gives @receiver the frames that come from @address, until it is done, the input ends or @stop is
 * readable. Then ends it. Returns -1 after saying what went wrong.
 */
int source_read(struct receiver *receiver, const struct address *address, uint64_t baud, int stop);

#endif /* KTAPE_RECEIVE_SOURCE_H */
