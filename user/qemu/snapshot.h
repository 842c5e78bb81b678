/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_QEMU_SNAPSHOT_H
#define KTAPE_QEMU_SNAPSHOT_H

#include "qemu/guest.h"

/* Fills in all but the place of a snapshot whose vectors have @length bytes. */
void snapshot_take(struct ktape_xtrace_snapshot_head *head, uint32_t length);

#endif /* KTAPE_QEMU_SNAPSHOT_H */
