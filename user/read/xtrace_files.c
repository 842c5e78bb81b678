// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "read/text.h"
#include "read/xtrace_files.h"

#define SUFFIX_LENGTH (sizeof(XTRACE_INSTRUCTIONS_SUFFIX) - 1)

struct file_name {
	size_t stem_length;
	bool has_instructions;
	uint64_t part;
};

int xtrace_open_file(struct xtrace_trace *trace, const char *format, ...)
{
	char name[2 * NAME_MAX], *label;
	va_list args;
	int fd, error;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	fd = open_regular(trace->dir, name);
	if (fd >= 0 || errno == ENOENT)
		return fd;
	error = errno;
	label = escape_text(name);
	problem(&trace->problems, "cannot open %s: %s", label, strerror(error));
	free(label);
	errno = error;
	return -1;
}

static struct text text_of(const char *string)
{
	return (struct text){ string, string + strlen(string) };
}

static bool take_char(struct text *text, char wanted)
{
	return text->at < text->end && *text->at++ == wanted;
}

static bool parse_file_name(const char *name, struct file_name *parsed)
{
	const char *instructions = strstr(name, XTRACE_INSTRUCTIONS_SUFFIX);
	const char *suffix = instructions ?: strstr(name, XTRACE_SNAPSHOTS_SUFFIX);
	struct text rest;

	if (!suffix)
		return false;
	*parsed = (struct file_name){ suffix - name, instructions, 0 };
	rest = text_of(suffix + SUFFIX_LENGTH);
	return rest.at == rest.end || (instructions && take_char(&rest, '.') &&
				       text_take_number(&rest, UINT32_MAX, &parsed->part) &&
				       parsed->part && rest.at == rest.end);
}

static void parse_stem(struct xtrace_stream *stream)
{
	struct text stem = text_of(stream->stem);
	uint64_t id = 0;

	stream->has_id = text_take(&stem, "xtrace.") &&
			 text_take_number(&stem, INT64_MAX, &stream->time) &&
			 take_char(&stem, '.') && text_take_number(&stem, UINT32_MAX, &id) &&
			 (!strcmp(stem.at, ".hint9.") || !strcmp(stem.at, ".hint13."));
	stream->is_main = !stream->has_id || !strcmp(stem.at, ".hint9.");
	stream->id = stream->has_id ? id : 0;
	if (!stream->has_id)
		stream->time = 0;
}

static bool has_stem(const struct xtrace_stream *stream, const char *name, size_t length)
{
	return strlen(stream->stem) == length && !memcmp(stream->stem, name, length);
}

/* The names come in order, so a stream's files are neighbours. */
static struct xtrace_stream *get_stream(struct xtrace_trace *trace, const char *name, size_t length)
{
	struct xtrace_stream *stream;
	char *bare;

	if (trace->nr_streams && has_stem(&trace->streams[trace->nr_streams - 1], name, length))
		return &trace->streams[trace->nr_streams - 1];
	trace->streams = grow(trace->streams, trace->nr_streams, sizeof(*stream));
	stream = &trace->streams[trace->nr_streams++];
	*stream = (struct xtrace_stream){ .trace = trace, .stem = or_exit(strndup(name, length)) };
	bare = or_exit(strndup(name, length > 1 ? length - (name[length - 1] == '.') : NAME_MAX));
	stream->label = escape_text(bare);
	free(bare);
	parse_stem(stream);
	return stream;
}

static void add_file(struct xtrace_trace *trace, const char *name, const char *chosen)
{
	struct xtrace_stream *stream;
	struct file_name parsed;
	struct stored stored;
	const char *fault;
	uint64_t size;

	if (!parse_file_name(name, &parsed))
		return;
	stream = get_stream(trace, name, parsed.stem_length);
	stream->is_selected |= !chosen || !strcmp(name, chosen);
	if (!parsed.has_instructions)
		return;
	if (parsed.part != stream->nr_parts || stored_open(&stored, trace->dir, name)) {
		stream->lacks_part = true;
		return;
	}
	fault = stored_fault(&stored);
	if (fault)
		problem(&trace->problems, "%s: part %u, offset %" PRIu64 ": %s", stream->label,
			stream->nr_parts, stored.size, fault);
	size = xtrace_stream_size(stream) + stored.size;
	stored_close(&stored);
	stream->part_ends = grow(stream->part_ends, stream->nr_parts, sizeof(size));
	stream->part_ends[stream->nr_parts++] = size;
}

