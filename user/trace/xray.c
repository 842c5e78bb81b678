// SPDX-License-Identifier: GPL-2.0-or-later
/* XRay's files: their headers, and which buffers are whose. */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "daemon/xray_map.h"
#include "read/xtrace_files.h"
#include "trace/json.h"
#include "trace/xray.h"

#define HEADER_SIZE sizeof(struct ktape_xray_header)
#define OPENING_RECORDS 4
#define MAX_NAMED_FUNCTIONS 65536
#define THREAD_FILES "thread.*.xray"
#define EARLIEST_DATE 1000000000 /* seconds; a marker of less is no wall clock's time */

struct function {
	struct table_key key; /* its id, and the action */
	const struct event_class *class;
};

struct known {
	struct table_key key; /* a path; with 1 added to a thread's id, that thread in it */
	struct xray_stream *stream;
};

/* What a buffer's first records say. */
struct opening {
	uint32_t tid;
	uint64_t tick;
	uint64_t seconds;
	uint32_t microseconds;
	bool has_tick;
};

static const struct member call_members[] = { { "id", &type_u32 }, { "args", &type_words } };
static const struct type with_arguments = STRUCT_TYPE(call_members);
static const struct type without_arguments = { .kind = TYPE_STRUCT,
					       .members = call_members,
					       .count = 1 };

const struct event_class *xray_function_class(struct xray_log *log, uint32_t id,
					      enum ktape_xray_action action)
{
	static const char *const endings[] = {
		[KTAPE_XRAY_ENTRY] = "entry",
		[KTAPE_XRAY_EXIT] = "return",
		[KTAPE_XRAY_TAIL_EXIT] = "tail_exit",
		[KTAPE_XRAY_ENTRY_ARGS] = "entry",
	};
	const struct function *known = table_find(&log->functions, id, action);
	const char *name;

	if (known)
		return known->class;
	if (id && (log->functions.count >= 4 * MAX_NAMED_FUNCTIONS ||
		   log->trace.set->pool.size > MAX_METADATA_MEMORY))
		return xray_function_class(log, 0, action);
	name = id && id <= log->map.count ? log->map.names[id - 1] : NULL;
	for (enum ktape_xray_action each = 0; each <= KTAPE_XRAY_ENTRY_ARGS; each++) {
		char *text = name ? format_text("function:%s_%s", name, endings[each]) :
				    format_text("function:#%u_%s", id, endings[each]);

		((struct function *)table_get(&log->functions, id, each))->class = set_add_class(
			log->trace.set, log->channel, text,
			each == KTAPE_XRAY_ENTRY_ARGS ? &with_arguments : &without_arguments);
		free(text);
	}
	return xray_function_class(log, id, action);
}

static bool parse_header(const uint8_t *header, struct xray_format *format)
{
	const bool is_big_endian = !header[0];
	const uint32_t flags = load_bytes(header + 4, 4, is_big_endian);

	*format = (struct xray_format){
		.version = load_bytes(header, 2, is_big_endian),
		.is_big_endian = is_big_endian,
		.flags = is_big_endian ? flags >> 31 | (flags >> 29 & 2) : flags & 3,
		.frequency = load_bytes(header + 8, 8, is_big_endian),
		.buffer_size = load_bytes(header + 16, 8, is_big_endian),
	};
	return format->version && format->version <= XRAY_LAST_VERSION &&
	       load_bytes(header + 2, 2, is_big_endian) == KTAPE_XRAY_TYPE_FDR;
}

bool xray_has_header(const char *path)
{
	uint8_t header[HEADER_SIZE + WINDOW_SLACK] = {};
	struct stored stored;
	const bool is_whole = !stored_open(&stored, AT_FDCWD, path) &&
			      stored_read(&stored, header, HEADER_SIZE, 0) == HEADER_SIZE;

	stored_close(&stored);
	return is_whole && parse_header(header, &(struct xray_format){});
}

