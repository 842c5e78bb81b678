/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session's journal, checked and presented as an image. */
#ifndef KTAPE_RECOVER_SESSION_H
#define KTAPE_RECOVER_SESSION_H

#include "daemon/image.h"
#include "recover/journal.h"

struct session {
	struct image image; /* a channel that makes no sense has a stream_limit of 0 */
	char name[KTAPE_NAME_SIZE];
	struct journal journal;
	bool is_damaged;
	struct checker *checker; /* the pieces are not checked without one */
	uint32_t *streams[KTAPE_MAX_CHANNELS]; /* where each one's record is in the journal, or 0 */
	uint32_t nr_unsealed; /* pieces that its open streams keep in memory */
};

/* Returns -1 after saying why. Call session_close() even then. */
int session_open(struct session *session, struct memory *memory, const struct journal_link *link);
void session_close(struct session *session);

#endif /* KTAPE_RECOVER_SESSION_H */
