// SPDX-License-Identifier: GPL-2.0-or-later
#include <endian.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "analysis/elf_file.h"
#include "base/alloc.h"
#include "read/xtrace_files.h"

#define MAX_SEGMENTS 16
#define PLT_HEADER_SIZE 32
#define PLT_TLSDESC_SIZE 32
/* Version 1, a pointer and a count of four bytes, and a table of offsets from the header. */
#define UNWIND_HEADER "\x01\x1b\x03\x3b"
#define UNWIND_HEADER_SIZE 12

struct elf_file {
	Elf *elf;
	const char *bytes;
	size_t size;
	GElf_Phdr code[MAX_SEGMENTS];
	unsigned int nr_segments;
	struct elf_function *functions; /* by offset, with one for each */
	size_t nr_functions;
};

static void add_function(struct elf_file *file, uint64_t address, struct elf_function function)
{
	for (unsigned int i = 0; i < file->nr_segments; i++) {
		const GElf_Phdr *code = &file->code[i];

		if (address - code->p_vaddr >= code->p_filesz)
			continue;
		function.offset = address - code->p_vaddr + code->p_offset;
		file->functions = grow(file->functions, file->nr_functions, sizeof(function));
		file->functions[file->nr_functions++] = function;
		return;
	}
}

/* Of __libc_malloc and malloc, or of a local alias and a global name, the second. */
static uint8_t rank_of(const GElf_Sym *symbol, const char *name)
{
	return 1 + 8 * (GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE) +
	       2 * (3 - MIN(strspn(name, "_"), 3)) + (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL);
}

static void add_symbols(struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header->sh_link, symbol.st_name);
		const int type = GELF_ST_TYPE(symbol.st_info);

		if (!name || !*name || *name == '$' || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_shndx == SHN_ABS ||
		    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
			continue;
		/* A label would split the function that it is in. */
		if (type == STT_NOTYPE && GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
			continue;
		add_function(file, symbol.st_value,
			     (struct elf_function){ .size = symbol.st_size,
						    .name = name,
						    .rank = rank_of(&symbol, name) });
	}
}

/* The entries are in the order of their relocations. BTI and PAC make them longer. */
static void add_plt(struct elf_file *file, const GElf_Shdr *plt, Elf_Scn *relocations)
{
	Elf_Data *data = elf_getdata(relocations, NULL), *symbols;
	uint64_t size = plt->sh_size - PLT_HEADER_SIZE;
	GElf_Shdr header;
	Elf_Scn *table;
	GElf_Rela rela;
	int count = 0;

	if (!data || !gelf_getshdr(relocations, &header))
		return;
	table = elf_getscn(file->elf, header.sh_link);
	symbols = elf_getdata(table, NULL);
	if (!symbols || !gelf_getshdr(table, &header))
		return;
	while (count < INT_MAX && gelf_getrela(data, count, &rela) &&
	       GELF_R_TYPE(rela.r_info) != R_AARCH64_TLSDESC)
		count++;
	if (gelf_getrela(data, count, &rela))
		size -= PLT_TLSDESC_SIZE;
	size = count && size / count >= 24 ? 24 : 16;
	for (int i = 0; i < count && gelf_getrela(data, i, &rela); i++) {
		struct elf_function entry = { .size = size, .is_plt = true, .rank = 1 };
		GElf_Sym symbol;

		if (gelf_getsym(symbols, GELF_R_SYM(rela.r_info), &symbol) && symbol.st_name)
			entry.name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		add_function(file, plt->sh_addr + PLT_HEADER_SIZE + i * size, entry);
	}
}

static void read_sections(struct elf_file *file)
{
	Elf_Scn *section = NULL, *relocations = NULL;
	GElf_Shdr header, plt = {};
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return;
	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(file->elf, names, header.sh_name) ?: "";

		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_symbols(file, section, &header);
		else if (!strcmp(name, ".plt"))
			plt = header;
		else if (!strcmp(name, ".rela.plt"))
			relocations = section;
	}
	if (relocations && plt.sh_size > PLT_HEADER_SIZE)
		add_plt(file, &plt, relocations);
}

static bool get_word(const struct elf_file *file, uint64_t offset, uint32_t *word)
{
	if (offset >= file->size || file->size - offset < sizeof(*word))
		return false;
	memcpy(word, file->bytes + offset, sizeof(*word));
	*word = le32toh(*word);
	return true;
}

/* A stripped file still tells where its functions begin. */
static void add_unwind_entries(struct elf_file *file, const GElf_Phdr *segment)
{
	const uint64_t table = segment->p_offset + UNWIND_HEADER_SIZE;
	uint32_t count, start;

	if (segment->p_offset > file->size || !get_word(file, table - sizeof(count), &count) ||
	    memcmp(file->bytes + segment->p_offset, UNWIND_HEADER, strlen(UNWIND_HEADER)))
		return;
	for (uint64_t i = 0; i < count && get_word(file, table + i * 8, &start); i++)
		add_function(file, segment->p_vaddr + (int32_t)start, (struct elf_function){});
}

static void read_segments(struct elf_file *file)
{
	GElf_Phdr segment, unwind = {};

	for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			unwind = segment;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    file->nr_segments < MAX_SEGMENTS)
			file->code[file->nr_segments++] = segment;
	}
	if (unwind.p_type)
		add_unwind_entries(file, &unwind);
}

static int compare_functions(const void *a, const void *b)
{
	const struct elf_function *first = a, *second = b;

	if (first->offset != second->offset)
		return first->offset < second->offset ? -1 : 1;
	if (first->rank != second->rank || !first->name || !second->name)
		return second->rank - first->rank;
	return strcmp(first->name, second->name);
}

static void sort_functions(struct elf_file *file)
{
	size_t count = 1;

	if (!file->nr_functions)
		return;
	qsort(file->functions, file->nr_functions, sizeof(*file->functions), compare_functions);
	for (size_t i = 1; i < file->nr_functions; i++) {
		const struct elf_function *last = &file->functions[count - 1];
		const uint64_t distance = file->functions[i].offset - last->offset;

		if (distance && (file->functions[i].name || distance >= last->size))
			file->functions[count++] = file->functions[i];
	}
	file->nr_functions = count;
}

struct elf_file *elf_file_open(const char *path)
{
	const int fd = open_regular(AT_FDCWD, path);
	struct elf_file *file;
	GElf_Ehdr header;

	if (fd < 0)
		return NULL;
	file = or_exit(calloc(1, sizeof(*file)));
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (gelf_getehdr(file->elf, &header) && header.e_machine == EM_AARCH64)
		file->bytes = elf_rawfile(file->elf, &file->size);
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(fd);
	if (!file->bytes) {
		elf_file_close(file);
		return NULL;
	}
	read_segments(file);
	read_sections(file);
	sort_functions(file);
	return file;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	free(file->functions);
	free(file);
}

bool elf_file_has_opcode(const struct elf_file *file, uint64_t offset, uint32_t opcode)
{
	uint32_t word;

	return get_word(file, offset, &word) && word == opcode;
}

const struct elf_function *elf_file_find(const struct elf_file *file, uint64_t offset)
{
	size_t low = 0, high = file->nr_functions;
	const struct elf_function *function;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (file->functions[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	function = &file->functions[low - 1];
	return !function->size || offset - function->offset < function->size ? function : NULL;
}
