/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints an instruction trace's figures, with @top rows in each list. */
#ifndef KTAPE_STAT_PRINT_H
#define KTAPE_STAT_PRINT_H

#include "analysis/stat.h"

void statistics_print_text(const struct statistics *stat, uint64_t top);
void statistics_print_json(const struct statistics *stat, uint64_t top);

#endif /* KTAPE_STAT_PRINT_H */
