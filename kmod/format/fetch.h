/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FORMAT_FETCH_H
#define KTAPE_FORMAT_FETCH_H

#include "format/field.h"

struct ktape_span ktape_fetch_span(const struct ktape_field *field,
				   struct ktape_source_record record);
u32 ktape_fetch_string(const struct ktape_field *field, struct ktape_source_record record, char *to,
		       u32 room);

#endif /* KTAPE_FORMAT_FETCH_H */
