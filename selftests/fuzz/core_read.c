// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fuzz/core.h"
#include "recover/search.h"

struct reader {
	struct core *core;
	struct memory memory;
};

static struct page *get_page(struct core *core, uint64_t address, enum role role)
{
	struct page *page = core->pages, *end = page + core->nr_pages;

	while (page < end && page->address < address)
		page++;
	if (page < end && page->address == address)
		return page;
	if (core->nr_pages++ == CORE_MAX_PAGES)
		errx(1, "the sessions are too large");
	memmove(page + 1, page, (end - page) * sizeof(*page));
	*page = (struct page){ .address = address, .role = role, .start = CORE_PAGE_SIZE };
	return page;
}

static struct page *keep(struct reader *reader, uint64_t address, uint32_t size, enum role role)
{
	const uint32_t start = address % CORE_PAGE_SIZE;
	struct page *page = get_page(reader->core, address - start, role);

	if (!memory_read(&reader->memory, address, page->bytes + start, size))
		errx(1, "the dump lacks a page");
	page->start = MIN(page->start, start);
	page->end = MAX(page->end, start + size);
	return page;
}

static void keep_blocks(struct reader *reader, const struct journal_link *link)
{
	for (int i = 0; i < KTAPE_DUMP_COPIES; i++) {
		struct ktape_dump_block block;

		for (uint64_t address = link->copies[i]; address; address = block.next[i]) {
			if (!block_read(&reader->memory, address, &block) ||
			    block.page_size != CORE_PAGE_SIZE)
				errx(1, "a block is damaged, or of another size");
			keep(reader, address, sizeof(block) + block.length,
			     link->number ? ROLE_JOURNAL : ROLE_ANCHOR);
		}
	}
}

static void keep_stream(struct reader *reader, const struct journal *journal,
			const struct record *record)
{
	struct ktape_dump_stream stream;
	uint64_t address;

	if (!journal_read_fixed(journal, record, &stream, sizeof(stream)))
		errx(1, "a stream is damaged");
	keep(reader, stream.ring, sizeof(struct ktape_dump_ring), ROLE_RING);
	for (uint32_t at = 0; at < record->extra_size; at += sizeof(address)) {
		const uint64_t offset = at / sizeof(address) * CORE_PAGE_SIZE;

		if (!journal_read(journal, record->extra + at, &address, sizeof(address)))
			errx(1, "a stream is cut short");
		keep(reader, address, CORE_PAGE_SIZE,
		     offset >= stream.note_offset ? ROLE_NOTES :
		     offset >= stream.data_offset ? ROLE_PACKET :
						    ROLE_DESCS);
	}
}

static void keep_tally(struct reader *reader, const struct journal *journal,
		       const struct record *record)
{
	struct ktape_dump_channel channel;

	/* Before the tally, the record was shorter. */
	if (journal_read_fixed(journal, record, &channel, sizeof(channel)) && channel.tally)
		keep(reader, channel.tally, sizeof(struct ktape_dump_tally), ROLE_TALLY);
}

static void keep_journal(struct reader *reader, const struct journal_link *link)
{
	struct record record = {};
	struct journal journal;

	keep_blocks(reader, link);
	if (journal_open(&journal, &reader->memory, link))
		exit(1);
	while (journal_next(&journal, &record)) {
		if (record.type == KTAPE_DUMP_STREAM)
			keep_stream(reader, &journal, &record);
		else if (record.type == KTAPE_DUMP_CHANNEL)
			keep_tally(reader, &journal, &record);
	}
	journal_close(&journal);
}

void core_read(struct core *core, const char *path)
{
	struct search *search = calloc(1, sizeof(*search));
	struct reader reader = { .core = core };
	const struct load *load;

	if (!search || memory_open(&reader.memory, path) ||
	    search_dump(search, &reader.memory, true))
		exit(1);
	load = &search->loads[0];
	memcpy(core->release, load->machine.release, sizeof(core->release));
	keep_journal(&reader, &load->anchor);
	for (int i = 0; i < KTAPE_DUMP_COPIES; i++)
		keep(&reader, load->machine.witnesses[i], sizeof(uint64_t), ROLE_WITNESS);
	for (uint32_t i = 0; i < search->nr_journals; i++) {
		if (load_has_session(load, &search->journals[i]))
			keep_journal(&reader, &search->journals[i].link);
	}
	memory_close(&reader.memory);
	free(search);
}

void core_drop(struct core *core, struct page *page)
{
	memmove(page, page + 1, (core->pages + --core->nr_pages - page) * sizeof(*page));
}

void page_reseal(struct page *page)
{
	struct ktape_dump_block *block = &page->block;

	if (page->role > ROLE_JOURNAL)
		return;
	block->bytes_hash = ktape_dump_hash(KTAPE_DUMP_HASH_SEED, page->bytes + sizeof(*block),
					    MIN(block->length, CORE_PAGE_SIZE - sizeof(*block)));
	block->header_hash = ktape_dump_hash(KTAPE_DUMP_HASH_SEED, block,
					     offsetof(struct ktape_dump_block, header_hash));
}
