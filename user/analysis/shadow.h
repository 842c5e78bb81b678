/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a trace has shown of one address space's memory. */
#ifndef KTAPE_ANALYSIS_SHADOW_H
#define KTAPE_ANALYSIS_SHADOW_H

#include <stdbool.h>

#include "base/table.h"

#define SHADOW_NR_RECENT 32

struct shadow {
	struct table lines;
	size_t recent[SHADOW_NR_RECENT]; /* the indices of lines, by their low bits */
	uint64_t generation;
	uint64_t nr_synchronisations;
};

struct shadow_comparison {
	bool is_any_known;
	bool differs;
	/* Of some byte that differs: */
	bool is_written; /* the trace stored it, rather than only loaded it */
	bool is_recent; /* the program has not synchronised since it last used it */
	bool is_hearsay; /* it was stored from a register whose value was unknown */
};

void shadow_init(struct shadow *shadow);
void shadow_free(struct shadow *shadow);
/* Learns the bytes too. @expected gets what memory should have held. */
struct shadow_comparison shadow_load(struct shadow *shadow, uint64_t address, const uint8_t *bytes,
				     uint32_t size, uint8_t *expected);
void shadow_store(struct shadow *shadow, uint64_t address, const uint8_t *bytes, uint32_t size,
		  bool is_vouched);
/* It may forget more. */
void shadow_forget(struct shadow *shadow, uint64_t address, uint64_t size);

static inline void shadow_forget_all(struct shadow *shadow)
{
	shadow->generation++;
}

static inline void shadow_synchronise(struct shadow *shadow)
{
	shadow->nr_synchronisations++;
}

#endif /* KTAPE_ANALYSIS_SHADOW_H */
