// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape recover: traces from a crash dump. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/progress.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/recover_list.h"
#include "daemon/output.h"
#include "recover/check.h"
#include "recover/stream.h"

/* The dump is truncated or damaged, and what is left of it has been saved or listed. */
#define EXIT_DAMAGED 3

#define FOLDER_SIZE (KTAPE_NAME_SIZE + sizeof(".stale.4294967295"))

struct recovery {
	const char *dump;
	const char *directory;
	bool lists;
	bool is_json;
	bool takes_stale;

	struct search search;
	char folders[MAX_JOURNALS][FOLDER_SIZE];
	uint32_t nr_folders;
	uint32_t nr_sessions; /* saved or listed */
	bool is_damaged;
	bool has_failed;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static int parse(struct recovery *recovery, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "list", no_argument, NULL, 'l' },
		{ "json", no_argument, NULL, 'j' },
		{ "stale", no_argument, NULL, 's' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, "-:o:", options)) > 0) {
		if (option == 'o')
			recovery->directory = optarg;
		else if (option == 1 && recovery->dump)
			return fail("unexpected '%s'; recover reads one dump at a time", optarg);
		else if (option == 1)
			recovery->dump = optarg;
		recovery->lists |= option == 'l';
		recovery->is_json |= option == 'j';
		recovery->takes_stale |= option == 's';
	}
	if (option)
		return -1;
	if (!recovery->dump && optind < argc)
		recovery->dump = argv[optind++];
	if (!recovery->dump || optind < argc || recovery->lists == !!recovery->directory ||
	    (recovery->is_json && !recovery->lists))
		return fail(
			"the forms are: ktape recover DUMP -o DIR, and ktape recover --list [--json] DUMP");
	return 0;
}

static bool has_folder(const struct recovery *recovery, const char *name)
{
	for (uint32_t i = 0; i < recovery->nr_folders; i++) {
		if (!strcmp(recovery->folders[i], name))
			return true;
	}
	return false;
}

static const char *choose_folder(struct recovery *recovery, const char *name, bool is_stale)
{
	char *folder = recovery->folders[recovery->nr_folders];
	const int length = snprintf(folder, FOLDER_SIZE, "%s%s", name, is_stale ? ".stale" : "");

	for (uint32_t number = recovery->nr_folders + 1; has_folder(recovery, folder); number++)
		snprintf(folder + length, FOLDER_SIZE - length, ".%u", number);
	recovery->nr_folders++;
	return folder;
}

/* A folder that is there already could be a link, or hold links, to anywhere. */
static int make_folder(const struct recovery *recovery, const char *folder, char path[PATH_MAX])
{
	if (snprintf(path, PATH_MAX, "%s/%s", recovery->directory, folder) >= PATH_MAX)
		return fail("the name of the directory is too long; give -o another");
	if (output_make_directories(recovery->directory))
		return -1;
	if (mkdir(path, 0700))
		return fail("cannot create '%s': %s; give -o a new directory", path,
			    strerror(errno));
	return 0;
}

static void report(const struct session *session, const struct survey *survey,
		   const struct image_totals *totals, const char *path)
{
	char instructions[64] = "";

	if (session->image.info.vector_bits)
		snprintf(instructions, sizeof(instructions), " and %" PRIu64 " instruction%s",
			 totals->nr_instructions, plural(totals->nr_instructions));
	if (survey->nr_without_ring)
		say("%s: the writers' state is missing for %u stream%s, and with it the newest packet and the oldest",
		    session->name, survey->nr_without_ring, plural(survey->nr_without_ring));
	if (totals->nr_unserved)
		say("%s: %" PRIu64 " thread%s went unrecorded, because no stream was free",
		    session->name, totals->nr_unserved, plural(totals->nr_unserved));
	if (totals->nr_gone)
		say("%s: left out %" PRIu64 " missing or damaged packet%s", session->name,
		    totals->nr_gone, plural(totals->nr_gone));
	else if (session->is_damaged)
		say("%s: part of its description is damaged", session->name);
	say("%s: recovered %" PRIu64 " event%s%s, %" PRIu64 " bytes (%s), %" PRIu64
	    " lost, %" PRIu64 " half written, in %s",
	    session->name, totals->nr_events, plural(totals->nr_events), instructions,
	    totals->bytes, format_size(totals->bytes).text, survey->nr_lost, survey->nr_torn, path);
}