/* Reads past the window, which would fetch far more than is needed. */
static bool peek_record(struct file_window *window, const struct xray_format *format,
			uint64_t offset, struct xray_record *record)
{
	uint8_t bytes[KTAPE_XRAY_METADATA_SIZE + WINDOW_SLACK] = {};

	return window_copy(window, offset, bytes, KTAPE_XRAY_METADATA_SIZE) ==
		       KTAPE_XRAY_METADATA_SIZE &&
	       xray_parse(format, bytes, record) && !record->is_function;
}

static bool read_opening(struct file_window *window, const struct xray_format *format,
			 uint64_t offset, struct opening *opening)
{
	uint8_t bytes[OPENING_RECORDS * KTAPE_XRAY_METADATA_SIZE + WINDOW_SLACK] = {};
	const size_t size = window_copy(window, offset, bytes, sizeof(bytes) - WINDOW_SLACK);
	struct xray_record record;
	bool has_thread = false;

	*opening = (struct opening){};
	for (size_t at = 0; at + KTAPE_XRAY_METADATA_SIZE <= size && !opening->has_tick;
	     at += KTAPE_XRAY_METADATA_SIZE) {
		if (!xray_parse(format, bytes + at, &record) || record.is_function ||
		    (record.kind == KTAPE_XRAY_NEW_BUFFER) == has_thread)
			break;
		has_thread = true;
		if (record.kind == KTAPE_XRAY_NEW_BUFFER) {
			opening->tid = record.id;
		} else if (record.kind == KTAPE_XRAY_WALL_TIME) {
			opening->seconds = record.number;
			opening->microseconds = record.id;
		} else if (record.kind == KTAPE_XRAY_NEW_CPU) {
			opening->tick = record.number;
			opening->has_tick = true;
		}
	}
	return has_thread;
}

static void place_clock(struct xray_log *log, const struct xray_format *format,
			const struct opening *opening)
{
	__int128_t origin = 0;

	log->clock.frequency = format->frequency ?: NSEC_PER_SEC;
	if (format->version == KTAPE_XRAY_VERSION && opening->has_tick &&
	    opening->seconds >= EARLIEST_DATE && opening->seconds <= UINT32_MAX) {
		log->anchor_tick = opening->tick;
		log->anchor_time =
			opening->seconds * NSEC_PER_SEC + opening->microseconds * 1000ULL;
		origin = log->anchor_time - ticks_to_ns(log->clock.frequency, opening->tick);
	}
	set_place_clock(log->trace.set, &log->clock, origin, 0);
}

static struct xray_stream *add_stream(struct xray_log *log, const struct file_window *window,
				      const struct xray_format *format, uint32_t tid)
{
	struct trace_set *set = log->trace.set;
	struct xray_stream *xray = pool_alloc(&set->pool, sizeof(*xray));
	char name[32];

	snprintf(name, sizeof(name), "thread.%u", tid);
	xray->log = log;
	xray->format = *format;
	window_turn(&xray->window, set, window->path, 0);
	xray->stream = (struct stream){
		.ops = &xray_stream_ops,
		.channel = log->channel,
		.host = set_get_host(set, "", ""),
		.clock = &log->clock,
		.name = pool_name(&set->pool, log->only ? name : basename(window->path)),
		.is_per_thread = true,
		.cpu = NO_ID,
		.tid = tid & INT32_MAX,
		.pid = NO_ID,
	};
	trace_add_stream(&log->trace, &xray->stream);
	return xray;
}

static struct xray_stream *add_buffer(struct xray_log *log, struct file_window *window,
				      const struct xray_format *format, uint64_t start,
				      uint64_t end)
{
	struct xray_stream *xray;
	struct opening opening;
	struct known *known;

	/* If its first packet is damaged, one of ktape's own files still has a name. */
	if (!read_opening(window, format, start, &opening) &&
	    !(damage_covers(&window->damage, start) &&
	      sscanf(basename(window->path), "thread.%u", &opening.tid) == 1)) {
		window_problem(window, start, "a buffer does not begin with NewBuffer");
		return NULL;
	}
	if (!trace_has_room(&log->trace)) {
		window->nr_problems = MAX_FILE_PROBLEMS + 1;
		return NULL;
	}
	if (!log->files.count)
		place_clock(log, format, &opening);
	known = table_get(&log->files, (uintptr_t)window->path, opening.tid + 1ULL);
	if (!known->stream)
		known->stream = add_stream(log, window, format, opening.tid);
	xray = known->stream;
	xray->buffers = grow(xray->buffers, xray->nr_buffers, sizeof(*xray->buffers));
	xray->buffers[xray->nr_buffers++] = (struct xray_buffer){ start, end, opening.tick };
	xray->stream.size += end - start;
	log->trace.set->pool.size += 2 * sizeof(*xray->buffers);
	return xray;
}

