/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Regions of loads and stores. */
#include "arm64/values_macros.S"

	/* Every addressing mode of one register, at both ends of each offset's range. */
	.macro	single kind, shift, op, unscaled, reg
	.irp	offset, 0, 1<<\shift, 4095<<\shift
	access	\kind, 1<<\shift, 1, \offset,	\op \reg, [x1, \offset]
	.endr
	.irp	offset, -256, 3, 255
	access	\kind, 1<<\shift, 1, \offset,	\unscaled \reg, [x1, \offset]
	access	\kind, 1<<\shift, 1, \offset,	\op \reg, [x1, \offset]!
	access	\kind, 1<<\shift, 1, 0,		\op \reg, [x1], \offset
	.endr
	set	x2, 0x123fffffffd
	.irp	by, 0, \shift
	access	\kind, 1<<\shift, 1, 0x123fffffffd<<\by, \op \reg, [x1, x2, lsl \by]
	access	\kind, 1<<\shift, 1, 0x123fffffffd<<\by, \op \reg, [x1, x2, sxtx \by]
	access	\kind, 1<<\shift, 1, 0xfffffffd<<\by,	 \op \reg, [x1, w2, uxtw \by]
	access	\kind, 1<<\shift, 1, -3<<\by,		 \op \reg, [x1, w2, sxtw \by]
	.endr
	access	\kind, 1<<\shift, 1, 0,		\op \reg, [x1, xzr]
	.endm

	/* @width is the end of the mnemonic, as in LDRSB. */
	.macro	integer kind, shift, op, width, reg
	single	\kind, \shift, \op\()r\width, \op\()ur\width, \reg
	.irp	offset, -256, 255
	access	\kind, 1<<\shift, 1, \offset,	\op\()tr\width \reg, [x1, \offset]
	.endr
	.endm

	.macro	pair kind, size, op, nontemporal, regs:vararg
	.irp	offset, -64*\size, 0, 63*\size
	access	\kind, \size, 2, \offset,	\op \regs, [x1, \offset]
	access	\kind, \size, 2, \offset,	\op \regs, [x1, \offset]!
	access	\kind, \size, 2, 0,		\op \regs, [x1], \offset
	.ifnb	\nontemporal
	access	\kind, \size, 2, \offset,	\nontemporal \regs, [x1, \offset]
	.endif
	.endr
	.endm

	/* One literal behind the instruction and one ahead. */
	.macro	literal size, op, reg
	branch	b 2f
1:	noise	16
2:	run	\op \reg, 1b
	want	LOAD, 1b, \size
	run	\op \reg, 3f
	want	LOAD, 3f, \size
	branch	b 4f
