// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A BRK over data would change what the program computes, so a word with a
 * hint's value counts only if there is evidence that it runs. It must lie in an
 * executable section and not be the target of a literal load. Then one of these
 * must hold:
 *
 *  - the mapping symbols ($x and $d) call it code;
 *  - there are none, and the unwind table puts it inside a function;
 *  - execution falls into it from such code, from the target of a branch, from
 *    the start of a function, or from a call or a prologue.
 *
 * Code is read in pieces, so memory does not grow with the file.
 */
#include <endian.h>
#include <errno.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <ktape/uapi.h>
#include <ktape/xtrace.h>

#include "lib/hints.h"

#define WORD sizeof(uint32_t)
#define PIECE_SIZE (48U << 10) /* a multiple of the size of a word and of a symbol */
#define IS(word, mask, value) (((word) & (mask)) == (value))
#define SIGNED_FIELD(word, high, low) \
	((int64_t)((int32_t)((word) << (31 - (high))) >> (31 - (high) + (low))))

/* A stretch of the file, and the address that the file gives it. */
struct extent {
	uint64_t offset;
	uint64_t address;
	uint64_t size;
};

struct candidate {
	uint64_t address;
	uint64_t offset;
	uint64_t run; /* execution anywhere from here on falls through to it */
	uint64_t mark; /* the last mapping symbol at or before it */
	bool has_mark;
	bool is_marked_code;
	bool is_literal;
	bool is_reached;
	bool is_unwound;
};

struct scan {
	int fd;
	Elf *elf;
	struct candidate *candidates; /* of one extent, by address */
	size_t count;
	size_t capacity;
	struct extent code;
	uint64_t run;
	bool is_run_live;
	int error;
};

typedef void (*visit_fn)(struct scan *scan, uint32_t word, uint64_t address);

static bool read_at(struct scan *scan, void *to, size_t size, uint64_t offset)
{
	const ssize_t got = pread(scan->fd, to, size, (off_t)offset);

	if (got != (ssize_t)size)
		scan->error = got < 0 ? -errno : -ENOEXEC;
	return !scan->error;
}

static void visit_words(struct scan *scan, visit_fn visit)
{
	const uint64_t size = scan->code.size / WORD * WORD;
	uint32_t words[PIECE_SIZE / WORD];

	for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
		const size_t piece = MIN(size - done, PIECE_SIZE);

		if (!read_at(scan, words, piece, scan->code.offset + done))
			return;
		for (size_t i = 0; i < piece / WORD; i++)
			visit(scan, le32toh(words[i]), scan->code.address + done + i * WORD);
	}
}

