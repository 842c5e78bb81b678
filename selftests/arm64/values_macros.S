/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Macros for a region: code between two hints, and beside it the table of every
 * item that its trace must hold (struct want and struct region in values.h).
 *
 * The table gives an access's address and size, and memory gives its bytes. Each
 * case has a cell of noise to itself, so a load must show what the cell held
 * before the region ran, and a store what it held afterwards. The CPU works out
 * the values; nothing here models an instruction.
 *
 * By habit x1 is the base, x2 the index, x3 and x4 are stored, x5 and x6 loaded.
 */
	.arch	armv8.5-a+sve2+sme+rng

	INST = 0x01; PCINST = 0x09; LOAD = 0x02; STORE = 0x0a
	STXR = 0x03; MRS = 0x0b; SVCARG = 0x13; SVCRET = 0x1b; DC = 0x23; TARGET_B = 0x2b
	ALLGPR = 0x0c; FLAGS = 0x1c; SYSCALL_VEC = 0x24

	STREAMING = 1; ZA_ON = 2
	TAG = 0x5a << 56
	seed = 1

#define X_NUMBERS 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30

	.macro	want kind, value, size=0, data=0
	.pushsection .rodata.wants, "a"
	.long	\kind, \size
	.quad	\value, \data
	.popsection
	.endm

	/* One instruction. The items that it gives come after this. */
	.macro	run insn:vararg
	.pushsection .rodata.text, "a"
.Ltext\@: .asciz "\insn"
	.popsection
	want	next_kind, .Lpc\@, 0, .Ltext\@
.Lpc\@:	\insn
	next_kind = INST
	.endm

	.macro	branch insn:vararg
	run	\insn
	next_kind = PCINST
	.endm

	/* An indirect branch to the next label 1, over an instruction that must not appear. */
	.macro	jump insn:vararg
	branch	\insn
	want	TARGET_B, 1f
	udf	0
	.endm

	.macro	set reg, value
	.subsection 1
	.balign	8
.Lliteral\@: .quad \value
	.subsection 0
	run	ldr \reg, .Lliteral\@
	want	LOAD, .Lliteral\@, 8
	.endm

	.macro	noise bytes
	.rept	(\bytes) / 8
	seed = seed * 6364136223846793005 + 1442695040888963407
	.quad	seed ^ (seed >> 32)
	.endr
	.endm

	/* Makes "cell" a new cell, which starts with the 64-bit @words, and points x1 at it. */
	.macro	fresh words:vararg
	.pushsection values_cells, "aw"
	.balign	16
	cell = .
	.quad	\words
	noise	80 - (. - cell)
	.popsection
	set	x1, cell
	.endm

	/* @count items of @size bytes, end to end from @offset in the cell. */
	.macro	items kind, size, count=1, offset=0
	.Lat = \offset
	.rept	\count
	want	\kind, cell+.Lat, \size
	.Lat = .Lat + \size
	.endr
	.endm

	/* A whole case, for an instruction that adds @offset to x1 before the access. */
	.macro	access kind, size, count, offset, insn:vararg
	fresh
	.if	\offset
	set	x1, cell-(\offset)
	.endif
	run	\insn
	items	\kind, \size, \count
	.endm

	/* Reads a system register, and stores it to say what the item must hold. */
	.macro	read_register name, flags
	fresh
	run	mrs x5, \name
	want	MRS, 0, 0, cell
	.ifnb	\flags
	want	FLAGS, \flags
	.endif
	run	str x5, [x1]
	items	STORE, 8
	.endm

	/* Opens a function that takes every register from values_start, then meets the hint. */
	.macro	region name, is_sve_live=0, svcr=0
	.section .rodata.wants, "a"
	.balign	8
	.globl	\name
\name:	.quad	.Lname_\name, enter_\name, .Lend_\name
	.long	\is_sve_live, \svcr
	region_svcr = \svcr
	.section .rodata.text, "a"
.Lname_\name: .asciz "\name"
	.section values_regions, "a"
	.balign	8
	.quad	\name

	.text
	.type	enter_\name, %function
enter_\name:
	mov	x9, x30
	bl	values_save
	.if	\svcr & STREAMING
	smstart	sm
	.endif
	.if	\svcr & ZA_ON
	bl	values_load_za
	.endif
	.if	\is_sve_live
	bl	values_load_z
	.else
	bl	values_load_q
	.endif
	bl	values_load_x
	adrp	x30, values_start
	ldr	x30, [x30, :lo12:values_start + 30 * 8]
	hint	9
	next_kind = PCINST
	.endm

	.macro	end_region name
	hint	9
	.if	region_svcr
	smstop
	.endif
	b	values_return
	.size	enter_\name, . - enter_\name
	.section .rodata.wants, "a"
.Lend_\name:
	.text
	.endm

	.section .note.GNU-stack, "", %progbits
	.text
