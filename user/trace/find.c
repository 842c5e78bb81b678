// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the traces at a path, and tells their formats. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "daemon/output.h"
#include "read/xtrace_files.h"
#include "trace/driver.h"

#define MAX_SEARCH_DEPTH 8

/* What a directory itself holds. */
struct survey {
	bool has_ctf;
	bool has_ovni;
	bool has_threads; /* of XRay, as ktape names them */
	bool has_xtrace;
	bool has_ctf_folder;
	const char *newest_snapshot;
	const char *first_chunk;
};

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct folder folder_read(const char *path)
{
	struct folder folder = {};

	folder.count = scandir(path, &folder.entries, is_visible, versionsort);
	return folder.count < 0 ? (struct folder){} : folder;
}

void folder_free(struct folder *folder)
{
	while (folder->count)
		free(folder->entries[--folder->count]);
	free(folder->entries);
}

static mode_t mode_of(const char *dir, const char *name, int flags)
{
	char *path = join_path(dir, name);
	struct stat status;
	const bool exists = !fstatat(AT_FDCWD, path, &status, flags);

	free(path);
	return exists ? status.st_mode : 0;
}

bool is_subdirectory(const char *dir, const struct dirent *entry)
{
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return S_ISDIR(mode_of(dir, entry->d_name, AT_SYMLINK_NOFOLLOW));
}

bool has_entry(const char *dir, const char *name)
{
	return mode_of(dir, name, 0);
}

static bool is_like(const char *name, const char *pattern)
{
	return !fnmatch(pattern, name, 0);
}

static bool is_xtrace_name(const char *name)
{
	return strstr(name, XTRACE_INSTRUCTIONS_SUFFIX) || strstr(name, XTRACE_SNAPSHOTS_SUFFIX);
}

static bool is_snapshot_name(const char *name)
{
	return !fnmatch("snapshot-+([0-9])", name, FNM_EXTMATCH);
}

static bool is_chunk_name(const char *name)
{
	return !fnmatch(CHUNK_PREFIX "+([0-9])", name, FNM_EXTMATCH);
}

bool is_ctf_chunk(const char *dir, const char *name)
{
	char *path = join_path(dir, name);
	const bool is_one = is_chunk_name(name) && has_entry(path, "metadata");

	free(path);
	return is_one;
}

static struct survey survey_of(const struct folder *folder)
{
	struct survey survey = {};

	for (int i = 0; i < folder->count; i++) {
		const char *name = folder->entries[i]->d_name;

		survey.has_ctf |= !strcmp(name, "metadata");
		survey.has_ovni |= is_like(name, "stream.json") || is_like(name, "stream.obs") ||
				   is_like(name, "loom.*") || is_like(name, "ovni.*.json");
		survey.has_threads |= is_like(name, "thread.*.xray") || !strcmp(name, "xray.json");
		survey.has_xtrace |= is_xtrace_name(name);
		survey.has_ctf_folder |= !strcmp(name, "ctf");
		if (is_snapshot_name(name))
			survey.newest_snapshot = name;
		if (is_chunk_name(name) && !survey.first_chunk)
			survey.first_chunk = name;
	}
	return survey;
}

static bool has_events(const struct survey *survey)
{
	return survey->has_ctf || survey->has_ovni || survey->has_threads;
}

/* A tree of streams that does not have the usual names. */
static bool has_ovni_below(const char *dir, const struct folder *folder, unsigned int levels)
{
	bool found = false;

	for (int i = 0; i < folder->count && !found; i++) {
		const char *name = folder->entries[i]->d_name;
		struct folder below;
		char *path;

		found = !strcmp(name, "stream.json");
		if (found || !levels || !is_subdirectory(dir, folder->entries[i]))
			continue;
		path = join_path(dir, name);
		below = folder_read(path);
		found = has_ovni_below(path, &below, levels - 1);
		folder_free(&below);
		free(path);
	}
	return found;
}

static void search(struct trace_set *set, const char *dir, unsigned int depth);

static void search_below(struct trace_set *set, const char *dir, const struct folder *folder,
			 unsigned int depth)
{
	for (int i = 0; i < folder->count; i++) {
		const char *name = folder->entries[i]->d_name;

		if (is_like(name, "*.xray") || is_like(name, "xray-log.*"))
			xray_add(set, dir, name);
		else if (depth < MAX_SEARCH_DEPTH && is_subdirectory(dir, folder->entries[i]))
			search(set, set_join(set, dir, name), depth + 1);
	}
}

/* CTF's are one trace, whose streams go on from each to the next. */
static void add_chunks(struct trace_set *set, const char *dir, const char *first)
{
	struct folder folder;

	if (is_ctf_chunk(dir, first)) {
		ctf_add_chunks(set, dir, first);
		return;
	}
	folder = folder_read(dir);
	for (int i = 0; i < folder.count; i++) {
		if (is_chunk_name(folder.entries[i]->d_name) &&
		    is_subdirectory(dir, folder.entries[i]))
			search(set, set_join(set, dir, folder.entries[i]->d_name),
			       MAX_SEARCH_DEPTH);
	}
	folder_free(&folder);
}

