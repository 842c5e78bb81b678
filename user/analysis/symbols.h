/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for a trace's code, from its list of mappings and the files that those name. */
#ifndef KTAPE_ANALYSIS_SYMBOLS_H
#define KTAPE_ANALYSIS_SYMBOLS_H

#include "read/xtrace_files.h"

/* The strings are escaped, and last as long as the symbols. */
struct place {
	const char *path; /* NULL if no mapping has the address */
	const char *file; /* its last component */
	uint64_t file_offset;
	const char *function; /* NULL if unknown; FILE@0xSTART if it has no symbol */
	uint64_t function_offset;
	bool is_named; /* @function is a symbol */
};

/* @sysroot goes before every path. */
struct symbols *symbols_open(struct xtrace_trace *trace, const char *sysroot);
/* Says so if files were missing, or were not those that ran. */
void symbols_close(struct symbols *symbols);
struct place symbols_find(struct symbols *symbols, uint32_t pid, uint64_t pc, uint32_t opcode);
/* For an address that the instruction which was found last refers to. */
struct place symbols_find_target(struct symbols *symbols, uint64_t address);
/* Such as "main+0x10" or "gzip+0x3a40", or "". The caller frees it. */
char *place_text(const struct place *place);

#endif /* KTAPE_ANALYSIS_SYMBOLS_H */
