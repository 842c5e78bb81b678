// SPDX-License-Identifier: GPL-2.0-or-later
/* XRay as ktape writes it, with a file and a buffer for each thread. Later versions become 5. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "copy/copy.h"
#include "daemon/xray_map.h"
#include "trace/xray.h"

#define SPOOL_SIZE (256 << 10)

struct xray_copy {
	struct table names; /* of the files so far, by thread */
	struct spool summary; /* which is all that has the threads' processes in version 1 */
};

struct thread_copy {
	struct copy *copy;
	struct xray_stream *xray;
	struct xray_copy *all;
	struct spool spool;
	bool is_first_version;
	uint64_t now;
	int32_t cpu;
	struct xray_stack stack;
};

struct namesakes {
	struct table_key key;
	uint32_t count;
};

static void put_metadata(struct thread_copy *thread, uint8_t kind, uint32_t first,
			 unsigned int width, uint64_t second)
{
	uint8_t record[KTAPE_XRAY_METADATA_SIZE];

	ktape_xray_put_metadata(record, kind, first, width, second);
	spool_put(&thread->spool, record, sizeof(record));
}

static void put_cpu(struct thread_copy *thread, uint64_t tick)
{
	thread->cpu = thread->xray->stream.cpu;
	thread->now = tick;
	put_metadata(thread, KTAPE_XRAY_NEW_CPU, thread->cpu, sizeof(uint16_t), tick);
}

static void list_thread(const struct thread_copy *thread, const char *name)
{
	const struct stream *stream = &thread->xray->stream;
	struct spool *summary = &thread->all->summary;
	char *text = format_text(
		"%s\n  {\"pid\": %d, \"tid\": %d, \"file\": \"%s\"}",
		summary->path ? "," : "{\"version\": 1, \"format\": \"xray\", \"threads\": [",
		stream->pid, stream->tid, name);

	if (!summary->path)
		spool_open(summary, thread->copy, "xray.json", SPOOL_SIZE);
	spool_put(summary, text, strlen(text));
	free(text);
}

/* It begins at the tick whose wall time the source gave, so that times stay exactly the same. */
static void open_file(struct thread_copy *thread)
{
	const struct stream *stream = &thread->xray->stream;
	const struct xray_log *log = thread->xray->log;
	struct namesakes *namesakes = table_get(&thread->all->names, stream->tid, 0);
	char *name = namesakes->count++ ?
			     format_text("thread.%d.%u.xray", stream->tid, namesakes->count) :
			     format_text("thread.%d.xray", stream->tid);
	uint8_t opening[2 * KTAPE_XRAY_METADATA_SIZE];

	spool_open(&thread->spool, thread->copy, name, SPOOL_SIZE);
	spool_put(&thread->spool, &(struct ktape_xray_header){}, sizeof(struct ktape_xray_header));
	if (!thread->is_first_version)
		put_metadata(thread, XRAY_EXTENTS, 0, 0, 0);
	ktape_xray_put_opening(opening, stream->tid, log->anchor_time / NSEC_PER_SEC,
			       log->anchor_time % NSEC_PER_SEC / 1000);
	spool_put(&thread->spool, opening, sizeof(opening));
	if (!thread->is_first_version)
		put_metadata(thread, XRAY_PID, 0, 0,
			     stream->pid == NO_ID ? stream->tid : stream->pid);
	put_cpu(thread, log->anchor_time ? log->anchor_tick : stream->tick);
	if (thread->is_first_version && stream->pid != NO_ID)
		list_thread(thread, name);
	free(name);
}

static void close_file(struct thread_copy *thread)
{
	const struct xray_format *format = &thread->xray->format;
	uint8_t start[sizeof(struct ktape_xray_header) + KTAPE_XRAY_METADATA_SIZE];
	struct ktape_xray_header header = {
		.version =
			htole16(thread->is_first_version ? KTAPE_XRAY_VERSION : XRAY_LAST_VERSION),
		.type = htole16(KTAPE_XRAY_TYPE_FDR),
		.flags = htole32(format->flags),
		.frequency = htole64(format->frequency),
	};

	if (thread->is_first_version)
		put_metadata(thread, KTAPE_XRAY_END_OF_BUFFER, 0, 0, 0);
	header.buffer_size = htole64(thread->spool.size - sizeof(header));
	ktape_xray_put_value(mempcpy(start, &header, sizeof(header)), (uint8_t)XRAY_EXTENTS,
			     thread->spool.size - sizeof(start));
	spool_patch(&thread->spool, 0, start,
		    thread->is_first_version ? sizeof(header) : sizeof(start));
	spool_close(&thread->spool);
}

