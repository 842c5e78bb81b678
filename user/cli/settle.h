/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SETTLE_H
#define KTAPE_SETTLE_H

/* Waits until the disk has taken the files below @path. Returns -1 after naming one that failed. */
int settle_trace(const char *path);

#endif /* KTAPE_SETTLE_H */
