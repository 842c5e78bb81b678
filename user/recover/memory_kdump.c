// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * kdump's compressed files, through libkdumpfile. Its release 0.5.1 believes the
 * sizes in a file, even a page's that overflows its buffer, and takes what is past
 * the end for zeros. So it sees only headers and pages that have been checked here.
 */
#include <stdio.h>
#include <sys/param.h>

#include <libkdumpfile/kdumpfile.h>

#include "base/message.h"
#include "recover/memory.h"

#define CACHE_SIZE (4U << 20)
#define MAX_NOTES_SIZE (16U << 20)
#define DESCS_AT_ONCE 2048

/* An extent may span this much that the dump leaves out, so that extents stay few. */
#define MAX_GAP (16U << 20)

/* The file's first block, as 64-bit machines write it. */
struct header {
	char signature[8];
	uint32_t version;
	char utsname[6 * 65];
	uint64_t seconds;
	uint64_t microseconds;
	uint32_t status;
	uint32_t block_size;
	uint32_t nr_sub_header_blocks;
	uint32_t nr_bitmap_blocks;
};

/* Its second. */
struct sub_header {
	uint64_t other[4];
	uint64_t vmcoreinfo_offset;
	uint64_t vmcoreinfo_size;
	uint64_t notes_offset;
	uint64_t notes_size;
};

/* The bitmaps are followed by one of these for each page in the file. */
struct page_desc {
	uint64_t offset;
	uint32_t size;
	uint32_t flags;
	uint64_t page_flags;
};

struct walk {
	struct memory *memory;
	uint32_t page_size;
	uint64_t offset; /* of the next descriptor */
	bool follows_bad_page;
};

static bool is_page_size(uint32_t size)
{
	return size >= MIN_PAGE_SIZE && size <= MAX_PAGE_SIZE && powerof2(size);
}

/* A 32-bit machine's header has the block size where this one has microseconds. */
static bool is_32_bit(const struct header *header)
{
	const uint32_t size = header->microseconds;

	return size && powerof2(size);
}

static int read_headers(struct walk *walk)
{
	struct memory *memory = walk->memory;
	struct sub_header sub;
	struct header header;

	if (!memory_read_file(memory, 0, &header, sizeof(header)))
		return memory_refuse_truncated(memory);
	if (is_page_size(__builtin_bswap32(header.block_size)))
		return memory_refuse_byte_order(memory);
	if (is_32_bit(&header) || !is_page_size(header.block_size))
		return fail("the header of '%s' is damaged, or is not a 64-bit machine's",
			    memory->path);

	walk->page_size = header.block_size;
	walk->offset =
		(1ULL + header.nr_sub_header_blocks + header.nr_bitmap_blocks) * header.block_size;
	if (walk->offset >= memory->file_size ||
	    !memory_read_file(memory, header.block_size, &sub, sizeof(sub)))
		return memory_refuse_truncated(memory);
	if (MAX(sub.vmcoreinfo_size, sub.notes_size) > MAX_NOTES_SIZE ||
	    MAX(sub.vmcoreinfo_offset, sub.notes_offset) > memory->file_size)
		return fail("the header of '%s' is damaged: its notes are out of bounds",
			    memory->path);
	return 0;
}

static int add_page(struct walk *walk, uint64_t address, const struct page_desc *desc)
{
	struct memory *memory = walk->memory;
	const bool is_cut = !desc->size || desc->offset > memory->file_size ||
			    desc->size > memory->file_size - desc->offset;
	const bool follows_bad_page = walk->follows_bad_page;

	memory->is_truncated |= is_cut && desc->size <= walk->page_size;
	walk->follows_bad_page = is_cut || desc->size > walk->page_size;
	if (walk->follows_bad_page)
		return 0;
	if (memory->nr_extents && !follows_bad_page) {
		struct extent *last = &memory->extents[memory->nr_extents - 1];

		if (address - last->address - last->size < MAX_GAP) {
			last->size = address + walk->page_size - last->address;
			return 0;
		}
	}
	return memory_add_extent(memory,
				 (struct extent){ .address = address, .size = walk->page_size });
}

static int add_pages(struct walk *walk, kdump_bmp_t *pages)
{
	static struct page_desc descs[DESCS_AT_ONCE];
	struct memory *memory = walk->memory;
	size_t index = 0, count = 0;

	for (kdump_addr_t pfn = 0; kdump_bmp_find_set(pages, &pfn) == KDUMP_OK; pfn++) {
		if (index == count) {
			index = 0;
			count = MIN((memory->file_size - walk->offset) / sizeof(*descs),
				    DESCS_AT_ONCE);
			if (!count || !memory_read_file(memory, walk->offset, descs,
							count * sizeof(*descs))) {
				memory->is_truncated = true;
				break;
			}
			walk->offset += count * sizeof(*descs);
		}
		if (add_page(walk, pfn * walk->page_size, &descs[index++]))
			return -1;
	}
	return !memory->nr_extents && memory->is_truncated ? memory_refuse_truncated(memory) : 0;
}

int memory_open_kdump(struct memory *memory)
{
	struct walk walk = { .memory = memory };
	const char *release;
	kdump_attr_t pages;
	kdump_ctx_t *ctx;

	memory->container = CONTAINER_KDUMP;
	if (read_headers(&walk))
		return -1;
	ctx = kdump_new();
	if (!ctx)
		return fail("out of memory");
	memory->kdump = ctx;
	/* It would map 64 MiB of the file. */
	if (kdump_set_number_attr(ctx, KDUMP_ATTR_FILE_MMAP_POLICY, KDUMP_MMAP_NEVER) ||
	    kdump_set_number_attr(ctx, "cache.size", CACHE_SIZE / (walk.page_size ?: 1)) ||
	    kdump_open_fd(ctx, memory->fd) || kdump_get_attr(ctx, KDUMP_ATTR_FILE_PAGEMAP, &pages))
		return fail("libkdumpfile cannot read '%s': %s", memory->path, kdump_get_err(ctx));
	if (!kdump_get_string_attr(ctx, "linux.vmcoreinfo.lines.OSRELEASE", &release))
		snprintf(memory->release, sizeof(memory->release), "%s", release);
	return add_pages(&walk, pages.val.bitmap);
}

/* This is the address space of the file itself, so nothing is translated. */
bool memory_read_kdump(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	return kdump_read(memory->kdump, KDUMP_MACHPHYSADDR, address, buffer, &size) == KDUMP_OK;
}

void memory_close_kdump(struct memory *memory)
{
	if (memory->kdump)
		kdump_free(memory->kdump);
}
