// SPDX-License-Identifier: GPL-2.0-or-later
/* The pages behind the rings, and the cap on their total. */
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "ring/buffer.h"

/* A buffer is never worth the life of a process: fail before the OOM killer runs. */
#define GFP_BUFFER (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN | __GFP_ZERO)

static DEFINE_MUTEX(memory_lock);
static u64 memory_used;
static u64 memory_limit;

int ktape_buffer_alloc(struct ktape_buffer *buffer, unsigned long nr_pages, int node)
{
	int err = -ENOMEM;

	buffer->pages = kvmalloc_node(nr_pages * sizeof(*buffer->pages), GFP_KERNEL, node);
	if (!buffer->pages)
		return err;

	while (buffer->nr_pages < nr_pages) {
		struct page *page;

		if (fatal_signal_pending(current)) {
			err = -EINTR;
			goto err_free;
		}
		page = alloc_pages_node(node, GFP_BUFFER, 0);
		if (!page)
			goto err_free;
		buffer->pages[buffer->nr_pages++] = page;
		cond_resched();
	}
	buffer->base = vmap(buffer->pages, nr_pages, VM_MAP, PAGE_KERNEL);
	if (buffer->base)
		return 0;

err_free:
	ktape_buffer_free(buffer);
	return err;
}

/* Pages that a pipe still holds stay until it lets go. */
void ktape_buffer_free(struct ktape_buffer *buffer)
{
	vunmap(buffer->base);
	while (buffer->nr_pages) {
		put_page(buffer->pages[--buffer->nr_pages]);
		cond_resched();
	}
	kvfree(buffer->pages);
	*buffer = (struct ktape_buffer){};
}

void __init ktape_memory_init(void)
{
	memory_limit = (u64)(totalram_pages() / 2) << PAGE_SHIFT;
}

/* Returns -ENOMEM if the machine cannot spare @bytes, and -EDQUOT if the cap forbids them. */
int ktape_memory_check(u64 bytes)
{
	if (bytes >> PAGE_SHIFT > si_mem_available())
		return -ENOMEM;
	return ktape_memory_used() + bytes > ktape_memory_limit() ? -EDQUOT : 0;
}

/* Likewise, and otherwise counts them as used. */
int ktape_memory_charge(u64 bytes)
{
	int err;

	mutex_lock(&memory_lock);
	err = ktape_memory_check(bytes);
	if (!err)
		WRITE_ONCE(memory_used, memory_used + bytes);
	mutex_unlock(&memory_lock);
	return err;
}

void ktape_memory_uncharge(u64 bytes)
{
	mutex_lock(&memory_lock);
	WRITE_ONCE(memory_used, memory_used - bytes);
	mutex_unlock(&memory_lock);
}

u64 ktape_memory_used(void)
{
	return READ_ONCE(memory_used);
}

u64 ktape_memory_limit(void)
{
	return READ_ONCE(memory_limit);
}

int ktape_memory_set_limit(u64 bytes)
{
	int err = 0;

	mutex_lock(&memory_lock);
	if (bytes < memory_used)
		err = -EBUSY;
	else
		WRITE_ONCE(memory_limit, bytes);
	mutex_unlock(&memory_lock);
	return err;
}
