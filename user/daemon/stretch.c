// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "daemon/stretch.h"
#include "daemon/window.h"

/* Functions that look for something return this, 0, or -1 after saying what went wrong. */
#define FOUND 1

/* A place between two items of a piece. */
struct place {
	uint64_t at;
	uint32_t nr_instructions; /* before it */
};

/* The first place from @least on, or the first there with a PCINST. At worst, the piece's end. */
static int find_place(const struct cursor *cursor, uint64_t least, bool needs_pc,
		      struct place *place)
{
	static struct window window;

	place->nr_instructions = 0;
	window_open(&window, cursor->stream, &cursor->piece);
	while (window_has_more(&window)) {
		const uint8_t *item = window_peek(&window);

		if (window.at >= least && (!needs_pc || *item == KTAPE_XTRACE_PCINST))
			break;
		place->nr_instructions += xtrace_is_instruction(*item);
		window.at += xtrace_item_size(item) ?: cursor->piece.size;
	}
	place->at = window.at;
	return cursor_check(cursor, window.status);
}

static int append(struct output_file *file, const void *data, size_t size)
{
	if (output_file_write(file, data, size))
		return -1;
	file->size += size;
	return 0;
}

static uint64_t snapshot_size(const struct cursor *cursor)
{
	return KTAPE_XTRACE_SNAPSHOT_SIZE(cursor->stream->image->info.vector_bits / 8);
}

static int peek_snapshot(struct stretch *stretch, struct ktape_xtrace_snapshot_head *head)
{
	struct cursor *cursor = &stretch->cursors[SNAPSHOTS];

	while (cursor_is_in(cursor, stretch->capture)) {
		/* What is over is the file's header. */
		if (!cursor->at)
			cursor->at = cursor->piece.size % snapshot_size(cursor);
		if (cursor->at < cursor->piece.size)
			return cursor_read(cursor, head, sizeof(*head)) ?: FOUND;
		if (cursor_advance(cursor))
			return -1;
	}
	return 0;
}

static void pass_snapshot(struct stretch *stretch)
{
	stretch->cursors[SNAPSHOTS].at += snapshot_size(&stretch->cursors[SNAPSHOTS]);
}

/* Returns the line's length in place of FOUND. */
static int peek_task(struct stretch *stretch, struct xtrace_task *task)
{
	const size_t heading_size = strlen(XTRACE_TASKS_HEADING);
	struct cursor *cursor = &stretch->cursors[TASKS];

	while (cursor_is_in(cursor, stretch->capture)) {
		uint8_t line[XTRACE_MAX_TASK_LINE] = {};
		int length;

		if (cursor->at < cursor->piece.size && cursor_read(cursor, line, sizeof(line)))
			return -1;
		length = xtrace_parse_task(line, task);
		if (length)
			return length;
		if (!memcmp(line, XTRACE_TASKS_HEADING, heading_size)) {
			cursor->at += heading_size;
			continue;
		}
		if (cursor_advance(cursor))
			return -1;
		stretch->has_task_gap |= cursor_is_broken(cursor);
	}
	return 0;
}

static int begin(struct stretch *stretch, struct place place, uint64_t start, uint64_t nr_skipped)
{
	stretch->cursors[INSTRUCTIONS].at = place.at;
	stretch->nr_passed = place.nr_instructions;
	stretch->start = start;
	stretch->nr_skipped = nr_skipped;
	stretch->has_more = true;
	return FOUND;
}

/* The first snapshot from here on will do, unless a gap or the end comes before it. */
static int begin_at_snapshot(struct stretch *stretch)
{
	struct cursor ahead = stretch->cursors[INSTRUCTIONS];
	struct ktape_xtrace_snapshot_head head;
	struct place place;
	uint64_t at;
	int ret;

	if (ahead.piece.position == UNKNOWN_POSITION)
		return 0;
	while ((ret = peek_snapshot(stretch, &head)) == FOUND &&
	       le64toh(head.offset) < ahead.piece.position)
		pass_snapshot(stretch);
	if (ret != FOUND)
		return ret;

	for (at = le64toh(head.offset) - ahead.piece.position; at >= ahead.piece.size;) {
		at -= ahead.piece.size;
		ret = cursor_next(&ahead);
		if (ret || !cursor_goes_on(&ahead, stretch->capture))
			return ret;
	}
	ret = find_place(&ahead, at, true, &place);
	if (ret || place.at != at)
		return ret;
	stretch->cursors[INSTRUCTIONS] = ahead;
	stretch->has_snapshots = true;
	cursor_release(&ahead);
	return begin(stretch, place, le64toh(head.offset), le64toh(head.user_instructions));
}

