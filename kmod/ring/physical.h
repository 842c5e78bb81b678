/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Physical addresses for memory that is outside the linear map. */
#ifndef KTAPE_PHYSICAL_H
#define KTAPE_PHYSICAL_H

#include <linux/io.h>
#include <linux/mm.h>

/* For one CPU's copy, or a slab object. The kernel does not export its own function for this. */
static inline phys_addr_t ktape_percpu_to_phys(const void *address)
{
	if (is_vmalloc_addr(address))
		return page_to_phys(vmalloc_to_page(address)) + offset_in_page(address);
	return __pa(address);
}

/* For a field of a struct page. Returns 0 if there is no way to tell. */
static inline phys_addr_t ktape_memmap_to_phys(void *address)
{
#if defined(CONFIG_X86)
	return slow_virt_to_phys(address);
#elif defined(CONFIG_ARM64)
	unsigned long flags;
	u64 result;

	local_irq_save(flags);
	asm volatile("at s1e1r, %0" : : "r"(address));
	isb();
	result = read_sysreg_par();
	local_irq_restore(flags);
	return result & SYS_PAR_EL1_F ? 0 : (result & GENMASK(51, 12)) | ((u64)address & 0xfff);
#else
	return 0;
#endif
}

#endif /* KTAPE_PHYSICAL_H */
