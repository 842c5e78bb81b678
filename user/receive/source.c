// SPDX-License-Identifier: GPL-2.0-or-later
/* Where frames come from: a file, a pipe, a serial line, datagrams or connections. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "receive/deframer.h"
#include "receive/source.h"

#define MAX_FEEDS (2 * MAX_SENDERS)
#define TICK_MS 25
#define SOCKET_BUFFER (32 << 20)
#define KEEPALIVE_S 60

#define STRANGER_NS (10LL * NSEC_PER_SEC) /* for a connection's first frame */
#define STALL_NS NSEC_PER_SEC /* in the middle of a frame, on a line */
/* After the last sender's end: for its question, or for its repetitions. */
#define CONNECTION_LINGER_NS (2LL * NSEC_PER_SEC)
#define LINGER_NS (NSEC_PER_SEC / 10)

enum {
	POLL_STOP,
	POLL_LISTENER,
	POLL_FEEDS
};

struct feed {
	struct deframer deframer;
	int64_t since; /* its beginning; on a line, its latest bytes */
	bool has_sender;
	uint64_t sender;
};

struct source {
	struct pulse pulse;
	int64_t beat_at;
	struct receiver *receiver;
	const struct address *address;
	struct pollfd fds[POLL_FEEDS + MAX_FEEDS];
	struct feed feeds[MAX_FEEDS];
	uint32_t nr_feeds;
	int64_t now;
	int64_t done_at; /* the receiver, or 0 */
	uint64_t nr_skipped;
	bool has_named_version;
	bool has_failed;
};

static bool is_kind(const struct source *self, enum address_kind kind)
{
	return self->address->kind == kind;
}

static int add_feed(struct source *self, int fd)
{
	uint8_t *bytes = malloc(DEFRAMER_SIZE);

	if (!bytes) {
		close(fd);
		return fail("out of memory");
	}
	self->fds[POLL_FEEDS + self->nr_feeds] = (struct pollfd){ .fd = fd, .events = POLLIN };
	self->feeds[self->nr_feeds++] =
		(struct feed){ .deframer.bytes = bytes, .since = self->now };
	return 0;
}

static void drop_feed(struct source *self, uint32_t i)
{
	self->nr_skipped += self->feeds[i].deframer.nr_skipped;
	free(self->feeds[i].deframer.bytes);
	close(self->fds[POLL_FEEDS + i].fd);
	self->feeds[i] = self->feeds[--self->nr_feeds];
	self->fds[POLL_FEEDS + i] = self->fds[POLL_FEEDS + self->nr_feeds];
}

static void beat(struct pulse *pulse)
{
	static const struct answer working = { FRAME_MAGIC, ANSWER_WORKING };
	struct source *self = (struct source *)pulse;
	const int64_t now = monotonic_ns();

	if (now - MAX(self->beat_at, self->now) < NSEC_PER_SEC)
		return;
	self->beat_at = now;
	for (uint32_t i = 0; i < self->nr_feeds; i++)
		send(self->fds[POLL_FEEDS + i].fd, &working, sizeof(working), MSG_NOSIGNAL);
}

static void check_version(struct source *self, const struct deframer *deframer)
{
	if (!deframer->newer_version || self->has_named_version)
		return;
	say("a sender uses version %u of the frames, and this program knows %u; upgrade it",
	    deframer->newer_version, FRAME_VERSION);
	self->has_named_version = true;
	self->receiver->is_incomplete = true;
}

/* Returns false if a connection should be closed. Its sender then repeats what had no answer. */
static bool take_frames(struct source *self, uint32_t i, bool is_final)
{
	const bool is_connection = is_kind(self, ADDRESS_TCP);
	struct feed *feed = &self->feeds[i];

	for (;;) {
		struct frame frame;
		struct answer answer;
		const uint8_t *payload = deframer_next(&feed->deframer, is_final, &frame);

		check_version(self, &feed->deframer);
		if (is_connection && feed->deframer.nr_skipped)
			return false;
		if (!payload)
			return true;
		feed->has_sender = true;
		feed->sender = frame.sender;
		if (receiver_take(self->receiver, &frame, payload, self->now, &answer) &&
		    is_connection &&
		    send(self->fds[POLL_FEEDS + i].fd, &answer, sizeof(answer), MSG_NOSIGNAL) !=
			    sizeof(answer))
			return false;
	}
}

/* Returns false at its end. */
static bool read_feed(struct source *self, uint32_t i)
{
	const bool is_datagram = is_kind(self, ADDRESS_UDP);
	struct feed *feed = &self->feeds[i];
	size_t size;
	uint8_t *room = deframer_room(&feed->deframer, &size);
	const ssize_t got = read(self->fds[POLL_FEEDS + i].fd, room, size);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return true;
	/* A line whose other end has gone reads as EIO. */
	if (got < 0 && !is_kind(self, ADDRESS_TCP) &&
	    !(is_kind(self, ADDRESS_SERIAL) && errno == EIO))
		self->has_failed =
			fail("cannot read '%s': %s", self->address->text, strerror(errno));
	if (got > 0)
		feed->deframer.end += got;
	if (is_kind(self, ADDRESS_SERIAL))
		feed->since = self->now;
	return take_frames(self, i, got <= 0 || is_datagram) && (got > 0 || (!got && is_datagram));
}

/* A frame that has lost bytes would keep the last ones waiting for ever. */
static bool is_stuck(const struct source *self, const struct feed *feed)
{
	struct deframer trial = feed->deframer;
	struct frame frame;

	return self->now - feed->since >= STALL_NS && deframer_next(&trial, true, &frame);
}

