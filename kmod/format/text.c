// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "format/text.h"

static int text_grow(struct ktape_textbuf *text, u32 needed)
{
	const u32 capacity = roundup_pow_of_two(max_t(u32, needed, PAGE_SIZE));
	char *data = kvmalloc(capacity, GFP_KERNEL);

	if (!data)
		return -ENOMEM;
	if (text->length)
		memcpy(data, text->data, text->length);
	kvfree(text->data);
	text->data = data;
	text->capacity = capacity;
	return 0;
}

/* Appends all of it or nothing. */
int ktape_text_add(struct ktape_textbuf *text, const char *format, ...)
{
	for (;;) {
		const u32 room = text->capacity - text->length;
		va_list args;
		u32 length;

		va_start(args, format);
		length = vsnprintf(text->data + text->length, room, format, args);
		va_end(args);
		if (length < room) {
			WRITE_ONCE(text->length, text->length + length);
			return 0;
		}
		if (text_grow(text, text->length + length + 1))
			return -ENOMEM;
	}
}

int ktape_text_reserve(struct ktape_textbuf *text, u32 more)
{
	return text->length + more < text->capacity ? 0 : text_grow(text, text->length + more + 1);
}

/* For a text that may be too long for printf. The caller has reserved the room. */
void ktape_text_append(struct ktape_textbuf *text, const struct ktape_textbuf *more)
{
	memcpy(text->data + text->length, more->data, more->length);
	WRITE_ONCE(text->length, text->length + more->length);
}

void ktape_text_free(struct ktape_textbuf *text)
{
	kvfree(text->data);
}