3:	noise	16
4:
	.endm

	/* Calls "@case size, suffix, register letter, @args" for each size of integer. */
	.macro	each_size case, args:vararg
	\case	1, b, w, \args
	\case	2, h, w, \args
	\case	4,  , w, \args
	\case	8,  , x, \args
	.endm

	.macro	ordered size, suffix, r, data
	.irp	op, ldar\suffix, ldapr\suffix, ldlar\suffix
	access	LOAD, \size, 1, 0,	\op \r\data, [x1]
	.endr
	.irp	op, stlr\suffix, stllr\suffix
	access	STORE, \size, 1, 0,	\op \r\data, [x1]
	.endr
	.endm

	region	integers
	.irp	data, 3, zr
	integer	STORE, 0, st, b, w\data
	integer	STORE, 1, st, h, w\data
	integer	STORE, 2, st,  , w\data
	integer	STORE, 3, st,  , x\data
	pair	STORE, 4, stp, stnp, w\data, w4
	pair	STORE, 8, stp, stnp, x4, x\data
	.endr
	.irp	data, 5, zr
	integer	LOAD, 0, ld,  b, w\data
	integer	LOAD, 0, ld, sb, w\data
	integer	LOAD, 0, ld, sb, x\data
	integer	LOAD, 1, ld,  h, w\data
	integer	LOAD, 1, ld, sh, w\data
	integer	LOAD, 1, ld, sh, x\data
	integer	LOAD, 2, ld,   , w\data
	integer	LOAD, 2, ld, sw, x\data
	integer	LOAD, 3, ld,   , x\data
	pair	LOAD, 4, ldp, ldnp, w\data, w6
	pair	LOAD, 4, ldpsw,   , x\data, x6
	pair	LOAD, 8, ldp, ldnp, x6, x\data
	literal	4, ldr, w\data
	literal	4, ldrsw, x\data
	literal	8, ldr, x\data
	each_size ordered, \data
	.endr
	end_region integers

	/* Stores come first here and below, while every byte of each register is still noise. */
	region	floats
	single	STORE, 0, str, stur, b0
	single	STORE, 1, str, stur, h9
	single	STORE, 2, str, stur, s18
	single	STORE, 3, str, stur, d27
	single	STORE, 4, str, stur, q31
	pair	STORE, 4, stp, stnp, s31, s1
	pair	STORE, 8, stp, stnp, d2, d31
	pair	STORE, 16, stp, stnp, q30, q3
	.irp	n, X_NUMBERS,31
	access	STORE, 16, 1, 0,	str q\n, [x1]
	access	LOAD, 16, 1, 0,		ldr q\n, [x1]
	run	not v\n\().16b, v\n\().16b
	access	STORE, 16, 1, 0,	str q\n, [x1]
	.endr
	single	LOAD, 0, ldr, ldur, b31
	single	LOAD, 1, ldr, ldur, h22
	single	LOAD, 2, ldr, ldur, s13
	single	LOAD, 3, ldr, ldur, d4
	single	LOAD, 4, ldr, ldur, q1
	pair	LOAD, 4, ldp, ldnp, s31, s1
	pair	LOAD, 8, ldp, ldnp, d2, d31
	pair	LOAD, 16, ldp, ldnp, q30, q3
	literal	4, ldr, s7
	literal	8, ldr, d31
	literal	16, ldr, q16
	end_region floats

	.macro	list_modes kind, size, count, insn:vararg
	access	\kind, \size, \count, 0,	\insn, [x1]
	access	\kind, \size, \count, 0,	\insn, [x1], \size * \count
	access	\kind, \size, \count, 0,	\insn, [x1], x2
	.endm

	/* Lists of one to four registers of shape @t; each of the longer ones wraps past V31. */
	.macro	lists kind, size, t, lane, op1, op2, op3, op4
	list_modes \kind, \size, 1, \op1 {v17.\t}\lane
	list_modes \kind, \size, 2, \op2 {v31.\t, v0.\t}\lane
	list_modes \kind, \size, 3, \op3 {v30.\t, v31.\t, v0.\t}\lane
	list_modes \kind, \size, 4, \op4 {v31.\t, v0.\t, v1.\t, v2.\t}\lane
	list_modes \kind, \size, 4, \op4 {v8.\t, v9.\t, v10.\t, v11.\t}\lane
	.endm

	.macro	whole kind, op, size, shapes:vararg
	.irp	t, \shapes
	lists	\kind, \size, \t, , \op\()1, \op\()1, \op\()1, \op\()1
	.ifnc	\t, 1d
	lists	\kind, \size, \t, , \op\()1, \op\()2, \op\()3, \op\()4
	.endif
	.endr
	.endm

	.macro	lanes kind, op, size, t, lanes:vararg
	.irp	lane, \lanes
	lists	\kind, \size, \t, [\lane], \op\()1, \op\()2, \op\()3, \op\()4
	.endr
	.endm

	.macro	structures kind, op
	whole	\kind, \op, 16, 16b, 8h, 4s, 2d
	lanes	\kind, \op, 1, b, 0, 1, 2, 4, 8, 15
	lanes	\kind, \op, 2, h, 0, 1, 2, 4, 7
	lanes	\kind, \op, 4, s, 0, 1, 2, 3
	lanes	\kind, \op, 8, d, 0, 1
	whole	\kind, \op, 8, 8b, 4h, 2s, 1d
	.endm

	.macro	replicating size, shapes:vararg
	.irp	t, \shapes
	lists	LOAD, \size, \t, , ld1r, ld2r, ld3r, ld4r
	.endr
	.endm

	region	register_lists
	structures STORE, st
	structures LOAD, ld
	replicating 1, 8b, 16b
	replicating 2, 4h, 8h
	replicating 4, 2s, 4s
	replicating 8, 1d, 2d
	end_region register_lists

	/* A read-modify-write of @count registers in the current cell. */
	.macro	update size, count, insn:vararg
	run	\insn
	items	LOAD, \size, \count
	items	STORE, \size, \count
	.endm

	/* Every pair of edge values. What lies above the operand's size must not matter. */
	.macro	edges size, suffix, r, op
	sign = 1 << (8 * \size - 1)
	mask = sign * 2 - 1
	.irp	operand, 0, 1, sign-1, sign, mask
	set	x3, (\operand)|(0xa5a5a5a5a5a5a5a5&~mask)
	.irp	old, 0, 1, sign-1, sign, mask
	fresh	(\old)|(0x5a5a5a5a5a5a5a5a&~mask)
	update	\size, 1, \op\suffix \r\()3, \r\()5, [x1]
	.endr
	.endr
	.endm

	.macro	operands size, suffix, r, op
	fresh;	update \size, 1, \op\suffix \r\()4, \r\()5, [x1]
	fresh;	update \size, 1, \op\suffix \r\()zr, \r\()5, [x1]
	fresh;	update \size, 1, \op\suffix \r\()4, \r\()zr, [x1]
	fresh;	update \size, 1, \op\suffix \r\()5, \r\()5, [x1]
	fresh;	update \size, 1, \op\suffix \r\()4, \r\()1, [x1]
	.endm

	.macro	store_alias size, suffix, r, op
	fresh;	update \size, 1, \op\suffix \r\()4, [x1]
	.endm

	region	atomics
	.irp	op, ldadd, ldclr, ldeor, ldset, ldsmax, ldsmin, ldumax, ldumin, swp
	each_size edges, \op
	.irp	order, , a, l, al
	each_size operands, \op\order
	.endr
	.endr
	.irp	op, stadd, stclr, steor, stset, stsmax, stsmin, stumax, stumin
	each_size store_alias, \op
	each_size store_alias, \op\()l
	.endr
	end_region atomics

	OLD0 = 0x8899aabbccddeeff; OLD1 = 0xf0e1d2c3b4a59687

	/* Compares a cell of OLD0, OLD1 with x6 and x7. */
	.macro	compare stores, size, count, first, second, insn:vararg
	fresh	OLD0, OLD1
	set	x6, \first
	set	x7, \second
	run	\insn
	items	LOAD, \size, \count
	items	STORE, \size, \count*\stores
	.endm

	.macro	cas_one size, suffix, r, op
	sign = 1 << (8 * \size - 1)
	compare	1, \size, 1, OLD0^(sign*2), 0,	\op\suffix \r\()6, \r\()4, [x1]
	compare	1, \size, 1, OLD0, 0,		\op\suffix \r\()6, \r\()zr, [x1]
	compare	1, \size, 1, OLD0, 0,		\op\suffix \r\()6, \r\()6, [x1]
	compare	0, \size, 1, OLD0^sign, 0,	\op\suffix \r\()6, \r\()4, [x1]
	compare	0, \size, 1, OLD0^1, 0,		\op\suffix \r\()6, \r\()4, [x1]
	compare	0, \size, 1, 0, 0,		\op\suffix \r\()zr, \r\()4, [x1]
	fresh	0
	update	\size, 1,			\op\suffix \r\()zr, \r\()4, [x1]
	.endm

	.macro	cas_pair size, r, op, first, second
	compare	1, \size, 2, \first, \second,	\op \r\()6, \r\()7, \r\()10, \r\()11, [x1]
	compare	1, \size, 2, \first, \second,	\op \r\()6, \r\()7, \r\()30, \r\()zr, [x1]
	compare	0, \size, 2, \first^1, \second,	\op \r\()6, \r\()7, \r\()10, \r\()11, [x1]
	compare	0, \size, 2, \first, \second^1,	\op \r\()6, \r\()7, \r\()10, \r\()11, [x1]
	.endm

	region	compare_and_swap
	.irp	order, , a, l, al
	each_size cas_one, cas\order
	cas_pair 4, w, casp\order, OLD0, (OLD0>>32)
	cas_pair 8, x, casp\order, OLD0, OLD1
	.endr
	/* Not with X registers, where QEMU 7.2 itself fails a comparison that must succeed. */
	set	x30, 0
	compare	0, 4, 2, 0, 0,	casp w30, wzr, w10, w11, [x1]
	fresh	0
	set	x30, 0
	update	4, 2,		casp w30, wzr, w10, w11, [x1]
	end_region compare_and_swap

	/* A loop that succeeds; the same store with the monitor used up; and one after CLREX. */
	.macro	exclusive size, count, load, store
	fresh
