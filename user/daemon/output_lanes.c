// SPDX-License-Identifier: GPL-2.0-or-later
/* Around XRay and ovni packets: their tags say where one thread's file ends and the next begins. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/mend.h"

static int lanes_open(struct output_file *file)
{
	if (!file->output->roster)
		return fail("channel '%s' came after the trace was begun; start its reader again",
			    file->channel->name);
	return roster_claim(file->output->roster);
}

/* A file without records may have been removed since, so its thread begins again. */
static int lanes_resume(struct output_file *file, bool was_open)
{
	if (lanes_open(file))
		return -1;
	if (!was_open)
		return 0;
	if (file->size == file_life(file)->offset && !file_life(file)->is_sequel)
		return roster_end(file, LIFE_STOPPED);
	return output_file_rewind(file);
}

static void drop_mender(struct output_file *file)
{
	free(file->mender);
	file->mender = NULL;
}

/* A mender that is there already has followed the thread in the trace before. */
static int lanes_before_packet(struct output_file *file, const struct ktape_packet *packet)
{
	if (file->is_cut || !packet->used)
		return 0;
	/* A mender leaves out the marks that the legend does not have. */
	if (file->mender && roster_update_legend(file->output->roster))
		return -1;
	if (file->fd >= 0)
		return 0;
	if (roster_begin(file, packet->tag, packet->time_begin, KTAPE_THREAD_TAG_END(packet->tag)))
		return -1;
	if (file->mender && file_life(file)->lacks_start) {
		mender_resume(file->mender, file);
		return 0;
	}
	drop_mender(file);
	if (!file_life(file)->lacks_start && !file->output->carries_over)
		return 0;
	file->mender = malloc(sizeof(*file->mender));
	if (!file->mender)
		return fail("out of memory");
	mender_begin(file->mender, file);
	return roster_update_legend(file->output->roster);
}

/* @size is the file's, with the packet. */
static int end_life(struct output_file *file, enum life_end end, uint64_t size)
{
	const uint64_t before = file->size;
	struct life *life = file_life(file);
	int err = 0;

	file->size = size;
	if (file->mender && end != LIFE_FAILED) {
		file->mender->file = file; /* which moves when streams are added */
		err = end == LIFE_ROTATED ? mender_pause(file->mender) :
					    mender_finish(file->mender, 0);
		life->nr_events -= MIN(file->mender->nr_dropped, life->nr_events);
	}
	err |= roster_end(file, err ? LIFE_FAILED : end);
	if (end != LIFE_ROTATED)
		drop_mender(file);
	file->size = before;
	return err;
}

static int lanes_after_packet(struct output_file *file, const struct ktape_packet *packet)
{
	const uint64_t nr_lost = packet->total_lost - file->total_lost;
	struct life *life;

	file->total_lost = packet->total_lost;
	if (file->fd < 0)
		return 0;
	if (file->is_cut)
		return end_life(file, file->has_failed ? LIFE_FAILED : LIFE_CUT, file->size);
	life = file_life(file);
	life->nr_events += packet->nr_events;
	life->nr_lost += nr_lost;
	life->time_end = packet->time_end;
	life->tag = packet->tag;
	if (KTAPE_THREAD_TAG_END(packet->tag) == KTAPE_THREAD_GOES_ON)
		return 0;
	return end_life(file, life_end_of(packet->tag), file->size + packet->used);
}

static int lanes_skip(struct output_file *file)
{
	const int err = file->fd < 0 ? 0 : end_life(file, LIFE_DAMAGED, file->size);

	drop_mender(file);
	return err;
}

static int lanes_pause(struct output_file *file)
{
	return file->fd < 0 ? 0 : end_life(file, LIFE_ROTATED, file->size);
}

const struct output_ops lanes_output_ops = {
	.open = lanes_open,
	.resume = lanes_resume,
	.before_packet = lanes_before_packet,
	.after_packet = lanes_after_packet,
	.skip = lanes_skip,
	.pause = lanes_pause,
};
