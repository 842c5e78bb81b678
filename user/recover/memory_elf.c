// SPDX-License-Identifier: GPL-2.0-or-later
/* ELF cores, as /proc/vmcore, makedumpfile -E and QEMU have them. */
#include <elf.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/message.h"
#include "recover/memory.h"

#define HOST_DATA (htole16(1) == 1 ? ELFDATA2LSB : ELFDATA2MSB)

/* Each CPU has a few. */
#define MAX_NOTES (1U << 16)
#define NOTE_ALIGNMENT 4ULL

/* The kernel puts the release on the first line. */
static void read_note(struct memory *memory, const Elf64_Nhdr *note, uint64_t offset)
{
	static const char start[] = "VMCOREINFO\0\0OSRELEASE=";
	char text[sizeof(start) + sizeof(memory->release)] = "";
	const size_t name_size = roundup(sizeof("VMCOREINFO"), NOTE_ALIGNMENT);
	const char *release = text + sizeof(start) - 1;

	if (memory_read_file(memory, offset, text,
			     MIN(name_size + note->n_descsz, sizeof(text) - 1)) &&
	    !memcmp(text, start, sizeof(start) - 1))
		snprintf(memory->release, sizeof(memory->release), "%.*s",
			 (int)strcspn(release, "\n"), release);
}

static void read_notes(struct memory *memory, const Elf64_Phdr *segment, uint32_t *nr_notes)
{
	Elf64_Nhdr note;

	for (uint64_t at = 0; at < segment->p_filesz && *nr_notes < MAX_NOTES; ++*nr_notes) {
		if (!memory_read_file(memory, segment->p_offset + at, &note, sizeof(note)))
			return;
		at += sizeof(note);
		read_note(memory, &note, segment->p_offset + at);
		at += roundup(note.n_namesz, NOTE_ALIGNMENT) +
		      roundup(note.n_descsz, NOTE_ALIGNMENT);
	}
}

/* What lies beyond p_filesz was left out of the dump, and is not known to be zeros. */
static int add_segment(struct memory *memory, const Elf64_Phdr *segment)
{
	if (!segment->p_filesz ||
	    (segment->p_paddr | segment->p_offset | segment->p_filesz) >= ADDRESS_LIMIT)
		return 0;
	return memory_add_extent(
		memory, (struct extent){ segment->p_paddr, segment->p_filesz, segment->p_offset });
}

static int read_segments(struct memory *memory, const Elf64_Ehdr *header)
{
	Elf64_Shdr first = { .sh_info = header->e_phnum };
	uint32_t nr_notes = 0;

	if (header->e_phnum == PN_XNUM &&
	    !memory_read_file(memory, header->e_shoff, &first, sizeof(first)))
		return memory_refuse_truncated(memory);
	for (uint32_t i = 0; i < first.sh_info; i++) {
		Elf64_Phdr segment;

		if (!memory_read_file(memory, header->e_phoff + i * sizeof(segment), &segment,
				      sizeof(segment))) {
			memory->is_truncated = true;
			break;
		}
		if (segment.p_type == PT_NOTE)
			read_notes(memory, &segment, &nr_notes);
		if (segment.p_type == PT_LOAD && add_segment(memory, &segment))
			return -1;
	}
	return 0;
}

static int compare_extents(const void *a, const void *b)
{
	const struct extent *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

static uint64_t end_of(const struct extent *extent)
{
	return extent->address + extent->size;
}

/*
 * The kernel's text has a segment of its own within those of RAM, and kexec may
 * describe it wrongly. So where two overlap, the larger one stays whole.
 */
static void remove_overlaps(struct memory *memory)
{
	struct extent *extents = memory->extents;
	uint32_t count = 0;

	qsort(extents, memory->nr_extents, sizeof(*extents), compare_extents);
	for (uint32_t i = 0; i < memory->nr_extents; i++) {
		struct extent next = extents[i];

		while (count && next.size && end_of(&extents[count - 1]) > next.address) {
			struct extent *last = &extents[count - 1];
			const uint64_t overlap = end_of(last) - next.address;

			if (last->size < next.size) {
				last->size -= MIN(overlap, last->size);
				count -= !last->size;
			} else {
				next.address += overlap;
				next.offset += overlap;
				next.size -= MIN(overlap, next.size);
			}
		}
		if (next.size)
			extents[count++] = next;
	}
	memory->nr_extents = count;
}

/* Also keeps the search from reading more than the file has, whatever the segments say. */
static void cut_to_file(struct memory *memory)
{
	uint64_t total = 0;
	uint32_t count = 0;

	for (uint32_t i = 0; i < memory->nr_extents; i++) {
		struct extent extent = memory->extents[i];
		const uint64_t used = MIN(MAX(extent.offset, total), memory->file_size);

		memory->is_truncated |= extent.size > memory->file_size - used;
		extent.size = MIN(extent.size, memory->file_size - used);
		total += extent.size;
		if (extent.size)
			memory->extents[count++] = extent;
	}
	memory->nr_extents = count;
}

int memory_open_elf(struct memory *memory)
{
	Elf64_Ehdr header;

	memory->container = CONTAINER_ELF;
	if (!memory_read_file(memory, 0, &header, sizeof(header)))
		return memory_refuse_truncated(memory);
	if (header.e_ident[EI_DATA] != HOST_DATA)
		return memory_refuse_byte_order(memory);
	if (header.e_type != ET_CORE)
		return fail("'%s' is a program or a library, not a crash dump; name the vmcore",
			    memory->path);
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phentsize != sizeof(Elf64_Phdr))
		return fail("'%s' is not a 64-bit ELF core, and ktape runs only on 64-bit kernels",
			    memory->path);
	if (read_segments(memory, &header))
		return -1;
	if (memory->nr_extents) {
		remove_overlaps(memory);
		cut_to_file(memory);
	}
	return !memory->nr_extents && memory->is_truncated ? memory_refuse_truncated(memory) : 0;
}