1:	run	\load, [x1]
	items	LOAD, \size, \count
	run	add x3, x5, 1
	run	\store, [x1]
	want	STXR, 0
	items	STORE, \size, \count
	branch	cbnz w7, 1b
	run	\store, [x1]
	want	STXR, 1

	access	LOAD, \size, \count, 0, \load, [x1]
	run	clrex
	run	\store, [x1]
	want	STXR, 1
	.endm

	.macro	exclusive_one size, suffix, r, load, store
	exclusive \size, 1, "\load\suffix \r\()5", "\store\suffix w7, \r\()3"
	exclusive \size, 1, "\load\suffix \r\()zr", "\store\suffix w7, \r\()zr"
	.endm

	region	exclusives
	each_size exclusive_one, ldxr, stxr
	each_size exclusive_one, ldaxr, stlxr
	exclusive 4, 2, "ldxp w5, w6", "stxp w7, w3, w4"
	exclusive 8, 2, "ldxp x5, x6", "stxp w7, x3, x4"
	exclusive 4, 2, "ldaxp w5, wzr", "stlxp w7, wzr, w3"
	exclusive 8, 2, "ldaxp xzr, x5", "stlxp w7, x3, xzr"
	/* The status is recorded even if the program throws it away. */
	fresh
	run	stxr wzr, x3, [x1]
	want	STXR, 1
	fresh
	run	ldxr x5, [x1]
	items	LOAD, 8, 1
	run	stxr wzr, x3, [x1]
	want	STXR, 0
	items	STORE, 8, 1
	end_region exclusives

	/* One instruction of each family, through @base, which holds the cell's address plus @tag. */
	.macro	through base, tag
	.macro	case loads, stores, size, offset, insn:vararg
	fresh	0, 0
	set	x9, cell+\tag
	run	mov \base, x9
	run	\insn
	items	LOAD, \size, \loads, \tag+\offset
	items	STORE, \size, \stores, \tag+\offset
	.endm
	set	x2, 16
	set	x6, 0
	set	x7, 0
	case	1, 0, 8, 24,	ldr x5, [\base, 24]
	case	1, 0, 2, 17,	ldurh w5, [\base, 17]
	case	1, 0, 4, 64,	ldr w5, [\base, x2, lsl 2]
	case	0, 1, 8, 16,	str x3, [\base, 16]!
	case	0, 1, 16, 0,	str q3, [\base], 16
	case	0, 2, 8, 32,	stp x3, x4, [\base, 32]!
	case	2, 0, 16, 0,	ldp q5, q6, [\base], 32
	case	0, 1, 4, 0,	stlr w3, [\base]
	case	0, 2, 16, 0,	st2 {v3.4s, v4.4s}, [\base], 32
	case	3, 0, 8, 0,	ld3 {v5.d, v6.d, v7.d}[1], [\base]
	case	1, 1, 8, 0,	ldadd x3, x5, [\base]
	case	1, 1, 8, 0,	cas xzr, x3, [\base]
	case	2, 2, 8, 0,	casp x6, x7, x10, x11, [\base]
	case	1, 0, 8, 0,	ldxr x5, [\base]
	run	stxr w7, x3, [\base]
	want	STXR, 0
	items	STORE, 8, 1, \tag
	.purgem	case
	.endm

	region	bases
	through	sp, 0
	through	x20, TAG
	through	sp, 0xff<<56
	/* The load destroys what its address came from. */
	access	LOAD, 8, 1, 8,	ldr x1, [x1, 8]
	access	LOAD, 1, 1, 0,	ldrsb w1, [x1]
	access	LOAD, 8, 1, 16,	ldr x2, [x1, x2]
	access	LOAD, 8, 2, 0,	ldp x1, x5, [x1]
	access	LOAD, 8, 2, 0,	ldp x5, x1, [x1]
	access	LOAD, 8, 1, 0,	ldar x1, [x1]
	access	LOAD, 8, 2, 0,	ldxp x1, x5, [x1]
	access	STORE, 8, 1, 0,	str x1, [x1]
	.irp	n, X_NUMBERS
	access	STORE, 8, 1, 0,	str x\n, [x1]
	fresh
	run	mov x\n, x1
	run	ldr x\n, [x\n]
	items	LOAD, 8
	.endr
	end_region bases

	region	prefetches
	fresh
	run	prfm pldl1keep, [x1, 8]
	run	prfm pstl2strm, [x1, x2, lsl 3]
	run	prfm plil3keep, [x1, w2, sxtw]
	run	prfum pldl1strm, [x1, -1]
	run	prfm pldl1keep, .
	run	prfm 31, [x4]
	end_region prefetches
