// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "timeline/follow.h"

#define POLL_NS 50000000
/* A stream that has grown so lately will again, and the others wait for it. */
#define PATIENCE_NS NSEC_PER_SEC

struct followed {
	uint64_t size;
	int64_t grew_at;
	bool is_merged;
};

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* ktape holds a lock on the directory that it writes to. */
static bool is_locked(const char *path, const char *relative)
{
	char *dir = format_text("%s/%s", path, relative);
	const int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };
	const bool is_held = fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fd >= 0)
		close(fd);
	free(dir);
	return is_held;
}

static bool has_writer(const struct trace_set *set)
{
	for (size_t i = 0; i < set->nr_traces; i++) {
		const char *path = set->traces[i]->path;

		if (is_locked(path, ".") ||
		    (!strcmp(basename(path), "ctf") && is_locked(path, "..")))
			return true;
	}
	return false;
}

static void poll_streams(struct follower *follower, const struct query *query,
			 struct trace_set *set, struct merge *merge)
{
	const bool is_written = has_writer(set);

	follower->polled_at = now();
	set->follows = is_written || !follower->has_seen_writer;
	follower->has_seen_writer |= is_written;
	trace_set_refresh(set);
	for (; follower->nr_streams < set->nr_streams; follower->nr_streams++) {
		follower->streams =
			grow(follower->streams, follower->nr_streams, sizeof(*follower->streams));
		follower->streams[follower->nr_streams] = (struct followed){};
	}
	for_each_trace_stream(stream, set) {
		struct followed *followed = &follower->streams[stream->index];
		const bool has_grown = stream->size != followed->size;

		if (!query_needs_stream(query, stream))
			continue;
		followed->size = stream->size;
		if (has_grown)
			followed->grew_at = follower->polled_at;
		if (!followed->is_merged && (has_grown || !set->follows))
			followed->is_merged = merge_add(merge, stream);
	}
}

static bool awaits_stream(const struct follower *follower)
{
	for (size_t i = 0; i < follower->nr_streams; i++) {
		const struct followed *followed = &follower->streams[i];

		if (!followed->is_merged && followed->size &&
		    follower->polled_at - followed->grew_at < PATIENCE_NS)
			return true;
	}
	return false;
}

void follow(struct follower *follower, const struct query *query, struct trace_set *set,
	    struct merge *merge, bool (*on_idle)(void *data), void *data)
{
	if (merge->ended)
		follower->streams[merge->ended->index].is_merged = false;
	for (;;) {
		if (now() - follower->polled_at >= POLL_NS)
			poll_streams(follower, query, set, merge);
		if (!set->follows || (merge->count && !awaits_stream(follower)))
			return;
		set->follows = on_idle(data);
		if (!set->follows)
			return;
		nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
	}
}

void follower_free(struct follower *follower)
{
	free(follower->streams);
}
