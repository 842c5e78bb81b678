/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Regions of branches, system registers, system calls and faults. */
#include <asm/errno.h>
#include <asm/unistd.h>

#include "arm64/values_macros.S"

	SENDER = 100; RECEIVER = 101	/* as in values.c */
	MADV_DONTNEED = 4
	PAGE = 65536			/* a whole number of pages of any size */

	/* A taken and an untaken branch both start a block. */
	.macro	either taken, untaken, operands:vararg
	branch	\untaken \operands 1f
	branch	\taken \operands 1f
	udf	0
1:
	.endm

	region	branches
	branch	b 1f
	udf	0
1:	branch	bl 1f
1:	run	cmp x3, x3
	either	b.eq, b.ne
	either	cbz, cbnz, xzr,
	either	tbz, tbnz, xzr, 63,
	.irp	op, br, blr, ret
	.irp	reg, x0, x17, x30
	set	\reg, 1f
	jump	\op \reg
1:
	.endr
	.endr
	/* An indirect branch that goes nowhere, and is the last before the hint. */
	set	x0, 1f
	branch	br x0
	want	TARGET_B, 1f
1:	end_region branches

	.macro	select flags, insn:vararg
	run	\insn
	want	FLAGS, \flags
	.endm

	.macro	write_register name, value
	set	x3, \value
	run	msr \name, x3
	want	MRS, \value
	run	mrs x5, \name
	want	MRS, \value
	run	msr \name, xzr
	want	MRS, 0
	.endm

	region	flags
	.irp	nzcv, 0, 1, 2, 4, 8, 15
	set	x3, \nzcv<<28
	run	msr nzcv, x3
	want	MRS, \nzcv<<28
	.irp	op, csel, csinc, csinv, csneg
	select	\nzcv<<28, \op x5, x3, x4, ge
	select	\nzcv<<28, \op wzr, w3, w4, cs
	.endr
	select	\nzcv<<28, cset w5, eq
	.irp	reg, h1, s1, d1
	select	\nzcv<<28, fcsel \reg, \reg, \reg, mi
	.endr
	.endr
	/* Their neighbours in the encoding read the flags too, but give no item. */
	run	adc x5, x3, x4
	run	ccmp x3, x4, 0, eq
	run	ccmn w3, 1, 0, ne
	run	fccmp d1, d2, 0, eq
	run	cmp x3, x3
	select	0x60000000, csel x5, x3, x4, eq
	end_region flags

	.lcomm	scratch, 8192

	region	system_registers
	write_register tpidr_el0, 0xfedcba9876543210
	write_register fpcr, 0x02400000
	write_register fpsr, 0x08000011
	write_register nzcv, 0x90000000
	/* The last two trap, and the kernel runs them. */
	.irp	name, tpidrro_el0, dczid_el0, ctr_el0, cntfrq_el0, cntvct_el0, midr_el1, id_aa64isar0_el1
	read_register \name
	.endr
	.irp	address, scratch+4096, scratch+4096+5, scratch+4096+TAG
	set	x1, \address
	run	dc zva, x1
	want	DC, \address
	.endr
	.irp	insn, "dc cvau, x1", "dc civac, x1", "ic ivau, x1", "dmb ish", "dsb sy", isb, nop, yield
	run	\insn
	.endr
	end_region system_registers

	/* Gives every register a known value, so that ALLGPR is known too. */
	.macro	syscall nr, result, a0=0xa0, a1=0xa1, a2=0xa2, a3=0xa3, a4=0xa4, a5=0xa5, iovecs, count
	.pushsection .rodata
