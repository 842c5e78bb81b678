// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * llvm-xray takes names only from an instrumented program's symbols. This is one with no code:
 * each function has an address, a symbol there, and an entry in the instrumentation map.
 */
#include <elf.h>
#include <endian.h>
#include <string.h>

#include "daemon/xray_map.h"

#define BASE 0x1000
#define FUNCTION_SIZE 16

enum {
	SECTION_TEXT = 1,
	SECTION_MAP,
	SECTION_SYMBOLS,
	SECTION_NAMES,
	NR_SECTIONS
};

/* The addresses are absolute in version 0. */
struct map_entry {
	uint64_t site;
	uint64_t function;
	uint8_t kind;
	uint8_t is_always_instrumented;
	uint8_t version;
	uint8_t padding[13];
};

/* The names' section begins with the sections' own. */
static const char section_names[] = "\0.text\0xray_instr_map\0.symtab\0.strtab";

static uint64_t address_of(uint32_t index)
{
	return BASE + (uint64_t)index * FUNCTION_SIZE;
}

static void write_headers(FILE *to, uint64_t count, uint64_t names_size)
{
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     htole16(1) == 1 ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT },
		.e_type = ET_EXEC,
		/* It need not be the trace's, and few others are accepted. */
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = NR_SECTIONS,
		.e_shstrndx = SECTION_NAMES,
	};
	Elf64_Shdr sections[NR_SECTIONS] = {
		[SECTION_TEXT] = { .sh_type = SHT_NOBITS,
				   .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
				   .sh_addr = BASE,
				   .sh_size = count * FUNCTION_SIZE },
		[SECTION_MAP] = { .sh_type = SHT_PROGBITS,
				  .sh_size = count * sizeof(struct map_entry) },
		[SECTION_SYMBOLS] = { .sh_type = SHT_SYMTAB,
				      .sh_size = (count + 1) * sizeof(Elf64_Sym),
				      .sh_link = SECTION_NAMES,
				      .sh_info = 1,
				      .sh_entsize = sizeof(Elf64_Sym) },
		[SECTION_NAMES] = { .sh_type = SHT_STRTAB, .sh_size = names_size },
	};
	uint64_t offset = sizeof(header) + sizeof(sections);
	uint32_t name = 1;

	for (int i = SECTION_TEXT; i < NR_SECTIONS; i++) {
		sections[i].sh_name = name;
		sections[i].sh_offset = offset;
		name += strlen(section_names + name) + 1;
		offset += i == SECTION_TEXT ? 0 : sections[i].sh_size;
	}
	fwrite(&header, sizeof(header), 1, to);
	fwrite(sections, sizeof(sections), 1, to);
}

int xray_map_write(const struct output *output, const char *const *names, uint32_t count)
{
	uint64_t names_size = sizeof(section_names);
	Elf64_Sym symbol = {};
	struct output_text text;
	FILE *to = output_text_begin(&text);

	if (!to)
		return -1;
	for (uint32_t i = 0; i < count; i++)
		names_size += strlen(names[i]) + 1;
	write_headers(to, count, names_size);
	for (uint32_t i = 0; i < count; i++) {
		const struct map_entry entry = { address_of(i), address_of(i),
						 .is_always_instrumented = true };

		fwrite(&entry, sizeof(entry), 1, to);
	}

	fwrite(&symbol, sizeof(symbol), 1, to);
	symbol = (Elf64_Sym){ .st_name = sizeof(section_names),
			      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			      .st_shndx = SECTION_TEXT,
			      .st_size = FUNCTION_SIZE };
	for (uint32_t i = 0; i < count; i++) {
		symbol.st_value = address_of(i);
		fwrite(&symbol, sizeof(symbol), 1, to);
		symbol.st_name += strlen(names[i]) + 1;
	}
	fwrite(section_names, sizeof(section_names), 1, to);
	for (uint32_t i = 0; i < count; i++)
		fwrite(names[i], strlen(names[i]) + 1, 1, to);
	return output_text_save(&text, output, "", XRAY_MAP);
}
