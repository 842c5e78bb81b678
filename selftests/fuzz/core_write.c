// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <endian.h>
#include <err.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "fuzz/core.h"

#define FLAT_HEADER_SIZE 4096
#define FLAT_CHUNK_SIZE 10000

struct vmcoreinfo {
	Elf64_Nhdr header;
	char name[12];
	char text[96];
};

struct kdump_header {
	char signature[8];
	uint32_t version;
	char utsname[6][65];
	uint64_t time[2];
	uint32_t status;
	uint32_t block_size;
	uint32_t nr_sub_header_blocks;
	uint32_t nr_bitmap_blocks;
	uint32_t nr_pages;
};

struct kdump_sub_header {
	uint64_t unused[6];
	uint64_t notes_offset;
	uint64_t notes_size;
	uint64_t unused_too[4];
	uint64_t nr_pages;
	struct vmcoreinfo notes;
};

struct kdump_desc {
	uint64_t offset;
	uint32_t size;
	uint32_t flags;
	uint64_t page_flags;
};

static void put(FILE *to, uint64_t offset, const void *data, size_t size)
{
	if ((ftell(to) != offset && fseek(to, offset, SEEK_SET)) || fwrite(data, size, 1, to) != 1)
		err(1, "cannot write");
}

static long put_pages(const struct core *core, FILE *to, long offset)
{
	for (uint32_t i = 0; i < core->nr_pages; i++)
		put(to, offset + i * CORE_PAGE_SIZE, core->pages[i].bytes, CORE_PAGE_SIZE);
	return offset;
}

static struct vmcoreinfo make_vmcoreinfo(const struct core *core)
{
	struct vmcoreinfo note = { { sizeof("VMCOREINFO"), sizeof(note.text) }, "VMCOREINFO" };

	snprintf(note.text, sizeof(note.text), "OSRELEASE=%s\n", core->release);
	return note;
}

/* Offsets count from the first page. */
static uint32_t make_segments(const struct core *core, Elf64_Phdr *segments, unsigned int flags)
{
	uint32_t count = 0;

	for (uint32_t first = 0, end = 1; first < core->nr_pages; first = end++) {
		const uint64_t address = core->pages[first].address;

		while (end < core->nr_pages &&
		       core->pages[end].address == address + (end - first) * CORE_PAGE_SIZE)
			end++;
		if (flags & ELF_BAD_TEXT)
			segments[count++] = (Elf64_Phdr){ .p_type = PT_LOAD,
							  .p_offset = 1,
							  .p_paddr = address - first % 2 * 64,
							  .p_filesz = CORE_PAGE_SIZE / 2 };
		segments[count++] = (Elf64_Phdr){ .p_type = PT_LOAD,
						  .p_offset = first * CORE_PAGE_SIZE,
						  .p_paddr = address,
						  .p_filesz = (end - first) * CORE_PAGE_SIZE,
						  .p_memsz = (end - first + 1) * CORE_PAGE_SIZE };
	}
	return count;
}

long core_write_elf(const struct core *core, FILE *to, unsigned int flags)
{
	static Elf64_Phdr segments[1 + 2 * CORE_MAX_PAGES];
	const uint32_t count = 1 + make_segments(core, segments + 1, flags);
	const struct start {
		Elf64_Ehdr header;
		Elf64_Shdr section;
		struct vmcoreinfo note;
	} start = {
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_CORE,
			    .e_version = EV_CURRENT,
			    .e_phoff = sizeof(start),
			    .e_shoff = offsetof(struct start, section),
			    .e_ehsize = sizeof(start.header),
			    .e_phentsize = sizeof(*segments),
			    .e_phnum = flags & ELF_XNUM ? PN_XNUM : count,
			    .e_shentsize = sizeof(start.section),
			    .e_shnum = 1 },
		.section.sh_info = flags & ELF_XNUM ? count : 0,
		.note = make_vmcoreinfo(core),
	};
	const long size = sizeof(start) + count * sizeof(*segments);

	segments[0] = (Elf64_Phdr){ .p_type = PT_NOTE,
				    .p_offset = offsetof(struct start, note),
				    .p_filesz = sizeof(start.note) };
	for (uint32_t i = 1; i < count; i++)
		segments[i].p_offset += size;
	put(to, 0, &start, sizeof(start));
	put(to, sizeof(start), segments, count * sizeof(*segments));
	return put_pages(core, to, size);
}

static void put_bitmap(const struct core *core, FILE *to, uint64_t offset)
{
	uint64_t last = 0;
	uint8_t byte = 0;

	for (uint32_t i = 0; i < core->nr_pages; i++) {
		const uint64_t pfn = core->pages[i].address / CORE_PAGE_SIZE;

		byte = (pfn / CHAR_BIT == last ? byte : 0) | 1 << pfn % CHAR_BIT;
		last = pfn / CHAR_BIT;
		put(to, offset + last, &byte, 1);
	}
}

/* The pages are not compressed. */
long core_write_kdump(const struct core *core, FILE *to)
{
	const uint32_t nr_pages = core->pages[core->nr_pages - 1].address / CORE_PAGE_SIZE + 1;
	const uint32_t nr_blocks = howmany(nr_pages, CORE_PAGE_SIZE * CHAR_BIT);
	const long descs = (2 + 2 * nr_blocks) * CORE_PAGE_SIZE;
	const long data = descs + core->nr_pages * sizeof(struct kdump_desc);
	const struct kdump_header header = { .signature = "KDUMP   ",
					     .version = 6,
					     .block_size = CORE_PAGE_SIZE,
					     .nr_sub_header_blocks = 1,
					     .nr_bitmap_blocks = 2 * nr_blocks,
					     .nr_pages = nr_pages };
	const struct kdump_sub_header sub = {
		.notes_offset = CORE_PAGE_SIZE + offsetof(struct kdump_sub_header, notes),
		.notes_size = sizeof(sub.notes),
		.nr_pages = nr_pages,
		.notes = make_vmcoreinfo(core),
	};

	put(to, 0, &header, sizeof(header));
	put(to, CORE_PAGE_SIZE, &sub, sizeof(sub));
	put_bitmap(core, to, (2 + nr_blocks) * CORE_PAGE_SIZE);
	for (uint32_t i = 0; i < core->nr_pages; i++) {
		const struct kdump_desc desc = { data + i * CORE_PAGE_SIZE, CORE_PAGE_SIZE };

		put(to, descs + i * sizeof(desc), &desc, sizeof(desc));
	}
	return put_pages(core, to, data);
}

/* It starts at the first page. */
long core_write_raw(const struct core *core, FILE *to)
{
	for (const struct page *page = core->pages; page < core->pages + core->nr_pages; page++)
		put(to, page->address - core->pages[0].address, page->bytes, CORE_PAGE_SIZE);
	return 0;
}

void flatten(FILE *from, FILE *to)
{
	const struct {
		char signature[16];
		uint64_t type, version;
	} header = { "makedumpfile", htobe64(1), htobe64(1) };
	uint64_t at = FLAT_HEADER_SIZE, offset = 0;
	char chunk[FLAT_CHUNK_SIZE];
	size_t size;

	put(to, 0, &header, sizeof(header));
	rewind(from);
	for (; (size = fread(chunk, 1, sizeof(chunk), from)); offset += size) {
		const uint64_t record[] = { htobe64(offset), htobe64(size) };

		put(to, at, record, sizeof(record));
		put(to, at + sizeof(record), chunk, size);
		at += sizeof(record) + size;
	}
	put(to, at, (uint64_t[]){ UINT64_MAX, UINT64_MAX }, 2 * sizeof(uint64_t));
}
