/* SPDX-License-Identifier: GPL-2.0-or-later */

#define CONTEXT_PC 440

	.bss
	.balign	16
saved:	.skip	176

	.text

/* Runs the code at x0 between two hints, from known registers. It returns through the word at x1. */
	.globl	random_enter
	.type	random_enter, %function
random_enter:
	adrp	x2, saved
	add	x2, x2, :lo12:saved
	mov	x3, sp
	stp	x19, x20, [x2]
	stp	x21, x22, [x2, #16]
	stp	x23, x24, [x2, #32]
	stp	x25, x26, [x2, #48]
	stp	x27, x28, [x2, #64]
	stp	x29, x30, [x2, #80]
	stp	d8, d9, [x2, #96]
	stp	d10, d11, [x2, #112]
	stp	d12, d13, [x2, #128]
	stp	d14, d15, [x2, #144]
	str	x3, [x2, #160]
	adr	x2, 1f
	str	x2, [x1]
	.irp	n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
	mov	x\n, #\n
	.endr
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	movi	v\n\().16b, #\n
	.endr
	mov	sp, x16
	cmp	x1, x2
	hint	#9
	br	x0
1:	adrp	x2, saved
	add	x2, x2, :lo12:saved
	ldr	x3, [x2, #160]
	mov	sp, x3
	hint	#9
	ldp	x19, x20, [x2]
	ldp	x21, x22, [x2, #16]
	ldp	x23, x24, [x2, #32]
	ldp	x25, x26, [x2, #48]
	ldp	x27, x28, [x2, #64]
	ldp	x29, x30, [x2, #80]
	ldp	d8, d9, [x2, #96]
	ldp	d10, d11, [x2, #112]
	ldp	d12, d13, [x2, #128]
	ldp	d14, d15, [x2, #144]
	ret
	.size	random_enter, . - random_enter

/* A signal handler that passes over the instruction. */
	.globl	random_skip
	.type	random_skip, %function
random_skip:
	ldr	x0, [x2, #CONTEXT_PC]
	add	x0, x0, #4
	str	x0, [x2, #CONTEXT_PC]
	ret
	.size	random_skip, . - random_skip

	.section .note.GNU-stack, "", %progbits
