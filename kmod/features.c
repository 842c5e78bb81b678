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

#ifdef TRY_FTRACE_REGS_ACCESSORS
#include <linux/ftrace.h>

static __maybe_unused void try(struct ftrace_regs *regs)
{
	ftrace_regs_set_instruction_pointer(regs, ftrace_regs_get_argument(regs, 0));
}
#endif

#ifdef TRY_GUP_WITHOUT_VMAS
#include <linux/mm.h>

static __maybe_unused long try(struct mm_struct *mm, struct page **page)
{
	return get_user_pages_remote(mm, 0, 1, 0, page, NULL);
}
#endif

#ifdef TRY_INODE_GET_MTIME
#include <linux/fs.h>

static __maybe_unused struct timespec64 try(const struct inode *inode)
{
	return inode_get_mtime(inode);
}
#endif

#ifdef TRY_THREAD_FP_TYPE
#include <linux/sched.h>

static __maybe_unused bool try(const struct task_struct *task)
{
	return task->thread.fp_type == FP_STATE_SVE;
}
#endif

#ifdef TRY_SME2
#include <linux/sched.h>

static __maybe_unused bool try(const struct task_struct *task)
{
	return system_supports_sme2() && task->thread.sme_state;
}
#endif

#ifdef TRY_IRQ_GET_NR_IRQS
#include <linux/interrupt.h>

static __maybe_unused unsigned int try(void)
{
	return irq_get_nr_irqs();
}
#endif

#ifdef TRY_UPROBE_HANDLE
#include <linux/mm.h>
#include <linux/uprobes.h>

static __maybe_unused void try(void)
{
	uprobe_unregister_sync();
}
#endif

#ifdef TRY_UPROBE_COOKIE
#include <linux/mm.h>
#include <linux/uprobes.h>

static __maybe_unused int try(struct uprobe_consumer *consumer, __u64 *cookie)
{
	return consumer->handler(consumer, NULL, cookie);
}
#endif

#ifdef TRY_LINUX_UNALIGNED
#include <linux/unaligned.h>
#endif

#ifdef TRY_FILE_USER_PATH
#include <linux/fs.h>

static __maybe_unused const struct path *try(struct file *file)
{
	return file_user_path(file);
}
#endif

#ifdef TRY_FILE_USER_INODE
#include <linux/fs.h>

static __maybe_unused const struct inode *try(struct file *file)
{
	return file_user_inode(file);
}
#endif

#ifdef TRY_HRTIMER_SETUP
#include <linux/hrtimer.h>

static __maybe_unused void try(struct hrtimer *timer)
{
	hrtimer_setup(timer, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}
#endif
