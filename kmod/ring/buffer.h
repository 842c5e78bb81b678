/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_BUFFER_H
#define KTAPE_BUFFER_H

#include <linux/mm_types.h>

/* Zeroed pages from one NUMA node, mapped in a row. */
struct ktape_buffer {
	void *base;
	struct page **pages;
	unsigned long nr_pages;
};

int ktape_buffer_alloc(struct ktape_buffer *buffer, unsigned long nr_pages, int node);
void ktape_buffer_free(struct ktape_buffer *buffer);

void ktape_memory_init(void);
int ktape_memory_check(u64 bytes);
int ktape_memory_charge(u64 bytes);
void ktape_memory_uncharge(u64 bytes);
u64 ktape_memory_used(void);
u64 ktape_memory_limit(void);
int ktape_memory_set_limit(u64 bytes);

#endif /* KTAPE_BUFFER_H */
