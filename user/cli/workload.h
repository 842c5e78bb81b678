/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command that 'record' runs. */
#ifndef KTAPE_WORKLOAD_H
#define KTAPE_WORKLOAD_H

#include <stdbool.h>
#include <sys/types.h>

struct workload {
	pid_t pid;
	int gate; /* the child waits for a byte on this, and gives up if it is closed */
	bool is_running;
	int status; /* as a shell would give it */
};

int workload_find(const char *name, char *path);
int workload_prepare(struct workload *workload, char **command);
void workload_start(struct workload *workload);
void workload_cancel(struct workload *workload);
void workload_check(struct workload *workload);

#endif /* KTAPE_WORKLOAD_H */
