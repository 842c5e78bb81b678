// SPDX-License-Identifier: GPL-2.0-or-later
/* For machines without io_uring. Splices run at once, and only their results wait. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

#include "daemon/engine.h"

struct poll_engine {
	struct engine engine;
	uint32_t nr_tags;
	uint32_t cursor;
	bool is_link_broken;
	struct pollfd *fds; /* by tag, as is @slots */
	struct {
		bool is_done;
		int result;
	} slots[];
};

static void complete(struct poll_engine *self, uint32_t tag, int result)
{
	self->slots[tag].is_done = true;
	self->slots[tag].result = result;
}

static void poll_await_input(struct engine *engine, uint32_t tag, int fd)
{
	((struct poll_engine *)engine)->fds[tag] = (struct pollfd){ .fd = fd, .events = POLLIN };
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
	free(engine);
}

struct engine *poll_engine_create(uint32_t nr_tags)
{
	struct poll_engine *self = calloc(1, sizeof(*self) + nr_tags * sizeof(self->slots[0]));
	struct pollfd *fds = calloc(nr_tags, sizeof(*fds));

	if (!self || !fds) {
		free(self);
		free(fds);
		return NULL;
	}
	for (uint32_t tag = 0; tag < nr_tags; tag++)
		fds[tag].fd = -1;
	self->engine = (struct engine){ poll_await_input, poll_splice, poll_next, poll_destroy };
	self->nr_tags = nr_tags;
	self->fds = fds;
	return &self->engine;
}
