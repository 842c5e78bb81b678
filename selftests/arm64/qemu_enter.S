/* SPDX-License-Identifier: GPL-2.0-or-later */
	.globl	call_between_hints
	.type	call_between_hints, %function
call_between_hints:
	mov	sp, x1
	adrp	x1, __stack_chk_guard
	str	x0, [x1, :lo12:__stack_chk_guard]
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	movi	v\n\().2d, 0
	.if	\n > 0 && \n < 31
	mov	x\n, 0
	.endif
	.endr
	msr	nzcv, xzr
	msr	fpsr, xzr
	hint	9
	blr	x0
	hint	9
	mov	x0, 0
	b	_exit
	.size	call_between_hints, . - call_between_hints

	.section .note.GNU-stack, "", %progbits
