// SPDX-License-Identifier: GPL-2.0-or-later
/* A journal can be far larger than the memory to spare, so only its blocks' places are kept. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/message.h"
#include "recover/journal.h"

/* With 4 KiB pages, this many describe a session of nearly 1 TiB. */
#define MAX_SPANS (1U << 19)
#define SPANS_AT_ONCE 1024

struct span {
	uint64_t address; /* of its bytes */
	uint64_t end; /* in the journal */
};

bool block_read(struct memory *memory, uint64_t address, struct ktape_dump_block *block)
{
	static uint8_t bytes[MAX_PAGE_SIZE];

	return memory_read(memory, address, block, sizeof(*block)) &&
	       block->magic == KTAPE_DUMP_MAGIC && block->version == KTAPE_DUMP_VERSION &&
	       block->header_hash == ktape_dump_hash(KTAPE_DUMP_HASH_SEED, block,
						     offsetof(typeof(*block), header_hash)) &&
	       block->page_size >= MIN_PAGE_SIZE && block->page_size <= MAX_PAGE_SIZE &&
	       powerof2(block->page_size) && block->length <= block->page_size - sizeof(*block) &&
	       memory_read(memory, address + sizeof(*block), bytes, block->length) &&
	       block->bytes_hash == ktape_dump_hash(KTAPE_DUMP_HASH_SEED, bytes, block->length);
}

static bool read_newer(struct memory *memory, const struct journal_link *link, uint32_t index,
		       struct ktape_dump_block *newer)
{
	bool is_found = false;

	memory_set_base(memory, link->base);
	for (int i = 0; i < KTAPE_DUMP_COPIES; i++) {
		struct ktape_dump_block block;

		if (!block_read(memory, link->copies[i], &block) || block.self != link->copies[i] ||
		    block.load != link->load || block.index != index ||
		    (index && block.journal != link->number))
			continue;
		if (!is_found || block.generation > newer->generation)
			*newer = block;
		is_found = true;
	}
	return is_found;
}

bool block_read_first(struct memory *memory, const struct journal_link *link,
		      struct ktape_dump_block *block)
{
	return read_newer(memory, link, 0, block);
}

static int add_span(struct journal *journal, const struct ktape_dump_block *block)
{
	if (journal->nr_spans % SPANS_AT_ONCE == 0) {
		struct span *spans = reallocarray(journal->spans, journal->nr_spans + SPANS_AT_ONCE,
						  sizeof(*spans));

		if (!spans)
			return fail("out of memory");
		journal->spans = spans;
	}
	journal->page_size = block->page_size;
	journal->length += block->length;
	journal->spans[journal->nr_spans++] =
		(struct span){ block->self + sizeof(*block), journal->length };
	return 0;
}

/* Each block has a higher index than the one before it, so there can be no cycle. */
int journal_open(struct journal *journal, struct memory *memory, const struct journal_link *link)
{
	struct journal_link next = *link;
	struct ktape_dump_block block;

	*journal = (struct journal){ .memory = memory };
	do {
		if (journal->nr_spans == MAX_SPANS ||
		    !read_newer(memory, &next, journal->nr_spans, &block)) {
			journal->is_broken = true;
			break;
		}
		if (add_span(journal, &block))
			return -1;
		memcpy(next.copies, block.next, sizeof(next.copies));
	} while (block.next[0] || block.next[1]);
	return 0;
}

void journal_close(struct journal *journal)
{
	free(journal->spans);
}

static const struct span *find_span(const struct journal *journal, uint64_t offset)
{
	uint32_t low = 0, high = journal->nr_spans - 1;

	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (journal->spans[middle].end > offset)
			high = middle;
		else
			low = middle + 1;
	}
	return &journal->spans[low];
}

bool journal_read(const struct journal *journal, uint64_t offset, void *buffer, size_t size)
{
	if (offset + size > journal->length)
		return false;
	while (size) {
		const struct span *span = find_span(journal, offset);
		const uint64_t start = span == journal->spans ? 0 : span[-1].end;
		const size_t part = MIN(size, span->end - offset);

		if (!memory_read(journal->memory, span->address + offset - start, buffer, part))
			return false;
		offset += part;
		buffer += part;
		size -= part;
	}
	return true;
}

bool journal_next(const struct journal *journal, struct record *record)
{
	const uint64_t offset = record->extra + record->extra_size;
	struct ktape_dump_record header;

	if (!journal_read(journal, offset, &header, sizeof(header)))
		return false;
	record->type = header.type;
	record->fixed = offset + sizeof(header);
	record->fixed_size = header.fixed_size;
	record->extra = record->fixed + header.fixed_size;
	record->extra_size = header.extra_size;
	record->is_cut = record->extra + record->extra_size > journal->length;
	return record->extra <= journal->length;
}

bool journal_read_fixed(const struct journal *journal, const struct record *record, void *buffer,
			size_t size)
{
	return record->fixed_size >= size && journal_read(journal, record->fixed, buffer, size);
}
