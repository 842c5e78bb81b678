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
 * left, no BRK is. A chain of forks could stay ahead of that for ever, so by then
 * newborns restore themselves before their first instruction.
 */
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <asm/unistd.h>

#include "arm64/decode.h"
#include "arm64/patch.h"
#include "arm64/sites.h"

void ktape_sites_init(struct ktape_sites *sites, struct ktape_scope *scope,
		      wait_queue_head_t *asked)
{
	ktape_scans_init(&sites->scans, asked);
	init_rwsem(&sites->updating);
	xa_init(&sites->neighbours);
	sites->scope = scope;
}

void ktape_sites_free(struct ktape_sites *sites)
{
	ktape_scans_free(&sites->scans);
	xa_destroy(&sites->neighbours);
	if (sites->start_file)
		fput(sites->start_file);
}

/* The caller has the file mapped, which gives the one that other mappings have too. */
int ktape_sites_set_start(struct ktape_sites *sites, u64 address)
{
	const struct vm_area_struct *vma;
	struct file *file = NULL;
	u64 offset;
	u32 opcode;

	if (!IS_ALIGNED(address, A64_INSN_SIZE) || get_user(opcode, (const u32 __user *)address))
		return -EFAULT;
	/* A uprobe or a debugger has been there. */
	if (ktape_is_brk(opcode))
		return -ENOEXEC;
	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, address);
	if (vma && vma->vm_file) {
		file = get_file(vma->vm_file);
		offset = address - vma->vm_start + ((u64)vma->vm_pgoff << PAGE_SHIFT);
	}
	mmap_read_unlock(current->mm);
	if (!file)
		return -EFAULT;

	down_write(&sites->updating);
	ktape_patch_set_start_opcode(opcode);
	sites->start_offset = offset;
	swap(sites->start_file, file);
	up_write(&sites->updating);
	if (file)
		fput(file);
	return 0;
}

static bool is_private(const struct vm_area_struct *vma)
{
	return !(vma->vm_flags & (VM_MAYSHARE | VM_IO | VM_PFNMAP));
}

/* Takes the start's BRK from @pc in the current task. Returns false if it cannot be ours. */
bool ktape_sites_pass_start(struct ktape_sites *sites, u64 pc)
{
	enum ktape_patch_result result = KTAPE_PATCH_DONE;
	const struct vm_area_struct *vma;
	bool is_ours;

	if (!sites->start_file || !ktape_scope_has(sites->scope, current) ||
	    !IS_ALIGNED(pc, A64_INSN_SIZE))
		return false;
	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, pc);
	is_ours = vma && is_private(vma) && vma->vm_flags & VM_EXEC && vma->anon_vma;
	if (is_ours) {
		WRITE_ONCE(sites->wants_start, false);
		result = ktape_patch(current->mm, pc, NULL);
	}
	mmap_read_unlock(current->mm);
	/* For want of memory. */
	if (result == KTAPE_PATCH_FAILED)
		msleep(20);
	return is_ours;
}

/* Plants, or with no @neighbours restores. Returns a bit for its enum ktape_patch_result, or 0. */
static unsigned int patch_start(const struct ktape_sites *sites, const struct vm_area_struct *vma,
				struct xarray *neighbours)
{
	const u64 offset = sites->start_offset - ((u64)vma->vm_pgoff << PAGE_SHIFT);

	if (!sites->start_file || !vma->vm_file ||
	    file_inode(vma->vm_file) != file_inode(sites->start_file) ||
	    offset >= vma->vm_end - vma->vm_start || !is_private(vma))
		return 0;
	return BIT((neighbours ? ktape_patch_start :
				 ktape_patch)(vma->vm_mm, vma->vm_start + offset, neighbours));
}

/* The same for the hints, with a bit for each result. */
static unsigned int patch_mapping(const struct vm_area_struct *vma,
				  const struct ktape_scanned *scanned, struct xarray *neighbours)
{
	const u64 first = (u64)vma->vm_pgoff << PAGE_SHIFT;
	unsigned int results = 0;
	u32 i;

	for (i = 0; i < scanned->nr_sites; i++) {
		const u64 offset = scanned->sites[i] - first;

		if (offset >= vma->vm_end - vma->vm_start)
			continue;
		if (!is_private(vma))
			return BIT(KTAPE_PATCH_FAILED);
		results |= BIT(ktape_patch(vma->vm_mm, vma->vm_start + offset, neighbours));
		cond_resched();
	}
	return results;
}

/* Plants what is known from @start on. Stops at the first file that is not, and says where. */
static const struct ktape_scanned *plant_known(struct ktape_sites *sites, struct mm_struct *mm,
					       unsigned long *start, unsigned long *end)
{
	const struct ktape_scanned *unknown = NULL;
	struct vm_area_struct *vma;

	down_read(&sites->updating);
	mmap_read_lock(mm);
	for (vma = find_vma(mm, *start); vma && !unknown && !sites->is_closed;
	     vma = find_vma(mm, vma->vm_end)) {
		const struct ktape_scanned *scanned;

		if (!(vma->vm_flags & VM_EXEC) || !vma->vm_file ||
		    !S_ISREG(file_inode(vma->vm_file)->i_mode))
			continue;
		if (READ_ONCE(sites->wants_start) &&
		    patch_start(sites, vma, &sites->neighbours) & ~BIT(KTAPE_PATCH_DONE))
			atomic64_inc(&sites->scans.nr_missed);
		scanned = ktape_scans_ask(&sites->scans, vma->vm_file);
		if (!scanned)
			continue;
		if (!ktape_scanned_is_answered(scanned)) {
			unknown = scanned;
			*start = vma->vm_start;
			*end = vma->vm_end;
		} else if (patch_mapping(vma, scanned, &sites->neighbours) &
			   BIT(KTAPE_PATCH_FAILED)) {
			atomic64_inc(&sites->scans.nr_missed);
		}
	}
	mmap_read_unlock(mm);
	up_read(&sites->updating);
	return unknown;
}