static uint64_t skip_zeros(struct file_window *window, uint64_t offset)
{
	uint8_t first = 1;

	window_copy(window, offset, &first, 1);
	while (!first && offset < window->file_size) {
		const uint8_t *at = window_get(window, ++offset, 1);

		first = at ? *at : 1;
	}
	return offset;
}

/* Version 1 does not say where a buffer ends, unless all have the size that is in the header. */
static uint64_t find_buffer_end(struct file_window *window, const struct xray_format *format,
				uint64_t start)
{
	uint64_t at = start + KTAPE_XRAY_METADATA_SIZE;
	struct xray_record record;
	struct opening next;

	if (format->buffer_size >= KTAPE_XRAY_METADATA_SIZE &&
	    format->buffer_size <= window->file_size - start &&
	    (start + format->buffer_size == window->file_size ||
	     (read_opening(window, format, start + format->buffer_size, &next) && next.has_tick)))
		return start + format->buffer_size;
	for (; at < window->file_size; at += record.size) {
		const size_t length = window_load(window, at, KTAPE_XRAY_METADATA_SIZE);

		if (length < KTAPE_XRAY_METADATA_SIZE ||
		    !xray_parse(format, window->data + (at - window->start), &record))
			break;
		if (!record.is_function && record.kind == KTAPE_XRAY_NEW_BUFFER)
			return at;
	}
	return window->file_size;
}

static void find_buffers(struct xray_log *log, struct file_window *window,
			 const struct xray_format *format)
{
	uint64_t start = HEADER_SIZE, end;
	struct xray_record record;

	for (; start < window->file_size && !window_is_hopeless(window);
	     start = skip_zeros(window, end)) {
		if (format->version == KTAPE_XRAY_VERSION) {
			end = find_buffer_end(window, format, start);
		} else if (peek_record(window, format, start, &record) &&
			   record.kind == XRAY_EXTENTS) {
			start += record.size;
			end = start + MIN(record.number, window->file_size - start);
			if (end - start < record.number)
				window_problem(window, start - record.size,
					       "the file ends %" PRIu64
					       " bytes into this buffer of %" PRIu64,
					       end - start, record.number);
		} else {
			window_problem(window, start, "no buffer begins here");
			break;
		}
		if (end > start)
			add_buffer(log, window, format, start, end);
	}
}

