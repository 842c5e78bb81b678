// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Hint sites
 *
 * A hint does not trap, so each gets a BRK in its process's private copy of the
 * page. Nothing is kept per process: a mapping's file says where the sites are,
 * and the word there says whether one is planted. That stays true through
 * fork(), mremap() and dlclose().
 *
 * A BRK that outlives the hooks kills its program, so removal has to be sure.
 * Children inherit their parent's bit in the scope, as they inherit its BRKs. A
 * process loses the bit once it is restored and none of its threads is inside
 * clone(), where it might hold a copy that nobody can see yet. When no bit is
 * left, no BRK is.
 */
#include <linux/hugetlb_inline.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <asm/unistd.h>

#include "arm64/patch.h"
#include "arm64/sites.h"

void ktape_sites_init(struct ktape_sites *sites, struct ktape_scope *scope)
{
	ktape_scans_init(&sites->scans);
	init_rwsem(&sites->planting);
	sites->scope = scope;
}

static bool is_private(const struct vm_area_struct *vma)
{
	return !(vma->vm_flags & (VM_MAYSHARE | VM_IO | VM_PFNMAP));
}

/* Returns a bit for each enum ktape_patch_result that occurred. */
static unsigned int patch_mapping(const struct vm_area_struct *vma,
				  const struct ktape_scanned *scanned, bool plant)
{
	const u64 first = (u64)vma->vm_pgoff << PAGE_SHIFT;
	unsigned int results = 0;
	u32 i;

	for (i = 0; i < scanned->nr_sites; i++) {
		const u64 offset = scanned->sites[i] - first;

		if (offset >= vma->vm_end - vma->vm_start)
			continue;
		results |= BIT(plant ? ktape_patch_plant(vma->vm_mm, vma->vm_start + offset) :
				       ktape_patch_restore(vma->vm_mm, vma->vm_start + offset));
		cond_resched();
	}
	return results;
}

/* Plants what is known from @from on. Stops at the first file that is not, and moves @from there. */
static const struct ktape_scanned *plant_known(struct ktape_sites *sites, struct mm_struct *mm,
					       unsigned long *from, unsigned long *end)
{
	const struct ktape_scanned *unknown = NULL;
	struct vm_area_struct *vma;

	down_read(&sites->planting);
	mmap_read_lock(mm);
	for (vma = find_vma(mm, *from); vma && !unknown && !sites->is_closed;
	     vma = find_vma(mm, vma->vm_end)) {
		const struct ktape_scanned *scanned;

		if (!(vma->vm_flags & VM_EXEC) || !vma->vm_file || !is_private(vma) ||
		    !S_ISREG(file_inode(vma->vm_file)->i_mode))
			continue;
		scanned = ktape_scans_ask(&sites->scans, vma->vm_file);
		if (!scanned)
			continue;
		if (!ktape_scanned_is_answered(scanned)) {
			unknown = scanned;
			*from = vma->vm_start;
			*end = vma->vm_end;
		} else if (patch_mapping(vma, scanned, true) & BIT(KTAPE_PATCH_FAILED)) {
			atomic64_inc(&sites->scans.nr_missed);
		}
	}
	mmap_read_unlock(mm);
	up_read(&sites->planting);
	return unknown;
}

static void plant(struct ktape_sites *sites, struct mm_struct *mm, bool may_wait)
{
	const struct ktape_scanned *unknown;
	unsigned long from = 0, end;

	while ((unknown = plant_known(sites, mm, &from, &end))) {
		if (may_wait)
			ktape_scans_wait(&sites->scans, unknown);
		if (!ktape_scanned_is_answered(unknown))
			from = end;
	}
}

/* Returns when the current task's code has been scanned and planted. */
void ktape_sites_plant_current(struct ktape_sites *sites)
{
	if (ktape_scope_has(sites->scope, current))
		plant(sites, current->mm, true);
}

static struct task_struct *find_process(unsigned int tgid)
{
	return pid_task(find_pid_ns(tgid, &init_pid_ns), PIDTYPE_TGID);
}

