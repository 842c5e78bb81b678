/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The blocks and records of include/ktape/dump.h. */
#ifndef KTAPE_JOURNAL_H
#define KTAPE_JOURNAL_H

#include "recover/memory.h"

/* Where a journal starts. */
struct journal_link {
	uint64_t load;
	uint64_t base; /* of a raw image, if this journal is where it says it is */
	uint64_t number; /* 0 for the module's own */
	__u64 copies[KTAPE_DUMP_COPIES];
};

struct journal {
	struct memory *memory;
	uint32_t page_size;
	bool is_broken; /* it went on, but both copies of the next block are bad */
	uint64_t length;
	struct span *spans; /* one for each block */
	uint32_t nr_spans;
};

struct record {
	uint32_t type;
	uint32_t fixed_size;
	uint64_t fixed; /* these two are places in the journal */
	uint64_t extra;
	uint32_t extra_size;
	bool is_cut; /* the journal ends within the extra bytes */
};

/* Is there a whole block of this version at @address, wherever it says that it is? */
bool block_read(struct memory *memory, uint64_t address, struct ktape_dump_block *block);

/* Gets the newer whole copy of a journal's first block. Ignores @link->number. */
bool block_read_first(struct memory *memory, const struct journal_link *link,
		      struct ktape_dump_block *block);

/* Returns -1 after saying why. Call journal_close() even then. */
int journal_open(struct journal *journal, struct memory *memory, const struct journal_link *link);
void journal_close(struct journal *journal);
bool journal_read(const struct journal *journal, uint64_t offset, void *buffer, size_t size);

/* Moves on to the next record. To start, zero it. */
bool journal_next(const struct journal *journal, struct record *record);

/* Returns false if the record's struct is smaller than @size. */
bool journal_read_fixed(const struct journal *journal, const struct record *record, void *buffer,
			size_t size);

#endif /* KTAPE_JOURNAL_H */
