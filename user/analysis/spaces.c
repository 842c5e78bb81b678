// SPDX-License-Identifier: GPL-2.0-or-later
/* The address spaces of a capture, one for each pid. */
#include <stdlib.h>

#include "analysis/checker.h"
#include "base/alloc.h"

struct space_entry {
	struct table_key pid;
	struct space *space;
};

static struct space *get_space(struct capture_checker *checker, uint32_t pid)
{
	struct space_entry *entry = table_get(&checker->spaces, pid, 0);

	if (entry->space)
		return entry->space;
	entry->space = or_exit(calloc(1, sizeof(*entry->space)));
	shadow_init(&entry->space->shadow);
	entry->space->is_all_traced = checker->summary.is_together;
	/* Tasks that are unknown can be of any process. */
	entry->space->has_threads = !pid && checker->capture->nr_streams > 1;
	entry->space->has_other_writers =
		checker->summary.is_partial || (checker->is_ordered && !checker->is_whole) ||
		(entry->space->has_threads && checker->is_core && checker->is_ordered);
	return entry->space;
}

static void survey_stream(struct capture_checker *checker, const struct xtrace_stream *stream)
{
	struct xtrace_trace muted = { .dir = stream->trace->dir, .problems.is_quiet = true };
	struct xtrace_stream copy = *stream;
	struct xtrace_tasks tasks;

	copy.trace = &muted;
	for (xtrace_tasks_open(&tasks, &copy); tasks.file; xtrace_tasks_advance(&tasks)) {
		struct space *space = get_space(checker, tasks.next.pid);

		if (!space->stream) {
			space->stream = stream;
			space->tid = tasks.next.tid;
		}
		space->has_several_streams |= space->stream != stream;
		space->has_threads |=
			space->tid != tasks.next.tid || tasks.next.tid != tasks.next.pid;
	}
	problems_free(&muted.problems);
}

static void add_vdso(const struct capture_checker *checker, const struct xtrace_mapping *mapping)
{
	const struct space_entry *entry = table_find(&checker->spaces, mapping->pid, 0);

	if (entry && entry->space->nr_vdsos++ < MAX_VDSOS)
		entry->space->vdsos[entry->space->nr_vdsos - 1] = mapping;
}

void spaces_survey(struct capture_checker *checker, const struct xtrace_maps *maps)
{
	checker->spaces = TABLE_OF(struct space_entry);
	for_each_xtrace_stream(stream, checker->capture)
		survey_stream(checker, stream);
	for (size_t i = 0; i < maps->count; i++) {
		if (!strcmp(maps->mappings[i].path, "[vdso]"))
			add_vdso(checker, &maps->mappings[i]);
	}
}

void spaces_forget(struct capture_checker *checker)
{
	while (checker->nr_used_spaces) {
		struct space *space = checker->used_spaces[--checker->nr_used_spaces];

		shadow_free(&space->shadow);
		shadow_init(&space->shadow);
		space->is_used = false;
	}
}

void spaces_free(struct capture_checker *checker)
{
	spaces_forget(checker);
	for (size_t i = 0; i < checker->spaces.count; i++)
		free(((struct space_entry *)table_at(&checker->spaces, i))->space);
	table_clear(&checker->spaces);
	free(checker->used_spaces);
}

struct space *spaces_enter(struct capture_checker *checker, uint32_t pid)
{
	struct space *space = get_space(checker, pid);

	if (space->is_used)
		return space;
	space->is_used = true;
	checker->used_spaces = grow(checker->used_spaces, checker->nr_used_spaces, sizeof(space));
	checker->used_spaces[checker->nr_used_spaces++] = space;
	return space;
}

bool space_may_be_vdso(const struct space *space, uint64_t pc)
{
	if (!space->nr_vdsos || space->nr_vdsos > MAX_VDSOS)
		return true;
	for (unsigned int i = 0; i < space->nr_vdsos; i++) {
		if (pc >= space->vdsos[i]->start && pc < space->vdsos[i]->end)
			return true;
	}
	return false;
}