/* The leader may have exited before the others. */
static struct mm_struct *get_process_mm(unsigned int tgid)
{
	struct task_struct *leader, *thread;
	struct mm_struct *mm = NULL;

	rcu_read_lock();
	leader = find_process(tgid);
	if (leader) {
		for_each_thread(leader, thread) {
			mm = get_task_mm(thread);
			if (mm)
				break;
		}
	}
	rcu_read_unlock();
	return mm;
}

/* Plants what is known in every process, and asks about the rest. */
void ktape_sites_plant_all(struct ktape_sites *sites)
{
	unsigned int tgid;

	for_each_set_bit(tgid, sites->scope->processes, PID_MAX_LIMIT) {
		struct mm_struct *mm = get_process_mm(tgid);

		if (mm) {
			plant(sites, mm, false);
			mmput(mm);
		}
		cond_resched();
	}
}

/* Afterwards nothing is planted, and nothing waits for a scan. */
void ktape_sites_close(struct ktape_sites *sites)
{
	ktape_scans_close(&sites->scans);
	down_write(&sites->planting);
	sites->is_closed = true;
	up_write(&sites->planting);
}

static unsigned int restore_mapping(struct ktape_sites *sites, struct vm_area_struct *vma)
{
	const struct ktape_scanned *scanned = NULL;
	unsigned int results = 0;

	/* A mapping that was never written to has no copy of any page. */
	if (!is_private(vma) || !vma->anon_vma)
		return 0;
	while (vma->vm_file && (scanned = ktape_scans_find(&sites->scans, vma->vm_file, scanned)))
		results |= patch_mapping(vma, scanned, false);
	if (vma->vm_flags & VM_EXEC && (!vma->vm_file || is_vm_hugetlb_page(vma)) &&
	    !ktape_patch_restore_copies(vma))
		results |= BIT(KTAPE_PATCH_FAILED);
	return results;
}

static unsigned int restore_process(struct ktape_sites *sites, unsigned int tgid)
{
	struct mm_struct *mm = get_process_mm(tgid);
	struct vm_area_struct *vma;
	unsigned int results = 0;

	if (!mm)
		return 0;
	mmap_read_lock(mm);
	for (vma = find_vma(mm, 0); vma; vma = find_vma(mm, vma->vm_end))
		results |= restore_mapping(sites, vma);
	mmap_read_unlock(mm);
	mmput(mm);
	return results;
}

static bool is_in_clone(struct task_struct *thread)
{
	int nr = NO_SYSCALL;

	/* A thread that still has its memory has its stack too. */
	task_lock(thread);
	if (thread->mm)
		nr = READ_ONCE(task_pt_regs(thread)->syscallno);
	task_unlock(thread);
	return nr == __NR_clone || nr == __NR_clone3;
}

/* A debugger will write back the word that its breakpoint covers, which may be our BRK. */
static bool may_spread(unsigned int tgid, bool is_covered)
{
	struct task_struct *leader, *thread;
	bool may = false;

	rcu_read_lock();
	leader = find_process(tgid);
	if (leader) {
		for_each_thread(leader, thread)
			may |= is_in_clone(thread) || (is_covered && READ_ONCE(thread->ptrace));
	}
	rcu_read_unlock();
	return may;
}

/* Returns true if nothing is left; otherwise call again later. Empties the scope as it goes. */
bool ktape_sites_restore(struct ktape_sites *sites)
{
	unsigned long *processes = sites->scope->processes;
	unsigned int tgid;

	if (!sites->scans.nr_sites)
		return true;
	for_each_set_bit(tgid, processes, PID_MAX_LIMIT) {
		const unsigned int results = restore_process(sites, tgid);

		if (results & BIT(KTAPE_PATCH_FAILED) ||
		    may_spread(tgid, results & BIT(KTAPE_PATCH_COVERED)))
			continue;
		/* A clone() that has returned has set its child's bit. See that before ours goes. */
		smp_mb__before_atomic();
		clear_bit(tgid, processes);
		cond_resched();
	}
	/* Pairs with the barrier above. */
	smp_mb__after_atomic();
	return bitmap_empty(processes, PID_MAX_LIMIT);
}
