/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FUNCTION_H
#define KTAPE_FUNCTION_H

#include "source/selection.h"

#define KTAPE_FUNCTION_BATCH 32

/* User code passes its first six integers in the same registers as the kernel. */
static __always_inline void ktape_function_get_arguments(unsigned long *words, struct pt_regs *regs)
{
#ifdef CONFIG_HAVE_FUNCTION_ARG_ACCESS_API
	words[0] = regs_get_kernel_argument(regs, 0);
	words[1] = regs_get_kernel_argument(regs, 1);
	words[2] = regs_get_kernel_argument(regs, 2);
	words[3] = regs_get_kernel_argument(regs, 3);
	words[4] = regs_get_kernel_argument(regs, 4);
	words[5] = regs_get_kernel_argument(regs, 5);
#endif
}

int ktape_function_add(struct ktape_selection *selection, const struct ktape_function_attr *attr);
void ktape_functions_remove(struct ktape_selection *selection);

#endif /* KTAPE_FUNCTION_H */
