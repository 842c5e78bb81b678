// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/output.h"
#include "receive/spool.h"

#define SPOOL_NAME ".spool-XXXXXX"

static int create(struct spool *spool)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" SPOOL_NAME, spool->folder);
	spool->fd = mkostemp(path, O_CLOEXEC);
	if (spool->fd < 0)
		return fail("cannot make a file in '%s': %s", spool->folder, strerror(errno));
	unlink(path);
	return 0;
}

int spool_add(struct spool *spool, const struct message *head, const void *data)
{
	const struct output place = { .path = spool->folder };

	if ((spool->fd < 0 && create(spool)) ||
	    output_write(&place, SPOOL_NAME, spool->fd, head, sizeof(*head), spool->end) ||
	    output_write(&place, SPOOL_NAME, spool->fd, data, head->data_size,
			 spool->end + sizeof(*head)))
		return -1;
	spool->end = spool_next(spool->end, head);
	return 0;
}

int spool_read(const struct spool *spool, uint64_t offset, void *to, size_t size)
{
	const ssize_t got = pread(spool->fd, to, size, (off_t)offset);

	if (got == (ssize_t)size)
		return 0;
	return fail("cannot read back from '%s': %s", spool->folder,
		    strerror(got < 0 ? errno : EIO));
}

void spool_clear(struct spool *spool)
{
	if (spool->fd >= 0)
		close(spool->fd);
	*spool = SPOOL(spool->folder);
}
