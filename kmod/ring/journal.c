// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: Journals
 *
 * No code of ours need run at a crash, so what describes a session is kept ready
 * at all times, in a journal that only grows. Each of its blocks exists twice. That
 * covers a page that the dump lacks, and also a crash in the middle of a change.
 *
 * The module has a journal of its own, the anchor, which heads the chain of the
 * live sessions' journals. Its pages are aligned so that a search need not read
 * the whole dump.
 *
 * Memory can outlast a reboot, but each boot sets up the array of struct page
 * anew. So the anchor's own entries there are the witnesses that it is not stale.
 */
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/utsname.h>

#include "ring/journal.h"
#include "ring/physical.h"

#define CAPACITY (PAGE_SIZE - sizeof(struct ktape_dump_block))

#define for_each_copy(n) for ((n) = 0; (n) < KTAPE_DUMP_COPIES; (n)++)

struct block {
	struct list_head link;
	struct ktape_dump_block header; /* what publish() gives the copies */
	struct ktape_dump_block *copies[KTAPE_DUMP_COPIES];
};

struct ktape_journal {
	struct list_head link; /* in the anchor's, while the session is live */
	struct list_head blocks; /* never empty */
	struct block *tail; /* where the next byte goes; any after it are spare */
};

static DEFINE_MUTEX(journals_lock);
static struct ktape_journal *anchor;
static u64 load, nr_journals;

static struct block *first_block(const struct ktape_journal *journal)
{
	return list_first_entry(&journal->blocks, struct block, link);
}

static void publish(struct block *block)
{
	struct ktape_dump_block *header = &block->header;
	unsigned int n;

	header->generation++;
	for_each_copy(n) {
		header->self = __pa(block->copies[n]);
		header->header_hash = ktape_dump_hash(KTAPE_DUMP_HASH_SEED, header,
						      offsetof(typeof(*header), header_hash));
		/* Only a dump reads these, and it has all that this CPU stored before it stopped. */
		barrier();
		*block->copies[n] = *header;
		barrier();
	}
}

/* @block may be NULL. */
static void point_at(u64 *addresses, const struct block *block)
{
	unsigned int n;

	for_each_copy(n)
		addresses[n] = block ? __pa(block->copies[n]) : 0;
}

/* Returns the first page of a free stretch that is as large as @order, if there is one. */
static void *alloc_aligned_page(unsigned int order)
{
	for (; order; order--) {
		struct page *page = alloc_pages(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN, order);
		unsigned int i;

		if (!page)
			continue;
		split_page(page, order);
		for (i = 1; i < 1U << order; i++)
			__free_page(page + i);
		return memset(page_address(page), 0, PAGE_SIZE);
	}
	return (void *)get_zeroed_page(GFP_KERNEL);
}

static void block_free(struct block *block)
{
	unsigned int n;

	for_each_copy(n) {
		if (!block->copies[n])
			continue;
		memzero_explicit(block->copies[n], sizeof(block->header));
		set_page_private(virt_to_page(block->copies[n]), 0);
		free_page((unsigned long)block->copies[n]);
	}
	kfree(block);
}

static struct block *add_block(struct ktape_journal *journal, u64 id, u32 index)
{
	struct block *block = kzalloc(sizeof(*block), GFP_KERNEL);
	unsigned int n;

	if (!block)
		return NULL;
	for_each_copy(n) {
		block->copies[n] = alloc_aligned_page(id ? 0 : get_order(KTAPE_DUMP_ANCHOR_ALIGN));
		if (!block->copies[n]) {
			block_free(block);
			return NULL;
		}
	}
	block->header = (struct ktape_dump_block){
		.magic = KTAPE_DUMP_MAGIC,
		.version = KTAPE_DUMP_VERSION,
		.page_size = PAGE_SIZE,
		.load = load,
		.journal = id,
		.index = index,
		.bytes_hash = KTAPE_DUMP_HASH_SEED,
	};
	list_add_tail(&block->link, &journal->blocks);
	return block;
}

/* Adds spare blocks until @size bytes fit. */
static int reserve(struct ktape_journal *journal, u64 size)
{
	const struct ktape_dump_block *tail = &journal->tail->header;
	const struct block *last = list_last_entry(&journal->blocks, struct block, link);

	while (last && (last->header.index - tail->index + 1) * CAPACITY < tail->length + size) {
		last = add_block(journal, tail->journal, last->header.index + 1);
		cond_resched();
	}
	return last ? 0 : -ENOMEM;
}

