// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: dump_edit STEP...
 *
 *	read FILE	add ktape's pages in a dump
 *	list		print each page's address and role
 *	only WHICH	apply the next steps to the page at an address, to a role's, or to "all"
 *	zero, scramble, drop
 *	move BYTES	put the pages elsewhere, unchanged
 *	replace OLD NEW	change text in the journals, and reseal them
 *	set OFFSET WORD	change 32 bits in each page, and reseal it
 *	swap		give the blocks' first fields the other byte order
 *	cycle		make the last session lead back to itself
 *	release TEXT	what vmcoreinfo says
 *	write FORM FILE	as elf, xnum, bad-text, kdump, raw, flat-elf or flat-kdump
 */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fuzz/core.h"

static const char *const role_names[NR_ROLES] = { "anchor", "journal", "witness", "ring",
						  "tally",  "descs",   "notes",	  "packet" };

static struct core core;
static const char *which = "all";

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static void list_page(struct page *page, char **args)
{
	printf("%#" PRIx64 " %s\n", page->address, role_names[page->role]);
}

static void zero_page(struct page *page, char **args)
{
	memset(page->bytes, 0, sizeof(page->bytes));
}

static void scramble_page(struct page *page, char **args)
{
	srandom(page->address / CORE_PAGE_SIZE);
	for (size_t i = 0; i < sizeof(page->bytes); i++)
		page->bytes[i] = random();
}

static void drop_page(struct page *page, char **args)
{
	core_drop(&core, page);
}

static void move_page(struct page *page, char **args)
{
	page->address += number(args[0]);
}

/* A shorter text is padded with zeros. */
static void replace_text(struct page *page, char **args)
{
	char *text = memmem(page->bytes, sizeof(page->bytes), args[0], strlen(args[0]));

	if (!text || page->role > ROLE_JOURNAL)
		return;
	memset(text, 0, strlen(args[0]));
	memcpy(text, args[1], strnlen(args[1], (char *)page->bytes + CORE_PAGE_SIZE - text));
	page_reseal(page);
}

static void set_word(struct page *page, char **args)
{
	const uint32_t word = number(args[1]);

	memcpy(page->bytes + MIN(number(args[0]), CORE_PAGE_SIZE - sizeof(word)), &word,
	       sizeof(word));
	page_reseal(page);
}

static void swap_block(struct page *page, char **args)
{
	page->block.magic = __builtin_bswap64(page->block.magic);
	page->block.version = __builtin_bswap32(page->block.version);
	page->block.self = __builtin_bswap64(page->block.self);
}

static void close_cycle(struct page *page, char **args)
{
	if (page->role != ROLE_JOURNAL || page->block.index || page->block.sibling[0])
		return;
	page->block.sibling[0] = page->address;
	page_reseal(page);
}

static void read_core(char **args)
{
	core_read(&core, args[0]);
}

static void select_pages(char **args)
{
	which = args[0];
}

static void set_release(char **args)
{
	snprintf(core.release, sizeof(core.release), "%s", args[0]);
}

static void write_core(char **args)
{
	const char *form = args[0];
	FILE *to = fopen(args[1], "w"), *proper = strstr(form, "flat") ? tmpfile() : to;

	if (!to || !proper)
		err(1, "cannot create %s", args[1]);
	if (strstr(form, "kdump"))
		core_write_kdump(&core, proper);
	else if (!strcmp(form, "raw"))
		core_write_raw(&core, proper);
	else
		core_write_elf(&core, proper,
			       (strcmp(form, "xnum") ? 0 : ELF_XNUM) |
				       (strcmp(form, "bad-text") ? 0 : ELF_BAD_TEXT));
	if (proper != to)
		flatten(proper, to);
	if (fclose(to))
		err(1, "cannot write %s", args[1]);
}

static const struct step {
	const char *name;
	int nr_args;
	void (*on_page)(struct page *page, char **args);
	void (*on_core)(char **args);
} steps[] = {
	{ "read", 1, NULL, read_core },
	{ "list", 0, list_page },
	{ "only", 1, NULL, select_pages },
	{ "zero", 0, zero_page },
	{ "scramble", 0, scramble_page },
	{ "drop", 0, drop_page },
	{ "move", 1, move_page },
	{ "replace", 2, replace_text },
	{ "set", 2, set_word },
	{ "swap", 0, swap_block },
	{ "cycle", 0, close_cycle },
	{ "release", 1, NULL, set_release },
	{ "write", 2, NULL, write_core },
	{},
};

static void take_step(const struct step *step, char **args)
{
	if (step->on_core)
		return step->on_core(args);
	for (uint32_t i = core.nr_pages; i--;) {
		struct page *page = &core.pages[i];

		if (!strcmp(which, "all") || !strcmp(which, role_names[page->role]) ||
		    number(which) == page->address)
			step->on_page(page, args);
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc;) {
		const struct step *step = steps;

		while (step->name && strcmp(step->name, argv[i]))
			step++;
		if (!step->name || i + step->nr_args >= argc)
			errx(2, "cannot '%s'", argv[i]);
		take_step(step, &argv[i + 1]);
		i += 1 + step->nr_args;
	}
	return 0;
}
