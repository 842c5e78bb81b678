// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/message.h"
#include "base/progress.h"
#include "recover/search.h"

static const struct pass {
	uint32_t stride;
	const char *activity;
} passes[] = {
	{ KTAPE_DUMP_ANCHOR_ALIGN, "searching" },
	{ 64U << 10, "searching more closely" },
	{ MIN_PAGE_SIZE, "searching every page" },
};

#define NR_PASSES ARRAY_SIZE(passes)

static bool is_same_load(const struct journal_link *a, const struct journal_link *b)
{
	return a->load == b->load && a->base == b->base;
}

/* Adds it if it is new. Returns NULL if there is no room. */
static struct found_journal *get_journal(struct search *search, const struct journal_link *link)
{
	struct found_journal *journal = search->journals;

	for (; journal < search->journals + search->nr_journals; journal++) {
		if (is_same_load(&journal->link, link) && journal->link.number == link->number)
			return journal;
	}
	if (search->nr_journals == MAX_JOURNALS)
		return NULL;
	search->nr_journals++;
	journal->link = *link;
	return journal;
}

static void add_copy(struct search *search, const struct ktape_dump_block *block, uint64_t base)
{
	const struct journal_link link = { block->load, base, block->journal, { block->self } };
	struct found_journal *journal = get_journal(search, &link);

	if (journal && journal->link.copies[0] != block->self)
		journal->link.copies[1] = block->self;
}

/* A copy in the page cache, or in a guest's memory, is not where it says it is. */
static bool is_in_place(const struct memory *memory, uint64_t self, uint64_t address)
{
	if (memory->container != CONTAINER_RAW)
		return self == address;
	return self >= address && self < ADDRESS_LIMIT && self % MIN_PAGE_SIZE == 0;
}

static void probe(struct search *search, uint64_t address)
{
	struct memory *memory = search->memory;
	struct ktape_dump_block block;

	if (!memory_read(memory, address, &block, offsetof(struct ktape_dump_block, load)))
		return;
	if (block.magic == __builtin_bswap64(KTAPE_DUMP_MAGIC))
		search->has_swapped_block |=
			is_in_place(memory, __builtin_bswap64(block.self), address);
	if (block.magic != KTAPE_DUMP_MAGIC || !is_in_place(memory, block.self, address))
		return;
	if (block.version > KTAPE_DUMP_VERSION)
		search->newer_version = block.version;
	else if (block_read(memory, address, &block) && !block.index)
		add_copy(search, &block, block.self - address);
}

static void scan_extent(struct search *search, const struct extent *extent, uint32_t stride)
{
	for (uint64_t address = roundup(extent->address, stride);
	     address < extent->address + extent->size; address += stride) {
		probe(search, address);
		progress_add(stride);
	}
}

static void scan(struct search *search, const struct pass *pass)
{
	struct memory *memory = search->memory;
	uint64_t total = 0;

	memory_set_base(memory, 0);
	for (uint32_t i = 0; i < memory->nr_extents; i++)
		total += memory->extents[i].size;
	progress_begin(pass->activity, total);
	for (uint32_t i = 0; i < memory->nr_extents; i++)
		scan_extent(search, &memory->extents[i], pass->stride);
	progress_end();
}

static enum liveness judge(struct memory *memory, const struct load *load)
{
	const struct ktape_dump_machine *machine = &load->machine;
	enum liveness liveness = LOAD_DOUBTFUL;

	if (memory->release[0] &&
	    strncmp(memory->release, machine->release, sizeof(machine->release)))
		return LOAD_STALE;
	for (int i = 0; i < KTAPE_DUMP_COPIES; i++) {
		uint64_t word;

		if (!machine->witnesses[i] ||
		    !memory_read(memory, machine->witnesses[i], &word, sizeof(word)))
			continue;
		if (word == load->anchor.load)
			return LOAD_LIVE;
		liveness = LOAD_STALE;
	}
	return liveness;
}

static int read_machine(struct memory *memory, struct load *load)
{
	struct record record = {};
	struct journal journal;
	const int err = journal_open(&journal, memory, &load->anchor);

	while (!err && load->liveness == LOAD_ORPHANED && journal_next(&journal, &record)) {
		if (record.type == KTAPE_DUMP_MACHINE &&
		    journal_read_fixed(&journal, &record, &load->machine, sizeof(load->machine)))
			load->liveness = judge(memory, load);
	}
	journal_close(&journal);
	return err;
}