.Lafter\@: .quad \result, \a1, \a2, \a3, \a4, \a5, 6, 7, \nr
	noise	22 * 8
	.quad	scratch
	.popsection
	set	x30, .Lafter\@
	set	x0, scratch
	run	mov sp, x0
	.irp	n, X_NUMBERS
	run	ldr x\n, [x30, \n * 8]
	want	LOAD, .Lafter\@+\n*8, 8
	.endr
	set	x0, \a0
	branch	svc 0
	.irp	argument, \nr, \a0, \a1, \a2, \a3, \a4, \a5
	want	SVCARG, \argument
	.endr
	.ifnb	\iovecs
	want	SYSCALL_VEC, \count, 16*\count, \iovecs
	.endif
	want	SVCRET, \result
	want	ALLGPR, \result, 256, .Lafter\@
	.endm

	/* A struct mmsghdr, which starts with a struct msghdr. */
	.macro	message iovecs, count
	.quad	0, 0, \iovecs, \count, 0, 0, 0, 0
	.endm

	.data
	.balign	8
first:	.quad	scratch, 1, scratch + 16, 2, scratch + 32, 4
other:	.quad	scratch + 48, 8
both:	.quad	scratch + 48, 8, scratch, 1, scratch + 16, 2, scratch + 32, 4
most:	.rept	1024
	.quad	scratch + (. - most) / 16, 1
	.endr
one:	message	first, 3
three:	message	other, 1
	message	0, 0
	message	first, 3

	region	system_calls
	syscall	__NR_close, -EBADF, -1
	syscall	9999, -ENOSYS
	syscall	__NR_write, 5, SENDER, scratch, 5
	syscall	__NR_read, 5, RECEIVER, scratch, 99
	syscall	__NR_writev, 7, SENDER, first, 3, iovecs=first, count=3
	syscall	__NR_readv, 7, RECEIVER, both, 4, iovecs=both, count=4
	syscall	__NR_writev, 0, SENDER, first, 0, iovecs=first, count=0
	syscall	__NR_sendmsg, 7, SENDER, one, 0, iovecs=first, count=3
	syscall	__NR_recvmsg, 7, RECEIVER, one, 0, iovecs=first, count=3
	syscall	__NR_sendmmsg, 3, SENDER, three, 3, 0, iovecs=both, count=4
	syscall	__NR_recvmmsg, 3, RECEIVER, three, 3, 0, 0, iovecs=both, count=4
	.irp	nr, __NR_preadv, __NR_pwritev, __NR_preadv2, __NR_pwritev2
	syscall	\nr, -ESPIPE, SENDER, other, 1, 0, 0, 0, iovecs=other, count=1
	.endr
	/* The last instruction before the hint still gets its result. */
	syscall	__NR_writev, 1024, SENDER, most, 1024, iovecs=most, count=1024
	end_region system_calls

	/*
	 * Drops the pages of a new cell, which starts @before bytes short of a page
	 * boundary. They come back from the file, as they were.
	 */
	.macro	absent before=0
	.pushsection values_cells, "aw"
	.balign	PAGE
	.if	\before
	.skip	PAGE - \before
	.endif
	cell = .
	noise	64
	.balign	PAGE
	.popsection
	syscall	__NR_madvise, 0, cell-((PAGE-\before)%PAGE), (PAGE-\before)%PAGE+64, MADV_DONTNEED
	set	x1, cell
	.endm

	/* An instruction that faults and runs again appears once, and leaves no other mark. */
	region	page_faults
	absent
	run	ldr x1, [x1]
	items	LOAD, 8
	absent	8
	run	ldp x5, x6, [x1], 16
	items	LOAD, 8, 2
	absent	24
	run	st4 {v0.16b, v1.16b, v2.16b, v3.16b}, [x1], 64
	items	STORE, 16, 4
	absent
	run	ldadd x9, x9, [x1]
	items	LOAD, 8
	items	STORE, 8
	absent	4
	run	ldr xzr, [x1]
	items	LOAD, 8
	/* The instruction itself is on a page that has gone. */
	syscall	__NR_madvise, 0, 1f, 4, MADV_DONTNEED
	branch	b 1f
	.balign	PAGE
1:	access	STORE, 8, 1, 0, str x9, [x1]
	end_region page_faults

	/* The first instruction is also the last. */
	region	one_instruction
	set	x0, 0x0123456789abcdef
	end_region one_instruction
