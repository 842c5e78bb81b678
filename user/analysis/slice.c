// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "analysis/slice.h"
#include "base/alloc.h"
#include "daemon/output.h"
#include "read/xtrace_maps.h"
#include "read/xtrace_merge.h"
#include "read/xtrace_summary.h"

#define MAX_MAPS_SIZE (16 << 20)

/* The part of one stream that is kept. */
struct cut {
	struct xtrace_reader reader; /* first, for the cast */
	struct xtrace_snapshots snapshots;
	struct xtrace_snapshot first;
	struct xtrace_snapshot next; /* its offset is UINT64_MAX after the last */
	uint64_t next_index;
	uint64_t end_offset;
	bool has_time;
	FILE *instructions_file;
	FILE *snapshots_file;
	FILE *tasks_file;
};

struct slicer {
	const struct xtrace_capture *capture;
	const struct slice_options *options;
	struct xtrace_summary summary;
	struct output output;
	struct cut *cuts;
	size_t nr_cuts;
	bool is_core;
	bool is_partial;
	bool has_failed;
	uint64_t next_time;
};

/* Frees @name. */
static FILE *create(struct slicer *slicer, char *name)
{
	const int fd = slicer->has_failed ? -1 : output_create(&slicer->output, name);

	free(name);
	slicer->has_failed |= fd < 0;
	return fd < 0 ? NULL : or_exit(fdopen(fd, "w"));
}

static void finish(struct slicer *slicer, FILE *file)
{
	bool has_failed;

	if (!file)
		return;
	has_failed = ferror(file);
	if ((fclose(file) || has_failed) && !slicer->has_failed) {
		say("cannot write to '%s': %s; give -o another directory", slicer->output.path,
		    strerror(errno));
		slicer->has_failed = true;
	}
}

/* Takes the streams that have the snapshot. */
static int choose_streams(struct slicer *slicer)
{
	const struct slice_options *options = slicer->options;
	uint64_t most = 0, nr_running = 0, nr_short = 0;

	for_each_xtrace_stream(stream, slicer->capture) {
		struct cut *cut = &slicer->cuts[slicer->nr_cuts];

		nr_running += !!xtrace_stream_size(stream);
		slicer->is_core |= !stream->is_main;
		if (!stream->is_selected || !xtrace_stream_size(stream))
			continue;
		xtrace_snapshots_open(&cut->snapshots, stream);
		most = MAX(most, cut->snapshots.count);
		slicer->is_core |= cut->snapshots.header.kind == KTAPE_XTRACE_KIND_CORE;
		if (!xtrace_snapshots_read(&cut->snapshots, options->snapshot, &cut->first)) {
			xtrace_snapshots_close(&cut->snapshots);
			nr_short++;
			continue;
		}
		cut->has_time = xtrace_has_time(&cut->snapshots);
		xtrace_reader_open(&cut->reader, stream);
		slicer->nr_cuts++;
	}
	slicer->is_partial =
		slicer->summary.is_partial || xtrace_summary_has_gaps(&slicer->summary) ||
		(nr_running > 1 && (options->snapshot || options->count != UINT64_MAX ||
				    slicer->nr_cuts < nr_running));
	if (!slicer->nr_cuts)
		return fail("no stream has a snapshot %" PRIu64
			    " to start from; they count from 0, and the longest has %" PRIu64,
			    options->snapshot, most);
	if (nr_short)
		say("leaving out %" PRIu64 " of the streams, for lack of a snapshot %" PRIu64,
		    nr_short, options->snapshot);
	return 0;
}

static bool is_empty(DIR *dir)
{
	const struct dirent *entry;

	while ((entry = readdir(dir))) {
		if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
			return false;
	}
	return true;
}

static DIR *open_directory(const char *path)
{
	DIR *dir;

	if (output_make_directories(path))
		return NULL;
	dir = opendir(path);
	if (dir && is_empty(dir))
		return dir;
	say("cannot write to '%s': %s; give -o a new directory", path,
	    strerror(dir ? ENOTEMPTY : errno));
	if (dir)
		closedir(dir);
	return NULL;
}

static void write_header(const struct slicer *slicer, const struct cut *cut)
{
	const uint32_t flags = (slicer->is_core ? 0 : KTAPE_CHANNEL_PER_THREAD) |
			       (cut->has_time ? KTAPE_CHANNEL_MEMORY_ORDER : 0);
	struct ktape_xtrace_header header = xtrace_header(cut->snapshots.vector_size * 8, flags);

	header.counts_all_instructions = cut->snapshots.header.counts_all_instructions;
	fwrite(&header, sizeof(header), 1, cut->snapshots_file);
}