/* Returns false if the list has a gap or a cycle. */
static bool follow_list(struct search *search, const struct load *load)
{
	struct journal_link link = load->anchor;
	struct ktape_dump_block block;

	if (!block_read_first(search->memory, &link, &block))
		return false;
	while (block.sibling[0] || block.sibling[1]) {
		struct found_journal *journal;

		memcpy(link.copies, block.sibling, sizeof(link.copies));
		if (!block_read_first(search->memory, &link, &block) || !block.journal)
			return false;
		link.number = block.journal;
		journal = get_journal(search, &link);
		if (!journal || journal->is_listed)
			return false;
		*journal = (struct found_journal){ link, .is_listed = true };
	}
	return true;
}

static int compare_journals(const void *a, const void *b)
{
	const struct found_journal *left = a, *right = b;

	return (left->link.number > right->link.number) - (left->link.number < right->link.number);
}

static int compare_loads(const void *a, const void *b)
{
	const struct load *left = a, *right = b;

	if (left->liveness != right->liveness)
		return left->liveness < right->liveness ? -1 : 1;
	return (left->machine.load_time_ns < right->machine.load_time_ns) -
	       (left->machine.load_time_ns > right->machine.load_time_ns);
}

static bool has_load(const struct search *search, const struct journal_link *link)
{
	for (uint32_t i = 0; i < search->nr_loads; i++) {
		if (is_same_load(&search->loads[i].anchor, link))
			return true;
	}
	return false;
}

/* In the order of their numbers, a load's anchor comes before its sessions. */
static int gather_loads(struct search *search)
{
	search->nr_loads = 0;
	qsort(search->journals, search->nr_journals, sizeof(search->journals[0]), compare_journals);
	for (uint32_t i = 0; i < search->nr_journals; i++) {
		const struct journal_link *link = &search->journals[i].link;
		struct load *load = &search->loads[search->nr_loads];

		search->journals[i].is_listed = false;
		if (search->nr_loads == MAX_LOADS || has_load(search, link))
			continue;
		*load = (struct load){ .anchor = *link, .liveness = LOAD_ORPHANED };
		search->nr_loads++;
		if (!link->number && read_machine(search->memory, load))
			return -1;
	}
	qsort(search->loads, search->nr_loads, sizeof(search->loads[0]), compare_loads);
	for (struct load *load = search->loads; load < search->loads + search->nr_loads; load++) {
		load->is_broken = load->liveness == LOAD_ORPHANED || !follow_list(search, load);
		if (load != search->loads)
			load->liveness = MAX(load->liveness, LOAD_STALE);
	}
	qsort(search->journals, search->nr_journals, sizeof(search->journals[0]), compare_journals);
	return 0;
}

static bool has_current_load(const struct search *search, enum liveness worst)
{
	return search->nr_loads && search->loads[0].liveness <= worst;
}

static int refuse(const struct search *search)
{
	const struct memory *memory = search->memory;

	if (search->newer_version)
		return fail(
			"'%s' has version %u of ktape's layout, and this program reads version %u; recover it with a newer ktape",
			memory->path, search->newer_version, KTAPE_DUMP_VERSION);
	if (search->has_swapped_block)
		return memory_refuse_byte_order(memory);
	if (memory->is_truncated)
		return fail("'%s' is truncated, and ktape is not in what is left; copy it again",
			    memory->path);
	if (memory->container == CONTAINER_RAW)
		return fail(
			"'%s' is not a crash dump: it is no ELF core or kdump file, nor a raw image with ktape in it",
			memory->path);
	return fail(
		"there is no ktape in '%s'; was the module loaded, and is this a dump of the whole machine?",
		memory->path);
}

int search_dump(struct search *search, struct memory *memory, bool is_thorough)
{
	search->memory = memory;
	for (size_t i = is_thorough ? NR_PASSES - 1 : 0; i < NR_PASSES; i++) {
		scan(search, &passes[i]);
		if (gather_loads(search))
			return -1;
		if (has_current_load(search, LOAD_LIVE) && !search->loads[0].is_broken)
			return 0;
	}
	if (has_current_load(search, LOAD_DOUBTFUL) || (is_thorough && search->nr_loads))
		return 0;
	return !search->nr_loads || search->newer_version ? refuse(search) : 0;
}

bool load_has_session(const struct load *load, const struct found_journal *journal)
{
	return journal->link.number && is_same_load(&load->anchor, &journal->link) &&
	       (journal->is_listed || load->is_broken);
}
