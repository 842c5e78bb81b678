// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a capture's files of one stretch from each CPU. The format cannot mark a gap,
 * so what follows one looks like another capture.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/message.h"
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
static int copy_stretches(struct saver *saver, const struct capture *capture)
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

static int close_stretch(struct saver *saver, struct stretch *stretch, struct capture *capture)
{
	const uint64_t tags = stretch_tags(stretch);
	struct core *core = &capture->cores[stretch->files->cpu];
	int err = 0;

	*core = (struct core){ .is_traced = true,
			       .is_main = tags & KTAPE_XTRACE_TAG_MAIN,
			       .nr_instructions = stretch->nr_instructions,
			       .nr_skipped = stretch->nr_skipped };
	capture->end = KTAPE_XTRACE_TAG_END(tags) ?: capture->end;
	capture->is_damaged |= stretch->is_broken;
	saver->totals->nr_instructions += stretch->nr_instructions;
	for (int i = 0; i < NR_XTRACE_STREAMS; i++) {
		saver->totals->bytes += stretch->files[i].size;
		err |= capture_close_file(&stretch->files[i], capture, core->is_main);
	}
	return err;
}

static int save_capture(struct saver *saver, uint32_t number, uint64_t time)
{
	struct capture *capture;
	int err;

	for_each_stretch(stretch, saver) {
		if (stretch_find(stretch, number))
			return -1;
	}
	if (!is_worth_files(saver))
		return 0;
	capture = capture_create(saver->output, time);
	if (!capture)
		return -1;
	err = copy_stretches(saver, capture);
	capture->is_cut = err;
	for_each_stretch(stretch, saver)
		err |= close_stretch(saver, stretch, capture);
	err |= capture_write_summary(saver->output, capture);
	saver->totals->nr_captures++;
	free(capture);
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

	for (uint32_t cpu = 0; cpu < saver->output->stream_limit && !err; cpu++)
		err = open_cpu(saver, image, channel, cpu);
	while (!err && (piece = oldest_piece(saver)))
		err = save_capture(saver, KTAPE_XTRACE_TAG_CAPTURE(piece->tag), piece->time_begin);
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
	output->stream_limit = image->channels[channel].stream_limit;
	saver.stretches = calloc(output->stream_limit, sizeof(*saver.stretches));
	if (!saver.stretches)
		return fail("out of memory");
	err = save_channels(&saver, image, channel);
	free(saver.stretches);
	if (saver.nr_without_snapshots)
		say("no register snapshot survived for %" PRIu64
		    " of the instruction streams in %s; each begins at a basic block, with unknown registers",
		    saver.nr_without_snapshots, output->path);
	return err;
}
