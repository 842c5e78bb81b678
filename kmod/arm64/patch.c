// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/highmem.h>
#include <linux/mm.h>
#include <asm/cacheflush.h>

#include "arm64/patch.h"
#include "compat.h"

#define BRK_MASK 0xffe0001fU
#define BRK 0xd4200000U

/* Returns 0, -EFAULT if nothing is there, such as past the end of the file, or another error. */
static int read_word(struct mm_struct *mm, unsigned long address, u32 *word)
{
	struct page *page;
	const long ret = ktape_get_remote_page(mm, address, FOLL_FORCE, &page);

	if (ret != 1)
		return ret ?: -EFAULT;
	*word = READ_ONCE(*(const u32 *)(page_address(page) + offset_in_page(address)));
	put_page(page);
	return 0;
}

/* Writing copies the page, so the caller has looked first. */
static bool swap_word(struct mm_struct *mm, unsigned long address, u32 old, u32 new)
{
	struct page *page;
	u32 *word;

	if (ktape_get_remote_page(mm, address, FOLL_FORCE | FOLL_WRITE, &page) != 1)
		return false;
	word = page_address(page) + offset_in_page(address);
	cmpxchg(word, old, new);
	caches_clean_inval_pou((unsigned long)word, (unsigned long)(word + 1));
	icache_inval_all_pou();
	set_page_dirty_lock(page);
	put_page(page);
	return true;
}

static enum ktape_patch_result patch(struct mm_struct *mm, unsigned long address, bool plant)
{
	u32 word, wanted;
	const int err = read_word(mm, address, &word);

	if (err)
		return err == -EFAULT || err == -EHWPOISON ? KTAPE_PATCH_DONE : KTAPE_PATCH_FAILED;
	wanted = ktape_site_hint(word);
	if (!wanted)
		return (word & BRK_MASK) == BRK ? KTAPE_PATCH_COVERED : KTAPE_PATCH_DONE;
	if (plant)
		wanted = wanted == KTAPE_HINT_9 ? KTAPE_BRK_9 : KTAPE_BRK_13;
	if (word == wanted || swap_word(mm, address, word, wanted))
		return KTAPE_PATCH_DONE;
	return KTAPE_PATCH_FAILED;
}

enum ktape_patch_result ktape_patch_plant(struct mm_struct *mm, unsigned long address)
{
	return patch(mm, address, true);
}

enum ktape_patch_result ktape_patch_restore(struct mm_struct *mm, unsigned long address)
{
	return patch(mm, address, false);
}

/* Some programs copy their text, BRKs and all, into huge pages. Returns false on failure. */
bool ktape_patch_restore_copies(struct vm_area_struct *vma)
{
	struct mm_struct *mm = vma->vm_mm;
	unsigned long address;
	bool is_clean = true;

	for (address = vma->vm_start; address < vma->vm_end; address += PAGE_SIZE) {
		const u32 *words;
		struct page *page;
		unsigned int i;

		cond_resched();
		/* As for a core dump: pages that were never touched are not made. */
		if (ktape_get_remote_page(mm, address, FOLL_FORCE | FOLL_DUMP, &page) != 1)
			continue;
		words = page_address(page);
		for (i = 0; i < PAGE_SIZE / sizeof(*words); i++) {
			if (words[i] == KTAPE_BRK_9 || words[i] == KTAPE_BRK_13)
				is_clean &= !ktape_patch_restore(mm, address + i * sizeof(*words));
		}
		put_page(page);
	}
	return is_clean;
}
