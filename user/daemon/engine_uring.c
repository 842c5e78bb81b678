// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <liburing.h>
#include <stdlib.h>

#include "daemon/engine.h"

/*
 * This bounds only the requests that wait to be submitted. The kernel keeps any
 * number in flight, and any completions that overflow their queue.
 */
#define QUEUE_SIZE 256
#define MAX_LINKED 2

struct uring_engine {
	struct engine engine;
	struct io_uring ring;
	int error; /* from making room in the queue */
};

static struct io_uring *to_ring(struct engine *engine)
{
	return &((struct uring_engine *)engine)->ring;
}

/* A link does not reach from one submission to the next, so a pair needs room for both. */
static struct io_uring_sqe *get_sqe(struct engine *engine, bool is_linked)
{
	struct uring_engine *self = (struct uring_engine *)engine;

	while (!self->error && io_uring_sq_space_left(&self->ring) < (is_linked ? MAX_LINKED : 1)) {
		const int ret = io_uring_submit(&self->ring);

		if (ret < 0 && ret != -EINTR && ret != -EAGAIN)
			self->error = ret;
	}
	return self->error ? NULL : io_uring_get_sqe(&self->ring);
}

static int uring_reserve(struct engine *engine, uint32_t nr_tags)
{
	return 0;
}

static void uring_await(struct engine *engine, uint32_t tag, int fd, short events)
{
	struct io_uring_sqe *sqe = get_sqe(engine, false);

	if (!sqe)
		return;
	io_uring_prep_poll_add(sqe, fd, events);
	io_uring_sqe_set_data64(sqe, tag);
}

static void uring_splice(struct engine *engine, uint32_t tag, const struct splice_request *request)
{
	struct io_uring_sqe *sqe = get_sqe(engine, request->is_linked);

	if (!sqe)
		return;
	io_uring_prep_splice(sqe, request->from, request->from_offset, request->to,
			     request->to_offset, request->length, 0);
	io_uring_sqe_set_flags(sqe, request->is_linked ? IOSQE_IO_LINK : 0);
	io_uring_sqe_set_data64(sqe, tag);
}

static int uring_next(struct engine *engine, struct completion *completion)
{
	struct io_uring *ring = to_ring(engine);
	const int err = ((struct uring_engine *)engine)->error;
	struct io_uring_cqe *cqe;

	if (err)
		return err;
	while (io_uring_peek_cqe(ring, &cqe)) {
		const int ret = io_uring_submit_and_wait(ring, 1);

		if (ret < 0 && ret != -EINTR && ret != -EAGAIN)
			return ret;
	}
	completion->tag = io_uring_cqe_get_data64(cqe);
	completion->result = cqe->res;
	io_uring_cqe_seen(ring, cqe);
	return 0;
}

static void uring_destroy(struct engine *engine)
{
	io_uring_queue_exit(to_ring(engine));
	free(engine);
}

struct engine *uring_engine_create(void)
{
	struct uring_engine *uring = calloc(1, sizeof(*uring));
	int err;

	if (!uring)
		return NULL;
	err = io_uring_queue_init(QUEUE_SIZE, &uring->ring, 0);
	if (err) {
		free(uring);
		errno = -err;
		return NULL;
	}
	uring->engine = (struct engine){ uring_reserve, uring_await, uring_splice, uring_next,
					 uring_destroy };
	return &uring->engine;
}
