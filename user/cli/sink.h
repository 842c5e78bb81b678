/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one file that a command writes. These return -1 after saying what is wrong. */
#ifndef KTAPE_CLI_SINK_H
#define KTAPE_CLI_SINK_H

#include <stdio.h>
#include <sys/types.h>

#include "timeline/walk.h"

struct sink {
	FILE *file;
	pid_t compressor; /* or 0 */
};

/* @path is NULL for the standard output, whose failure is for the caller to tell of. */
int sink_open(struct sink *sink, const char *path);
int sink_close(const struct sink *sink, const char *path);
/* Does both, with @write in between. */
int sink_write(struct walk *walk, const char *path, void (*write)(struct walk *walk, FILE *file));

#endif /* KTAPE_CLI_SINK_H */
