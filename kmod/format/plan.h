/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_PLAN_H
#define KTAPE_PLAN_H

#include "format/field.h"

/* A plan copies whole words, and so may write this far beyond the end that it is given. */
#define KTAPE_PLAN_SLACK sizeof(long)

/* A faster way to do what ktape_encode() does in the packed layout. kfree() ends it. */
struct ktape_plan;

struct ktape_plan *ktape_plan_create(const struct ktape_fields *fields);
u8 *ktape_plan_run(const struct ktape_plan *plan, u8 *to, u8 *end,
		   struct ktape_source_record record);

#endif /* KTAPE_PLAN_H */
