// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Everything is written with writev(), which copies. A socket that was spliced to would keep
 * the ring's pages after the call, and send what the next writers had put there.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "wire/link.h"

#define NS_PER_MS 1000000LL
#define CHECK_MS 100
#define RETRY_MS 250
#define LAST_PATIENCE_NS (5LL * NSEC_PER_SEC)
#define CONNECTION_PATIENCE_NS (30LL * NSEC_PER_SEC) /* then a new one is tried */

/* Nothing else holds a sender of datagrams back. */
#define UDP_RATE (32U << 20)
#define BURSTS_PER_SECOND 20
#define MIN_SIZE 1024 /* also a serial line's, where noise costs a frame and its whole message */
#define MAX_DATAGRAM 65000
#define IP_HEADERS 48
#define STREAM_SIZE (256U << 10)

int64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * (int64_t)NSEC_PER_SEC + now.tv_nsec;
}

static bool is_connection(const struct link *link)
{
	return link->address->kind == ADDRESS_TCP || link->address->kind == ADDRESS_RELAYD;
}

static bool is_too_late(struct link *link, int64_t since)
{
	const enum urgency urgency = *link->urgency;
	const int64_t now = monotonic_ns();

	link->urgent_since = urgency == URGENCY_NONE ? 0 : link->urgent_since ?: now;
	return urgency == URGENCY_NOW ||
	       (urgency == URGENCY_SOME && now - MAX(since, link->urgent_since) > LAST_PATIENCE_NS);
}

static void check_patience(struct link *link, int64_t since)
{
	if (!link->error &&
	    (is_too_late(link, since) ||
	     (is_connection(link) && monotonic_ns() - since > CONNECTION_PATIENCE_NS)))
		link->error = *link->urgency == URGENCY_NOW ? ECANCELED : ETIMEDOUT;
}

static int count_unsent(const struct link *link)
{
	int total = 0;

	for (int i = 0; i < 2; i++) {
		int unsent = 0;

		if (link->fds[i] >= 0 && !ioctl(link->fds[i], TIOCOUTQ, &unsent))
			total += unsent;
	}
	return total;
}

/* A queue that gets shorter is a sign of life too. Without @events, it waits until that is empty. */
static void await(struct link *link, int fd, short events)
{
	struct pollfd wish = { .fd = fd, .events = events };
	int64_t since = monotonic_ns();

	for (int unsent = -1; !link->error; check_patience(link, since)) {
		const int before = unsent;

		if ((!events && !count_unsent(link)) || poll(&wish, 1, CHECK_MS) > 0)
			return;
		unsent = count_unsent(link);
		if (unsent < before)
			since = monotonic_ns();
	}
}

void link_pause(struct link *link, int64_t since)
{
	if (count_unsent(link))
		await(link, -1, 0);
	else
		check_patience(link, since);
	usleep(1000);
}

void link_flush(struct link *link)
{
	if (link->address->kind == ADDRESS_SERIAL)
		await(link, -1, 0);
}

static void keep_rate(struct link *link, size_t size)
{
	int64_t now = monotonic_ns();

	for (; now < link->free_at && *link->urgency != URGENCY_NOW; now = monotonic_ns())
		usleep(MIN(link->free_at - now, CHECK_MS * NS_PER_MS) / 1000 + 1);
	link->free_at = MAX(link->free_at, now - NS_PER_MS) + size * NSEC_PER_SEC / link->rate;
}

/* The receiver may come later, and tells what it missed. */
static bool may_drop(struct link *link, int error)
{
	if (link->address->kind != ADDRESS_UDP)
		return false;
	if (!link->has_warned)
		say("some frames did not reach %s: %s", link->address->text, strerror(error));
	link->has_warned = true;
	return true;
}

void link_write(struct link *link, int port, struct iovec *parts, int count)
{
	size_t left = 0;
	bool was_refused = false;

	for (int i = 0; i < count; i++)
		left += parts[i].iov_len;
	if (link->rate && !link->error)
		keep_rate(link, left);
	if (*link->urgency == URGENCY_NOW)
		check_patience(link, 0);
	while (left && !link->error) {
		ssize_t done = writev(link->fds[port], parts, count);

		if (done < 0 && errno == EAGAIN) {
			await(link, link->fds[port], POLLOUT);
		} else if (done < 0 && errno != EINTR) {
			/* The first error may be that of an earlier datagram. */
			if (!may_drop(link, errno))
				link->error = errno;
			left = was_refused ? 0 : left;
			was_refused = true;
		}
		for (int i = 0; done > 0; i++) {
			const size_t taken = MIN((size_t)done, parts[i].iov_len);

			parts[i] = (struct iovec){ parts[i].iov_base + taken,
						   parts[i].iov_len - taken };
			link->bytes += taken;
			done -= taken;
			left -= taken;
		}
	}
}

void link_read(struct link *link, void *to, size_t size)
{
	for (size_t done = 0; done < size && !link->error;) {
		const ssize_t got = read(link->fds[0], to + done, size - done);

		if (got > 0)
			done += got;
		else if (got && errno == EAGAIN)
			await(link, link->fds[0], POLLIN);
		else if (!got || errno != EINTR)
			link->error = got ? errno : ECONNRESET;
	}
	if (link->error)
		memset(to, 0, size);
}

