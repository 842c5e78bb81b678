/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A64 as text, by the best library that is installed. The first call loads it. */
#ifndef KTAPE_ANALYSIS_DISASSEMBLER_H
#define KTAPE_ANALYSIS_DISASSEMBLER_H

#include <stdbool.h>
#include <stdint.h>

struct disassembly {
	bool is_known; /* or the mnemonic is ".inst", and the operands give the opcode and its class */
	char mnemonic[32];
	char operands[160]; /* without the address that op_target() gives, which comes last */
};

void disassemble(uint32_t opcode, struct disassembly *text);

#endif /* KTAPE_ANALYSIS_DISASSEMBLER_H */
