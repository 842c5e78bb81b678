/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_ENCODE_H
#define KTAPE_ENCODE_H

#include "format/field.h"

/* Where bytes go. In the aligned layout, @at is aligned as it will be in the packet. */
struct ktape_cursor {
	u8 *at;
	u8 *end;
	bool is_aligned;
};

bool ktape_cursor_align(struct ktape_cursor *cursor, u32 alignment);
bool ktape_encode(struct ktape_cursor *cursor, const struct ktape_fields *fields,
		  struct ktape_source_record record);

#endif /* KTAPE_ENCODE_H */
