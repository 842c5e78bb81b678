// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>

#include "daemon/engine.h"

struct uring_engine {
	struct engine engine;
	struct io_uring ring;
};

static struct io_uring *to_ring(struct engine *engine)
{
	return &((struct uring_engine *)engine)->ring;
}

static void uring_await_input(struct engine *engine, uint32_t tag, int fd)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(to_ring(engine));

	io_uring_prep_poll_add(sqe, fd, POLLIN);
	io_uring_sqe_set_data64(sqe, tag);
}

static void uring_splice(struct engine *engine, uint32_t tag, const struct splice_request *request)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(to_ring(engine));

	io_uring_prep_splice(sqe, request->from, request->from_offset, request->to,
			     request->to_offset, request->length, 0);
	io_uring_sqe_set_flags(sqe, request->is_linked ? IOSQE_IO_LINK : 0);
	io_uring_sqe_set_data64(sqe, tag);
}

static int uring_next(struct engine *engine, struct completion *completion)
{
	struct io_uring *ring = to_ring(engine);
	struct io_uring_cqe *cqe;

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

struct engine *uring_engine_create(uint32_t nr_tags)
{
	struct uring_engine *uring = malloc(sizeof(*uring));
	int err;

	if (!uring)
		return NULL;
	err = io_uring_queue_init(nr_tags, &uring->ring, 0);
	if (err) {
		free(uring);
		errno = -err;
		return NULL;
	}
	uring->engine =
		(struct engine){ uring_await_input, uring_splice, uring_next, uring_destroy };
	return &uring->engine;
}