/* Publishes each block that it fills. The caller publishes the last. */
static void append(struct ktape_journal *journal, const void *data, u32 size)
{
	while (size) {
		struct block *block = journal->tail;
		struct ktape_dump_block *header = &block->header;
		const u32 part = min_t(u32, size, CAPACITY - header->length);
		unsigned int n;

		for_each_copy(n)
			memcpy((void *)(block->copies[n] + 1) + header->length, data, part);
		header->bytes_hash = ktape_dump_hash(header->bytes_hash, data, part);
		header->length += part;
		data += part;
		size -= part;
		if (!size)
			break;

		journal->tail = list_next_entry(block, link);
		publish(journal->tail);
		point_at(header->next, journal->tail);
		publish(block);
		cond_resched();
	}
}

/* Adds all of the record or nothing. */
int ktape_journal_add(struct ktape_journal *journal, enum ktape_dump_type type, const void *fixed,
		      u32 fixed_size, const void *extra, u32 extra_size)
{
	const struct ktape_dump_record record = { type, fixed_size, extra_size };
	int err;

	mutex_lock(&journals_lock);
	err = reserve(journal, sizeof(record) + fixed_size + extra_size);
	if (!err) {
		append(journal, &record, sizeof(record));
		append(journal, fixed, fixed_size);
		append(journal, extra, extra_size);
		publish(journal->tail);
	}
	mutex_unlock(&journals_lock);
	return err;
}

/* Returns an empty journal that no dump will show yet, or NULL. */
struct ktape_journal *ktape_journal_create(void)
{
	struct ktape_journal *journal = kzalloc(sizeof(*journal), GFP_KERNEL);

	if (!journal)
		return NULL;
	INIT_LIST_HEAD(&journal->link);
	INIT_LIST_HEAD(&journal->blocks);
	mutex_lock(&journals_lock);
	journal->tail = add_block(journal, nr_journals++, 0);
	mutex_unlock(&journals_lock);
	if (journal->tail)
		return journal;
	kfree(journal);
	return NULL;
}

static void update_sibling(struct ktape_journal *journal)
{
	const struct ktape_journal *next = list_next_entry(journal, link);
	struct block *block = first_block(journal);

	point_at(block->header.sibling, next == anchor ? NULL : first_block(next));
	publish(block);
}

/* From now on, a dump shows the session. */
void ktape_journal_link(struct ktape_journal *journal)
{
	mutex_lock(&journals_lock);
	list_add_tail(&journal->link, &anchor->link);
	update_sibling(list_prev_entry(journal, link));
	mutex_unlock(&journals_lock);
}

void ktape_journal_unlink(struct ktape_journal *journal)
{
	struct ktape_journal *previous;

	mutex_lock(&journals_lock);
	previous = list_prev_entry(journal, link);
	list_del(&journal->link);
	update_sibling(previous);
	mutex_unlock(&journals_lock);
}

/* @journal is not linked, and may be NULL. */
void ktape_journal_free(struct ktape_journal *journal)
{
	struct block *block, *next;

	if (!journal)
		return;
	list_for_each_entry_safe(block, next, &journal->blocks, link) {
		block_free(block);
		cond_resched();
	}
	kfree(journal);
}

int __init ktape_journals_init(void)
{
	struct ktape_dump_machine machine = { .load_time_ns = ktime_get_real_ns() };
	const struct new_utsname *uts = init_utsname();
	unsigned int n;

	/* Early in a boot, the random number may be the last boot's. */
	load = (get_random_u64() ^ machine.load_time_ns) | 1;
	anchor = ktape_journal_create();
	if (!anchor)
		return -ENOMEM;
	for_each_copy(n) {
		struct page *page = virt_to_page(anchor->tail->copies[n]);

		set_page_private(page, load);
		machine.witnesses[n] = ktape_memmap_to_phys(&page->private);
	}
	strscpy(machine.hostname, uts->nodename, sizeof(uts->nodename));
	strscpy(machine.release, uts->release, sizeof(uts->release));
	strscpy(machine.machine, uts->machine, sizeof(uts->machine));
	/* It fits in the first block, and so cannot fail. */
	return ktape_journal_add(anchor, KTAPE_DUMP_MACHINE, &machine, sizeof(machine), NULL, 0);
}

void ktape_journals_exit(void)
{
	ktape_journal_free(anchor);
}
