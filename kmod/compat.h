/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every difference between kernels is here, behind a test in features.c. */
#ifndef KTAPE_COMPAT_H
#define KTAPE_COMPAT_H

#include <linux/mm.h>

#include "generated/features.h"

#ifndef KTAPE_HAVE_VM_FLAGS_CLEAR
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifdef KTAPE_HAVE_SCHED_EXIT_GROUP_DEAD
#define KTAPE_SCHED_EXIT_ARGS(task) struct task_struct *task, bool group_dead
#else
#define KTAPE_SCHED_EXIT_ARGS(task) struct task_struct *task
#endif

#endif /* KTAPE_COMPAT_H */
