// SPDX-License-Identifier: GPL-2.0-or-later
/* The hint scanner runs as root on files that a traced program chose. */
#include <elf.h>
#include <stddef.h>
#include <sys/mman.h>

#include <ktape/xtrace.h>

#include "kselftest_harness.h"
#include "lib/hints.h"

#define RET 0xd65f03c0
#define ADDRESS 0x1000

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint32_t code[8];
	Elf64_Sym symbols[3];
	uint32_t unwind[4];
	char names[24];
	Elf64_Shdr sections[5];
};

#define AT(member) offsetof(struct image, member)
#define PLACE(member) .sh_offset = AT(member), .sh_size = sizeof(((struct image *)0)->member)

/* Word 0 is the entry, 2 has a $x, 4 has unwind information, 6 has a $d, and 7 follows it. */
static const struct image image = {
	.header = { .e_ident = ELFMAG "\2\1\1",
		    .e_type = ET_EXEC,
		    .e_machine = EM_AARCH64,
		    .e_version = EV_CURRENT,
		    .e_entry = ADDRESS,
		    .e_phoff = AT(segment),
		    .e_shoff = AT(sections),
		    .e_ehsize = sizeof(Elf64_Ehdr),
		    .e_phentsize = sizeof(Elf64_Phdr),
		    .e_phnum = 1,
		    .e_shentsize = sizeof(Elf64_Shdr),
		    .e_shnum = 5,
		    .e_shstrndx = 4 },
	.segment = { PT_LOAD, PF_R | PF_X, AT(code), ADDRESS, ADDRESS, 32, 32, 4 },
	.code = { KTAPE_HINT_9, RET, KTAPE_HINT_13, RET, KTAPE_HINT_9, RET, KTAPE_HINT_9,
		  KTAPE_HINT_13 },
	.symbols = { {},
		     { .st_name = 1, .st_value = ADDRESS + 8 },
		     { .st_name = 4, .st_value = ADDRESS + 24 } },
	.unwind = { 12, 1, ADDRESS + 16 - 8, 8 },
	.names = "\0$x\0$d\0.eh_frame",
	.sections = { {},
		      { .sh_type = SHT_PROGBITS,
			.sh_flags = SHF_EXECINSTR,
			.sh_addr = ADDRESS,
			PLACE(code) },
		      { .sh_type = SHT_SYMTAB, .sh_link = 4, PLACE(symbols) },
		      { .sh_type = SHT_PROGBITS, .sh_name = 7, PLACE(unwind) },
		      { .sh_type = SHT_STRTAB, PLACE(names) } },
};

/* Returns a bit for each word of the code that is a site, or -1. */
static int scan(const struct image *file, size_t size)
{
	const int fd = memfd_create("image", 0);
	struct ktape_hint_sites sites = {};
	int words = write(fd, file, size) == size && !ktape_find_hints(fd, &sites) ? 0 : -1;

	for (uint32_t i = 0; i < sites.count; i++)
		words |= 1 << (sites.offsets[i] - AT(code)) / 4 % 30;
	free(sites.offsets);
	close(fd);
	return words;
}

TEST(each_kind_of_evidence_counts)
{
	struct image file = image;

	EXPECT_EQ(0x15, scan(&file, sizeof(file)));
	file.sections[2].sh_type = SHT_NULL;
	EXPECT_EQ(0x11, scan(&file, sizeof(file)));
	file.header.e_shnum = 0;
	file.header.e_shoff = 0;
	EXPECT_EQ(0x01, scan(&file, sizeof(file)));
	file.code[1] = 0x14000005; /* b to word 6 */
	EXPECT_EQ(0xc1, scan(&file, sizeof(file)));
	file.code[3] = 0x18000080; /* ldr w0 from word 7 */
	EXPECT_EQ(0x41, scan(&file, sizeof(file)));
	file.header.e_machine = EM_X86_64;
	EXPECT_EQ(0, scan(&file, sizeof(file)));
}

TEST(damaged_files_give_an_answer_or_an_error)
{
	unsigned int seed = 1;
	int nr_errors = 0;

	for (int round = 0; round < 30000; round++) {
		struct image file = image;

		for (int i = 0; i < 4; i++)
			((uint8_t *)&file)[rand_r(&seed) % sizeof(file)] = rand_r(&seed);
		nr_errors += scan(&file, round % 8 ? sizeof(file) : round / 8 % sizeof(file)) < 0;
	}
	EXPECT_LT(100, nr_errors);
	EXPECT_GT(20000, nr_errors);
}

TEST_HARNESS_MAIN
