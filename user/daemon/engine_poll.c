// SPDX-License-Identifier: GPL-2.0-or-later
/* For machines without io_uring. Splices run at once, and only their results wait. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

#include "daemon/engine.h"

struct slot {
	bool is_done;
	int result;
};

struct poll_engine {
	struct engine engine;
	uint32_t nr_tags;
	uint32_t cursor;
	bool is_link_broken;
	struct pollfd *fds; /* by tag, as is @slots */
	struct slot *slots;
};

static void complete(struct poll_engine *self, uint32_t tag, int result)
{
	self->slots[tag].is_done = true;
	self->slots[tag].result = result;
}

static int poll_reserve(struct engine *engine, uint32_t nr_tags)
{
	struct poll_engine *self = (struct poll_engine *)engine;
	struct pollfd *fds;
	struct slot *slots;

	if (nr_tags <= self->nr_tags)
		return 0;
	fds = reallocarray(self->fds, nr_tags, sizeof(*fds));
	if (!fds)
		return -ENOMEM;
	self->fds = fds;
	slots = reallocarray(self->slots, nr_tags, sizeof(*slots));
	if (!slots)
		return -ENOMEM;
	self->slots = slots;
	for (; self->nr_tags < nr_tags; self->nr_tags++) {
		fds[self->nr_tags] = (struct pollfd){ .fd = -1 };
		slots[self->nr_tags] = (struct slot){};
	}
	return 0;
}

static void poll_await(struct engine *engine, uint32_t tag, int fd, short events)
{
	((struct poll_engine *)engine)->fds[tag] = (struct pollfd){ .fd = fd, .events = events };
}

static void poll_splice(struct engine *engine, uint32_t tag, const struct splice_request *request)
{
	struct poll_engine *self = (struct poll_engine *)engine;
	off64_t from = request->from_offset, to = request->to_offset;
	ssize_t moved = -ECANCELED;

	if (!self->is_link_broken) {
		moved = splice(request->from, from == NO_OFFSET ? NULL : &from, request->to,
			       to == NO_OFFSET ? NULL : &to, request->length, 0);
		if (moved < 0)
			moved = -errno;
	}
	self->is_link_broken = request->is_linked && moved != request->length;
	complete(self, tag, (int)moved);
}

static int poll_all(struct poll_engine *self, int timeout_ms)
{
	if (poll(self->fds, self->nr_tags, timeout_ms) < 0)
		return errno == EINTR ? 0 : -errno;
	for (uint32_t tag = 0; tag < self->nr_tags; tag++) {
		if (self->fds[tag].revents) {
			complete(self, tag, self->fds[tag].revents);
			self->fds[tag].fd = -1;
		}
	}
	return 0;
}

/* Goes round the tags and polls once in each round, so that a busy stream starves nothing. */
static int poll_next(struct engine *engine, struct completion *completion)
{
	struct poll_engine *self = (struct poll_engine *)engine;

	for (int timeout_ms = 0;; timeout_ms = -1) {
		int err;

		while (self->cursor < self->nr_tags) {
			const uint32_t tag = self->cursor++;

			if (self->slots[tag].is_done) {
				self->slots[tag].is_done = false;
				*completion = (struct completion){ tag, self->slots[tag].result };
				return 0;
			}
		}
		self->cursor = 0;
		err = poll_all(self, timeout_ms);
		if (err)
			return err;
	}
}

static void poll_destroy(struct engine *engine)
{
	free(((struct poll_engine *)engine)->fds);
	free(((struct poll_engine *)engine)->slots);
	free(engine);
}

struct engine *poll_engine_create(void)
{
	struct poll_engine *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->engine =
		(struct engine){ poll_reserve, poll_await, poll_splice, poll_next, poll_destroy };
	return &self->engine;
}
