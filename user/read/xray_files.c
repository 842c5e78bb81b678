// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "daemon/records.h"
#include "daemon/roster.h"
#include "daemon/xray_map.h"
#include "read/xray_files.h"
#include "store/stored.h"

#define OPENING_SIZE (sizeof(struct ktape_xray_header) + 2 * KTAPE_XRAY_METADATA_SIZE)

#define THREAD_FILES "thread.[0-9]*.xray"

/* ktape's largest custom event. */
#define MAX_GROUP_SIZE (KTAPE_XRAY_METADATA_SIZE + KTAPE_MAX_EVENT_SIZE)

struct choice {
	const uint64_t *tids;
	unsigned int count;
};

uint64_t xray_group_size(const uint8_t *at, uint64_t left)
{
	uint64_t size = xray_record_size(at, left);

	if (!size || !xray_is_function(at) || xray_action(at) != KTAPE_XRAY_ENTRY_ARGS)
		return size;
	while (size + KTAPE_XRAY_METADATA_SIZE <= left && at[size] == KTAPE_XRAY_ARGUMENT)
		size += KTAPE_XRAY_METADATA_SIZE;
	return size;
}

static bool is_ours(const uint8_t *data, uint64_t size)
{
	const struct ktape_xray_header *header = (const void *)data;
	const uint8_t *opening = data + sizeof(*header);

	return size >= OPENING_SIZE + KTAPE_XRAY_METADATA_SIZE &&
	       le16toh(header->version) == KTAPE_XRAY_VERSION &&
	       le16toh(header->type) == KTAPE_XRAY_TYPE_FDR && *opening == KTAPE_XRAY_NEW_BUFFER &&
	       opening[KTAPE_XRAY_METADATA_SIZE] == KTAPE_XRAY_WALL_TIME &&
	       data[OPENING_SIZE] == KTAPE_XRAY_NEW_CPU;
}

/* A file that is still being written has no EndOfBuffer. Returns false if there is damage. */
static bool survey(struct xray_file *file)
{
	const uint8_t *opening = file->data + sizeof(struct ktape_xray_header);
	const uint8_t *at = file->data + OPENING_SIZE, *end = file->data + file->identity.st_size;

	file->tid = load_le32(opening + 1);
	file->seconds = load_le64(opening + KTAPE_XRAY_METADATA_SIZE + 1);
	file->first_tick = xray_tick_after(at, 0);
	file->records = at;
	for (uint64_t size; (size = xray_group_size(at, end - at)); at += size) {
		if (size > MAX_GROUP_SIZE || *at == KTAPE_XRAY_END_OF_BUFFER ||
		    *at == KTAPE_XRAY_NEW_BUFFER || *at == KTAPE_XRAY_WALL_TIME ||
		    *at == KTAPE_XRAY_ARGUMENT)
			break;
		file->largest_group = MAX(file->largest_group, size);
		file->nr_calls +=
			xray_is_function(at) && (xray_action(at) == KTAPE_XRAY_ENTRY ||
						 xray_action(at) == KTAPE_XRAY_ENTRY_ARGS);
	}
	file->end = at;
	return at == end ||
	       (end - at == KTAPE_XRAY_METADATA_SIZE && *at == KTAPE_XRAY_END_OF_BUFFER);
}

static bool is_chosen(const struct choice *choice, uint32_t tid)
{
	for (unsigned int i = 0; i < choice->count; i++) {
		if (choice->tids[i] == tid)
			return true;
	}
	return !choice->count;
}

