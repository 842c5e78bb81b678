// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <asm/esr.h>
#include <asm/mmu_context.h>

#include "arm64/pages.h"
#include "arm64/user.h"

/* A read from EL0 that the last level of the page table forbade. */
#define FAULT_SYNDROME (ESR_ELx_EC_DABT_LOW << ESR_ELx_EC_SHIFT | ESR_ELx_IL | ESR_ELx_FSC_PERM | 3)

/* May sleep. Returns false if the CPU will fault on @pc too. */
bool ktape_user_fetch(u64 pc, u32 *opcode)
{
	if (likely(!get_user(*opcode, (const u32 __user *)pc)))
		return true;
	/* Execute-only pages. */
	return access_process_vm(current, pc, opcode, sizeof(*opcode), FOLL_FORCE) ==
	       sizeof(*opcode);
}

/* May sleep. Fails for device memory, where a second read could change something. */
bool ktape_user_peek(u64 address, void *to, size_t size)
{
	for (address = untagged_addr(address); size;) {
		const size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(address));
		struct page *page;

		if (get_user_pages_fast(address & PAGE_MASK, 1, 0, &page) != 1)
			return false;
		memcpy_from_page(to, page, offset_in_page(address), part);
		put_page(page);
		address += part;
		to += part;
		size -= part;
	}
	return true;
}

/* The same with interrupts off. If the page has gone again, it leaves @to as it is. */
void ktape_user_peek_again(u64 address, void *to, size_t size)
{
	u8 bytes[A64_MAX_ACCESS];

	if (ktape_page_rights(address) & ktape_page_rights(address + size - 1) &
		    BIT(KTAPE_MAY_READ) &&
	    !copy_from_user_nofault(bytes, (const void __user *)untagged_addr(address), size))
		memcpy(to, bytes, size);
}

/* clang-format off */
/* One try, with the strongest ordering that the program could have asked for. */
#define SWAP(load, compare, store) ({						\
	asm volatile(								\
	"1:	" load ", [%[at]]\n"						\
	"	" compare "\n"							\
	"	csinc	%w[status], %w[status], wzr, eq\n"			\
	"	b.ne	3f\n"							\
	"2:	" store ", [%[at]]\n"						\
	"3:\n"									\
	_ASM_EXTABLE_UACCESS(1b, 3b)						\
	_ASM_EXTABLE_UACCESS(2b, 3b)						\
	: [status] "+&r" (status), [seen0] "=&r" (seen0), [seen1] "=&r" (seen1)	\
	: [at] "r" (at), [old0] "r" (expected[0]), [old1] "r" (expected[1]),	\
	  [new0] "r" (wanted[0]), [new1] "r" (wanted[1])			\
	: "cc", "memory");							\
})

#define SWAP_ONE(suffix, width)							\
	SWAP("ldaxr" suffix " %" width "[seen0]",				\
	     "cmp %[seen0], %[old0]",						\
	     "stlxr" suffix " %w[status], %" width "[new0]")
/* clang-format on */

/**
 * ktape_user_swap() - do an exclusive store as a compare-and-swap
 * @address: aligned to @size
 * @size: 1, 2, 4, 8 or 16
 * @expected: two words, zero beyond @size
 * @wanted: two words
 *
 * Context: Does not sleep.
 * Return: The store's status, 0 or 1, or -EFAULT.
 */
int ktape_user_swap(u64 address, u32 size, const u64 *expected, const u64 *wanted)
{
	void __user *at = (void __user *)untagged_addr(address);
	u64 seen0, seen1;
	int status = -EFAULT; /* unless the comparison or the store sets it */

	if (!access_ok(at, size) || ktape_page_is_locked((unsigned long)at))
		return -EFAULT;
	at = __uaccess_mask_ptr(at);
	pagefault_disable();
	uaccess_enable_privileged();
	switch (size) {
	case 1:
		SWAP_ONE("b", "w");
		break;
	case 2:
		SWAP_ONE("h", "w");
		break;
	case 4:
		SWAP_ONE("", "w");
		break;
	case 8:
		SWAP_ONE("", "x");
		break;
	default:
		SWAP("ldaxp %[seen0], %[seen1]",
		     "cmp %[seen0], %[old0]; ccmp %[seen1], %[old1], #0, eq",
		     "stlxp %w[status], %[new0], %[new1]");
	}
	uaccess_disable_privileged();
	pagefault_enable();
	return status;
}

/* Sends the signal that the CPU would have caused. As there, the task cannot refuse it. */
void ktape_user_raise(int signal, int code, u64 address)
{
	__sighandler_t handler = unrcu_pointer(current->sighand)->action[signal - 1].sa.sa_handler;
	struct kernel_siginfo info;

	if (sigismember(&current->blocked, signal) || handler == SIG_IGN ||
	    (handler == SIG_DFL && current->signal->flags & SIGNAL_UNKILLABLE)) {
		force_sig(signal);
		return;
	}
	clear_siginfo(&info);
	info.si_signo = signal;
	info.si_code = code;
	info.si_addr = (void __user *)address;
	send_sig_info(signal, &info, current);
}

/* Returns 0, or else the code of the SIGSEGV that is due, or -EFAULT for any other signal. */
static int take_fault(u64 address, bool is_write)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	bool was_unlocked;
	int ret;

	mmap_read_lock(mm);
	vma = vma_lookup(mm, address);
	if (!vma)
		ret = SEGV_MAPERR;
	else if (!(vma->vm_flags & (is_write ? VM_WRITE : VM_READ | VM_WRITE)) ||
		 !arch_vma_access_permitted(vma, is_write, false, false))
		ret = SEGV_ACCERR;
	else
		ret = fixup_user_fault(mm, address,
				       FAULT_FLAG_USER | (is_write ? FAULT_FLAG_WRITE : 0),
				       &was_unlocked);
	mmap_read_unlock(mm);
	cond_resched();
	return ret == -ENOMEM || ret == -EINTR ? 0 : ret < 0 ? -EFAULT : ret;
}

/* Takes the fault of an access that we made. Returns false if the CPU is to have the next try. */
bool ktape_user_fault_in(struct ktape_fault fault)
{
	const u64 address = untagged_addr(fault.address);
	const int code = take_fault(address, fault.is_write);

	/* Only a real fault grows the stack. */
	if (!code || (code == SEGV_MAPERR && !fault_in_readable((const char __user *)address, 1)))
		return true;
	if (code < 0 && fault.can_be_stepped)
		return false;

	current->thread.fault_address = address;
	current->thread.fault_code = FAULT_SYNDROME | (fault.is_write ? ESR_ELx_WNR : 0);
	ktape_user_raise(code < 0 ? SIGBUS : SIGSEGV, code < 0 ? BUS_ADRERR : code, address);
	return false;
}
