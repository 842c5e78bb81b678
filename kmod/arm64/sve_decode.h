/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out which memory and which registers an SVE or SME load or store joins. */
#ifndef KTAPE_SVE_DECODE_H
#define KTAPE_SVE_DECODE_H

#include "arm64/decode.h"
#include "arm64/fields.h"

#define A64_MIN_VECTOR 16
#define A64_MAX_VECTOR 256
#define A64_ZT0_SIZE 64

/* In bytes. */
struct a64_lengths {
	u16 z; /* in the current mode */
	u16 za;
};

enum a64_sve_shape {
	A64_STRUCTURES, /* memory has one element of each register, then the next of each */
	A64_GROUP, /* memory has one register after another, and the predicate is a counter */
	A64_BROADCAST, /* one element of memory fills the active ones */
	A64_GATHER, /* or scatter: an element of Z@offsets adds to the address of each */
	A64_HORIZONTAL, /* a slice of the ZA tile @reg */
	A64_VERTICAL,

	/* These have no predicate, and move @nr_elements bytes. */
	A64_WHOLE_Z,
	A64_WHOLE_P,
	A64_WHOLE_ZA, /* the row @slice */
	A64_WHOLE_ZT0,
};

enum a64_sve_extend {
	A64_UXTW,
	A64_SXTW,
	A64_UXTX,
};

struct a64_sve_insn {
	u64 address;
	enum a64_sve_shape shape : 8;
	bool is_load;
	bool is_speculative; /* first-fault or non-fault: FFR says how far it got */
	u8 memory_scale; /* an element has 1 << this many bytes in memory, */
	u8 element_scale; /* and no fewer in a register */
	u16 nr_elements; /* in each register */
	u8 reg;
	u8 nr_regs;
	u8 reg_stride;
	u8 predicate;
	u8 slice;
	u8 offsets;
	enum a64_sve_extend extend : 8;
	u8 shift;
};

enum a64_kind a64_sve_decode(struct a64_sve_insn *insn, u32 opcode, const struct a64_regs *regs,
			     struct a64_lengths lengths);

/* Is it in a part of the encoding space that is set aside for SVE's and SME's accesses? */
static inline bool a64_is_sve_access(u32 opcode)
{
	return IS(opcode, 0x9e000000, 0x84000000) || IS(opcode, 0xfe000000, 0xe0000000) ||
	       IS(opcode, 0xfe800000, 0xa0000000);
}

#endif /* KTAPE_SVE_DECODE_H */
