// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/cgroup.h"

/* How /proc/PID/cgroup starts the line of the unified hierarchy. */
#define UNIFIED_PREFIX "0::"

static int open_if_cgroup(const char *path)
{
	const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs fs;

	if (fd < 0 || (!fstatfs(fd, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

static bool find_mount(char *path, size_t size)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	bool is_found = false;

	if (!mounts)
		return false;
	while (!is_found && (entry = getmntent(mounts))) {
		is_found = !strcmp(entry->mnt_type, "cgroup2");
		snprintf(path, size, "%s", entry->mnt_dir);
	}
	endmntent(mounts);
	return is_found;
}

int cgroup_open(const char *path)
{
	char mount[PATH_MAX], below[2 * PATH_MAX];
	int fd = open_if_cgroup(path);

	if (fd >= 0)
		return fd;
	if (!find_mount(mount, sizeof(mount)))
		return fail(
			"--cgroup needs the cgroup2 file system; run 'mount -t cgroup2 none /sys/fs/cgroup'");
	if (!strncmp(path, UNIFIED_PREFIX, strlen(UNIFIED_PREFIX)))
		path += strlen(UNIFIED_PREFIX);
	snprintf(below, sizeof(below), "%s/%s", mount, path);
	fd = open_if_cgroup(below);
	if (fd >= 0)
		return fd;
	return fail(
		"there is no cgroup '%s'; give a directory in %s, or the path that /proc/PID/cgroup shows",
		path, mount);
}
