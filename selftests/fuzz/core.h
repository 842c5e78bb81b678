/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ktape's pages from a dump, to be changed and written out again. Any failure is fatal. */
#ifndef KTAPE_CORE_H
#define KTAPE_CORE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <ktape/dump.h>

#define CORE_PAGE_SIZE 4096
#define CORE_MAX_PAGES 1024

enum role {
	ROLE_ANCHOR,
	ROLE_JOURNAL,
	ROLE_WITNESS,
	ROLE_RING,
	ROLE_TALLY,
	ROLE_DESCS,
	ROLE_NOTES,
	ROLE_PACKET,
	NR_ROLES,
};

struct page {
	uint64_t address;
	enum role role;
	uint32_t start; /* of the bytes that are ktape's */
	uint32_t end;
	union {
		uint8_t bytes[CORE_PAGE_SIZE];
		struct ktape_dump_block block;
	};
};

struct core {
	char release[KTAPE_DUMP_TEXT_SIZE]; /* for vmcoreinfo */
	uint32_t nr_pages;
	struct page pages[CORE_MAX_PAGES]; /* in the order of their addresses */
};

/* Adds the live load of a whole dump. All else in the pages becomes zeros. */
void core_read(struct core *core, const char *path);
void core_drop(struct core *core, struct page *page);

/* Gives a block the hashes of what it holds now. */
void page_reseal(struct page *page);

#define ELF_XNUM (1U << 0) /* the number of segments is in a section header */
#define ELF_BAD_TEXT (1U << 1) /* a small segment claims the start of each large one, wrongly */

/* @to is empty. These return the size of the headers. */
long core_write_elf(const struct core *core, FILE *to, unsigned int flags);
long core_write_kdump(const struct core *core, FILE *to);
long core_write_raw(const struct core *core, FILE *to);
void flatten(FILE *from, FILE *to);

#endif /* KTAPE_CORE_H */