/* Failing that, passes all pieces up to the next gap. */
static int begin_at_pcinst(struct stretch *stretch)
{
	struct cursor *cursor = &stretch->cursors[INSTRUCTIONS];
	struct place place;

	do {
		uint64_t start = cursor->piece.position;

		if (find_place(cursor, 0, true, &place))
			return -1;
		if (start != UNKNOWN_POSITION)
			start += place.at;
		if (place.at < cursor->piece.size)
			return begin(stretch, place, start, start ? UNKNOWN_COUNT : 0);
		if (cursor_advance(cursor))
			return -1;
	} while (cursor_goes_on(cursor, stretch->capture));
	return 0;
}

/* A pool's stream has the threads of one capture in no order of their ids. */
static bool is_earlier(const struct stretch *stretch, const struct piece *piece)
{
	const uint32_t number = KTAPE_XTRACE_TAG_CAPTURE(piece->tag);

	if (number != KTAPE_XTRACE_TAG_CAPTURE(stretch->capture))
		return number < KTAPE_XTRACE_TAG_CAPTURE(stretch->capture);
	return capture_key(piece->tag) != stretch->capture && piece->time_begin <= stretch->time;
}

static int pass_captures(struct stretch *stretch, bool with_its_own)
{
	for (int i = SNAPSHOTS; i < NR_XTRACE_STREAMS; i++) {
		struct cursor *cursor = &stretch->cursors[i];

		while (cursor->has_piece &&
		       (is_earlier(stretch, &cursor->piece) ||
			(with_its_own && cursor_is_in(cursor, stretch->capture)))) {
			if (cursor_advance(cursor))
				return -1;
		}
	}
	return 0;
}

int stretch_find(struct stretch *stretch, uint64_t capture)
{
	const struct cursor *cursor = &stretch->cursors[INSTRUCTIONS];
	int ret;

	if (capture != stretch->capture) {
		stretch->task.rest[0] = '\0';
		stretch->has_looked_ahead = false;
		stretch->later_tags = 0;
		stretch->time = cursor->piece.time_begin;
	}
	stretch->capture = capture;
	stretch->has_snapshots = false;
	stretch->is_broken = false;
	stretch->nr_instructions = 0;
	stretch->nr_skipped =
		cursor_is_in(cursor, capture) && !cursor->piece.position ? 0 : UNKNOWN_COUNT;

	ret = pass_captures(stretch, false);
	while (!ret && cursor_is_in(cursor, capture))
		ret = begin_at_snapshot(stretch) ?: begin_at_pcinst(stretch);
	return ret < 0 ? -1 : 0;
}

/* Only pieces beyond a gap may say that this is the main core. */
static int look_for_main(struct stretch *stretch)
{
	for (int i = 0; i < NR_XTRACE_STREAMS; i++) {
		struct cursor ahead = stretch->cursors[i];

		while (cursor_is_in(&ahead, stretch->capture)) {
			stretch->later_tags |= ahead.piece.tag & KTAPE_XTRACE_TAG_MAIN;
			if (cursor_next(&ahead))
				return -1;
		}
	}
	stretch->has_looked_ahead = true;
	return 0;
}

int stretch_finish(struct stretch *stretch)
{
	if (!cursor_is_in(&stretch->cursors[INSTRUCTIONS], stretch->capture))
		return pass_captures(stretch, true);
	return stretch->has_looked_ahead ? 0 : look_for_main(stretch);
}

uint64_t stretch_tags(const struct stretch *stretch)
{
	uint64_t tags = stretch->later_tags;

	for (int i = 0; i < NR_XTRACE_STREAMS; i++)
		tags |= cursor_tags(&stretch->cursors[i], stretch->capture);
	return tags;
}

int stretch_open(struct stretch *stretch, struct capture *capture)
{
	struct output_file *files = stretch->files;
	const struct ktape_xtrace_header header =
		xtrace_header(files->output->info.vector_bits, files->channel->flags);

	for (int i = 0; i < NR_XTRACE_STREAMS; i++) {
		if (capture ? capture_add_core(&files[i], capture) :
			      capture_add_thread(&files[i], stretch->capture))
			return -1;
		file_member(&files[i])->is_main |=
			!!(stretch_tags(stretch) & KTAPE_XTRACE_TAG_MAIN);
		if (capture_open_file(&files[i]))
			return -1;
	}
	if (append(&files[SNAPSHOTS], &header, sizeof(header)))
		return -1;
	return append(&files[TASKS], XTRACE_TASKS_HEADING, strlen(XTRACE_TASKS_HEADING));
}

/* Where the instructions that have been copied end, in the capture. */
static uint64_t copied_end(const struct stretch *stretch)
{
	return stretch->start + stretch->files[INSTRUCTIONS].size;
}

