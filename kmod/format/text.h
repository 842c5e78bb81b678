/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_TEXT_H
#define KTAPE_TEXT_H

#include <linux/compiler.h>
#include <linux/types.h>

/* A text that only grows. Zeroed, it is empty. */
struct ktape_textbuf {
	char *data;
	u32 length;
	u32 capacity;
};

__printf(2, 3) int ktape_text_add(struct ktape_textbuf *text, const char *format, ...);
int ktape_text_reserve(struct ktape_textbuf *text, u32 more);
void ktape_text_append(struct ktape_textbuf *text, const struct ktape_textbuf *more);
void ktape_text_free(struct ktape_textbuf *text);

#endif /* KTAPE_TEXT_H */