static void group_captures(struct xtrace_trace *trace)
{
	for_each_xtrace_stream(stream, trace) {
		if (stream == trace->streams || !stream->has_id || !stream[-1].has_id ||
		    stream->time != stream[-1].time) {
			trace->captures =
				grow(trace->captures, trace->nr_captures, sizeof(*trace->captures));
			trace->captures[trace->nr_captures++] =
				(struct xtrace_capture){ .streams = stream };
		}
		trace->captures[trace->nr_captures - 1].nr_streams++;
	}
	xtrace_count_selected(trace);
}

void xtrace_count_selected(struct xtrace_trace *trace)
{
	for (size_t i = 0; i < trace->nr_captures; i++) {
		struct xtrace_capture *capture = &trace->captures[i];

		capture->nr_selected = 0;
		for_each_xtrace_stream(stream, capture)
			capture->nr_selected += stream->is_selected;
	}
}

/* @newest gets the highest N of the folders snapshot-N. */
static int scan(struct xtrace_trace *trace, const char *chosen, uint64_t *newest)
{
	struct dirent **entries;
	int count;

	trace->dir = open(trace->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	count = trace->dir < 0 ? -1 : scandirat(trace->dir, ".", &entries, NULL, versionsort);
	if (count < 0)
		return fail("cannot read '%s': %s", trace->path, strerror(errno));
	for (int i = 0; i < count; i++) {
		struct text name = text_of(entries[i]->d_name);
		uint64_t number;

		if (text_take(&name, "snapshot-") && text_take_number(&name, UINT32_MAX, &number) &&
		    name.at == name.end)
			*newest = number;
		add_file(trace, entries[i]->d_name, chosen);
		free(entries[i]);
	}
	free(entries);
	group_captures(trace);
	return 0;
}

static int refuse(const struct xtrace_trace *trace, const char *path)
{
	if (!faccessat(trace->dir, "ctf/metadata", F_OK, 0) ||
	    !faccessat(trace->dir, "metadata", F_OK, 0))
		return fail("'%s' is CTF, which has no instructions; try --to perfetto", path);
	return fail(
		"'%s' is no xtrace trace; give the directory that 'ktape record --xtrace' wrote, or a file named *.%s",
		path, XTRACE_INSTRUCTIONS_SUFFIX);
}

static int open_directory(struct xtrace_trace *trace, const char *path)
{
	uint64_t newest = 0;

	trace->path = or_exit(strdup(path));
	if (scan(trace, NULL, &newest))
		return -1;
	if (newest && trace->nr_streams) {
		say("leaving out the snapshot-N folders of '%s'; each is a trace of its own", path);
	} else if (newest) {
		close(trace->dir);
		free(trace->path);
		trace->path = format_text("%s/snapshot-%u", path, (unsigned int)newest);
		say("reading the newest snapshot, '%s'", trace->path);
		if (scan(trace, NULL, &newest))
			return -1;
	}
	return trace->nr_streams ? 0 : refuse(trace, path);
}

static int open_stream(struct xtrace_trace *trace, const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	struct file_name parsed;
	uint64_t newest;

	trace->path = or_exit(slash ? strndup(path, slash - path + (slash == path)) : strdup("."));
	if (scan(trace, name, &newest))
		return -1;
	return parse_file_name(name, &parsed) ? 0 : refuse(trace, path);
}

int xtrace_open(struct xtrace_trace *trace, const char *path)
{
	struct stat status;

	*trace = (struct xtrace_trace){ .dir = -1 };
	if (stat(path, &status))
		return fail("cannot read '%s': %s; give the directory that 'ktape record -o' wrote",
			    path, strerror(errno));
	if (!(S_ISDIR(status.st_mode) ? open_directory(trace, path) : open_stream(trace, path)))
		return 0;
	xtrace_close(trace);
	return -1;
}

void xtrace_close(struct xtrace_trace *trace)
{
	for (size_t i = 0; i < trace->nr_streams; i++) {
		free(trace->streams[i].stem);
		free(trace->streams[i].label);
		free(trace->streams[i].part_ends);
	}
	free(trace->streams);
	free(trace->captures);
	free(trace->path);
	problems_free(&trace->problems);
	if (trace->dir >= 0)
		close(trace->dir);
}
