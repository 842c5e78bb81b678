// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a capture's files of one stretch from each CPU or thread. The format cannot
 * mark a gap, so what follows one looks like another capture.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/stretch.h"

struct saver {
	struct output *output;
	struct image_totals *totals;
	struct stretch *stretches;
	uint32_t nr_cpus;
	uint64_t nr_without_snapshots;
};

#define for_each_stretch(one, saver)                   \
	for (struct stretch *one = (saver)->stretches; \
	     one < (saver)->stretches + (saver)->nr_cpus; one++)

/* Of the oldest capture, the oldest piece of instructions that is left. */
static const struct piece *oldest_piece(const struct saver *saver)
{
	const struct piece *oldest = NULL;

	for_each_stretch(stretch, saver) {
		const struct piece *piece = &stretch->cursors[INSTRUCTIONS].piece;
		const uint32_t number = KTAPE_XTRACE_TAG_CAPTURE(piece->tag);

		if (!stretch->cursors[INSTRUCTIONS].has_piece)
			continue;
		if (!oldest || number < KTAPE_XTRACE_TAG_CAPTURE(oldest->tag) ||
		    (number == KTAPE_XTRACE_TAG_CAPTURE(oldest->tag) &&
		     piece->time_begin < oldest->time_begin))
			oldest = piece;
	}
	return oldest;
}

/* An idle CPU keeps its empty share of a capture long after the others' are overwritten. */
static bool is_worth_files(const struct saver *saver)
{
	bool is_whole = true;

	for_each_stretch(stretch, saver) {
		if (stretch->has_more)
			return true;
		is_whole &= !stretch->nr_skipped;
	}
	return is_whole;
}

static void count_start(struct saver *saver, const struct stretch *stretch)
{
	const struct cursor *cursor = &stretch->cursors[INSTRUCTIONS];

	saver->nr_without_snapshots += !stretch->has_snapshots;
	if (!stretch->has_copied && !cursor->nr_gone)
		saver->totals->nr_earlier += cursor->piece.events_before + stretch->nr_passed;
}

/* The CPUs take turns, so that in a live image no traced task waits for another CPU's file. */
static int copy_stretches(struct saver *saver, struct capture *capture)
{
	bool has_more = true;

	for_each_stretch(stretch, saver) {
		if (stretch_open(stretch, capture))
			return -1;
		if (stretch->has_more)
			count_start(saver, stretch);
	}
	while (has_more) {
		has_more = false;
		for_each_stretch(stretch, saver) {
			if (stretch->has_more && stretch_copy(stretch))
				return -1;
			has_more |= stretch->has_more;
		}
	}
	for_each_stretch(stretch, saver) {
		if (stretch_finish(stretch))
			return -1;
	}
	return 0;
}

static int close_stretch(struct saver *saver, struct stretch *stretch, bool is_cut)
{
	const uint64_t tags = stretch_tags(stretch);
	int err = 0;

	saver->totals->nr_instructions += stretch->nr_instructions;
	for (int i = 0; i < NR_XTRACE_STREAMS && stretch->files[i].capture; i++) {
		struct output_file *file = &stretch->files[i];
		struct member *member = file_member(file);

		member->is_main |= !!(tags & KTAPE_XTRACE_TAG_MAIN);
		member->is_cut = is_cut;
		member->is_damaged = stretch->is_broken;
		member->end = KTAPE_XTRACE_TAG_END(tags);
		member->nr_instructions = stretch->nr_instructions;
		member->nr_skipped = stretch->nr_skipped;
		saver->totals->bytes += file->size;
		err |= capture_close_file(file);
		file->capture = NULL;
	}
	return err;
}

