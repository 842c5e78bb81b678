/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the journals in a dump, and tells those of the crashed kernel from older ones. */
#ifndef KTAPE_SEARCH_H
#define KTAPE_SEARCH_H

#include "recover/journal.h"

#define MAX_LOADS 64
#define MAX_JOURNALS 4096

/* In the order of trust. Only one load is live or doubtful. */
enum liveness {
	LOAD_LIVE,
	LOAD_DOUBTFUL, /* the dump has none of its witnesses */
	LOAD_STALE,
	LOAD_ORPHANED, /* the dump has sessions of it, but not the module's own journal */
};

/* One time that the module was loaded. */
struct load {
	struct journal_link anchor;
	enum liveness liveness;
	struct ktape_dump_machine machine; /* zeros for an orphan */
	bool is_broken; /* its list of sessions has a gap, so any that the search met count */
};

struct found_journal {
	struct journal_link link;
	bool is_listed; /* its load's list leads to it */
};

struct search {
	struct memory *memory;
	struct load loads[MAX_LOADS]; /* the most trusted first, and then the newest */
	uint32_t nr_loads;
	struct found_journal journals[MAX_JOURNALS]; /* in the order of their numbers */
	uint32_t nr_journals;
	uint32_t newer_version; /* of a block that this program cannot read, or 0 */
	bool has_swapped_block;
};

/*
 * @search is zeroed. It stops once it has the live load, unless @is_thorough.
 * Returns -1 after saying why, as when there is no ktape in the dump.
 */
int search_dump(struct search *search, struct memory *memory, bool is_thorough);

bool load_has_session(const struct load *load, const struct found_journal *journal);

#endif /* KTAPE_SEARCH_H */
