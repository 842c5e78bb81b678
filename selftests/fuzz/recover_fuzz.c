// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: recover_fuzz FIRST COUNT DUMP...
 *
 * Runs "ktape recover" in this process on COUNT spoilt copies of the dumps, in the
 * current directory. A case depends only on its number, so "recover_fuzz N 1 DUMP..."
 * repeats one. The file "log" starts with the latest number, and "dump" is its input.
 */
#include <err.h>
#include <ftw.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "fuzz/core.h"

#define MAX_DUMPS 4
#define PATIENCE_S 20
#define NR_STATUSES 4

static struct core originals[MAX_DUMPS], core;

static uint64_t below(uint64_t limit)
{
	return (((uint64_t)random() << 31) | random()) % MAX(limit, 1);
}

static uint64_t odd_value(uint64_t old)
{
	switch (below(8)) {
	case 0:
		return below(17);
	case 1:
		return -below(3);
	case 2:
		return (1ULL << below(64)) - below(2);
	case 3:
		return old + below(33) - 16;
	case 4:
		return below(2) ? old << 1 : old >> 1;
	case 5:
		return core.pages[below(core.nr_pages)].address;
	case 6:
		return below(UINT64_MAX) << below(3);
	default:
		return old ^ 1ULL << below(64);
	}
}

/* Changes one number among the @size bytes. */
static void spoil_number(uint8_t *bytes, size_t size, bool is_aligned)
{
	const size_t width = 1 << below(4);
	uint64_t value = 0;

	if (size < width)
		return;
	bytes += below(size - width + 1) & (is_aligned ? -width : -1);
	memcpy(&value, bytes, width);
	value = odd_value(value);
	memcpy(bytes, &value, width);
}

/* For metadata, where a number among the letters would end the parse at once. */
static void spoil_text(uint8_t *bytes, size_t size)
{
	static const char letters[] = "0123456789{}[];=:\" _\n";
	const size_t length = below(MIN(size, 40));
	uint8_t *to = bytes + below(size - length);

	if (below(2)) {
		memmove(to, bytes + below(size - length), length);
		return;
	}
	while (to < bytes + size - 1 && (*to < '0' || *to > '9'))
		to++;
	*to = letters[below(sizeof(letters))];
}

/* Most of a journal is text, and the records that matter have zeros in them. */
static void spoil_records(uint8_t *bytes, size_t size)
{
	const size_t from = below(size), reach = below(2) ? 12 : 128;
	uint8_t *zero = memchr(bytes + from, 0, size - from) ?: bytes;
	uint8_t *start = zero - MIN(zero - bytes, 4);

	spoil_number(start, MIN(bytes + size - start, reach), false);
}

/* Both copies change alike, or the good one would stand in. */
static void spoil_block(struct page *page)
{
	const struct ktape_dump_block before = page->block;
	const size_t size = page->end - sizeof(before);
	uint8_t *bytes = page->bytes + sizeof(before);

	if (!below(5))
		spoil_number(page->bytes, sizeof(before), true);
	else if (below(3))
		spoil_records(bytes, size);
	else
		spoil_text(bytes, size);
	for (struct page *twin = core.pages; twin < core.pages + core.nr_pages; twin++) {
		if (twin != page && twin->role == page->role &&
		    twin->block.journal == before.journal && twin->block.index == before.index) {
			memcpy(twin->bytes, page->bytes, sizeof(twin->bytes));
			twin->block.self = twin->address;
			page_reseal(twin);
		}
	}
	page_reseal(page);
}

/* A claim is worth something only if it is near the head. */
static void spoil_ring(struct page *page)
{
	uint64_t *words = (uint64_t *)(page->bytes + page->start);
	const size_t count = sizeof(struct ktape_dump_ring) / sizeof(*words) - 1;

	for (int n = below(6); n >= 0; n--) {
		words[below(3) ? below(count) : below(2)] =
			(words[0] - below(2 * CORE_PAGE_SIZE) -
			 (below(4) << KTAPE_HEAD_EVENTS_SHIFT)) ^
			below(8) << KTAPE_HEAD_SLOT_SHIFT;
	}
}

