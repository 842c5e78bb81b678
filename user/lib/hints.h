/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the hint #9 and hint #13 instructions in an aarch64 ELF file. */
#ifndef KTAPE_HINTS_H
#define KTAPE_HINTS_H

#include <stdint.h>

struct ktape_hint_sites {
	uint64_t *offsets; /* in the file; the caller frees them, even after an error */
	uint32_t count;
	uint32_t nr_lookalikes; /* words in code with a hint's value, taken for data */
};

int ktape_find_hints(int fd, struct ktape_hint_sites *sites);

#endif /* KTAPE_HINTS_H */
