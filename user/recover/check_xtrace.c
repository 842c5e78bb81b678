// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/xtrace.h"
#include "recover/check_formats.h"

static int close_at_end(struct window *window, uint32_t nr_instructions)
{
	return window_close(window, window->at == window->piece->size &&
					    nr_instructions == window->piece->nr_events);
}

static bool begins_record(uint8_t token)
{
	return xtrace_is_instruction(token) || token == KTAPE_XTRACE_ALLGPR ||
	       token == KTAPE_XTRACE_SVCRET;
}

int check_instructions(struct window *window)
{
	uint32_t nr_instructions = 0;

	while (window_has_more(window)) {
		const uint8_t *item = window_peek(window);
		const uint32_t size = xtrace_item_size(item);

		if (!size || (!window->at && !begins_record(*item)))
			break;
		nr_instructions += xtrace_is_instruction(*item);
		window->at += size;
	}
	return close_at_end(window, nr_instructions);
}

/* A file has @heading at its start, and nowhere else. */
static bool pass_heading(struct window *window, const void *heading, uint32_t size)
{
	const struct piece *piece = window->piece;
	const bool is_there = !memcmp(window_peek(window), heading, size);

	if (is_there)
		window->at += size;
	return !piece->size || piece->position == UNKNOWN_POSITION || is_there == !piece->position;
}

int check_snapshots(struct window *window)
{
	const uint32_t vector_bits = window->stream->image->info.vector_bits;
	const struct ktape_xtrace_header header =
		xtrace_header(vector_bits, window->stream->channel->flags);
	struct ktape_xtrace_snapshot_head head;
	struct ktape_xtrace_snapshot_tail tail;
	uint64_t least_offset = 0;

	if (!vector_bits || !pass_heading(window, &header, sizeof(header)))
		return window_close(window, false);
	while (window_has_more(window)) {
		memcpy(&head, window_peek(window), sizeof(head));
		window->at += KTAPE_XTRACE_SNAPSHOT_SIZE(vector_bits / 8) - sizeof(tail);
		memcpy(&tail, window_peek(window), sizeof(tail));
		window->at += sizeof(tail);
		if (head.file || head.user_instructions != head.all_instructions ||
		    le64toh(head.offset) < least_offset ||
		    le64toh(head.offset) < le64toh(head.user_instructions) ||
		    le64toh(tail.vector_bits) != vector_bits)
			return window_close(window, false);
		least_offset = le64toh(head.offset) + 1;
	}
	return close_at_end(window, 0);
}

int check_tasks(struct window *window)
{
	struct xtrace_task task;
	uint64_t least_offset = 0;

	if (!pass_heading(window, XTRACE_TASKS_HEADING, strlen(XTRACE_TASKS_HEADING)))
		return window_close(window, false);
	while (window_has_more(window)) {
		const uint32_t length = xtrace_parse_task(window_peek(window), &task);

		if (!length || task.offset < least_offset)
			break;
		least_offset = task.offset;
		window->at += length;
	}
	return close_at_end(window, 0);
}