size_t link_best_size(const struct link *link)
{
	size_t size = link->address->kind == ADDRESS_SERIAL ? MIN_SIZE : STREAM_SIZE;
	socklen_t length = sizeof(int);
	int mtu = 0;

	if (link->address->kind == ADDRESS_UDP) {
		if (getsockopt(link->fds[0], IPPROTO_IP, IP_MTU, &mtu, &length))
			getsockopt(link->fds[0], IPPROTO_IPV6, IPV6_MTU, &mtu, &length);
		size = MIN(MAX(mtu - IP_HEADERS, MIN_SIZE), MAX_DATAGRAM);
	}
	return link->rate ? MIN(size, MAX(link->rate / BURSTS_PER_SECOND, MIN_SIZE)) : size;
}

static void connect_to(struct link *link, int port, const struct addrinfo *peer)
{
	const int fd = socket(peer->ai_family, peer->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(link->error);

	link->error = fd < 0 || connect(fd, peer->ai_addr, peer->ai_addrlen) ? errno : 0;
	if (link->error == EINPROGRESS) {
		link->error = 0;
		await(link, fd, POLLOUT);
		if (!link->error)
			getsockopt(fd, SOL_SOCKET, SO_ERROR, &link->error, &length);
	}
	if (!link->error && is_connection(link))
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (!link->error)
		link->fds[port] = fd;
	else if (fd >= 0)
		close(fd);
}

static void hang_up(struct link *link)
{
	for (int port = 0; port < 2; port++) {
		if (link->fds[port] >= 0)
			close(link->fds[port]);
		link->fds[port] = -1;
	}
}

static void connect_all(struct link *link)
{
	hang_up(link);
	link->error = 0;
	for (int port = 0; port < 2 && !link->error; port++) {
		for (const struct addrinfo *peer = link->found[port]; peer && link->fds[port] < 0;
		     peer = peer->ai_next)
			connect_to(link, port, peer);
	}
}

static int open_socket(struct link *link)
{
	const struct address *address = link->address;

	for (int port = 0; port < 1 + (address->kind == ADDRESS_RELAYD); port++) {
		if (address_resolve(address, address->ports[port], &link->found[port]))
			return -1;
	}
	connect_all(link);
	return 0;
}

int link_check_peer(const struct link *link)
{
	const struct address *address = link->address;

	if (!link->error)
		return 0;
	return fail("cannot connect to %s: %s; start %s there first", address->text,
		    strerror(link->error),
		    address->kind == ADDRESS_RELAYD ? "lttng-relayd" : "'ktape receive'");
}

int link_open(struct link *link, const struct address *address, uint64_t baud, uint64_t rate,
	      const atomic_int *urgency)
{
	*link = (struct link){ .address = address,
			       .urgency = urgency,
			       .rate = rate				    ?:
					       address->kind == ADDRESS_UDP ? UDP_RATE :
									      0,
			       .fds = { -1, -1 } };
	if (address->kind >= ADDRESS_TCP)
		return open_socket(link);
	if (address->kind == ADDRESS_SERIAL) {
		link->fds[0] = address_open_serial(address, baud);
		return MIN(link->fds[0], 0);
	}
	link->fds[0] = address->fd;
	link->old_flags = fcntl(address->fd, F_GETFL);
	if (fcntl(address->fd, F_SETFL, link->old_flags | O_NONBLOCK))
		return fail("cannot use standard output: %s", strerror(errno));
	fcntl(address->fd, F_SETPIPE_SZ, STREAM_SIZE);
	return 0;
}

void link_close(struct link *link)
{
	if (link->address->kind == ADDRESS_STDIO)
		fcntl(link->fds[0], F_SETFL, link->old_flags);
	/* Closing a line waits for what it has yet to send. */
	if (link->address->kind == ADDRESS_SERIAL && link->error)
		tcflush(link->fds[0], TCOFLUSH);
	hang_up(link);
	for (int port = 0; port < 2 && link->found[port]; port++)
		freeaddrinfo(link->found[port]);
}

int link_settle(struct link *link)
{
	const char *name =
		link->address->kind == ADDRESS_STDIO ? "standard output" : link->address->text;
	const bool was_up = !link->down_since;

	if (!link->error) {
		if (!was_up)
			say("connected to %s again", name);
		link->down_since = 0;
		return 0;
	}
	if (is_connection(link) && !(link->error == ETIMEDOUT && link->urgent_since)) {
		link->down_since = link->down_since ?: monotonic_ns();
		if (was_up && link->error != ECANCELED)
			say("lost the connection to %s: %s; trying again", name,
			    strerror(link->error));
		while (link->error && !is_too_late(link, link->down_since)) {
			usleep(RETRY_MS * 1000);
			connect_all(link);
		}
	}
	if (!link->error)
		return 1;
	return fail("cannot send to %s: %s", name,
		    link->error == ETIMEDOUT ? "it takes nothing, or does not answer" :
		    link->error == ECANCELED ? "interrupted" :
					       strerror(link->error));
}
