/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The code and the functions of an aarch64 ELF file, by their offsets in it. */
#ifndef KTAPE_ANALYSIS_ELF_FILE_H
#define KTAPE_ANALYSIS_ELF_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_function {
	uint64_t offset;
	uint64_t size; /* 0 if it lasts until the next */
	const char *name; /* any bytes; NULL if only the unwind tables know it */
	bool is_plt;
	uint8_t rank; /* among those at one offset, the highest gives the name */
};

/* Returns NULL if there is no such file, or if it is something else. */
struct elf_file *elf_file_open(const char *path);
void elf_file_close(struct elf_file *file);
bool elf_file_has_opcode(const struct elf_file *file, uint64_t offset, uint32_t opcode);
const struct elf_function *elf_file_find(const struct elf_file *file, uint64_t offset);

#endif /* KTAPE_ANALYSIS_ELF_FILE_H */
