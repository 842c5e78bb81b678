// SPDX-License-Identifier: GPL-2.0-or-later
/* Emits an event that main.c has registered, from a task, an interrupt and, on x86, an NMI. */
#include <linux/delay.h>
#include <linux/hardirq.h>
#include <linux/smp.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "events.h"

static void hello(void *unused)
{
	ktape_trace(contexts, hello, in_nmi() ? "nmi" : (in_hardirq() ? "irq" : "task"));
}

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	hello(NULL);
	return NMI_HANDLED;
}
#endif

void own_emit_everywhere(void)
{
	hello(NULL);
	smp_call_function(hello, NULL, true);
#ifdef CONFIG_X86
	if (register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME))
		return;
	apic->send_IPI_mask(cpumask_of(0), NMI_VECTOR);
	msleep(100);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
#endif
}
