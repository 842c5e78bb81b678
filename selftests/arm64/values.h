/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records a region that was written with values_macros.S, and compares its trace with its table. */
#ifndef KTAPE_VALUES_H
#define KTAPE_VALUES_H

#include "arm64/xtrace_reader.h"

struct want {
	enum item_kind kind;
	uint32_t size;
	uint64_t value;
	/* An instruction's text, the item's data, or the cell where the program puts @value. */
	const void *data;
};

struct region {
	const char *name;
	void (*run)(void);
	const struct want *end;
	uint32_t is_sve_live;
	uint32_t svcr;
	struct want wants[];
};

/* From the linker. */
extern uint8_t __start_values_cells[], __stop_values_cells[];
extern const struct region *const __start_values_regions[], *const __stop_values_regions[];

/* Each of these returns the first thing that is wrong, or "". Call them in this order. */
const char *values_record(const struct region *region, struct xtrace *trace);
const char *values_check_items(const struct region *region, const struct xtrace *trace);
const char *values_check_snapshot(const struct region *region, const struct xtrace *trace);
const char *values_check_untraced(const struct region *region);

void values_run_if_asked(int argc, char **argv);

#endif /* KTAPE_VALUES_H */
