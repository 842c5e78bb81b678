// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: qemu_dump PATTERN. Prints a trace as qemu_items.pl prints QEMU's log. */
#include <stdio.h>

#include "arm64/xtrace_reader.h"

static const char *const names[] = {
	[ITEM_INST] = "INST",
	[ITEM_PCINST] = "PCINST",
	[ITEM_LOAD] = "LOAD",
	[ITEM_STORE] = "STORE",
	[ITEM_STXR] = "STXR",
	[ITEM_MRS] = "MRS",
	[ITEM_SVCARG] = "SVCARG",
	[ITEM_SVCRET] = "SVCRET",
	[ITEM_DC] = "DC",
	[ITEM_TARGET_B] = "TARGET_B",
	[ITEM_ALLGPR] = "ALLGPR",
	[ITEM_FLAGS] = "FLAGS",
	[ITEM_SYSCALL_VEC] = "SYSCALL_VEC",
};

int main(int argc, char **argv)
{
	struct xtrace trace;
	const char *broken = argc == 2 ? xtrace_load(&trace, argv[1]) : "usage: qemu_dump PATTERN";

	if (*broken) {
		fprintf(stderr, "%s\n", broken);
		return 1;
	}
	for (const struct item *item = trace.items; item < trace.items + trace.nr_items; item++) {
		printf("%s %lx ", names[item->kind], item->value);
		if (is_instruction(item))
			printf("%08x", item->opcode);
		for (uint32_t i = 0; i < item->size; i++)
			printf("%02x", item->data[i]);
		putchar('\n');
	}
	return 0;
}
