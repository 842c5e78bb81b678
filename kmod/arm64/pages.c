// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The page tables are read as get_user_pages_fast() reads them: while interrupts are
 * off, none is freed. What they say only decides whether to try an access. That goes
 * through the task's own address, so it is right even if the mapping has just changed.
 */
#include <linux/mm.h>

#include "arm64/pages.h"

static pte_t find_entry(unsigned long address)
{
	pgd_t *pgdp = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;

	if (pgd_none(pgd))
		return __pte(0);
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (p4d_none(p4d))
		return __pte(0);
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud) || pud_leaf(pud))
		return pud_pte(pud);
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (!pmd_table(pmd))
		return pmd_pte(pmd);
	return READ_ONCE(*pte_offset_kernel(&pmd, address));
}

/* Not a device's, nor tagged, nor any other frame that a driver has mapped by its number. */
static bool is_ordinary(pte_t pte)
{
	return (pte_val(pte) & PTE_ATTRINDX_MASK) == PTE_ATTRINDX(MT_NORMAL) &&
	       pfn_valid(pte_pfn(pte)) && (!pte_special(pte) || is_zero_pfn(pte_pfn(pte)));
}

/* A driver's own pages are neither anonymous nor a file's. Nor are the two that hold zeros. */
static bool is_drivers(pte_t pte)
{
	struct folio *folio = page_folio(pte_page(pte));

	return !READ_ONCE(folio->mapping) && !is_zero_pfn(pte_pfn(pte)) &&
	       (pte_write(pte) || !folio_test_large(folio));
}

static bool may_run(pte_t pte)
{
#ifdef CONFIG_ARM64_POE
	if (!por_el0_allows_pkey(FIELD_GET(PTE_PO_IDX_MASK, pte_val(pte)), false, true))
		return false;
#endif
	return pte_user_exec(pte);
}

/* Returns a bit for each enum ktape_right that the page tables give. */
unsigned int ktape_page_rights(u64 address)
{
	unsigned int rights = 0;
	pte_t pte;

	address = untagged_addr(address);
	if (address >= TASK_SIZE_64)
		return 0;
	pte = find_entry(address);
	if (!pte_access_permitted(pte, false) || !is_ordinary(pte))
		return 0;
	/* The vDSO's code is such a page. */
	if (!is_drivers(pte))
		rights = BIT(KTAPE_MAY_READ) |
			 (pte_access_permitted(pte, true) ? BIT(KTAPE_MAY_WRITE) : 0);
	if (may_run(pte))
		rights |= BIT(KTAPE_MAY_RUN);
	return pte_val(pte) & PTE_GP ? rights | BIT(KTAPE_IS_GUARDED) : rights;
}

/* Is the page writable but for its protection key, which a privileged store would ignore? */
bool ktape_page_is_locked(u64 address)
{
	const pte_t pte = find_entry(address);

	return pte_access_permitted(pte, false) && pte_write(pte) &&
	       !pte_access_permitted(pte, true);
}

/* The rest of ktape_pages_allow(). */
bool ktape_pages_learn(struct ktape_pages *pages, u64 address, u32 size, enum ktape_right right)
{
	const unsigned int rights =
		offset_in_page(address) + size <= PAGE_SIZE ? ktape_page_rights(address) : 0;
	unsigned int i;

	for (i = 0; i <= KTAPE_IS_GUARDED; i++) {
		/* The last two go together. */
		if (rights & BIT(min_t(unsigned int, i, KTAPE_MAY_RUN)))
			*ktape_pages_place(pages, address, i) =
				rights & BIT(i) ? address & PAGE_MASK : ~0ULL;
	}
	return rights & BIT(right);
}

/*
 * Newer CPUs make one atomic access of an aligned pair, and programs rely on that.
 * It has no unprivileged form, so these two go by the page tables alone, as a futex does.
 */
bool ktape_pages_load_pair(u64 address, u64 words[2])
{
	int err = 0;

	__uaccess_disable_hw_pan();
	/* clang-format off */
	asm volatile("1:	ldp %1, %2, [%3]\n"
		     "2:\n"
		     _ASM_EXTABLE_UACCESS_ERR(1b, 2b, %w0)
		     : "+r" (err), "=&r" (words[0]), "=&r" (words[1])
		     : "r" (ktape_pages_pointer(address)) : "memory");
	/* clang-format on */
	__uaccess_enable_hw_pan();
	return !err;
}

bool ktape_pages_store_pair(u64 address, u64 first, u64 second)
{
	int err = 0;

	__uaccess_disable_hw_pan();
	/* clang-format off */
	asm volatile("1:	stp %1, %2, [%3]\n"
		     "2:\n"
		     _ASM_EXTABLE_UACCESS_ERR(1b, 2b, %w0)
		     : "+r" (err)
		     : "r" (first), "r" (second), "r" (ktape_pages_pointer(address)) : "memory");
	/* clang-format on */
	__uaccess_enable_hw_pan();
	return !err;
}
