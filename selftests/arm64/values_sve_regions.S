/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Regions for a CPU with SVE, pointer authentication, RCpc 2, random numbers and tags. */
#include "arm64/values_macros.S"

	/* Reading the vectors for one item must not disturb the rest of Z for the program. */
	region	scalable_registers, is_sve_live=1
	access	STORE, 16, 1, 0,	str q7, [x1]
	run	ext z7.b, z7.b, z7.b, 16
	access	STORE, 16, 1, 0,	str q7, [x1]
	access	LOAD, 16, 2, 0,		ldp q8, q31, [x1]
	run	cntp x5, p3, p15.b
	access	STORE, 8, 1, 0,		str x5, [x1]
	end_region scalable_registers

	/* Z holds V alone; P and FFR are not live. */
	region	plain_registers
	access	STORE, 16, 1, 0,	str q31, [x1]
	end_region plain_registers

	.macro	unscaled kind, size, op, reg
	.irp	offset, -256, 0, 255
	access	\kind, \size, 1, \offset,	\op \reg, [x1, \offset]
	.endr
	.endm

	region	unscaled_ordered
	unscaled STORE, 1, stlurb, w3
	unscaled STORE, 2, stlurh, w3
	unscaled STORE, 4, stlur, w3
	unscaled STORE, 8, stlur, x3
	unscaled STORE, 8, stlur, xzr
	unscaled LOAD, 1, ldapurb, w5
	unscaled LOAD, 1, ldapursb, w5
	unscaled LOAD, 1, ldapursb, x5
	unscaled LOAD, 2, ldapurh, w5
	unscaled LOAD, 2, ldapursh, w5
	unscaled LOAD, 2, ldapursh, x5
	unscaled LOAD, 4, ldapur, w5
	unscaled LOAD, 4, ldapursw, x5
	unscaled LOAD, 8, ldapur, x1
	unscaled LOAD, 8, ldapur, xzr
	end_region unscaled_ordered

	/* The address has lost its signature and kept its tag. */
	.macro	signed_load key, reg, offset, tag, writeback
	fresh
	set	x1, cell+\tag-(\offset)
	run	pacdz\key x1
	run	ldra\key \reg, [x1, \offset]\writeback
	items	LOAD, 8, 1, \tag
	.endm

	.macro	signed_jump reg, sign, insn:vararg
	set	\reg, 1f
	run	\sign
	jump	\insn
1:
	.endm

	region	authenticated
	.irp	key, a, b
	.irp	offset, -4096, 0, 8, 4088
	signed_load \key, x5, \offset, 0
	signed_load \key, x5, \offset, TAG, !
	signed_load \key, x1, \offset, 0
	signed_load \key, xzr, \offset, 0
	.endr
	signed_jump x9,  "paci\key x9, x4",	bra\key x9, x4
	signed_jump x9,  "paci\key x9, sp",	blra\key x9, sp
	signed_jump x9,  "paciz\key x9",	bra\key\()z x9
	signed_jump x30, "paciz\key x30",	blra\key\()z x30
	signed_jump x30, "paci\key\()sp",	reta\key
	.endr
	end_region authenticated

	/* The flags are those after the read, which clears them all if it succeeds. */
	region	random_numbers
	.irp	name, rndr, rndrrs
	run	cmp x3, x3
	read_register \name, 0
	.endr
	end_region random_numbers

	/* STZG zeroes the 16 bytes whose tag it sets. */
	.arch_extension memtag
	region	undecoded
	fresh
	run	stzg x1, [x1]
	access	LOAD, 8, 1, 0,	ldr x5, [x1]
	end_region undecoded
