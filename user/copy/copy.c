// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/progress.h"
#include "copy/copy.h"
#include "daemon/output.h"
#include "trace/driver.h"

bool copy_takes(const struct copy *copy, const struct stream *stream)
{
	return stream->trace == copy->trace && (!copy->host || stream->host == copy->host) &&
	       !stream->is_left_out && !copy->has_failed &&
	       name_list_allows(&copy->walk->query->channels, stream->channel->name);
}

enum item copy_read(struct copy *copy, struct stream *stream, struct event *event)
{
	const enum item item = stream_read(stream, event);

	walk_step(copy->walk);
	return copy->has_failed || event->time > copy->walk->end ? ITEM_END : item;
}

static void write_at(struct spool *spool, int flags, uint64_t offset, const uint8_t *data,
		     size_t size)
{
	const int fd = spool->copy->has_failed ?
			       -1 :
			       open(spool->path, O_WRONLY | O_CLOEXEC | flags, OUTPUT_FILE_MODE);
	ssize_t written = 0;

	for (size_t done = 0; fd >= 0 && done < size && written >= 0; done += written)
		written = pwrite(fd, data + done, size - done, offset + done);
	if (!spool->copy->has_failed && (fd < 0 || (close(fd) | (written < 0)))) {
		say("cannot write '%s': %s; give -o another directory", spool->path,
		    strerror(errno));
		spool->copy->has_failed = true;
	}
}

void spool_open(struct spool *spool, struct copy *copy, const char *name, size_t capacity)
{
	char *slash;

	*spool = (struct spool){ .copy = copy,
				 .path = join_path(copy->dir, name),
				 .data = or_exit(malloc(capacity)),
				 .capacity = capacity };
	slash = strrchr(spool->path, '/');
	*slash = '\0';
	copy->has_failed = copy->has_failed || output_make_directories(spool->path);
	*slash = '/';
	write_at(spool, O_CREAT | O_EXCL, 0, NULL, 0);
}

static void flush(struct spool *spool)
{
	if (spool->length)
		write_at(spool, 0, spool->size - spool->length, spool->data, spool->length);
	spool->length = 0;
}

void spool_put(struct spool *spool, const void *data, size_t size)
{
	if (size > spool->capacity - spool->length)
		flush(spool);
	if (size > spool->capacity) {
		write_at(spool, 0, spool->size, data, size);
	} else {
		memcpy(spool->data + spool->length, data, size);
		spool->length += size;
	}
	spool->size += size;
}

void spool_patch(struct spool *spool, uint64_t offset, const void *data, size_t size)
{
	flush(spool);
	write_at(spool, 0, offset, data, size);
}

void spool_close(struct spool *spool)
{
	flush(spool);
	free(spool->data);
	free(spool->path);
	*spool = (struct spool){};
}

static int prepare_directory(const struct trace_set *set, const char *dir)
{
	struct folder folder;
	int count;

	if (trace_set_has_path(set, dir))
		return fail("'%s' is inside the trace; give -o a directory outside it", dir);
	folder = folder_read(dir);
	count = folder.count;
	folder_free(&folder);
	if (count)
		return fail("cannot write to '%s': %s; give -o a new directory", dir,
			    strerror(ENOTEMPTY));
	return output_make_directories(dir);
}

/* A CTF trace is of one machine, and an ovni trace can be of several. */
static size_t list_copies(struct walk *walk, bool to_ctf, struct copy **copies)
{
	struct table known = TABLE_OF(struct table_key);
	size_t count = 0;

	for_each_trace_stream(stream, &walk->set) {
		const struct copy copy = { .walk = walk,
					   .trace = stream->trace,
					   .host = to_ctf ? stream->host : NULL };

		if (copy_takes(&copy, stream) &&
		    table_index(&known, (uintptr_t)copy.trace, (uintptr_t)copy.host) == count) {
			*copies = grow(*copies, count, sizeof(copy));
			(*copies)[count++] = copy;
		}
	}
	table_clear(&known);
	return count;
}

int copy_traces(struct walk *walk, const char *dir, bool to_ctf)
{
	struct copy *copies = NULL;
	const size_t count = list_copies(walk, to_ctf, &copies);
	int err = count ? prepare_directory(&walk->set, dir) :
			  fail("the trace has no stream to copy");
	uint64_t nr_events = 0;

	walk_show_progress(walk, "writing");
	for (size_t i = 0; i < count && !err; i++) {
		const enum trace_format format = copies[i].trace->ops->format;
		char *own = count > 1 ? format_text("%s/trace-%zu", dir, i + 1) : NULL;

		copies[i].dir = own ?: dir;
		if (!to_ctf && format == FORMAT_XRAY)
			copy_xray(&copies[i]);
		else if (!to_ctf && format == FORMAT_OVNI)
			copy_ovni(&copies[i]);
		else
			copy_as_ctf(&copies[i]);
		nr_events += copies[i].nr_events;
		err = -copies[i].has_failed;
		free(own);
	}
	progress_end();
	free(copies);
	if (!err)
		say("wrote %" PRIu64 " event%s to '%s'%s", nr_events, plural(nr_events), dir,
		    nr_events ? "" : "; 'ktape stat' shows when the trace begins and ends");
	return err;
}