/* These two return an errno value. */
static int map_plain(struct xray_file *file, int fd)
{
	file->data = mmap(NULL, file->identity.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	return file->data == MAP_FAILED ? errno : 0;
}

/* Through a temporary file, whose pages can leave memory again. */
static int map_blocks(struct xray_file *file, struct stored *stored)
{
	FILE *plain = tmpfile();
	int error = plain ? 0 : errno;
	char bytes[1 << 16];

	for (uint64_t done = 0; !error && done < stored->size;) {
		const ssize_t got = stored_read(stored, bytes, sizeof(bytes), done);

		if (got <= 0 || stored->damage.end)
			error = EBADMSG;
		else if (fwrite(bytes, got, 1, plain) != 1 || fflush(plain))
			error = errno;
		done += got;
	}
	error = error ?: map_plain(file, fileno(plain));
	if (plain)
		fclose(plain);
	return error;
}

/* An empty file gets no mapping. */
static int map_file(struct xray_file *file, const char *path)
{
	struct stored stored;
	int error = stored_open(&stored, AT_FDCWD, path) || fstat(stored.fd, &file->identity) ?
			    errno :
			    0;

	file->identity.st_size = stored.size;
	if (!error && stored.size)
		error = stored.table < 0 ? map_plain(file, stored.fd) : map_blocks(file, &stored);
	stored_close(&stored);
	if (error == EBADMSG)
		return fail("'%s' has a damaged packet; 'ktape verify --repair' copies the rest",
			    path);
	if (error && error != EISDIR && error != EMEDIUMTYPE)
		return fail("cannot read '%s': %s", path, strerror(error));
	return 0;
}

static int add_file(struct xray_trace *trace, const char *path, const struct choice *choice)
{
	struct xray_file file = {};
	const struct ktape_xray_header *header;
	int err = 0;

	if (map_file(&file, path))
		return -1;
	header = (const void *)file.data;
	if (!header || !is_ours(file.data, file.identity.st_size)) {
		say("'%s' does not begin as a thread's file from 'ktape record --format xray' does, so it is left out",
		    path);
		trace->is_damaged = true;
	} else if (trace->count && header->frequency != trace->header.frequency) {
		err = fail(
			"'%s' has another clock than the other files; export each trace by itself",
			path);
	} else if (is_chosen(choice, load_le32(file.data + sizeof(*header) + 1))) {
		if (!survey(&file)) {
			say("'%s' is damaged at offset %td, so the rest of it is left out", path,
			    file.end - file.data);
			trace->is_damaged = true;
		}
		xray_file_forget(&file);
		trace->header = *header;
		trace->files = grow(trace->files, trace->count, sizeof(file));
		trace->files[trace->count++] = file;
		return 0;
	}
	if (file.data)
		munmap(file.data, file.identity.st_size);
	return err;
}

static int add_directory(struct xray_trace *trace, DIR *dir, const char *path,
			 const struct choice *choice)
{
	const struct dirent *entry;
	int err = 0;

	while (!err && (entry = readdir(dir))) {
		char *name;

		if (fnmatch(THREAD_FILES, entry->d_name, 0))
			continue;
		name = format_text("%s/%s", path, entry->d_name);
		err = add_file(trace, name, choice);
		free(name);
	}
	closedir(dir);
	return err;
}

static int compare_files(const void *a, const void *b)
{
	const struct xray_file *first = a, *second = b;

	if (first->tid != second->tid)
		return first->tid < second->tid ? -1 : 1;
	return (first->first_tick > second->first_tick) - (first->first_tick < second->first_tick);
}

int xray_open(struct xray_trace *trace, const char *path, const uint64_t *tids,
	      unsigned int nr_tids)
{
	const struct choice choice = { tids, nr_tids };
	DIR *dir = opendir(path);

	*trace = (struct xray_trace){};
	if (dir ? add_directory(trace, dir, path, &choice) : add_file(trace, path, &choice))
		return -1;
	if (!trace->count && nr_tids)
		return fail("'%s' has none of those threads; its xray.json lists the ones it has",
			    path);
	if (!trace->count)
		return fail(
			"'%s' has no XRay threads; give the directory of a 'ktape record --format xray' that recorded something",
			path);
	qsort(trace->files, trace->count, sizeof(*trace->files), compare_files);
	return 0;
}

bool xray_is_trace_name(const char *name)
{
	return !fnmatch(THREAD_FILES, name, 0) || !strcmp(name, XRAY_MAP) ||
	       !strcmp(name, XRAY_SUMMARY);
}

void xray_file_forget(const struct xray_file *file)
{
	madvise(file->data, file->identity.st_size, MADV_DONTNEED);
}

void xray_close(struct xray_trace *trace)
{
	for (size_t i = 0; i < trace->count; i++)
		munmap(trace->files[i].data, trace->files[i].identity.st_size);
	free(trace->files);
}