/* Returns -1 if it is the output that failed. */
static int save(struct recovery *recovery, struct session *session, bool is_stale)
{
	struct image_totals totals = {};
	struct survey survey = {};
	char path[PATH_MAX];
	int err;

	for (uint32_t id = 0; id < session->image.info.nr_channels; id++) {
		if (survey_channel(session, id, &survey))
			return -1;
	}
	session->checker = checker_create(&session->image);
	if (!session->checker) {
		say("%s: left out, because its packets cannot be read without that", session->name);
		session->is_damaged = true;
		return 0;
	}
	if (make_folder(recovery, choose_folder(recovery, session->name, is_stale), path))
		return -1;
	progress_begin(session->name, survey.nr_pieces);
	err = image_save(&session->image, path, &(struct storage){}, &totals);
	progress_end();
	if (err)
		return -1;
	report(session, &survey, &totals, path);
	session->is_damaged |= totals.nr_gone > 0;
	recovery->nr_sessions++;
	return 0;
}

static void save_load(struct recovery *recovery, const struct load *load)
{
	const struct search *search = &recovery->search;
	const bool is_stale = load->liveness >= LOAD_STALE;

	for (uint32_t i = 0; i < search->nr_journals; i++) {
		struct session session;

		if (!load_has_session(load, &search->journals[i]))
			continue;
		if (session_open(&session, search->memory, &search->journals[i].link))
			session.is_damaged = true;
		else if (save(recovery, &session, is_stale))
			recovery->has_failed = true;
		recovery->is_damaged |= session.is_damaged;
		session_close(&session);
	}
}

static uint32_t count_sessions(const struct search *search, const struct load *load)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < search->nr_journals; i++)
		count += load_has_session(load, &search->journals[i]);
	return count;
}

static void save_all(struct recovery *recovery)
{
	const struct search *search = &recovery->search;
	uint32_t nr_skipped = 0;

	for (const struct load *load = search->loads; load < search->loads + search->nr_loads;
	     load++) {
		if (load->liveness < LOAD_STALE || recovery->takes_stale)
			save_load(recovery, load);
		else
			nr_skipped += count_sessions(search, load);
	}
	if (nr_skipped)
		say("skipped %u session%s that may be left from an earlier boot; --stale recovers such sessions too",
		    nr_skipped, plural(nr_skipped));
}

static void warn_of_dump(struct recovery *recovery)
{
	const struct load *load = &recovery->search.loads[0];

	if (recovery->search.memory->is_truncated) {
		say("'%s' is truncated, so whatever lay beyond its end is missing", recovery->dump);
		recovery->is_damaged = true;
	}
	if (load->liveness == LOAD_DOUBTFUL)
		say("the dump lacks the pages that show which boot ktape is from; check the dates of the events");
	if (load->liveness < LOAD_STALE && load->is_broken) {
		say("the list of sessions is damaged, so one may be missing");
		recovery->is_damaged = true;
	}
}

static void explain_nothing(const struct recovery *recovery)
{
	const struct load *load = &recovery->search.loads[0];

	if (load->liveness == LOAD_STALE && !recovery->takes_stale)
		say("ktape was not loaded when '%s' was made; what is there is from an earlier boot",
		    recovery->dump);
	else if (load->liveness == LOAD_ORPHANED && !recovery->takes_stale)
		say("'%s' lacks the pages that show whether ktape was loaded", recovery->dump);
	else if (recovery->is_damaged)
		say("no session in '%s' is whole enough to recover", recovery->dump);
	else
		say("ktape had no sessions when '%s' was made; 'ktape start NAME --mode overwrite' keeps one running",
		    recovery->dump);
}

static int recover(struct recovery *recovery, struct memory *memory)
{
	if (search_dump(&recovery->search, memory, recovery->takes_stale))
		return EXIT_FAILURE;
	warn_of_dump(recovery);
	if (recovery->lists)
		recovery->nr_sessions =
			recover_list(&recovery->search, recovery->is_json, &recovery->is_damaged);
	else
		save_all(recovery);
	if (recovery->has_failed)
		return EXIT_FAILURE;
	if (!recovery->nr_sessions) {
		explain_nothing(recovery);
		return EXIT_FAILURE;
	}
	return recovery->is_damaged || memory->has_failed ? EXIT_DAMAGED : EXIT_SUCCESS;
}

int cmd_recover(int argc, char **argv)
{
	struct recovery *recovery = calloc(1, sizeof(*recovery));
	int status = EXIT_USAGE;
	struct memory memory;

	if (!recovery) {
		say("out of memory");
		return EXIT_FAILURE;
	}
	if (!parse(recovery, argc, argv)) {
		output_prepare_process();
		status = memory_open(&memory, recovery->dump) ? EXIT_FAILURE :
								recover(recovery, &memory);
		memory_close(&memory);
	}
	free(recovery);
	return status;
}
