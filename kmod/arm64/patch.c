// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/highmem.h>
#include <linux/mm.h>
#include <asm/cacheflush.h>

#include "arm64/patch.h"
#include "compat.h"

#define WORDS_PER_PAGE (PAGE_SIZE / sizeof(u32))

/* What KTAPE_BRK_START stands for. It belongs to the one session that uses hints. */
static u32 start_opcode;

void ktape_patch_set_start_opcode(u32 opcode)
{
	start_opcode = opcode;
}

static u32 original(u32 word)
{
	return word == KTAPE_BRK_START ? start_opcode : ktape_site_hint(word) ?: word;
}

static u32 brk_for_hint(u32 word)
{
	return word == KTAPE_HINT_9 ? KTAPE_BRK_9 : word == KTAPE_HINT_13 ? KTAPE_BRK_13 : word;
}

static u32 brk_for_start(u32 word)
{
	return original(word) == start_opcode ? KTAPE_BRK_START : word;
}

/* Returns NULL if nothing is there, such as past the end of the file, or an error. */
static struct page *get_readable(struct mm_struct *mm, unsigned long address, unsigned int flags)
{
	struct page *page;
	const long ret = ktape_get_remote_page(mm, address, FOLL_FORCE | flags, &page);

	if (ret == 1)
		return page;
	return !ret || ret == -EFAULT || ret == -EHWPOISON ? NULL : ERR_PTR(ret);
}

/* The word before or after word @i. At the edge of the page the other one stands in. */
static u32 neighbour(const u32 *words, unsigned int i, bool after)
{
	const u32 word = words[(after && i < WORDS_PER_PAGE - 1) || !i ? i + 1 : i - 1];

	return original(word);
}

static bool note_neighbours(struct xarray *neighbours, const u32 *words, unsigned int i)
{
	return !xa_is_err(xa_store(neighbours, neighbour(words, i, false), xa_mk_value(1),
				   GFP_KERNEL)) &&
	       !xa_is_err(
		       xa_store(neighbours, neighbour(words, i, true), xa_mk_value(1), GFP_KERNEL));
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

static enum ktape_patch_result patch_word(struct mm_struct *mm, unsigned long address,
					  const u32 *words, u32 (*change)(u32),
					  struct xarray *neighbours)
{
	const unsigned int i = offset_in_page(address) / sizeof(*words);
	const u32 word = READ_ONCE(words[i]), wanted = change(word);

	if (ktape_is_brk(word) && !ktape_is_our_brk(word))
		return KTAPE_PATCH_COVERED;
	if (word == wanted)
		return KTAPE_PATCH_DONE;
	if (neighbours && !note_neighbours(neighbours, words, i))
		return KTAPE_PATCH_FAILED;
	return swap_word(mm, address, word, wanted) ? KTAPE_PATCH_DONE : KTAPE_PATCH_FAILED;
}

static enum ktape_patch_result patch(struct mm_struct *mm, unsigned long address,
				     u32 (*change)(u32), struct xarray *neighbours)
{
	struct page *page = get_readable(mm, address, 0);
	enum ktape_patch_result result;

	if (IS_ERR_OR_NULL(page))
		return page ? KTAPE_PATCH_FAILED : KTAPE_PATCH_DONE;
	result = patch_word(mm, address, page_address(page), change, neighbours);
	put_page(page);
	return result;
}

/* Plants on a hint if there are @neighbours to add to, and otherwise restores any BRK of ours. */
enum ktape_patch_result ktape_patch(struct mm_struct *mm, unsigned long address,
				    struct xarray *neighbours)
{
	return patch(mm, address, neighbours ? brk_for_hint : original, neighbours);
}

enum ktape_patch_result ktape_patch_start(struct mm_struct *mm, unsigned long address,
					  struct xarray *neighbours)
{
	return patch(mm, address, brk_for_start, neighbours);
}

/* Data can hold a BRK's value by chance, but hardly beside the same words as well. */
static bool is_copy(const u32 *words, unsigned int i, struct xarray *neighbours)
{
	return ktape_is_our_brk(words[i]) && (xa_load(neighbours, neighbour(words, i, false)) ||
					      xa_load(neighbours, neighbour(words, i, true)));
}

/* Some programs copy their text, BRKs and all, into huge pages. Returns false on failure. */
bool ktape_patch_restore_copies(struct vm_area_struct *vma, struct xarray *neighbours)
{
	unsigned long address;
	bool is_clean = true;

	for (address = vma->vm_start; address < vma->vm_end; address += PAGE_SIZE) {
		/* As for a core dump: pages that were never touched are not made. */
		struct page *page = get_readable(vma->vm_mm, address, FOLL_DUMP);
		unsigned int i;

		cond_resched();
		is_clean &= !IS_ERR(page);
		if (IS_ERR_OR_NULL(page))
			continue;
		for (i = 0; i < WORDS_PER_PAGE; i++) {
			if (is_copy(page_address(page), i, neighbours))
				is_clean &=
					!ktape_patch(vma->vm_mm, address + i * sizeof(u32), NULL);
		}
		put_page(page);
	}
	return is_clean;
}