/* The first candidate at or after @address, or the end of the array. */
static struct candidate *candidate_from(const struct scan *scan, uint64_t address)
{
	size_t low = 0, high = scan->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (scan->candidates[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return scan->candidates + low;
}

static const struct candidate *end_of(const struct scan *scan)
{
	return scan->candidates + scan->count;
}

/* B, BR, RET and their kin, BRK, and what is not an instruction at all. */
static bool ends_run(uint32_t word)
{
	return IS(word, 0xfc000000, 0x14000000) || IS(word, 0xfe200000, 0xd6000000) ||
	       IS(word, 0xffe0001f, 0xd4200000) || IS(word, 0x9e000000, 0) ||
	       IS(word, 0x1a000000, 0x02000000);
}

/* BLR, STP of the frame record, SUB from the stack pointer, PACIASP and BTI. */
static bool is_surely_code(uint32_t word)
{
	return IS(word, 0xfffffc1f, 0xd63f0000) || IS(word, 0xfe407fff, 0xa8007bfd) ||
	       IS(word, 0xff8003ff, 0xd10003ff) || word == 0xd503233f ||
	       IS(word, 0xffffff3f, 0xd503241f);
}

static bool is_call_within(const struct scan *scan, uint32_t word, uint64_t address)
{
	/* The PLT and .init lie just outside. */
	const uint64_t margin = 1 << 20;

	return IS(word, 0xfc000000, 0x94000000) &&
	       address + SIGNED_FIELD(word, 25, 0) * WORD - scan->code.address + margin <
		       scan->code.size + margin;
}

static void add_candidate(struct scan *scan, uint64_t address)
{
	if (scan->count == scan->capacity) {
		const size_t capacity = 2 * scan->capacity + 16;
		struct candidate *more = reallocarray(scan->candidates, capacity, sizeof(*more));

		if (!more) {
			scan->error = -ENOMEM;
			return;
		}
		scan->candidates = more;
		scan->capacity = capacity;
	}
	scan->candidates[scan->count++] = (struct candidate){
		.address = address,
		.offset = address - scan->code.address + scan->code.offset,
		.run = scan->run,
		.is_reached = scan->is_run_live,
	};
}

static void find_candidates(struct scan *scan, uint32_t word, uint64_t address)
{
	if (word == KTAPE_HINT_9 || word == KTAPE_HINT_13) {
		add_candidate(scan, address);
	} else if (ends_run(word)) {
		scan->run = address + WORD;
		scan->is_run_live = false;
	} else if (is_surely_code(word) || is_call_within(scan, word, address)) {
		scan->is_run_live = true;
	}
}

/* The rest of the run follows in is_code(). */
static void note_entry(const struct scan *scan, uint64_t address)
{
	struct candidate *candidate = candidate_from(scan, address);

	if (candidate < end_of(scan) && candidate->run <= address)
		candidate->is_reached = true;
}

static void note_literal(const struct scan *scan, uint64_t address, uint64_t size)
{
	struct candidate *candidate = candidate_from(scan, address);

	for (; candidate < end_of(scan) && candidate->address - address < size; candidate++)
		candidate->is_literal = true;
}

static void follow_references(struct scan *scan, uint32_t word, uint64_t address)
{
	const uint32_t opc = word >> 30;

	if (IS(word, 0x7c000000, 0x14000000)) /* B, BL */
		note_entry(scan, address + SIGNED_FIELD(word, 25, 0) * WORD);
	else if (IS(word, 0x7e000000, 0x34000000) ||
		 IS(word, 0xff000000, 0x54000000)) /* CBZ, B.cond */
		note_entry(scan, address + SIGNED_FIELD(word, 23, 5) * WORD);
	else if (IS(word, 0x7e000000, 0x36000000)) /* TBZ */
		note_entry(scan, address + SIGNED_FIELD(word, 18, 5) * WORD);
	else if (IS(word, 0x3b000000, 0x18000000) && opc != 3) /* LDR (literal) */
		note_literal(scan, address + SIGNED_FIELD(word, 23, 5) * WORD,
			     WORD << (word & 1 << 26 ? opc : opc & 1));
}

static void note_mark(const struct scan *scan, uint64_t address, bool is_code)
{
	struct candidate *candidate = candidate_from(scan, address);

	if (is_code)
		note_entry(scan, address);
	if (candidate == end_of(scan) || (candidate->has_mark && candidate->mark > address))
		return;
	candidate->mark = address;
	candidate->has_mark = true;
	candidate->is_marked_code = is_code;
}

static void note_symbol(struct scan *scan, const Elf64_Sym *symbol, uint64_t names)
{
	const uint64_t address = le64toh(symbol->st_value);
	char name[3];

	if (address - scan->code.address >= scan->code.size)
		return;
	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
		note_entry(scan, address);
	else if (symbol->st_info == GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) &&
		 read_at(scan, name, sizeof(name), names + le32toh(symbol->st_name)) &&
		 name[0] == '$' && (name[1] == 'x' || name[1] == 'd') &&
		 (!name[2] || name[2] == '.'))
		note_mark(scan, address, name[1] == 'x');
}

static void read_symbols(struct scan *scan, const GElf_Shdr *table)
{
	Elf64_Sym symbols[PIECE_SIZE / sizeof(Elf64_Sym)];
	GElf_Shdr names;

	if (!gelf_getshdr(elf_getscn(scan->elf, table->sh_link), &names))
		return;
	for (uint64_t done = 0; done < table->sh_size; done += PIECE_SIZE) {
		const size_t piece = MIN(table->sh_size - done, PIECE_SIZE);

		if (!read_at(scan, symbols, piece, table->sh_offset + done))
			return;
		for (size_t i = 0; i < piece / sizeof(symbols[0]); i++)
			note_symbol(scan, &symbols[i], names.sh_offset);
	}
}

/* aarch64 toolchains give each function's start as 32 bits relative to the field. */
static void read_unwind_table(struct scan *scan, const GElf_Shdr *table)
{
	struct {
		uint32_t length, cie, start, size;
	} entry;

	for (uint64_t at = 0; at + sizeof(entry) <= table->sh_size;
	     at += WORD + le32toh(entry.length)) {
		struct candidate *candidate;
		uint64_t start;

		if (!read_at(scan, &entry, sizeof(entry), table->sh_offset + at) || !entry.length)
			return;
		if (!entry.cie)
			continue;
		start = table->sh_addr + at + 2 * WORD + (int32_t)le32toh(entry.start);
		for (candidate = candidate_from(scan, start);
		     candidate < end_of(scan) && candidate->address - start < le32toh(entry.size);
		     candidate++)
			candidate->is_unwound = true;
	}
}

static void read_tables(struct scan *scan)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(scan->elf, &names);
	while ((section = elf_nextscn(scan->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(scan->elf, names, header.sh_name);

		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(scan, &header);
		else if (header.sh_type != SHT_NOBITS && name && !strcmp(name, ".eh_frame"))
			read_unwind_table(scan, &header);
	}
}

/* Each fact was noted on the first candidate that it applies to, and carries on from there. */
static bool is_code(struct candidate *candidate, const struct candidate *previous)
{
	if (previous && !candidate->has_mark) {
		candidate->has_mark = previous->has_mark;
		candidate->is_marked_code = previous->is_marked_code;
	}
	if (previous && previous->run == candidate->run && !previous->is_literal)
		candidate->is_reached |= previous->is_reached;
	if (candidate->has_mark && candidate->is_marked_code)
		return true;
	return !candidate->is_literal &&
	       (candidate->is_reached || (candidate->is_unwound && !candidate->has_mark));
}

static void keep_code(struct scan *scan, struct ktape_hint_sites *sites)
{
	uint64_t *offsets =
		reallocarray(sites->offsets, sites->count + scan->count, sizeof(*offsets));

	if (offsets)
		sites->offsets = offsets;
	if (!offsets || sites->count + scan->count > KTAPE_MAX_SITES) {
		scan->error = offsets ? -E2BIG : -ENOMEM;
		return;
	}
	for (size_t i = 0; i < scan->count; i++) {
		if (is_code(&scan->candidates[i], i ? &scan->candidates[i - 1] : NULL))
			offsets[sites->count++] = scan->candidates[i].offset;
		else
			sites->nr_lookalikes++;
	}
}

static void scan_extent(struct scan *scan, struct extent code, uint64_t entry,
			struct ktape_hint_sites *sites)
{
	if (code.offset % WORD)
		return;
	scan->code = code;
	scan->count = 0;
	scan->run = code.address;
	scan->is_run_live = false;
	visit_words(scan, find_candidates);
	if (!scan->count)
		return;
	note_entry(scan, entry);
	visit_words(scan, follow_references);
	read_tables(scan);
	if (!scan->error)
		keep_code(scan, sites);
}

static void scan_file(struct scan *scan, uint64_t entry, struct ktape_hint_sites *sites)
{
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	while ((section = elf_nextscn(scan->elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			scan_extent(
				scan,
				(struct extent){ header.sh_offset, header.sh_addr, header.sh_size },
				entry, sites);
	}
	if (scan->code.size)
		return;
	for (int i = 0; gelf_getphdr(scan->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			scan_extent(scan,
				    (struct extent){ segment.p_offset, segment.p_vaddr,
						     segment.p_filesz },
				    entry, sites);
	}
}

/* Returns 0 or a negative errno. A file that is not little-endian aarch64 ELF has no sites. */
int ktape_find_hints(int fd, struct ktape_hint_sites *sites)
{
	struct scan scan = { .fd = fd };
	GElf_Ehdr header;

	*sites = (struct ktape_hint_sites){};
	elf_version(EV_CURRENT);
	scan.elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!scan.elf)
		return -EIO;
	if (gelf_getehdr(scan.elf, &header) && header.e_machine == EM_AARCH64 &&
	    header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB)
		scan_file(&scan, header.e_entry, sites);
	elf_end(scan.elf);
	free(scan.candidates);
	return scan.error;
}