static void add_own(struct trace_set *set, const char *dir, const struct survey *survey)
{
	if (survey->newest_snapshot)
		say("leaving out the snapshot-N folders of '%s'; each is a trace of its own", dir);
	if (survey->has_ctf)
		ctf_add(set, dir, NULL);
	else if (survey->first_chunk)
		add_chunks(set, dir, survey->first_chunk);
	if (survey->has_threads)
		xray_add(set, dir, NULL);
	if (survey->has_ovni)
		ovni_add(set, dir);
	if (survey->has_ctf_folder && has_entry(dir, "ctf/metadata"))
		ctf_add(set, set_join(set, dir, "ctf"), NULL);
	else if (survey->has_xtrace)
		xtrace_add(set, dir);
}

static void search(struct trace_set *set, const char *dir, unsigned int depth)
{
	struct folder folder = (errno = 0, folder_read(dir));
	const struct survey survey = survey_of(&folder);

	if (!folder.entries && errno) {
		set_problem(set, dir, NULL, 0, "%s", strerror(errno));
	} else if (has_events(&survey) || survey.has_xtrace ||
		   (survey.first_chunk && depth < MAX_SEARCH_DEPTH)) {
		add_own(set, dir, &survey);
	} else if (survey.newest_snapshot && depth < MAX_SEARCH_DEPTH) {
		const char *newest = set_join(set, dir, survey.newest_snapshot);

		say("reading the newest snapshot, '%s'", newest);
		search(set, newest, depth + 1);
	} else if (!depth && has_ovni_below(dir, &folder, 1)) {
		ovni_add(set, dir);
	} else {
		search_below(set, dir, &folder, depth);
	}
	folder_free(&folder);
}

static void add_file(struct trace_set *set, const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const char *dir =
		slash ? pool_find_name(&set->pool, path, slash - path + (slash == path), true) :
			".";

	if (is_xtrace_name(name))
		xtrace_add(set, path);
	else if (is_like(name, "stream.json") || is_like(name, "stream.obs"))
		ovni_add(set, dir);
	else if (is_like(name, "*.xray") || xray_has_header(path))
		xray_add(set, dir, name);
	else if (has_entry(dir, "metadata"))
		ctf_add(set, dir, strcmp(name, "metadata") ? name : NULL);
}

int trace_set_add(struct trace_set *set, const char *path)
{
	const uint64_t nr_problems = set->problems.count;
	const size_t nr_traces = set->nr_traces;
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		return fail("cannot read '%s': %s; %s", path, strerror(errno),
			    errno == EACCES ? "run this as the trace's owner" :
					      "give the directory that 'ktape record -o' wrote");
	if (S_ISDIR(status.st_mode))
		search(set, path, 0);
	else
		add_file(set, path);
	if (set->nr_traces > nr_traces)
		return 0;
	if (set->problems.count == nr_problems)
		return fail(
			"'%s' is no trace in CTF, XRay, ovni or xtrace; give the directory that 'ktape record -o' wrote",
			path);
	for (uint64_t i = nr_problems; set->problems.is_quiet && i < MAX_SHOWN_PROBLEMS; i++) {
		if (i < set->problems.count)
			say("%s", set->problems.shown[i]);
	}
	return fail("nothing in '%s' can be read", path);
}

static bool holds_instructions(const char *dir, bool may_descend)
{
	struct folder folder = folder_read(dir);
	const struct survey survey = survey_of(&folder);
	bool found = survey.has_xtrace;

	if (!found && may_descend && !has_events(&survey) && survey.newest_snapshot) {
		char *newest = join_path(dir, survey.newest_snapshot);

		found = holds_instructions(newest, false);
		free(newest);
	}
	folder_free(&folder);
	return found;
}

bool trace_is_of_instructions(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	return S_ISDIR(status.st_mode) ? holds_instructions(path, true) :
					 is_xtrace_name(basename(path));
}

/* Whether @dir, which need not exist yet, would be in the tree of @top. */
static bool is_within(const char *dir, const char *top)
{
	char *path = or_exit(strdup(dir)), *real, *real_top = realpath(top, NULL), *slash;
	bool found;

	while (!(real = realpath(*path ? path : *dir == '/' ? "/" : ".", NULL)) && *path) {
		slash = strrchr(path, '/');
		*(slash ?: path) = '\0';
	}
	found = real && real_top && !strncmp(real, real_top, strlen(real_top)) &&
		(!real[strlen(real_top)] || real[strlen(real_top)] == '/');
	free(path);
	free(real);
	free(real_top);
	return found;
}

bool trace_set_has_path(const struct trace_set *set, const char *path)
{
	for (size_t i = 0; i < set->nr_traces; i++) {
		if (is_within(path, set->traces[i]->path))
			return true;
	}
	return false;
}