/* Returns the delta for the next record. */
static uint32_t advance(struct thread_copy *thread)
{
	const struct stream *stream = &thread->xray->stream;
	uint64_t delta;

	if (!thread->spool.path)
		open_file(thread);
	if (stream->cpu != thread->cpu)
		put_cpu(thread, stream->tick);
	delta = stream->tick - thread->now;
	thread->now = stream->tick;
	if (delta <= INT32_MAX)
		return delta;
	put_metadata(thread, KTAPE_XRAY_TSC_WRAP, 0, 0, stream->tick);
	return 0;
}

static void put_data(struct thread_copy *thread)
{
	const struct xray_stream *xray = thread->xray;
	const uint32_t size = xray->record.size - KTAPE_XRAY_METADATA_SIZE;
	const bool is_typed = xray->record.kind == XRAY_TYPED_EVENT;
	const uint32_t delta = advance(thread);

	if (thread->is_first_version && !is_typed) {
		/* This kind does not move the clock. */
		thread->now -= delta;
		put_metadata(thread, KTAPE_XRAY_CUSTOM_EVENT, size, sizeof(size),
			     xray->stream.tick);
	} else {
		put_metadata(thread, xray->record.kind, size, sizeof(size),
			     delta | (uint64_t)(is_typed ? xray->record.id : 0) << 32);
	}
	spool_put(&thread->spool, xray->data, size);
}

static void put_call(struct thread_copy *thread, const struct value *payload)
{
	const struct xray_record *record = &thread->xray->record;
	uint8_t bytes[KTAPE_XRAY_FUNCTION_SIZE];

	ktape_xray_put_function(bytes, record->kind, record->id, advance(thread));
	spool_put(&thread->spool, bytes, sizeof(bytes));
	for (uint32_t i = 0; payload->count > 1 && i < payload->items[1].count; i++)
		put_metadata(thread, KTAPE_XRAY_ARGUMENT, 0, 0, payload->items[1].items[i].u);
}

static void copy_thread(struct copy *copy, struct xray_stream *xray, struct xray_copy *all)
{
	struct thread_copy thread = { .copy = copy,
				      .xray = xray,
				      .all = all,
				      .is_first_version =
					      xray->format.version == KTAPE_XRAY_VERSION };
	struct event event;
	enum item item;

	xray->stream.ops->seek(&xray->stream, copy->walk->begin);
	while ((item = copy_read(copy, &xray->stream, &event)) != ITEM_END) {
		/* llvm-xray refuses an exit without its entry. */
		if (event.time < copy->walk->begin ||
		    (xray->record.is_function && !xray_stack_follow(&thread.stack, &xray->record)))
			continue;
		if (xray->record.is_function)
			put_call(&thread, &event.scopes[SCOPE_PAYLOAD]);
		else
			put_data(&thread);
		copy->nr_events += item == ITEM_EVENT;
	}
	if (thread.spool.path)
		close_file(&thread);
	free(thread.stack.ids);
}

static void write_map(struct copy *copy, const struct xray_names *map)
{
	const char **names = or_exit(calloc(map->count + 1, sizeof(*names)));
	struct output output = { .path = copy->dir };

	for (uint32_t i = 0; i < map->count; i++)
		names[i] = map->names[i] ?: "";
	copy->has_failed |= !!output_make_directories(copy->dir);
	output.dir = open(copy->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	copy->has_failed = copy->has_failed || xray_map_write(&output, names, map->count);
	if (output.dir >= 0)
		close(output.dir);
	free(names);
}

void copy_xray(struct copy *copy)
{
	const struct xray_log *log = container_of(copy->trace, struct xray_log, trace);
	struct xray_copy all = { .names = TABLE_OF(struct namesakes) };

	for_each_trace_stream(stream, &copy->walk->set) {
		if (copy_takes(copy, stream))
			copy_thread(copy, container_of(stream, struct xray_stream, stream), &all);
	}
	if (log->map.count)
		write_map(copy, &log->map);
	if (all.summary.path) {
		spool_put(&all.summary, "\n]}\n", 4);
		spool_close(&all.summary);
	}
	table_clear(&all.names);
}
