/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The program of ../xtrace-1-threads, which was made with KTAPE_VM_CPU=max,pauth-impdef=on,sve256=on:
 *   aarch64-linux-gnu-gcc -nostdlib -static -Wl,-n,--build-id=none -o sample sample.S
 *   ktape record -o DIR --xtrace thread --start now --memory-order --split 64K \
 *	--snapshot-interval 1000 -- /sample
 */
	.arch	armv8.3-a+sve

#define ROUNDS 200

.macro function name
	.global	\name
	.type	\name, %function
\name:
.endm

function _start
	movz	x0, #0x0f00		// CLONE_VM, FS, FILES and SIGHAND
	movk	x0, #0x1, lsl #16	// CLONE_THREAD
	ldr	x1, =stack_top
	mov	x8, #220		// clone
	svc	#0
	mov	x19, #ROUNDS
1:	bl	count
	tst	x19, #15
	b.ne	2f
	bl	copy
	mov	x8, #124		// sched_yield
	svc	#0
2:	sub	x19, x19, #1
	cbnz	x19, 1b
	mov	x0, #0
	mov	x8, #93			// exit
	svc	#0

function count
	paciasp
	stp	x29, x30, [sp, #-16]!
	ldr	x0, =counters
	mov	x1, #1
	ldaddal	x1, x2, [x0]
	ldr	x3, [x0, #8]
	add	x3, x3, x2
	str	x3, [x0, #8]
	ldp	x29, x30, [sp], #16
	retaa

function copy
	ldr	x0, =counters
	ptrue	p0.d
	ld1d	z0.d, p0/z, [x0]
	st1d	z0.d, p0, [x0, #1, mul vl]
	ret

	.bss
	.balign	64
counters:
	.skip	1024
stack_top:
