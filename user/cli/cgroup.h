/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the cgroup that --cgroup names. */
#ifndef KTAPE_CGROUP_H
#define KTAPE_CGROUP_H

/* Returns its directory, or -1 after saying why not. */
int cgroup_open(const char *path);

#endif /* KTAPE_CGROUP_H */