/* Waits once for each mapping, since a file can change faster than it is scanned. */
static void plant(struct ktape_sites *sites, struct mm_struct *mm, bool may_wait)
{
	unsigned long start = 0, end, waited_for = ULONG_MAX;
	const struct ktape_scanned *unknown;

	while ((unknown = plant_known(sites, mm, &start, &end))) {
		if (may_wait && start != waited_for) {
			ktape_scans_wait(&sites->scans, unknown);
			waited_for = start;
		} else {
			start = end;
		}
	}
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

/* What a process is doing that matters to its BRKs. */
struct process {
	u64 start_time; /* 0 if there is no such process */
	bool is_cloning;
	bool is_debugged;
	bool is_guest; /* its memory is not its own yet */
};

/* Also gets a reference to its memory, if @mm is given. The leader may have exited. */
static struct process inspect(unsigned int tgid, struct mm_struct **mm)
{
	struct task_struct *leader, *thread;
	struct process process = {};

	if (mm)
		*mm = NULL;
	rcu_read_lock();
	leader = pid_task(find_pid_ns(tgid, &init_pid_ns), PIDTYPE_TGID);
	if (!leader)
		goto out;
	process.start_time = leader->start_time;
	process.is_guest = READ_ONCE(leader->vfork_done) || READ_ONCE(leader->__state) == TASK_NEW;
	for_each_thread(leader, thread) {
		process.is_cloning |= is_in_clone(thread);
		process.is_debugged |= !!READ_ONCE(thread->ptrace);
		if (mm && !*mm)
			*mm = get_task_mm(thread);
	}
out:
	rcu_read_unlock();
	return process;
}

/* Plants what is known in every process, and asks about the rest. */
void ktape_sites_plant_all(struct ktape_sites *sites)
{
	const unsigned long *processes = sites->scope->processes;
	unsigned int tgid;

	for_each_set_bit(tgid, processes, PID_MAX_LIMIT) {
		struct mm_struct *mm;

		/* A newborn may still have the bit of a dead process with its id. */
		if (!inspect(tgid, &mm).is_guest && mm && test_bit(tgid, processes))
			plant(sites, mm, false);
		if (mm)
			mmput(mm);
		cond_resched();
	}
}

static unsigned int restore_mapping(struct ktape_sites *sites, struct vm_area_struct *vma)
{
	const struct ktape_scanned *scanned = NULL;
	unsigned int results;

	/* A mapping that was never written to has no copy of any page. */
	if (!is_private(vma) || !vma->anon_vma)
		return 0;
	results = patch_start(sites, vma, NULL);
	while (vma->vm_file && (scanned = ktape_scans_find(&sites->scans, vma->vm_file, scanned)))
		results |= patch_mapping(vma, scanned, NULL);
	if (vma->vm_flags & VM_EXEC && (!vma->vm_file || vma->vm_flags & VM_HUGETLB) &&
	    !ktape_patch_restore_copies(vma, &sites->neighbours))
		results |= BIT(KTAPE_PATCH_FAILED);
	return results;
}

static void restore_process(struct ktape_sites *sites, unsigned int tgid)
{
	struct mm_struct *mm;
	const struct process before = inspect(tgid, &mm);
	struct vm_area_struct *vma;
	unsigned int results = 0;
	struct process after;

	if (mm) {
		mmap_read_lock(mm);
		for (vma = find_vma(mm, 0); vma; vma = find_vma(mm, vma->vm_end))
			results |= restore_mapping(sites, vma);
		mmap_read_unlock(mm);
		mmput(mm);
	}
	after = inspect(tgid, NULL);
	if (results & BIT(KTAPE_PATCH_FAILED) || after.is_cloning)
		return;
	/* A debugger will write back the word that its breakpoint covers, which may be our BRK. */
	if (results & BIT(KTAPE_PATCH_COVERED) && (before.is_debugged || after.is_debugged))
		return;

	/* Fully ordered: a clone() that we saw finished has set its child's bit by now. */
	if (test_and_clear_bit(tgid, sites->scope->processes) &&
	    inspect(tgid, NULL).start_time != before.start_time)
		set_bit(tgid, sites->scope->processes);
}

/* The current task has new code, or is new. Returns when it is planted or, at the end, restored. */
void ktape_sites_update_current(struct ktape_sites *sites)
{
	if (!ktape_scope_has(sites->scope, current))
		return;
	plant(sites, current->mm, true);
	down_read(&sites->updating);
	if (sites->is_closed)
		restore_process(sites, current->tgid);
	up_read(&sites->updating);
}

/* Ends the planting. Bits only move from parent to child while this looks. */
static bool close_and_check(struct ktape_sites *sites)
{
	bool is_clean;

	down_write(&sites->updating);
	sites->is_closed = true;
	is_clean = xa_empty(&sites->neighbours) ||
		   bitmap_empty(sites->scope->processes, PID_MAX_LIMIT);
	up_write(&sites->updating);
	return is_clean;
}

/* The scans are closed. Returns true if nothing is left; otherwise call again later. */
bool ktape_sites_restore(struct ktape_sites *sites)
{
	unsigned int tgid;

	if (close_and_check(sites))
		return true;
	for_each_set_bit(tgid, sites->scope->processes, PID_MAX_LIMIT) {
		restore_process(sites, tgid);
		cond_resched();
	}
	return close_and_check(sites);
}
