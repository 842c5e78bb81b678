/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the drain loop waits and splices: requests go in, and completions come out. */
#ifndef KTAPE_ENGINE_H
#define KTAPE_ENGINE_H

#include <stdbool.h>
#include <stdint.h>

#define NO_OFFSET (-1)

struct splice_request {
	int from;
	int64_t from_offset;
	int to;
	int64_t to_offset;
	uint32_t length;
	bool is_linked; /* unless this moves all of @length, the next ends with -ECANCELED */
};

struct completion {
	uint32_t tag;
	int result; /* bytes, poll events, or a negative errno */
};

/*
 * Tags are below the number last reserved, and each has at most one request in
 * flight. Submitting does not fail; next() reports what goes wrong.
 */
struct engine {
	int (*reserve)(struct engine *engine, uint32_t nr_tags);
	void (*await)(struct engine *engine, uint32_t tag, int fd, short events);
	void (*splice)(struct engine *engine, uint32_t tag, const struct splice_request *request);
	int (*next)(struct engine *engine, struct completion *completion);
	void (*destroy)(struct engine *engine);
};

/* These return NULL and set errno if they fail. */
struct engine *uring_engine_create(void);
struct engine *poll_engine_create(void);

#endif /* KTAPE_ENGINE_H */