static void begin_cut(struct slicer *slicer, struct cut *cut)
{
	const struct xtrace_stream *stream = cut->reader.stream;

	cut->next = cut->first;
	cut->next_index = slicer->options->snapshot;
	xtrace_reader_seek(&cut->reader, &cut->first);
	if (__builtin_add_overflow(cut->first.nr_instructions, slicer->options->count,
				   &cut->reader.max_instructions))
		cut->reader.max_instructions = UINT64_MAX;

	cut->instructions_file =
		create(slicer, format_text("%s" XTRACE_INSTRUCTIONS_SUFFIX, stream->stem));
	cut->snapshots_file =
		create(slicer, format_text("%s" XTRACE_SNAPSHOTS_SUFFIX, stream->stem));
	if (stream->has_id)
		cut->tasks_file = create(slicer, format_text("capture.%" PRIu64 ".%u.tasks",
							     stream->time, stream->id));
	if (cut->snapshots_file)
		write_header(slicer, cut);
	if (cut->tasks_file)
		fputs(XTRACE_TASKS_HEADING, cut->tasks_file);
}

static void copy_snapshot(struct cut *cut)
{
	struct ktape_xtrace_snapshot_head *head = (void *)cut->snapshots.bytes;
	const struct xtrace_record *record = &cut->reader.record;

	if (record->offset != cut->next.offset || record->token != KTAPE_XTRACE_PCINST)
		xtrace_complain(cut->reader.stream, record,
				"snapshot %" PRIu64 " is not at a PCINST", cut->next_index);
	head->file = 0;
	head->offset = htole64(cut->next.offset - cut->first.offset);
	head->user_instructions =
		htole64(cut->next.nr_user_instructions - cut->first.nr_user_instructions);
	head->all_instructions = htole64(cut->next.nr_instructions - cut->first.nr_instructions);
	fwrite(head, cut->snapshots.size, 1, cut->snapshots_file);
	if (!xtrace_snapshots_read(&cut->snapshots, ++cut->next_index, &cut->next))
		cut->next.offset = UINT64_MAX;
}

static void copy_record(struct slicer *slicer, struct cut *cut)
{
	const struct xtrace_record *record = &cut->reader.record;
	const struct xtrace_task_line *task = &cut->reader.task;
	const uint8_t *rest = record->start;

	if ((record->is_new_task || record->offset == cut->first.offset) && task->tid &&
	    cut->tasks_file)
		fprintf(cut->tasks_file, "%" PRIu64 "\t%" PRIu64 "\t%u\t%u\t%s\n",
			record->offset - cut->first.offset,
			record->number - cut->first.nr_instructions, task->tid, task->pid,
			task->comm);
	if (record->offset >= cut->next.offset)
		copy_snapshot(cut);
	if (record->time != XTRACE_NO_TIME && *record->items == KTAPE_XTRACE_TIME) {
		const uint64_t time = htole64(slicer->next_time++);

		fwrite_unlocked(rest, 1, record->items + 1 - rest, cut->instructions_file);
		fwrite_unlocked(&time, 1, sizeof(time), cut->instructions_file);
		rest = record->items + XTRACE_ITEM_HEAD;
	}
	fwrite_unlocked(rest, 1, record->end - rest, cut->instructions_file);
	cut->end_offset = record->offset + (record->end - record->start);
}

static void copy_streams(struct slicer *slicer)
{
	struct xtrace_merge merge = {};
	struct cut *cut;

	for (size_t i = 0; i < slicer->nr_cuts; i++) {
		begin_cut(slicer, &slicer->cuts[i]);
		xtrace_merge_add(&merge, &slicer->cuts[i].reader);
	}
	while (!slicer->has_failed && (cut = (struct cut *)xtrace_merge_next(&merge)) &&
	       !ferror_unlocked(cut->instructions_file))
		copy_record(slicer, cut);
	xtrace_merge_free(&merge);
	for (cut = slicer->cuts; cut < slicer->cuts + slicer->nr_cuts; cut++) {
		finish(slicer, cut->instructions_file);
		finish(slicer, cut->snapshots_file);
		finish(slicer, cut->tasks_file);
	}
}