static bool serve(struct source *self, uint32_t i)
{
	const struct feed *feed = &self->feeds[i];

	if (is_kind(self, ADDRESS_TCP) &&
	    (feed->has_sender ? !receiver_knows(self->receiver, feed->sender) :
				self->now - feed->since >= STRANGER_NS))
		return false;
	if (self->fds[POLL_FEEDS + i].revents)
		return read_feed(self, i);
	return !is_kind(self, ADDRESS_SERIAL) || !is_stuck(self, feed) ||
	       take_frames(self, i, true);
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

/* A sender that is turned away here tries again. */
static void accept_feed(struct source *self)
{
	const int fd =
		accept4(self->fds[POLL_LISTENER].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		if (errno == EMFILE || errno == ENFILE)
			usleep(TICK_MS * 1000);
	} else if (self->nr_feeds == MAX_FEEDS) {
		close(fd);
	} else {
		set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
		set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_S);
		set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
		add_feed(self, fd);
	}
}

/* Scripts wait for this line, and learn from it which port 0 has become. */
static void announce(const struct source *self, int fd)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct sockaddr_storage own = {};
	socklen_t length = sizeof(own);
	bool is_ipv6;

	getsockname(fd, (struct sockaddr *)&own, &length);
	getnameinfo((struct sockaddr *)&own, length, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	is_ipv6 = own.ss_family == AF_INET6;
	say("listening on %s://%s%s%s:%s", is_kind(self, ADDRESS_TCP) ? "tcp" : "udp",
	    is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", port);
}

static int bind_to(const struct addrinfo *place)
{
	const int fd =
		socket(place->ai_family, place->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const bool is_stream = place->ai_socktype == SOCK_STREAM;
	int error;

	if (fd < 0)
		return -errno;
	if (is_stream) {
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	} else {
		set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER);
		set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER);
	}
	if (!bind(fd, place->ai_addr, place->ai_addrlen) &&
	    (!is_stream || !listen(fd, MAX_SENDERS)))
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static int open_socket(struct source *self)
{
	struct addrinfo *found;
	int fd;

	if (address_resolve(self->address, self->address->ports[0], &found))
		return -1;
	fd = bind_to(found);
	freeaddrinfo(found);
	if (fd < 0)
		return fail(
			"cannot listen on %s: %s; give another port, or an address of this machine",
			self->address->text, strerror(-fd));
	announce(self, fd);
	if (is_kind(self, ADDRESS_UDP))
		return add_feed(self, fd);
	self->fds[POLL_LISTENER].fd = fd;
	return 0;
}

static int open_source(struct source *self, uint64_t baud)
{
	const char *name = self->address->text;
	int fd;

	if (self->address->kind >= ADDRESS_TCP)
		return open_socket(self);
	if (is_kind(self, ADDRESS_SERIAL)) {
		fd = address_open_serial(self->address, baud);
		if (fd >= 0)
			say("listening on %s", name);
		return fd < 0 ? -1 : add_feed(self, fd);
	}
	fd = is_kind(self, ADDRESS_STDIO) ? dup(STDIN_FILENO) :
					    open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? fail("cannot open '%s': %s", name, strerror(errno)) : add_feed(self, fd);
}

/* A pipe is read to its end, so that its writer is not cut off. */
static bool is_over(struct source *self)
{
	if (!is_kind(self, ADDRESS_TCP) && !self->nr_feeds)
		return true;
	if (!receiver_is_done(self->receiver))
		return false;
	self->done_at = self->done_at ?: self->now;
	if (is_kind(self, ADDRESS_TCP))
		return !self->nr_feeds || self->now - self->done_at >= CONNECTION_LINGER_NS;
	if (self->address->kind < ADDRESS_SERIAL && !self->receiver->has_failed &&
	    !self->receiver->idle_ns)
		return false;
	return self->now - self->done_at >= LINGER_NS;
}

static void run(struct source *self)
{
	while (!is_over(self) && !self->fds[POLL_STOP].revents) {
		const bool is_asleep = !self->receiver->nr_origins && !self->done_at &&
				       !(self->nr_feeds && is_kind(self, ADDRESS_TCP));

		if (poll(self->fds, POLL_FEEDS + self->nr_feeds, is_asleep ? -1 : TICK_MS) < 0 &&
		    errno != EINTR) {
			self->has_failed = fail("cannot wait for frames: %s", strerror(errno));
			return;
		}
		self->now = monotonic_ns();
		for (uint32_t i = self->nr_feeds; i--;) {
			if (!serve(self, i))
				drop_feed(self, i);
		}
		if (self->fds[POLL_LISTENER].revents)
			accept_feed(self);
		receiver_tick(self->receiver, self->now);
	}
}

int source_read(struct receiver *receiver, const struct address *address, uint64_t baud, int stop)
{
	struct source self = {
		.pulse = { beat },
		.receiver = receiver,
		.address = address,
		.fds = { { .fd = stop, .events = POLLIN }, { .fd = -1, .events = POLLIN } },
		.now = monotonic_ns(),
	};

	receiver->reorders = address->kind == ADDRESS_UDP;
	receiver->pulse = address->kind == ADDRESS_TCP ? &self.pulse : NULL;
	self.has_failed = open_source(&self, baud);
	if (!self.has_failed)
		run(&self);
	while (self.nr_feeds)
		drop_feed(&self, 0);
	receiver_end(receiver);
	receiver->pulse = NULL;
	if (self.fds[POLL_LISTENER].fd >= 0)
		close(self.fds[POLL_LISTENER].fd);
	if (self.nr_skipped)
		say("passed over %" PRIu64 " bytes that were no whole frame", self.nr_skipped);
	return -self.has_failed;
}
