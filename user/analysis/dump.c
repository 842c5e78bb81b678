// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/dump.h"
#include "analysis/dump_record.h"
#include "base/alloc.h"
#include "read/xtrace_merge.h"

struct dumped_stream {
	struct xtrace_reader reader; /* first, for the cast */
	bool owes_task; /* its task has changed since the last line */
};

/* Which instructions are shown. */
struct window {
	uint64_t skip;
	uint64_t count;
};

/* Returns false when nothing more is wanted. */
static bool offer(struct printer *printer, const struct dump_options *options,
		  struct window *window, struct xtrace_reader *reader)
{
	struct dumped_stream *stream = (struct dumped_stream *)reader;
	const bool is_executed = xtrace_is_executed(&reader->record);

	if (!window->count)
		return false;
	stream->owes_task |= reader->record.is_new_task;
	if (window->skip) {
		window->skip -= is_executed;
		return true;
	}
	if (options->pid && reader->task.pid != options->pid)
		return true;
	if (stream->owes_task && reader->task.tid)
		print_task(printer, reader);
	stream->owes_task = false;
	print_record(printer, reader);
	window->count -= is_executed;
	return window->count && !ferror_unlocked(stdout);
}

/* Goes to the last snapshot at or before instruction @number. */
static void seek_near(struct xtrace_reader *reader, uint64_t number)
{
	struct xtrace_snapshot snapshot, best = {};
	struct xtrace_snapshots snapshots;

	xtrace_snapshots_open(&snapshots, reader->stream);
	for (uint64_t low = 0, high = snapshots.count; low < high;) {
		const uint64_t middle = (low + high) / 2;

		if (!xtrace_snapshots_read(&snapshots, middle, &snapshot))
			break;
		if (snapshot.nr_instructions > number) {
			high = middle;
			continue;
		}
		best = snapshot;
		low = middle + 1;
	}
	xtrace_snapshots_close(&snapshots);
	xtrace_reader_seek(reader, &best);
}

static void dump_stream(struct printer *printer, const struct dump_options *options,
			const struct xtrace_stream *stream)
{
	struct dumped_stream dumped = { .owes_task = true };
	struct window window = { .count = options->count };

	if (!options->is_json)
		printf("# %s\n", stream->label);
	xtrace_reader_open(&dumped.reader, stream);
	if (options->skip)
		seek_near(&dumped.reader, options->skip);
	window.skip = options->skip - dumped.reader.nr_instructions;
	while (xtrace_read(&dumped.reader) && offer(printer, options, &window, &dumped.reader))
		;
	xtrace_reader_close(&dumped.reader);
}

static bool has_time(const struct xtrace_capture *capture)
{
	bool found = false;

	for_each_xtrace_stream(stream, capture) {
		struct xtrace_snapshots snapshots;

		xtrace_snapshots_open(&snapshots, stream);
		found = found || xtrace_has_time(&snapshots);
		xtrace_snapshots_close(&snapshots);
	}
	return found;
}

static int dump_merged(struct printer *printer, const struct dump_options *options,
		       const struct xtrace_capture *capture)
{
	struct window window = { options->skip, options->count };
	struct xtrace_merge merge = {};
	struct dumped_stream *streams;
	struct xtrace_reader *reader;
	size_t count = 0;

	if (!has_time(capture))
		return fail("%s has no TIME items to merge by; record with --memory-order",
			    capture->streams->label);
	if (!options->is_json)
		printf("# capture %" PRIu64 ", in memory order\n", capture->streams->time);
	streams = or_exit(calloc(capture->nr_selected, sizeof(*streams)));
	for_each_xtrace_stream(stream, capture) {
		if (!stream->is_selected)
			continue;
		xtrace_reader_open(&streams[count].reader, stream);
		xtrace_merge_add(&merge, &streams[count++].reader);
	}
	while ((reader = xtrace_merge_next(&merge)) && offer(printer, options, &window, reader))
		;
	while (count)
		xtrace_reader_close(&streams[--count].reader);
	xtrace_merge_free(&merge);
	free(streams);
	return 0;
}

int xtrace_dump(struct xtrace_trace *trace, const struct dump_options *options)
{
	struct symbols *symbols = symbols_open(trace, options->sysroot);
	struct printer printer;
	int err = 0;

	printer_init(&printer, symbols, options->is_json, options->merges);
	for (size_t i = 0; options->merges && !err && i < trace->nr_captures; i++) {
		if (trace->captures[i].nr_selected)
			err = dump_merged(&printer, options, &trace->captures[i]);
	}
	for_each_xtrace_stream(stream, trace) {
		if (!options->merges && stream->is_selected)
			dump_stream(&printer, options, stream);
	}
	printer_free(&printer);
	fflush(stdout);
	symbols_close(symbols);
	return err;
}
