/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SOURCE_CTYPE_H
#define KTAPE_SOURCE_CTYPE_H

#include <linux/types.h>

/* What the name of a C type tells. */
struct ktape_ctype {
	u8 size; /* 0 if the name is unknown */
	bool is_signed;
	bool is_pointer;
	bool is_const;
	bool is_char; /* plain char, or a pointer to that */
};

struct ktape_ctype ktape_ctype_parse(const char *name);

#endif /* KTAPE_SOURCE_CTYPE_H */