static int compare_buffers(const void *left, const void *right)
{
	const struct xray_buffer *a = left, *b = right;

	if (a->first_tick != b->first_tick)
		return a->first_tick < b->first_tick ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

/* One of ktape's own files is a single buffer, which grows until its thread ends. */
static void add_file(struct xray_log *log, const char *path, bool is_one_buffer)
{
	struct trace_set *set = log->trace.set;
	const struct known *known = table_find(&log->files, (uintptr_t)path, 0);
	const int64_t size = known && !known->stream ? -1 : file_size(set, path);
	uint8_t header[HEADER_SIZE + WINDOW_SLACK] = {};
	const size_t first_stream = set->nr_streams;
	struct xray_stream *only = NULL;
	struct file_window window = {};
	struct xray_format format;

	if (known && size > 0 && (uint64_t)size > known->stream->buffers->end) {
		known->stream->buffers->end = size;
		known->stream->stream.size = size;
	}
	if (known || size < 0 || (set->follows && size < 3 * (int64_t)HEADER_SIZE))
		return;
	window_turn(&window, set, path, size);
	if (window_copy(&window, 0, header, HEADER_SIZE) < HEADER_SIZE)
		window_problem(&window, size, "the file ends inside its header");
	else if (!parse_header(header, &format))
		window_problem(&window, 0,
			       "not XRay's flight data recorder format, of version 1 to %d",
			       XRAY_LAST_VERSION);
	else if (is_one_buffer && format.version == KTAPE_XRAY_VERSION)
		only = add_buffer(log, &window, &format, HEADER_SIZE, size);
	else
		find_buffers(log, &window, &format);
	window_release(&window);
	for (size_t i = first_stream; i < set->nr_streams; i++) {
		struct xray_stream *xray =
			container_of(set->streams[i], struct xray_stream, stream);

		qsort(xray->buffers, xray->nr_buffers, sizeof(*xray->buffers), compare_buffers);
	}
	if (log->files.count)
		((struct known *)table_get(&log->files, (uintptr_t)path, 0))->stream = only;
}

struct summary_reader {
	struct xray_log *log;
	int64_t pid;
};

static void read_summary(void *data, const struct json_value *value)
{
	struct summary_reader *reader = data;
	struct trace *trace = &reader->log->trace;
	const struct known *known;
	char *path;

	if (json_is(value, JSON_INTEGER, "unserved_threads"))
		trace->nr_unserved = value->integer;
	if (json_is(value, JSON_INTEGER, "threads/*/pid"))
		reader->pid = value->integer;
	if (!json_is(value, JSON_STRING, "threads/*/file"))
		return;
	path = join_path(trace->path, value->string);
	known = table_find(&reader->log->files,
			   (uintptr_t)pool_find_name(&trace->set->pool, path, strlen(path), false),
			   0);
	if (known && known->stream)
		known->stream->stream.pid = reader->pid & INT32_MAX;
	free(path);
}

static void read_map(struct xray_log *log, const char *dir)
{
	struct trace_set *set = log->trace.set;
	const char *path = set->map ?: set_join(set, dir, XRAY_MAP);
	const int64_t size = set->map || has_entry(dir, XRAY_MAP) ? file_size(set, path) : -1;

	if (size >= 0 && size != log->map_size)
		xray_read_names(set, path, &log->map);
	log->map_size = size;
}

static void xray_refresh(struct trace *trace)
{
	struct xray_log *log = container_of(trace, struct xray_log, trace);
	struct folder folder = log->only ? (struct folder){} : folder_read(trace->path);

	if (log->only)
		add_file(log, trace->path, !fnmatch(THREAD_FILES, log->only, 0));
	for (int i = 0; i < folder.count; i++) {
		if (!fnmatch(THREAD_FILES, folder.entries[i]->d_name, 0))
			add_file(log, set_join(trace->set, trace->path, folder.entries[i]->d_name),
				 true);
	}
	folder_free(&folder);
	read_map(log, log->dir);
}

static void close_log(struct trace *trace)
{
	struct xray_log *log = container_of(trace, struct xray_log, trace);

	table_clear(&log->functions);
	table_clear(&log->files);
	free(log->map.names);
}

void xray_add(struct trace_set *set, const char *dir, const char *only)
{
	static const struct trace_ops ops = { FORMAT_XRAY, "XRay", xray_refresh, close_log };
	struct xray_log *log = pool_alloc(&set->pool, sizeof(*log));
	const uint64_t nr_problems = set->problems.count;

	log->dir = pool_name(&set->pool, dir);
	log->only = only ? pool_name(&set->pool, only) : NULL;
	log->channel = set_add_channel(set, "xray");
	log->clock.frequency = NSEC_PER_SEC;
	log->map_size = -1;
	log->functions = TABLE_OF(struct function);
	log->files = TABLE_OF(struct known);
	set_add_trace(set, &log->trace, &ops, only ? set_join(set, dir, only) : dir);
	xray_refresh(&log->trace);
	if (!only && has_entry(dir, "xray.json"))
		json_walk(set, set_join(set, dir, "xray.json"), read_summary,
			  &(struct summary_reader){ log, 0 });
	if (!log->files.count && set->problems.count > nr_problems)
		close_log(set->traces[--set->nr_traces]);
}
