/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages that cannot be used yet, in a file that has no name. */
#ifndef KTAPE_RECEIVE_SPOOL_H
#define KTAPE_RECEIVE_SPOOL_H

#include "wire/frame.h"

struct spool {
	const char *folder;
	int fd; /* -1 while it is empty */
	uint64_t start; /* of the first message that is still wanted */
	uint64_t end;
};

#define SPOOL(in_folder) ((struct spool){ .folder = (in_folder), .fd = -1 })

/* These return -1 after saying what went wrong. */
int spool_add(struct spool *spool, const struct message *head, const void *data);
int spool_read(const struct spool *spool, uint64_t offset, void *to, size_t size);
void spool_clear(struct spool *spool);

/* Each is a whole struct message, and then its data without compression. */
static inline uint64_t spool_next(uint64_t offset, const struct message *head)
{
	return offset + sizeof(*head) + head->data_size;
}

#endif /* KTAPE_RECEIVE_SPOOL_H */
