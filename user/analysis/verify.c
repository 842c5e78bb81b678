// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/checker.h"
#include "base/alloc.h"
#include "read/xtrace_merge.h"

void complain_of_replay(struct stream_checker *checker)
{
	const struct replay *replay = &checker->replay;

	complain(checker, "%s is 0x%" PRIx64 ", but the instructions before give 0x%" PRIx64,
		 replay->what, replay->found, replay->expected);
}

static void check_time(struct stream_checker *checker, uint64_t time)
{
	struct capture_checker *capture = checker->capture;

	if (time < checker->next_time)
		complain(checker, "TIME %" PRIu64 " follows %" PRIu64 " in its stream", time,
			 checker->next_time - 1);
	else if (time < capture->next_time)
		complain(checker, "TIME %" PRIu64 " is used twice", time);
	else if (time > capture->next_time && capture->is_whole)
		complain(checker, "TIME is %" PRIu64 ", and no stream has %" PRIu64 " before it",
			 time, capture->next_time);
	checker->next_time = time + 1;
	if (time >= capture->next_time)
		capture->next_time = time + 1;
	capture->totals->nr_timed++;
}

static void check_instruction(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;
	const struct op *op = op_lookup(record->opcode);
	struct replay *replay = &checker->replay;

	while (record->offset >= checker->snapshot.offset)
		check_snapshot(checker);
	check_flow(checker, op);
	if (record->time != XTRACE_NO_TIME && checker->has_time)
		check_time(checker, record->time);
	if (!check_items(checker, op)) {
		memory_break(checker);
		replay_forget(replay);
		return;
	}
	/* The kernel shares all its memory, with devices too. */
	if (record->is_el1) {
		memory_break(checker);
		if (!replay_step(replay, op, record))
			complain_of_replay(checker);
		return;
	}
	memory_before(checker, op);
	if (!replay_step(replay, op, record))
		complain_of_replay(checker);
	memory_after(checker, op);
}

static struct stream_checker *checker_of(struct xtrace_reader *reader)
{
	return (void *)((char *)reader - offsetof(struct stream_checker, reader));
}

static void check_record(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;

	/* The registers and the memory are unknown from there on. */
	if (checker->reader.has_gap) {
		checker->capture->is_whole = false;
		return;
	}
	if (record->is_new_task || !checker->memory.space)
		memory_switch_task(checker);
	if (xtrace_is_executed(record))
		return check_instruction(checker);
	memory_break(checker);
	check_break(checker);
	if (record->token == KTAPE_XTRACE_ALLGPR)
		replay_allgpr(&checker->replay, record->items);
}

static struct xtrace_reader *begin_stream(struct capture_checker *capture,
					  const struct xtrace_stream *stream)
{
	struct stream_checker *checker = or_exit(calloc(1, sizeof(*checker)));

	checker->capture = capture;
	xtrace_reader_open(&checker->reader, stream);
	xtrace_snapshots_open(&checker->snapshots, stream);
	checker->has_time = checker->snapshots.has_header ?
				    checker->snapshots.header.has_memory_order :
				    capture->is_ordered;
	sides_begin(checker);
	return &checker->reader;
}

static void end_stream(struct xtrace_reader *reader)
{
	struct stream_checker *checker = checker_of(reader);
	struct capture_checker *capture = checker->capture;

	memory_end(checker);
	sides_end(checker);
	capture->is_whole &= !reader->has_failed;
	capture->totals->nr_streams++;
	capture->totals->nr_instructions += reader->nr_instructions;
	xtrace_snapshots_close(&checker->snapshots);
	xtrace_reader_close(reader);
	free(checker);
}

/* The headers tell the mode where there is no summary. */
static void survey(struct capture_checker *checker, const struct xtrace_maps *maps)
{
	const struct xtrace_capture *capture = checker->capture;
	struct xtrace_trace muted = { .dir = capture->streams->trace->dir,
				      .problems.is_quiet = true };

	checker->is_core = checker->summary.is_core;
	checker->is_whole = capture->nr_selected == capture->nr_streams &&
			    !xtrace_summary_has_gaps(&checker->summary);
	for_each_xtrace_stream(stream, capture) {
		struct xtrace_stream copy = *stream;
		struct xtrace_snapshots snapshots;

		copy.trace = &muted;
		xtrace_snapshots_open(&snapshots, &copy);
		checker->is_ordered |= stream->is_selected && xtrace_has_time(&snapshots);
		checker->is_core |=
			!checker->summary.exists && (snapshots.header.kind || !stream->is_main);
		xtrace_snapshots_close(&snapshots);
	}
	problems_free(&muted.problems);
	spaces_survey(checker, maps);
}

static void check_streams(struct capture_checker *checker)
{
	struct xtrace_merge merge = { .on_end = end_stream };
	struct xtrace_reader *reader;

	for_each_xtrace_stream(stream, checker->capture) {
		if (!stream->is_selected)
			continue;
		reader = begin_stream(checker, stream);
		if (checker->is_ordered) {
			xtrace_merge_add(&merge, reader);
			continue;
		}
		while (xtrace_read(reader))
			check_record(checker_of(reader));
		end_stream(reader);
		spaces_forget(checker);
	}
	while ((reader = xtrace_merge_next(&merge)))
		check_record(checker_of(reader));
	xtrace_merge_free(&merge);
}

void xtrace_verify(struct xtrace_trace *trace, enum verify_writers writers,
		   struct verify_totals *totals)
{
	struct xtrace_maps maps;

	xtrace_maps_read(&maps, trace);
	for (size_t i = 0; i < trace->nr_captures; i++) {
		struct capture_checker checker = { .capture = &trace->captures[i],
						   .writers = writers,
						   .totals = totals };

		if (!checker.capture->nr_selected)
			continue;
		totals->nr_captures++;
		xtrace_summary_read(&checker.summary, checker.capture);
		survey(&checker, &maps);
		check_summary(&checker);
		check_streams(&checker);
		spaces_free(&checker);
		xtrace_summary_free(&checker.summary);
	}
	xtrace_maps_free(&maps);
}
