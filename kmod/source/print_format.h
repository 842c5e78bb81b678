/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_PRINT_FORMAT_H
#define KTAPE_PRINT_FORMAT_H

#include "format/field.h"

/* How ftrace prints a field. */
enum ktape_shown {
	KTAPE_SHOWN_NOT, /* or as text that some function makes of it */
	KTAPE_SHOWN_NUMBER,
	KTAPE_SHOWN_HEX,
	KTAPE_SHOWN_TEXT,
} __packed;

void ktape_print_format_read(const char *format, const struct ktape_fields *fields,
			     enum ktape_shown *shown);

#endif /* KTAPE_PRINT_FORMAT_H */