static int write_snapshot(struct stretch *stretch, struct ktape_xtrace_snapshot_head *head)
{
	const struct cursor *cursor = &stretch->cursors[SNAPSHOTS];
	const uint64_t count = le64toh(head->user_instructions) - stretch->nr_skipped;
	struct output_file *file = &stretch->files[SNAPSHOTS];
	struct piece up_to_end = cursor->piece;
	uint8_t *bytes;

	if (le64toh(head->offset) < stretch->start || count >= stretch->nr_instructions)
		return 0;
	head->offset = htole64(le64toh(head->offset) - stretch->start);
	head->user_instructions = htole64(count);
	head->all_instructions = head->user_instructions;
	up_to_end.size = cursor->at + snapshot_size(cursor);
	bytes = image_load(cursor->stream, &up_to_end, cursor->at + sizeof(*head), sizeof(*head));
	if (!bytes)
		return -1;
	memcpy(bytes, head, sizeof(*head));
	return append(file, bytes, snapshot_size(cursor));
}

static int copy_snapshots(struct stretch *stretch)
{
	struct ktape_xtrace_snapshot_head head;
	int ret;

	while ((ret = peek_snapshot(stretch, &head)) == FOUND &&
	       le64toh(head.offset) < copied_end(stretch)) {
		if (write_snapshot(stretch, &head))
			return -1;
		pass_snapshot(stretch);
	}
	return ret < 0 ? -1 : 0;
}

static int write_task(struct stretch *stretch, uint64_t offset, uint64_t instruction)
{
	char line[2 * XTRACE_MAX_TASK_LINE];

	return append(&stretch->files[TASKS], line,
		      snprintf(line, sizeof(line), "%" PRIu64 "\t%" PRIu64 "\t%s", offset,
			       instruction, stretch->task.rest));
}

/* Passes the next line if it is about a place before @end. */
static int take_task(struct stretch *stretch, uint64_t end)
{
	struct xtrace_task task;
	const int length = peek_task(stretch, &task);

	if (length <= 0)
		return length;
	if (task.offset >= end)
		return 0;
	stretch->cursors[TASKS].at += length;
	stretch->task = task;
	stretch->has_task_gap = false;
	return FOUND;
}

static int write_first_task(struct stretch *stretch)
{
	int ret;

	do
		ret = take_task(stretch, stretch->start + 1);
	while (ret == FOUND);
	if (ret || !stretch->task.rest[0] ||
	    (stretch->has_task_gap && stretch->task.offset != stretch->start))
		return ret;
	return write_task(stretch, 0, 0);
}

/* With no snapshot, a line about the piece that has just been copied tells the count. */
static int work_out_skipped(struct stretch *stretch)
{
	const struct cursor *cursor = &stretch->cursors[INSTRUCTIONS];
	const uint64_t from_end = copied_end(stretch) - stretch->task.offset;
	struct place place;

	if (find_place(cursor, cursor->piece.size - from_end, false, &place))
		return -1;
	stretch->nr_skipped = stretch->task.instruction - stretch->nr_instructions +
			      cursor->piece.nr_events - place.nr_instructions;
	return 0;
}

static int copy_tasks(struct stretch *stretch)
{
	const struct xtrace_task *task = &stretch->task;
	int ret;

	while ((ret = take_task(stretch, copied_end(stretch))) == FOUND) {
		if (stretch->nr_skipped == UNKNOWN_COUNT && work_out_skipped(stretch))
			return -1;
		if (task->offset > stretch->start &&
		    task->instruction - stretch->nr_skipped <= stretch->nr_instructions &&
		    write_task(stretch, task->offset - stretch->start,
			       task->instruction - stretch->nr_skipped))
			return -1;
	}
	return ret;
}

int stretch_copy(struct stretch *stretch)
{
	struct cursor *cursor = &stretch->cursors[INSTRUCTIONS];
	struct output_file *file = &stretch->files[INSTRUCTIONS];
	const bool is_first = !file->size;

	if (image_copy(cursor->stream, &cursor->piece, cursor->at, file))
		return -1;
	stretch->nr_instructions += cursor->piece.nr_events - stretch->nr_passed;
	stretch->nr_passed = 0;
	stretch->has_copied = true;

	if (stretch->has_snapshots && copy_snapshots(stretch))
		return -1;
	if (stretch->start != UNKNOWN_POSITION &&
	    ((is_first && write_first_task(stretch)) || copy_tasks(stretch)))
		return -1;
	if (cursor_advance(cursor))
		return -1;
	stretch->has_more = cursor_goes_on(cursor, stretch->capture);
	stretch->is_broken = cursor_is_broken(cursor);
	return 0;
}
