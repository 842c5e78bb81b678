/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of an instruction when it is translated. */
#ifndef KTAPE_QEMU_INSTRUCTION_H
#define KTAPE_QEMU_INSTRUCTION_H

#include <stdint.h>

#include <ktape/xtrace.h>

#include "arm64/decode.h"

#define GUEST_PAGE_SIZE 4096U /* the smallest */

enum level {
	LEVEL_USER,
	LEVEL_KERNEL,
	LEVEL_FOREIGN, /* AArch32, EL2 or EL3, which the format has no place for */
};

/* How the bytes that it moves are cut into items. */
enum cut {
	CUT_ROW, /* @count pieces in a row */
	CUT_ELEMENTS, /* any number, each with its own address */
	CUT_WHOLE, /* by the bits of their total */
	CUT_UNWATCHED, /* from the registers: QEMU would do less if it were asked to report */
};

/* It fits the pointer that QEMU gives a callback, and so takes no memory. */
union instruction {
	struct {
		uint32_t opcode;
		uint32_t place : 10; /* in its page, in instructions */
		uint32_t is_first : 1; /* of its block */
		uint32_t is_turning_point : 1; /* a hint, a change of task, or an SVC */
		enum level level : 2;
		enum a64_kind kind : 5;
		enum cut cut : 2;
		uint32_t scale : 4; /* of an item's bytes */
		uint32_t count : 3;
	};
	void *pointer;
};

_Static_assert(sizeof(union instruction) == sizeof(void *), "the plugin needs a 64-bit host");

/* Of the code that the current CPU is about to run at @address. */
enum level instruction_level(uint64_t address);
union instruction instruction_classify(uint32_t opcode, uint64_t address, enum level level);

static inline bool is_hint(union instruction insn)
{
	return insn.is_turning_point &&
	       (insn.opcode == KTAPE_HINT_9 || insn.opcode == KTAPE_HINT_13);
}

static inline bool is_branch(union instruction insn)
{
	return insn.kind == A64_BRANCH || insn.kind == A64_BRANCH_REGISTER || insn.kind == A64_SVC;
}

static inline bool is_access(union instruction insn)
{
	return insn.kind >= A64_LOAD || insn.kind == A64_SCALABLE;
}

#endif /* KTAPE_QEMU_INSTRUCTION_H */
