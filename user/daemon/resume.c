// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/capture.h"
#include "daemon/mend.h"
#include "daemon/resume.h"

struct output_note {
	uint64_t nr_captures;
	int64_t last_capture_name;
	uint32_t nr_lives;
	uint32_t nr_aliases;
};

struct file_note {
	uint64_t next;
	uint64_t size;
	uint64_t index_size;
	uint64_t total_lost;
	int64_t capture; /* its name */
	uint32_t member;
	uint32_t part;
	bool has_capture;
	bool is_open;
	bool is_cut;
	bool has_failed;
	char name[NAME_MAX + 1];
};

static uint64_t member_id(const struct capture *capture, uint32_t member)
{
	return (uint64_t)capture->name << 32 | member;
}

void resume_note_member(const struct output_file *file)
{
	const struct capture *capture = file->capture;
	struct ledger *ledger = file->output->ledger;

	ledger_put(ledger, LEDGER_CAPTURE, capture->name, capture, sizeof(*capture));
	ledger_put(ledger, LEDGER_MEMBER, member_id(capture, file->member), file_member(file),
		   sizeof(struct member));
}

void resume_forget_capture(const struct output *output, const struct capture *capture)
{
	ledger_put(output->ledger, LEDGER_CAPTURE, capture->name, NULL, 0);
	for (uint32_t i = 0; i < capture->nr_members; i++)
		ledger_put(output->ledger, LEDGER_MEMBER, member_id(capture, i), NULL, 0);
}

static void note_lane(const struct output_file *file)
{
	const struct mender *mender = file->mender;
	const struct output *output = file->output;

	if (file->member < output->roster->nr_lives)
		ledger_put(output->ledger, LEDGER_LIFE, file->member, file_life(file),
			   sizeof(struct life));
	ledger_put(output->ledger, LEDGER_MENDER, file->place, mender,
		   mender ? (const char *)(mender->open + mender->depth) - (const char *)mender :
			    0);
}

static void note_output(const struct output *output)
{
	const struct output_note note = {
		.nr_captures = output->nr_captures,
		.last_capture_name = output->last_capture_name,
		.nr_lives = output->roster ? output->roster->nr_lives : 0,
		.nr_aliases = output->roster ? output->roster->nr_aliases : 0,
	};

	ledger_put(output->ledger, LEDGER_OUTPUT, 0, &note, sizeof(note));
}

static void note_file(const struct output_file *file)
{
	struct file_note note = {
		.next = file->next,
		.size = file->size,
		.index_size = file->index_size,
		.total_lost = file->total_lost,
		.capture = file->capture ? file->capture->name : 0,
		.member = file->member,
		.part = file->part,
		.has_capture = file->capture,
		.is_open = file->fd >= 0,
		.is_cut = file->is_cut,
		.has_failed = file->has_failed,
	};

	ledger_put(file->output->ledger, LEDGER_FILE, file->place, &note,
		   stpcpy(note.name, file->name) - (char *)&note);
}

void resume_note_file(const struct output_file *file)
{
	if (!file->output->ledger)
		return;
	note_output(file->output);
	note_file(file);
	if (file->capture)
		resume_note_member(file);
	if (ktape_format_has_lanes(file->channel->format) && file->output->roster)
		note_lane(file);
}

static int resume_roster(struct roster *roster, const struct output_note *note)
{
	/* Enough until the count is next a power of two. */
	roster->lives = calloc(2 * note->nr_lives + 1, sizeof(*roster->lives));
	if (!roster->lives)
		return fail("out of memory");
	roster->nr_lives = note->nr_lives;
	roster->nr_aliases = note->nr_aliases;
	for (uint32_t i = 0; i < roster->nr_lives; i++) {
		struct life *life = &roster->lives[i];

		ledger_get(roster->output->ledger, LEDGER_LIFE, i, life, sizeof(*life));
		roster->nr_open += life->is_open;
		setbit(roster->seen, life->tid);
	}
	return 0;
}

static int resume_capture(struct output *output, uint64_t name)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return fail("out of memory");
	ledger_get(output->ledger, LEDGER_CAPTURE, name, capture, sizeof(*capture));
	capture->members = calloc(capture->nr_members + 1, sizeof(*capture->members));
	if (!capture->members) {
		free(capture);
		return fail("out of memory");
	}
	for (uint32_t i = 0; i < capture->nr_members; i++)
		ledger_get(output->ledger, LEDGER_MEMBER, member_id(capture, i),
			   &capture->members[i], sizeof(struct member));
	capture->has_news = true;
	capture->next = output->captures;
	output->captures = capture;
	return 0;
}

int resume_output(struct output *output)
{
	struct output_note note;

	if (!ledger_get(output->ledger, LEDGER_OUTPUT, 0, &note, sizeof(note)))
		return 0;
	output->nr_captures = note.nr_captures;
	output->last_capture_name = note.last_capture_name;
	for (uint64_t name = 0; ledger_find(output->ledger, LEDGER_CAPTURE, &name); name++) {
		if (resume_capture(output, name))
			return -1;
	}
	return output->roster ? resume_roster(output->roster, &note) : 0;
}

static int resume_mender(struct output_file *file)
{
	struct mender mender = {};

	if (!ledger_get(file->output->ledger, LEDGER_MENDER, file->place, &mender, sizeof(mender)))
		return 0;
	file->mender = malloc(sizeof(mender));
	if (!file->mender)
		return fail("out of memory");
	mender.ops = file->output->roster->ops->mend;
	*file->mender = mender;
	return 0;
}

int resume_file(struct output_file *file, struct output *output)
{
	struct file_note note = {};

	if (!ledger_get(output->ledger, LEDGER_FILE, file->place, &note, sizeof(note)))
		return output_file_open(file, output);
	if (output_file_bind(file, output))
		return -1;
	file->next = note.next;
	file->size = note.size;
	file->index_size = note.index_size;
	file->total_lost = note.total_lost;
	file->member = note.member;
	file->part = note.part;
	file->is_cut = note.is_cut;
	file->has_failed = note.has_failed;
	memcpy(file->name, note.name, sizeof(file->name));
	file->capture = note.has_capture ? capture_find(output, note.capture) : NULL;
	return resume_mender(file) ?: file->ops->resume(file, note.is_open);
}
