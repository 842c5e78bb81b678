// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "arm64/user.h"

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

/* clang-format off */
/* One try, with the strongest ordering that the program could have asked for. */
#define SWAP(load, compare, store)						\
	asm volatile(								\
	"1:	" load ", [%[at]]\n"						\
	"	" compare "\n"							\
	"	b.ne	3f\n"							\
	"2:	" store ", [%[at]]\n"						\
	"3:\n"									\
	_ASM_EXTABLE_UACCESS_ERR(1b, 3b, %w[status])				\
	_ASM_EXTABLE_UACCESS_ERR(2b, 3b, %w[status])				\
	: [status] "+&r" (status), [seen0] "=&r" (seen0), [seen1] "=&r" (seen1)	\
	: [at] "r" (at), [old0] "r" (expected[0]), [old1] "r" (expected[1]),	\
	  [new0] "r" (wanted[0]), [new1] "r" (wanted[1])			\
	: "cc", "memory")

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
	int status = 1;

	if (!access_ok(at, size))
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

/* Sends the signal that the CPU would have caused. Blocking or ignoring it is fatal, as there. */
void ktape_user_raise(int signal, int code, u64 address)
{
	struct kernel_siginfo info;

	if (sigismember(&current->blocked, signal) ||
	    READ_ONCE(current->sighand->action[signal - 1].sa.sa_handler) == SIG_IGN) {
		force_sig(signal);
		return;
	}
	clear_siginfo(&info);
	info.si_signo = signal;
	info.si_code = code;
	info.si_addr = (void __user *)untagged_addr(address);
	send_sig_info(signal, &info, current);
}