static void spoil_page(void)
{
	const enum role role = below(2) ? ROLE_JOURNAL : below(NR_ROLES);
	struct page *page = core.pages;
	size_t end;

	for (int tries = 0; tries < 1000 && (!tries || page->role != role); tries++)
		page = &core.pages[below(core.nr_pages)];
	for (end = page->end; end > page->start + 16 && !page->bytes[end - 16];)
		end--;

	if (!below(12))
		core_drop(&core, page);
	else if (page->role <= ROLE_JOURNAL)
		spoil_block(page);
	else if (page->role == ROLE_RING && below(2))
		spoil_ring(page);
	else
		spoil_number(page->bytes + page->start, end - page->start,
			     page->role != ROLE_PACKET);
}

/* The fields that matter are near the start, or near the end. */
static void spoil_headers(FILE *file, long size)
{
	const long places[] = { 0, 400, CORE_PAGE_SIZE, below(size), size - 64 - below(2000) };
	const long offset = labs(places[below(5)] + (long)below(3) * 64) & -8;
	uint8_t bytes[64] = {};

	if (fflush(file) || pread(fileno(file), bytes, sizeof(bytes), offset) < 0)
		err(1, "cannot read the dump");
	spoil_number(bytes, sizeof(bytes), true);
	if (pwrite(fileno(file), bytes, sizeof(bytes), offset) < 0)
		err(1, "cannot write the dump");
}

static void spoil_file(FILE *file, long size)
{
	for (int n = below(3); n >= 0; n--)
		spoil_headers(file, size);
	if (!below(4) && (fseek(file, 0, SEEK_END) || ftruncate(fileno(file), below(ftell(file)))))
		err(1, "cannot cut the dump");
}

/* Raw images are rare, because they are as large as the machine's memory. */
static void write_dump(void)
{
	const bool is_flat = !below(10), spoils_file = !below(4);
	FILE *to = fopen("dump", "w+"), *proper = is_flat ? tmpfile() : to;
	long size;

	if (!to || !proper)
		err(1, "cannot create the dump");
	if (!is_flat && !below(200))
		size = core_write_raw(&core, proper);
	else if (!below(spoils_file ? 2 : 20))
		size = core_write_kdump(&core, proper);
	else
		size = core_write_elf(&core, proper, below(4));
	if (spoils_file)
		spoil_file(proper, size);
	if (is_flat) {
		flatten(proper, to);
		fclose(proper);
		if (below(2))
			spoil_file(to, 2 * CORE_PAGE_SIZE);
	}
	fclose(to);
}

static int remove_file(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

static int run(char *first, char *second, char *last)
{
	char **argv = (char *[]){ "recover", "dump", first, second, last, NULL };
	int status;

	optind = 0;
	status = cmd_recover(last ? 5 : 4, argv);
	if (status != 0 && status != 1 && status != 3)
		errx(1, "the exit status is %d", status);
	return status;
}

/* With its traces gone, the folder around DIR must be empty. */
static int run_case(unsigned long number, int nr_dumps)
{
	const struct core *original;
	int status;

	if (!freopen("log", "w", stdout) || dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		err(1, "cannot create the log");
	fprintf(stderr, "case %lu\n", number);
	srandom(number);
	original = &originals[below(nr_dumps)];
	memcpy(&core, original, (char *)&original->pages[original->nr_pages] - (char *)original);
	for (int n = below(4); n >= 0; n--)
		spoil_page();
	write_dump();

	alarm(PATIENCE_S);
	if (!below(4))
		run("--list", below(2) ? "--json" : "--stale", NULL);
	if (mkdir("around", 0700))
		err(1, "cannot create a folder");
	status = run("-o", "around/traces", below(4) ? NULL : "--stale");
	nftw("around/traces", remove_file, 8, FTW_DEPTH | FTW_PHYS);
	if (rmdir("around"))
		err(1, "something was written outside the directory");
	return status;
}

int main(int argc, char **argv)
{
	const int nr_dumps = argc - 3, out = dup(STDOUT_FILENO);
	unsigned long counts[NR_STATUSES] = {}, first, count;

	if (nr_dumps < 1 || nr_dumps > MAX_DUMPS)
		errx(2, "usage: recover_fuzz FIRST COUNT DUMP...");
	first = strtoul(argv[1], NULL, 0);
	count = strtoul(argv[2], NULL, 0);
	for (int i = 0; i < nr_dumps; i++)
		core_read(&originals[i], argv[3 + i]);
	for (unsigned long number = first; number < first + count; number++)
		counts[run_case(number, nr_dumps)]++;
	dprintf(out, "%lu whole, %lu damaged, %lu refused\n", counts[0], counts[3], counts[1]);
	return 0;
}