static int save_capture(struct saver *saver, uint64_t key, uint64_t time)
{
	struct capture *capture = NULL;
	int err, close_err = 0;

	for_each_stretch(stretch, saver) {
		if (stretch_find(stretch, key))
			return -1;
	}
	if (!is_worth_files(saver))
		return 0;
	if (!output_has_threads(saver->output)) {
		capture = capture_create(saver->output, key, time);
		if (!capture)
			return -1;
	}
	err = copy_stretches(saver, capture);
	for_each_stretch(stretch, saver)
		close_err |= close_stretch(saver, stretch, err);
	return (capture ? capture_finish(saver->output, capture) : 0) | err | close_err;
}

/* Each of a pool's streams goes its own way. */
static int save_threads(struct saver *saver)
{
	int err = 0;

	for_each_stretch(stretch, saver) {
		struct saver one = { saver->output, saver->totals, stretch, 1, 0 };
		const struct piece *piece;

		while (!err && (piece = oldest_piece(&one)))
			err = save_capture(&one, capture_key(piece->tag), piece->time_begin);
		saver->nr_without_snapshots += one.nr_without_snapshots;
	}
	return err;
}

static int open_cpu(struct saver *saver, struct image *image, uint32_t channel, uint32_t cpu)
{
	struct stretch *stretch = &saver->stretches[saver->nr_cpus++];
	bool is_traced = false;

	for (int i = 0; i < NR_XTRACE_STREAMS; i++) {
		struct cursor *cursor = &stretch->cursors[i];

		stretch->files[i] = (struct output_file){ .output = saver->output,
							  .channel = &image->channels[channel + i],
							  .cpu = cpu,
							  .fd = -1,
							  .index_fd = -1 };
		if (image->ops->open(image, channel + i, cpu, &cursor->stream) ||
		    cursor_advance(cursor))
			return -1;
		is_traced |= !!cursor->stream;
	}
	saver->nr_cpus -= !is_traced;
	return 0;
}

static void close_cpu(struct saver *saver, struct stretch *stretch)
{
	for (int i = 0; i < NR_XTRACE_STREAMS; i++) {
		struct image_stream *stream = stretch->cursors[i].stream;

		saver->totals->nr_gone += stretch->cursors[i].nr_gone;
		if (stream)
			stream->image->ops->close(stream);
	}
}

static int save_channels(struct saver *saver, struct image *image, uint32_t channel)
{
	const struct piece *piece;
	int err = 0;

	for (uint32_t cpu = 0; cpu < image->channels[channel].stream_limit && !err; cpu++)
		err = open_cpu(saver, image, channel, cpu);
	if (!err && output_has_threads(saver->output))
		err = save_threads(saver);
	while (!err && (piece = oldest_piece(saver)))
		err = save_capture(saver, capture_key(piece->tag), piece->time_begin);
	for_each_stretch(stretch, saver)
		close_cpu(saver, stretch);
	return err;
}

static bool has_xtrace_at(const struct image *image, uint32_t channel)
{
	for (uint32_t i = 0; i < NR_XTRACE_STREAMS; i++) {
		if (channel + i >= image->info.nr_channels ||
		    image->channels[channel + i].format != KTAPE_FORMAT_XTRACE + i)
			return false;
	}
	return true;
}

int image_save_xtrace(struct image *image, struct output *output, struct image_totals *totals)
{
	struct saver saver = { .output = output, .totals = totals };
	uint32_t channel = 0;
	int err;

	while (!has_xtrace_at(image, channel)) {
		if (++channel >= image->info.nr_channels)
			return 0;
	}
	output->xtrace_flags = image->channels[channel].flags;
	saver.stretches = calloc(image->channels[channel].stream_limit, sizeof(*saver.stretches));
	if (!saver.stretches)
		return fail("out of memory");
	err = save_channels(&saver, image, channel);
	free(saver.stretches);
	totals->nr_captures += output->nr_captures;
	if (saver.nr_without_snapshots)
		say("no register snapshot survived for %" PRIu64
		    " of the instruction streams in %s; each begins at a basic block, with unknown registers",
		    saver.nr_without_snapshots, output->path);
	return err;
}
