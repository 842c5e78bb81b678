/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sve_case_run(): gives a case every register but x30, calls it, and collects the vectors. */
	.arch	armv8.5-a+sve+sme

#define LOW_NUMBERS 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
#define ALL_NUMBERS LOW_NUMBERS,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31

	CASE_SP = 31 * 8; CASE_P = 32 * 8; CASE_Z = CASE_P + 16 * 32
	MODE_SVCR = 0; MODE_HAS_FFR = 8; MODE_HAS_ZT0 = 16; MODE_ZA = 24
	ZA_ON_BIT = 1
	LDR_ZT0_X0 = 0xe11f8000; STR_ZT0_X0 = 0xe13f8000

	.lcomm	saved, 24 * 8

	/* What C expects to be preserved, two of the arguments, and x4 for sp. */
	.macro	preserved op
	adrp	x9, saved
	add	x9, x9, :lo12:saved
	.irp	pair, "x2,x3","x4,x30","x19,x20","x21,x22","x23,x24","x25,x26","x27,x28","x29,x18"
	\op	\pair, [x9], 16
	.endr
	.endm

	.macro	preserved_floats op
	adrp	x9, saved + 16 * 8
	add	x9, x9, :lo12:saved + 16 * 8
	.irp	pair, "d8,d9","d10,d11","d12,d13","d14,d15"
	\op	\pair, [x9], 16
	.endr
	.endm

	/* Moves ZA and ZT0, if the mode at x2 has them, at x0, and advances x0. */
	.macro	matrix op, zt0_opcode
	ldr	x9, [x2, MODE_SVCR]
	tbz	x9, ZA_ON_BIT, 2f
	rdsvl	x9, 1
	mov	w12, 0
1:	\op	za[w12, 0], [x0]
	add	x0, x0, x9
	add	w12, w12, 1
	cmp	w12, w9
	b.lo	1b
	ldr	x9, [x2, MODE_HAS_ZT0]
	cbz	x9, 2f
	.inst	\zt0_opcode
	add	x0, x0, 64
2:
	.endm

	.text
	.globl	sve_case_run
	.type	sve_case_run, %function
sve_case_run:
	mov	x4, sp
	preserved stp
	preserved_floats stp
	mov	x29, x0
	mov	x30, x1
	ldr	x9, [x2, MODE_SVCR]
	cbz	x9, 3f
	msr	svcr, x9
3:	add	x0, x2, MODE_ZA
	matrix	ldr, LDR_ZT0_X0
	ldr	x9, [x2, MODE_HAS_FFR]
	cbz	x9, 3f
	setffr
3:	add	x0, x29, CASE_P
	.irp	n, LOW_NUMBERS
	ldr	p\n, [x0, \n, mul vl]
	.endr
	add	x0, x29, CASE_Z
	.irp	n, ALL_NUMBERS
	ldr	z\n, [x0, \n, mul vl]
	.endr
	ldr	x0, [x29, CASE_SP]
	mov	sp, x0
	.irp	pair, "x0,x1","x2,x3","x4,x5","x6,x7","x8,x9","x10,x11","x12,x13","x14,x15","x16,x17","x18,x19","x20,x21","x22,x23","x24,x25","x26,x27"
	ldp	\pair, [x29], 16
	.endr
	ldp	x28, x29, [x29]

	blr	x30

	preserved ldp
	mov	sp, x4
	mov	x0, x3
	cbz	x3, 4f
	.irp	n, ALL_NUMBERS
	str	z\n, [x0, \n, mul vl]
	.endr
	incb	x0, all, mul 16
	incb	x0, all, mul 16
	.irp	n, LOW_NUMBERS
	str	p\n, [x0, \n, mul vl]
	.endr
	addpl	x0, x0, 16
	ldr	x9, [x2, MODE_HAS_FFR]
	cbz	x9, 3f
	rdffr	p0.b
	str	p0, [x0]
	addpl	x0, x0, 1
3:	matrix	str, STR_ZT0_X0
4:	ldr	x9, [x2, MODE_SVCR]
	cbz	x9, 3f
	smstop
3:	preserved_floats ldp
	sub	x0, x0, x3
	ret
	.size	sve_case_run, . - sve_case_run

	.section .note.GNU-stack, "", %progbits
