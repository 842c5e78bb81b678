/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The way from C into a region and back. A region may change any register. */
#include <asm/unistd.h>

#include "arm64/values_macros.S"

	/* In struct start. */
	START_SP = 31 * 8; START_SYSTEM = 32 * 8; START_Z = 36 * 8
	START_P = START_Z + 32 * 256; START_FFR = START_P + 16 * 32; START_ZA = START_FFR + 32

	.macro	address reg, symbol
	adrp	\reg, \symbol
	add	\reg, \reg, :lo12:\symbol
	.endm

	/* What C expects to be preserved, with x9 to x12 for lr, sp, tpidr_el0 and fpcr. */
	.macro	preserved op
	address	x0, saved
	.irp	reg, x9,x10,x11,x12,x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,d8,d9,d10,d11,d12,d13,d14,d15
	\op	\reg, [x0], 8
	.endr
	.endm

	.lcomm	saved, 32 * 8
	.globl	values_save, values_load_q, values_load_z, values_load_za, values_load_x, values_return

values_save:
	mov	x10, sp
	mrs	x11, tpidr_el0
	mrs	x12, fpcr
	preserved str
	mov	x8, __NR_getpid		/* A system call drops what libc left in the SVE registers. */
	svc	0
	ret

values_return:
	preserved ldr
	mov	sp, x10
	msr	tpidr_el0, x11
	msr	fpcr, x12
	ret	x9

values_load_q:
	address	x0, values_start+START_Z
	.irp	n, X_NUMBERS,31
	ldr	q\n, [x0, \n * 256]
	.endr
	ret

values_load_z:
	address	x0, values_start+START_FFR
	ldr	p0, [x0]
	wrffr	p0.b
	.irp	n, X_NUMBERS,31
	address	x0, values_start+START_Z+\n*256
	ldr	z\n, [x0]
	.if	\n < 16
	address	x0, values_start+START_P+\n*32
	ldr	p\n, [x0]
	.endif
	.endr
	ret

values_load_za:
	smstart	za
	address	x0, values_start+START_ZA
	rdsvl	x1, 1
	mov	w12, 0
1:	ldr	za[w12, 0], [x0]
	add	x0, x0, 256
	add	w12, w12, 1
	cmp	w12, w1
	b.lo	1b
	ret

	/* All but x30. */
values_load_x:
	address	x29, values_start
	ldp	x0, x1, [x29, START_SYSTEM]
	ldp	x2, x3, [x29, START_SYSTEM + 16]
	ldr	x4, [x29, START_SP]
	msr	fpcr, x0
	msr	fpsr, x1
	msr	nzcv, x2
	msr	tpidr_el0, x3
	mov	sp, x4
	.irp	n, X_NUMBERS
	.if	\n < 30
	ldr	x\n, [x29, \n * 8]
	.endif
	.endr
	ret
