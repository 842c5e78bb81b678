// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a region between two hints in the kernel, with interrupts off, while it loads. */
#include <linux/irqflags.h>
#include <linux/module.h>

static u64 cell;

static int __init hints_init(void)
{
	local_irq_disable();
	asm volatile("	mov	x9, #1000\n"
		     "	hint	#9\n"
		     "1:	str	x9, %0\n"
		     "	subs	x9, x9, #1\n"
		     "	b.ne	1b\n"
		     "	mrs	x9, tpidr_el1\n"
		     "	hint	#9\n"
		     : "=Q"(cell)
		     :
		     : "x9", "cc");
	local_irq_enable();
	return 0;
}

module_init(hints_init);

MODULE_DESCRIPTION("Hints in kernel code, for the tests of ktape's QEMU plugin");
MODULE_LICENSE("GPL");
