// SPDX-License-Identifier: GPL-2.0-or-later
/* A directory for each thread. Recorders of other looms and other ranks can share the tree. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/mend.h"
#include "daemon/ovni_json.h"

#define STREAM_VERSION 1

/* ovniemu wants all streams to begin within an hour of each other. */
#define LATE_START_S 1800

/* Where made-up thread ids begin. */
#define FIRST_ALIAS (2 * KTAPE_IDLE_TID)

enum level {
	LEVEL_LOOM,
	LEVEL_PROCESS,
	LEVEL_THREAD,
};

static void name_unranked_summary(const struct legend *legend, char *name)
{
	snprintf(name, NAME_MAX + 1, "ovni.%s.json", legend->loom);
}

static void name_summary(const struct roster *roster, char *name)
{
	const struct legend *legend = &roster->legend;

	if (legend->nr_ranks)
		snprintf(name, NAME_MAX + 1, "ovni.%s.rank%u.json", legend->loom, legend->rank);
	else
		name_unranked_summary(legend, name);
}

/* Returns the length of the name, which ends in '/'. */
static int name_folder(const struct roster *roster, const struct life *life, enum level level,
		       char *name)
{
	int length = snprintf(name, NAME_MAX + 1, "loom.%s/", roster->legend.loom);

	if (level >= LEVEL_PROCESS)
		length += snprintf(name + length, NAME_MAX + 1 - length, "proc.%u/", life->pid);
	if (level >= LEVEL_THREAD)
		length += snprintf(name + length, NAME_MAX + 1 - length, "thread.%u/",
				   life->alias ?: life->tid);
	return length;
}

static void name_file(const struct roster *roster, const struct life *life, char *name)
{
	const int length = name_folder(roster, life, LEVEL_THREAD, name);

	snprintf(name + length, NAME_MAX + 1 - length, "stream.obs");
}

static bool exists(const struct output *output, const char *name)
{
	return !faccessat(output->dir, name, F_OK, AT_SYMLINK_NOFOLLOW);
}

/* All of a loom's processes have ranks, or none has. */
static int ovni_check(const struct roster *roster)
{
	const struct output *output = roster->output;
	char own[NAME_MAX + 1], rival[NAME_MAX + 1];

	name_summary(roster, own);
	if (roster->legend.nr_ranks)
		name_unranked_summary(&roster->legend, rival);
	else
		name_folder(roster, NULL, LEVEL_LOOM, rival);
	if (!exists(output, own) && !exists(output, rival))
		return 0;
	return fail(
		"'%s' already holds a trace of the loom '%s'%s; remove it, give -o another directory, or give --loom another name",
		output->path, roster->legend.loom,
		roster->legend.nr_ranks && exists(output, own) ? " with this rank" : "");
}

/* The many labels go only where they are first needed, and to each process's main thread. */
static int write_json(struct roster *roster, const struct life *life, bool is_finished)
{
	const bool has_labels = is_finished && (life->tid == life->pid || life->is_sequel ||
						roster->described_length < roster->legend.length);
	char folder[NAME_MAX + 1];
	struct output_text text;
	FILE *to = output_text_begin(&text);

	if (!to)
		return -1;
	ovni_json_print(to, &roster->legend, life->pid, life->alias ?: life->tid,
			(has_labels ? OVNI_JSON_LABELS : 0) |
				(is_finished ? OVNI_JSON_FINISHED : 0));
	name_folder(roster, life, LEVEL_THREAD, folder);
	if (output_text_save(&text, roster->output, folder, "stream.json"))
		return -1;
	if (has_labels)
		roster->described_length = roster->legend.length;
	return 0;
}

/* Most threads find their process's there, and each call can be a trip to a file server. */
static int make_folders(const struct roster *roster, const struct life *life)
{
	char folder[NAME_MAX + 1];

	name_folder(roster, life, LEVEL_THREAD, folder);
	if (!mkdirat(roster->output->dir, folder, OUTPUT_DIR_MODE))
		return 0;
	for (enum level level = LEVEL_LOOM; level <= LEVEL_THREAD; level++) {
		name_folder(roster, life, level, folder);
		if (output_mkdir(roster->output, folder))
			return -1;
	}
	return 0;
}

static int create_stream(struct output_file *file, const struct life *life)
{
	const struct roster *roster = file->output->roster;
	const uint64_t start = roster->legend.start;
	struct {
		char magic[4];
		uint32_t version;
		uint8_t anchor[sizeof(struct ktape_ovni_event)];
	} header = { { 'o', 'v', 'n', 'i' }, STREAM_VERSION, {} };
	const bool is_late =
		life->time_begin > start &&
		(life->time_begin - start) / file->output->info.clock_hz >= LATE_START_S;

	if (make_folders(roster, life) || output_file_create(file))
		return -1;
	ktape_ovni_put_bare(header.anchor, "OU]", legend_clock(&roster->legend, start));
	return roster_append(file, &header, sizeof(header) - (is_late ? 0 : sizeof(header.anchor)));
}

/* A thread that comes back goes on in its stream, if that has ended by then. */
static int ovni_open(struct output_file *file, struct life *life, bool is_brief)
{
	struct roster *roster = file->output->roster;
	const struct life *earlier = life;

	do {
		earlier = roster_find_earlier(roster, earlier);
	} while (earlier && (earlier->pid != life->pid || earlier->alias));
	life->is_sequel = earlier && !earlier->is_open && earlier->end != LIFE_FAILED &&
			  earlier->time_end <= life->time_begin;
	if (earlier && !life->is_sequel)
		life->alias = FIRST_ALIAS + roster->nr_aliases++;
	name_file(roster, life, file->name);
	if (life->is_sequel ? output_file_reopen(file) : create_stream(file, life))
		return -1;
	return is_brief && !life->is_sequel ? 0 : write_json(roster, life, false);
}

static int ovni_cut(struct output_file *file, const struct life *life)
{
	const uint64_t clock = legend_clock(&file->output->roster->legend, life->time_end);
	uint8_t events[MAX_ENDING], *end = events;

	if (life->tag & KTAPE_THREAD_TAG_OFF_CPU)
		end = ktape_ovni_put_move(end, clock, KTAPE_OVNI_VIRTUAL_CPU);
	end = ktape_ovni_put_bare(end, "OHe", clock);
	return roster_append(file, events, end - events);
}

static int remove_stream(const struct output_file *file, const struct life *life)
{
	const struct output *output = file->output;
	char name[NAME_MAX + 1];
	const int length = name_folder(output->roster, life, LEVEL_THREAD, name);

	snprintf(name + length, sizeof(name) - length, "stream.json");
	if (output_remove(output, name) || output_file_remove(file))
		return -1;
	name[length] = '\0';
	unlinkat(output->dir, name, AT_REMOVEDIR);
	name_folder(output->roster, life, LEVEL_PROCESS, name);
	unlinkat(output->dir, name, AT_REMOVEDIR);
	return 0;
}

static int ovni_close(struct output_file *file, const struct life *life)
{
	const bool is_empty = file->size == life->offset;

	if (is_empty && !life->is_sequel) {
		file->output->own_bytes -= file->size;
		return remove_stream(file, life);
	}
	/* Network file systems report some write errors only now. */
	return output_file_close(file) ?:
		       write_json(file->output->roster, life, is_empty || life->end != LIFE_FAILED);
}

const struct roster_ops ovni_roster_ops = {
	.name_summary = name_summary,
	.name_file = name_file,
	.check = ovni_check,
	.open = ovni_open,
	.cut = ovni_cut,
	.close = ovni_close,
	.mend = &ovni_mend_ops,
};
