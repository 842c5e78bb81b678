// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Not part of the module. features.sh compiles each block on its own against
 * the target kernel, and defines KTAPE_HAVE_NAME if block TRY_NAME builds.
 */

#ifdef TRY_VM_FLAGS_CLEAR
#include <linux/mm.h>

static __maybe_unused void try(struct vm_area_struct *vma)
{
	vm_flags_clear(vma, 0);
}
#endif

#ifdef TRY_SCHED_EXIT_GROUP_DEAD
#include <linux/mm.h>
#include <trace/events/sched.h>

static __maybe_unused void try(struct task_struct *task)
{
	trace_sched_process_exit(task, false);
}
#endif
