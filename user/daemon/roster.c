// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/image.h"
#include "daemon/roster.h"

#define SUMMARY_VERSION 1

/* Makes sure that the legend has all that the packets so far need. */
int roster_update_legend(struct roster *roster)
{
	const struct output *output = roster->output;
	struct ktape_text query = { .size = sizeof(query) };
	char *text;
	int ret;

	if (output->image)
		return roster->legend.text &&
				       roster->legend.length == output->image->legend_length ?
			       0 :
			       legend_parse(&roster->legend, output->image->legend,
					    output->image->legend_length);
	if (!ktape_call(output->session, KTAPE_IOC_LEGEND, &query) &&
	    query.length == roster->legend.length)
		return 0;
	ret = ktape_session_get_legend(output->session, &text);
	if (ret < 0)
		return fail("cannot get the session's legend: %s", strerror(-ret));
	ret = legend_parse(&roster->legend, text, ret);
	free(text);
	return ret;
}

int roster_create(struct output *output, const struct ktape_channel_info *channel)
{
	struct roster *roster = calloc(1, sizeof(*roster));

	if (!roster)
		return fail("out of memory");
	output->roster = roster;
	roster->output = output;
	roster->ops = channel->format == KTAPE_FORMAT_XRAY ? &xray_roster_ops : &ovni_roster_ops;
	roster->channel = *channel;
	roster->seen = calloc(1U << KTAPE_THREAD_TAG_PID_SHIFT >> 3, 1);
	if (!roster->seen)
		return fail("out of memory");
	if (roster_update_legend(roster))
		return -1;
	return roster->ops->check && !ledger_is_resumed(output->ledger) ?
		       roster->ops->check(roster) :
		       0;
}

static void print_life(FILE *to, const struct roster *roster, const struct life *life)
{
	static const char *const ends[] = {
		[LIFE_RUNNING] = "running", [LIFE_EXITED] = "exit",	[LIFE_STOPPED] = "stopped",
		[LIFE_CUT] = "cut",	    [LIFE_DAMAGED] = "damaged", [LIFE_FAILED] = "failed",
		[LIFE_ROTATED] = "rotated",
	};
	char name[NAME_MAX + 1];

	roster->ops->name_file(roster, life, name);
	fprintf(to,
		"{\"pid\": %u, \"tid\": %u, \"file\": \"%s\", \"events\": %" PRIu64
		", \"lost\": %" PRIu64 ", \"has_start\": %s, \"end\": \"%s\"}",
		life->pid, life->tid, name, life->nr_events, life->nr_lost,
		life->lacks_start ? "false" : "true", ends[life->end]);
}

static int write_summary(const struct roster *roster, bool is_complete)
{
	static const char *const formats[] = { KTAPE_FORMAT_NAMES };
	uint64_t nr_events = 0, nr_lost = roster->channel.lost_unplaced;
	char name[NAME_MAX + 1];
	struct output_text text;
	FILE *to = output_text_begin(&text);

	if (!to)
		return -1;
	fprintf(to,
		"{\n  \"version\": %d,\n  \"format\": \"%s\",\n  \"complete\": %s,\n  \"threads\": [",
		SUMMARY_VERSION, formats[roster->channel.format], is_complete ? "true" : "false");
	for (uint32_t i = 0, count = 0; i < roster->nr_lives; i++) {
		const struct life *life = &roster->lives[i];

		nr_events += life->nr_events;
		nr_lost += life->nr_lost;
		if (!life->offset)
			continue;
		fputs(count++ ? ",\n    " : "\n    ", to);
		print_life(to, roster, life);
	}
	fprintf(to,
		"\n  ],\n  \"events\": %" PRIu64 ",\n  \"lost\": %" PRIu64
		",\n  \"unserved_threads\": %llu\n}\n",
		nr_events, nr_lost, roster->channel.unserved);
	roster->ops->name_summary(roster, name);
	return output_text_save(&text, roster->output, "", name);
}

static int describe(struct roster *roster)
{
	if (roster_update_legend(roster))
		return -1;
	return roster->ops->describe ? roster->ops->describe(roster) : 0;
}

/* Of two recorders that want the same place, only one can create the summary. */
int roster_claim(struct roster *roster)
{
	char name[NAME_MAX + 1];
	int fd;

	if (roster->is_claimed)
		return 0;
	roster->ops->name_summary(roster, name);
	fd = output_create(roster->output, name);
	if (fd < 0)
		return -1;
	close(fd);
	roster->is_claimed = true;
	return write_summary(roster, false) ?: describe(roster);
}

int roster_close(struct roster *roster)
{
	const struct output *output = roster->output;
	int err = 0;

	if (roster->is_claimed) {
		if (output->image)
			roster->channel = output->image->channels[roster->channel.channel];
		else
			ktape_channel_get_info(output->session, roster->channel.channel,
					       &roster->channel);
		err = describe(roster) | write_summary(roster, true);
	}
	legend_free(&roster->legend);
	free(roster->lives);
	free(roster->seen);
	free(roster);
	return err;
}

/* The latest life before @life that had its thread id and has a file, or NULL. */
const struct life *roster_find_earlier(const struct roster *roster, const struct life *life)
{
	const uint32_t tid = life->tid;

	while (isset(roster->seen, tid) && life > roster->lives) {
		life--;
		if (life->tid == tid && life->offset)
			return life;
	}
	return NULL;
}

int roster_begin(struct output_file *file, uint64_t tag, uint64_t time, bool is_brief)
{
	struct roster *roster = file->output->roster;
	struct life *life;

	if (powerof2(roster->nr_lives)) {
		life = reallocarray(roster->lives, MAX(2 * roster->nr_lives, 1), sizeof(*life));
		if (!life)
			return fail("out of memory");
		roster->lives = life;
	}
	file->member = roster->nr_lives++;
	file->size = 0;
	life = file_life(file);
	*life = (struct life){
		.pid = KTAPE_THREAD_TAG_PID(tag),
		.tid = KTAPE_THREAD_TAG_TID(tag),
		.is_open = true,
		.lacks_start = !(tag & KTAPE_THREAD_TAG_BEGINS),
		.time_begin = time,
		.time_end = time,
	};
	if (roster->ops->open(file, life, is_brief)) {
		life->is_open = false;
		output_file_close(file);
		return -1;
	}
	life->offset = file->size;
	roster->nr_open++;
	setbit(roster->seen, life->tid);
	return 0;
}

int roster_end(struct output_file *file, enum life_end end)
{
	struct roster *roster = file->output->roster;
	struct life *life = file_life(file);
	int err = 0;

	if ((end == LIFE_CUT || end == LIFE_DAMAGED) && !life->is_mended &&
	    file->size > life->offset)
		err = roster->ops->cut(file, life);
	life->end = err ? LIFE_FAILED : end;
	err |= describe(roster);
	err |= roster->ops->close(file, life);
	life->is_open = false;
	roster->nr_open--;
	if (file->size == life->offset)
		life->offset = 0;
	return output_file_close(file) | err;
}

int roster_append(struct output_file *file, const void *data, size_t size)
{
	if (output_file_write(file, data, size))
		return -1;
	file->size += size;
	file->output->own_bytes += size;
	return 0;
}
