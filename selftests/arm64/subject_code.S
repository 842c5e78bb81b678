/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of "subject" whose every instruction matters. None has unwind information. */

	.macro	function name
	.global	\name
	.type	\name, %function
\name:
	.endm

	.text
function region
	hint	#9
	movz	xzr, #1
1:	subs	x0, x0, #1
	b.ne	1b
	movz	xzr, #2
	hint	#9
	ret

function toggle
	hint	#9
	ret

function many_sites
	mov	x8, #173
	.rept	2000
	hint	#9
	svc	#0
	.endr
	ret

function marked_handler
	movz	xzr, #7
	ret

function probed
	add	x0, x0, #1
	ret

function increment
1:	ldaxr	x1, [x0]
	add	x1, x1, #1
	stlxr	w2, x1, [x0]
	cbnz	w2, 1b
	ret

function until_aborted
	adrp	x1, 3f
	add	x1, x1, :lo12:3f
1:	str	x1, [x0, #8]
	b	1b
	.inst	0xd428bc00
2:	movz	xzr, #8
	ret
	.data
	.balign	32
3:	.quad	0, 1b, 8, 2b
	.text

function sum_of_lookalikes
	ldr	w0, 1f
	ldr	x1, 2f
	add	x0, x0, x1, lsr #32
	adrp	x2, 3f
	add	x2, x2, :lo12:3f
	ldp	w3, w4, [x2, #4]
	add	w0, w0, w3
	add	w0, w0, w4
	adrp	x2, 4f
	ldr	w3, [x2, :lo12:4f]
	add	w0, w0, w3
	ret
1:	.word	0xd503213f
2:	.word	0x91000000, 0xd503213f
3:	.word	0x91000000, 0xd503213f, 0xd503213f

	.section .rodata
	.balign	4
4:	.word	0xd503213f

	.section .note.GNU-stack, "", %progbits
