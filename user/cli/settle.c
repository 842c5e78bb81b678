// SPDX-License-Identifier: GPL-2.0-or-later
/* A write only reaches the page cache. An error of the disk comes later, to whoever waits for it. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/settle.h"

#define OPEN_FOLDERS 8
#define HAS_FAILED 1 /* where nftw() cannot walk, it returns -1 */

/* A file that has gone meanwhile was a draft, or in an old chunk. */
static int write_back(const char *path, int type, unsigned int flags)
{
	const int fd =
		type == FTW_F ? open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1;
	int error;

	if (fd < 0)
		return 0;
	error = sync_file_range(fd, 0, 0, flags) ? errno : 0;
	close(fd);
	if (error != EIO && error != ENOSPC && error != EDQUOT)
		return 0;
	say("the disk did not take %s: %s; copy the trace to another now, while the page cache has it",
	    path, strerror(error));
	return HAS_FAILED;
}

static int begin(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return write_back(path, type, SYNC_FILE_RANGE_WRITE);
}

static int finish(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return write_back(path, type, SYNC_FILE_RANGE_WRITE_AND_WAIT);
}

int settle_trace(const char *path)
{
	char top[PATH_MAX];

	/* It may be a link itself. */
	snprintf(top, sizeof(top), "%s/.", path);
	if (nftw(top, begin, OPEN_FOLDERS, FTW_PHYS) == HAS_FAILED)
		return -1;
	return nftw(top, finish, OPEN_FOLDERS, FTW_PHYS) == HAS_FAILED ? -1 : 0;
}
