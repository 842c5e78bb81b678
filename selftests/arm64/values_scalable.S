/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Regions of SVE and SME accesses. sve_random.c tries every form; these pin the
 * number, the size and the order of the items. Each is for one vector length,
 * which is "length" in bytes.
 */
#include "arm64/values_macros.S"

	/* Sets p1 to the 16 @bits, one for each byte of a vector, and clears the rest. */
	.macro	active bits
	fresh	\bits, 0
	run	ldr p1, [x1]
	items	LOAD, length / 8
	.endm

	/* An item of @size bytes at each of the @offsets in the cell. */
	.macro	at kind, size, offsets:vararg
	.irp	offset, \offsets
	want	\kind, cell+\offset, \size
	.endr
	.endm

	/* An instruction with a new cell at x1, and 3 in x2. */
	.macro	case insn:vararg
	fresh
	run	mov x2, 3
	run	\insn
	.endm

	/* What streaming mode allows too. */
	.macro	contiguous
	active	0x1011
	case	ld1w {z0.s}, p1/z, [x1]
	at	LOAD, 4, 0, 4, 12
	case	ld1sb {z31.s}, p1/z, [x1, x2]
	at	LOAD, 1, 3, 4, 6
	case	st1h {z3.s}, p1, [x1, x2, lsl 1]
	at	STORE, 2, 6, 8, 12
	case	stnt1d {z3.d}, p1, [x1]
	at	STORE, 8, 0
	case	ld3w {z30.s, z31.s, z0.s}, p1/z, [x1]
	at	LOAD, 4, 0, 4, 8, 12, 16, 20, 36, 40, 44
	case	st2b {z3.b, z4.b}, p1, [x1, x2]
	at	STORE, 1, 3, 4, 11, 12, 27, 28
	case	ld1rqh {z0.h}, p1/z, [x1, 16]
	at	LOAD, 2, 16, 20, 28
	case	prfw pldl1keep, p1, [x1]

	active	0x1100
	case	ld1rsh {z0.s}, p1/z, [x1, 6]
	at	LOAD, 2, 6
	fresh
	set	x1, cell+TAG-length
	run	ld1d {z0.d}, p1/z, [x1, 1, mul vl]
	at	LOAD, 8, TAG+8

	active	0
	case	ld1rw {z0.s}, p1/z, [x1]
	case	st1b {z3.b}, p1, [x1]

	access	LOAD, length, 1, -3*length,		ldr z9, [x1, -3, mul vl]
	access	STORE, length, 1, 255*length,		str z10, [x1, 255, mul vl]
	access	STORE, length/8, 1, -32*length,		str p15, [x1, -256, mul vl]
	.endm

	.macro	gathers
	active	0x1101
	run	index z1.s, 9, -3
	case	ld1w {z0.s}, p1/z, [x1, z1.s, uxtw 2]
	at	LOAD, 4, 36, 12, 0
	case	st1b {z3.s}, p1, [x1, z1.s, sxtw]
	at	STORE, 1, 9, 3, 0
	/* These two load over their own offsets, and their own bases. */
	case	ld1sh {z1.s}, p1/z, [x1, z1.s, sxtw 1]
	at	LOAD, 2, 18, 6, 0
	case	index z1.d, x1, 5
	run	ldnt1w {z1.d}, p1/z, [z1.d, x2]
	at	LOAD, 4, 3, 8

	/* The second element is at address 0. */
	case	neg x2, x1
	run	index z1.d, x1, x2
	run	setffr
	run	ldff1d {z0.d}, p1/z, [z1.d]
	at	LOAD, 8, 0

	/* What FFR disowned beforehand is not loaded either. */
	run	mov x2, 12
	run	whilelo p3.b, xzr, x2
	run	wrffr p3.b
	case	ldff1w {z0.s}, p1/z, [x1]
	at	LOAD, 4, 0, 8
	run	setffr
	run	ldnf1h {z0.s}, p1/z, [x1]
	at	LOAD, 2, 0, 4, 6
	.endm

	.macro	rows_of_za
	run	mov w13, 5
	access	STORE, length, 1, 15*length,	str za[w13, 15], [x1, 15, mul vl]
	access	LOAD, length, 1, 0,		ldr za[w13, 0], [x1]
	.endm

	.macro	slices
	active	0x1101
	case	st1w {za2h.s[w13, 1]}, p1, [x1, x2, lsl 2]
	at	STORE, 4, 12, 20, 24
	case	st1d {za7v.d[w13, 1]}, p1, [x1]
	at	STORE, 8, 0, 8
	case	ld1b {za0v.b[w13, 15]}, p1/z, [x1, x2]
	at	LOAD, 1, 3, 11, 15
	case	ld1q {za9h.q[w13, 0]}, p1/z, [x1]
	at	LOAD, 16, 0
	.endm

	.irp	bits, 128, 256, 512
	length = \bits / 8

	region	sve\bits, is_sve_live=1
	contiguous
	gathers
	end_region sve\bits

	/* The store traps, and the kernel makes Z from V and zeros. */
	region	first_use\bits
	access	STORE, length, 1, 0,	str z7, [x1]
	end_region first_use\bits

	region	streaming\bits, is_sve_live=1, svcr=STREAMING|ZA_ON
	contiguous
	rows_of_za
	slices
	access	STORE, 16, 1, 0,	str q7, [x1]
	end_region streaming\bits

	region	za_alone\bits, is_sve_live=1, svcr=ZA_ON
	rows_of_za
	end_region za_alone\bits
	.endr

	length = 384 / 8
	region	odd_length, is_sve_live=1
	case	str z10, [x1]
	at	STORE, 32, 0
	at	STORE, 16, 32
	case	ldr p1, [x1]
	at	LOAD, 4, 0
	at	LOAD, 2, 4
	end_region odd_length
