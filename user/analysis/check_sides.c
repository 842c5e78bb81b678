// SPDX-License-Identifier: GPL-2.0-or-later
/* Do the snapshots, the task list and the summary fit the stream? */
#include <inttypes.h>

#include "analysis/checker.h"

#define ALLGPR_SIZE (1 + 32 * sizeof(uint64_t))

#define complain_of_stream(stream, format, ...) \
	problem(&(stream)->trace->problems, "%s: " format, (stream)->label, ##__VA_ARGS__)

static void read_snapshot(struct stream_checker *checker)
{
	if (!xtrace_snapshots_read(&checker->snapshots, checker->snapshot_index,
				   &checker->snapshot))
		checker->snapshot.offset = UINT64_MAX;
}

void sides_begin(struct stream_checker *checker)
{
	const struct xtrace_stream *stream = checker->reader.stream;
	const struct xtrace_summary *summary = &checker->capture->summary;
	const struct xtrace_snapshots *snapshots = &checker->snapshots;
	const uint32_t global = le32toh(snapshots->header.global_snapshot);

	read_snapshot(checker);
	checker->next_part = 1;
	if (checker->snapshot.offset != UINT64_MAX && checker->snapshot.nr_instructions)
		complain_of_stream(stream, "the first snapshot is not at instruction 0");
	if (global && global >= snapshots->count)
		complain_of_stream(
			stream, "the global snapshot point, %u, is past the last snapshot", global);
	if (!summary->exists)
		return;
	if (snapshots->fd < 0)
		complain_of_stream(stream, "the snapshot file is missing");
	else if (snapshots->has_header && snapshots->header.kind != summary->is_core)
		complain_of_stream(stream, "the snapshot file and the summary differ in mode");
}

static bool is_in_place(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;
	const struct xtrace_snapshot *snapshot = &checker->snapshot;
	const uint64_t nr_user =
		record->number - (checker->reader.nr_el1_instructions - record->is_el1);

	if (snapshot->offset != record->offset || record->token != KTAPE_XTRACE_PCINST)
		complain(checker,
			 "snapshot %" PRIu64 " has offset %" PRIu64 " in part %" PRIu64
			 ", which is not that of a PCINST after the last snapshot",
			 checker->snapshot_index, snapshot->part_offset, snapshot->part);
	else if (snapshot->nr_instructions != record->number ||
		 snapshot->nr_user_instructions != nr_user)
		complain(checker,
			 "snapshot %" PRIu64 " counts %" PRIu64 " user instructions and %" PRIu64
			 " in all, instead of %" PRIu64 " and %" PRIu64,
			 checker->snapshot_index, snapshot->nr_user_instructions,
			 snapshot->nr_instructions, nr_user, record->number);
	else
		return true;
	return false;
}

/* An ALLGPR that marks a break goes with the instruction after it. */
static bool begins_part(const struct stream_checker *checker)
{
	return !checker->snapshot.part_offset ||
	       (checker->flow.is_broken && checker->snapshot.part_offset == ALLGPR_SIZE);
}

void check_snapshot(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;

	if (is_in_place(checker)) {
		checker->capture->totals->nr_snapshots++;
		if (!record->is_el1 && !replay_snapshot(&checker->replay, &checker->snapshot))
			complain_of_replay(checker);
		memory_snapshot(checker);
		if (checker->snapshot.part == checker->next_part && begins_part(checker))
			checker->next_part++;
	}
	checker->snapshot_index++;
	read_snapshot(checker);
}

static void check_count(const struct stream_checker *checker)
{
	const struct xtrace_stream *stream = checker->reader.stream;
	const struct xtrace_summary *summary = &checker->capture->summary;
	const struct xtrace_summary_stream *entry = xtrace_summary_find(summary, stream->id);

	if (!entry)
		complain_of_stream(stream, "the summary does not list this stream");
	else if (entry->nr_instructions != checker->reader.nr_instructions)
		complain_of_stream(stream,
				   "the stream has %" PRIu64
				   " instructions, but the summary says %" PRIu64,
				   checker->reader.nr_instructions, entry->nr_instructions);
	else if (summary->is_core && entry->is_main != stream->is_main)
		complain_of_stream(stream, "its name and the summary differ on the main core");
}

void sides_end(struct stream_checker *checker)
{
	const struct xtrace_reader *reader = &checker->reader;
	const struct xtrace_summary *summary = &checker->capture->summary;
	const struct xtrace_stream *stream = reader->stream;

	if (reader->has_failed || reader->has_gap)
		return;
	if (checker->flow.is_broken && checker->flow.needs_allgpr)
		complain_of_stream(stream, "truncated: ALLGPR is missing after the last SVCRET");
	if (checker->snapshot.offset != UINT64_MAX)
		complain_of_stream(stream, "snapshot %" PRIu64 " is at no instruction",
				   checker->snapshot_index);
	if (checker->snapshots.count && checker->next_part < stream->nr_parts)
		complain_of_stream(stream, "part %u does not begin with a snapshot's instruction",
				   checker->next_part);
	if (reader->tasks.next.offset != UINT64_MAX && strcmp(summary->end, "cut") &&
	    (summary->exists || reader->tasks.next.offset < xtrace_stream_size(stream)))
		complain_of_stream(stream,
				   "the task list has offset %" PRIu64 ", where no item begins",
				   reader->tasks.next.offset);
	if (!summary->exists)
		return;
	if (reader->nr_instructions && !checker->snapshots.count && checker->snapshots.fd >= 0 &&
	    !xtrace_summary_has_gaps(summary))
		complain_of_stream(stream, "it has no snapshot");
	check_count(checker);
}

/* Both lists are in order of id. */
void check_summary(const struct capture_checker *checker)
{
	const struct xtrace_capture *capture = checker->capture;
	const struct xtrace_stream *stream = capture->streams, *end = stream + capture->nr_streams;

	if (capture->nr_selected < capture->nr_streams)
		return;
	for (size_t i = 0; i < checker->summary.nr_streams; i++) {
		const uint64_t id = checker->summary.streams[i].id;

		while (stream < end && stream->id < id)
			stream++;
		if (stream == end || stream->id != id)
			problem(&capture->streams->trace->problems,
				"capture.%" PRIu64 ".json: it lists stream %" PRIu64
				", whose files are missing",
				capture->streams->time, id);
	}
}