static void copy_maps(struct slicer *slicer)
{
	const int fd = xtrace_open_file(slicer->capture->streams->trace, XTRACE_MAPS_NAME);
	FILE *to = fd < 0 ? NULL : create(slicer, format_text(XTRACE_MAPS_NAME));
	char bytes[BUFSIZ];
	ssize_t size;

	for (size_t done = 0;
	     to && done < MAX_MAPS_SIZE && (size = read(fd, bytes, sizeof(bytes))) > 0;
	     done += size)
		fwrite(bytes, 1, size, to);
	finish(slicer, to);
	if (fd >= 0)
		close(fd);
}

static uint64_t length_of(const struct cut *cut)
{
	return cut->reader.nr_instructions - cut->first.nr_instructions;
}

static bool is_shortened(const struct cut *cut)
{
	return cut->end_offset < xtrace_stream_size(cut->reader.stream);
}

static const char *end_name(bool is_limited, const char *original)
{
	return is_limited ? "limit" : *original ? original : "stopped";
}

static void print_stream(FILE *to, const struct slicer *slicer, const struct cut *cut)
{
	const struct xtrace_stream *stream = cut->reader.stream;
	const struct xtrace_summary_stream *old = xtrace_summary_find(&slicer->summary, stream->id);

	if (slicer->is_core)
		fprintf(to, "{\"cpu\": %u, \"main\": %s", stream->id,
			stream->is_main ? "true" : "false");
	else
		fprintf(to, "{\"tid\": %u, \"end\": \"%s\"", stream->id,
			end_name(is_shortened(cut), old ? old->end : ""));
	fprintf(to, ", \"instructions\": %" PRIu64 ", \"from\": %" PRIu64 "}", length_of(cut),
		(old ? old->from : 0) + cut->first.nr_instructions);
}

static void write_summary(struct slicer *slicer)
{
	FILE *to = create(slicer,
			  format_text("capture.%" PRIu64 ".json", slicer->capture->streams->time));
	bool is_limited = false;

	if (!to)
		return;
	for (size_t i = 0; i < slicer->nr_cuts; i++)
		is_limited |= is_shortened(&slicer->cuts[i]);
	fprintf(to, "{\n  \"version\": %d,\n  \"mode\": \"%s\",\n  \"end\": \"%s\",\n",
		XTRACE_SUMMARY_VERSION, slicer->is_core ? "core" : "thread",
		end_name(is_limited, slicer->summary.end));
	if (!slicer->is_core)
		fprintf(to, "  \"together\": %s,\n",
			slicer->summary.is_together && !slicer->is_partial ? "true" : "false");
	fprintf(to, "  \"partial\": %s,\n  \"%s\": [", slicer->is_partial ? "true" : "false",
		slicer->is_core ? "cpus" : "threads");
	for (size_t i = 0; i < slicer->nr_cuts; i++) {
		fputs(i ? ",\n    " : "\n    ", to);
		print_stream(to, slicer, &slicer->cuts[i]);
	}
	fputs("\n  ]\n}\n", to);
	finish(slicer, to);
}

static int write_slice(struct slicer *slicer)
{
	DIR *dir = open_directory(slicer->options->directory);
	uint64_t total = 0;

	if (!dir)
		return -1;
	slicer->output = (struct output){ .path = slicer->options->directory, .dir = dirfd(dir) };
	copy_streams(slicer);
	copy_maps(slicer);
	if (slicer->capture->streams->has_id)
		write_summary(slicer);
	closedir(dir);
	if (slicer->has_failed)
		return -1;
	for (size_t i = 0; i < slicer->nr_cuts; i++)
		total += length_of(&slicer->cuts[i]);
	say("sliced %" PRIu64 " instruction%s of %zu stream%s, in %s", total, total == 1 ? "" : "s",
	    slicer->nr_cuts, slicer->nr_cuts == 1 ? "" : "s", slicer->output.path);
	return 0;
}

int xtrace_slice(const struct xtrace_capture *capture, const struct slice_options *options)
{
	struct slicer slicer = { .capture = capture, .options = options };
	int err;

	xtrace_summary_read(&slicer.summary, capture);
	slicer.is_core = slicer.summary.is_core;
	slicer.cuts = or_exit(calloc(capture->nr_streams, sizeof(*slicer.cuts)));
	err = choose_streams(&slicer) ?: write_slice(&slicer);
	for (size_t i = 0; i < slicer.nr_cuts; i++) {
		xtrace_reader_close(&slicer.cuts[i].reader);
		xtrace_snapshots_close(&slicer.cuts[i].snapshots);
	}
	free(slicer.cuts);
	xtrace_summary_free(&slicer.summary);
	return err;
}
