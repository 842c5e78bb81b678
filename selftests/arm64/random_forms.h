/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The families of encodings that the module interprets. Their free bits include invalid values. */
#ifndef KTAPE_RANDOM_FORMS_H
#define KTAPE_RANDOM_FORMS_H

#include <signal.h>
#include <stdint.h>

#include "base/array.h"

/* What an instruction needs around it. */
enum setting {
	INTEGER,
	VECTOR,
	MEMORY, /* Rn is a pointer and Rm is small */
	BLOCK, /* Rt is a pointer */
	JUMP, /* Rn is the address after the next instruction */
};

static const struct form {
	const char *name;
	enum setting setting;
	uint32_t mask, value;
} forms[] = {
	{ "adr", INTEGER, 0x1f000000, 0x10000000 },
	{ "add-immediate", INTEGER, 0x1f800000, 0x11000000 },
	{ "logical-immediate", INTEGER, 0x1f800000, 0x12000000 },
	{ "move-wide", INTEGER, 0x1f800000, 0x12800000 },
	{ "bitfield-32", INTEGER, 0x9fe08000, 0x13000000 },
	{ "bitfield-64", INTEGER, 0x9fc00000, 0x93400000 },
	{ "extract-32", INTEGER, 0xffe08000, 0x13800000 },
	{ "extract-64", INTEGER, 0xffe00000, 0x93c00000 },
	{ "logical-shifted", INTEGER, 0x1f000000, 0x0a000000 },
	{ "add-shifted", INTEGER, 0x1f200000, 0x0b000000 },
	{ "add-extended", INTEGER, 0x1fe00000, 0x0b200000 },
	{ "with-carry", INTEGER, 0x1fe0fc00, 0x1a000000 },
	{ "compare-if", INTEGER, 0x3fe00410, 0x3a400000 },
	{ "select", INTEGER, 0x3fe00800, 0x1a800000 },
	{ "divide", INTEGER, 0x7fe0f800, 0x1ac00800 },
	{ "shift", INTEGER, 0x7fe0f000, 0x1ac02000 },
	{ "one-source", INTEGER, 0x7fffe000, 0x5ac00000 },
	{ "multiply", INTEGER, 0x7fe00000, 0x1b000000 },
	{ "multiply-long", INTEGER, 0xff600000, 0x9b200000 },
	{ "multiply-high", INTEGER, 0xff60fc00, 0x9b407c00 },

	{ "branch", INTEGER, 0x7fffffff, 0x14000002 },
	{ "branch-on-flags", INTEGER, 0xfffffff0, 0x54000040 },
	{ "branch-on-zero", INTEGER, 0x7effffe0, 0x34000040 },
	{ "branch-on-bit", INTEGER, 0x7e07ffe0, 0x36000040 },
	{ "branch-to-register", JUMP, 0xff9ffc1f, 0xd61f0000 },

	{ "unsigned-offset", MEMORY, 0x3f3f0000, 0x39000000 },
	{ "signed-offset", MEMORY, 0x3f200000, 0x38000000 },
	{ "register-offset", MEMORY, 0x3f204c00, 0x38204800 },
	{ "pair", MEMORY, 0x7e000000, 0x28000000 },
	{ "pair-signed", MEMORY, 0xfe400000, 0x68400000 },
	{ "literal", INTEGER, 0x3bfffc00, 0x18000000 },
	{ "ordered", MEMORY, 0x3fbffc00, 0x089ffc00 },
	{ "vector-unsigned-offset", MEMORY, 0x3f3f0000, 0x3d000000 },
	{ "vector-signed-offset", MEMORY, 0x3f200000, 0x3c000000 },
	{ "vector-register-offset", MEMORY, 0x3f204c00, 0x3c204800 },
	{ "vector-pair", MEMORY, 0x3e000000, 0x2c000000 },
	{ "list", MEMORY, 0xbfbf2000, 0x0c002000 },
	{ "list-indexed", MEMORY, 0xbfa02000, 0x0c802000 },

	{ "bitwise", VECTOR, 0x9f20fc00, 0x0e201c00 },
	{ "add-and-compare", VECTOR, 0x9f20f400, 0x0e208400 },
	{ "higher", VECTOR, 0xbf20f400, 0x2e203400 },
	{ "extremes", VECTOR, 0xbf20f400, 0x2e206400 },
	{ "pairwise-extremes", VECTOR, 0xbf20f400, 0x2e20a400 },
	{ "pairwise-add", VECTOR, 0xbf20fc00, 0x0e20bc00 },
	{ "compare-to-zero", VECTOR, 0xbf3ffc00, 0x0e209800 },
	{ "copy", VECTOR, 0xbfe0c400, 0x0e000400 },
	{ "insert", VECTOR, 0xffe08400, 0x6e000400 },
	{ "vector-immediate", VECTOR, 0x9ff80c00, 0x0f000400 },
	{ "narrow", VECTOR, 0xffc0fc00, 0x0f008400 },
	{ "vector-extract", VECTOR, 0xffe08400, 0x6e000000 },
	{ "move-32", VECTOR, 0xfffefc00, 0x1e260000 },
	{ "move-64", VECTOR, 0xfffefc00, 0x9e660000 },
	{ "move-upper", VECTOR, 0xfffefc00, 0x9eae0000 },

	{ "nop", INTEGER, 0xffffffff, 0xd503201f },
	{ "yield", INTEGER, 0xffffffff, 0xd503203f },
	{ "landing", INTEGER, 0xffffff3f, 0xd503241f },
	{ "sign", INTEGER, 0xffffff7f, 0xd503233f },
	{ "strip", INTEGER, 0xffffffff, 0xd50320ff },
	{ "barrier", INTEGER, 0xfffff0ff, 0xd50330bf },
	{ "isb", INTEGER, 0xffffffff, 0xd5033fdf },
	{ "thread-pointer", INTEGER, 0xffffffe0, 0xd53bd040 },
	{ "zero-block", BLOCK, 0xffffffe0, 0xd50b7420 },

	/* Whole classes, to show that the forms above claim nothing that is not theirs. */
	{ "any-immediate", INTEGER, 0x1c000000, 0x10000000 },
	{ "any-register", INTEGER, 0x0e000000, 0x0a000000 },
	{ "any-access", MEMORY, 0x2a000000, 0x28000000 },
	{ "any-list", MEMORY, 0xbe000000, 0x0c000000 },
	{ "any-vector", VECTOR, 0x0e000000, 0x0e000000 },
};

#define NR_FORMS ARRAY_SIZE(forms)

/* In random_enter.S. */
void random_enter(const void *code, const void *values);
void random_skip(int signal, siginfo_t *info, void *context);

#endif /* KTAPE_RANDOM_FORMS_H */
