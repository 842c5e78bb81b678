/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Any trace as CTF. The packets have ktape's layout, in little-endian. Integers keep their
 * widths, a text becomes a string, and nothing is aligned to more than a byte.
 */
#ifndef KTAPE_COPY_CTF_COPY_H
#define KTAPE_COPY_CTF_COPY_H

#include "copy/copy.h"

/* A stream class of the copy. */
struct used_channel {
	struct table_key key; /* the channel, and the clock */
	const struct stream *sample;
	bool has_cpu; /* in its packets */
	uint32_t nr_events;
};

struct used_class {
	struct table_key key; /* the class, and the index of its used_channel */
	uint32_t id;
};

struct ctf_copy {
	struct copy *copy;
	uint8_t uuid[16];
	struct table channels;
	struct table classes;
};

void ctf_copy_write_metadata(const struct ctf_copy *ctf);

static inline unsigned int copied_align(const struct type *type)
{
	while (type->kind == TYPE_ARRAY && !type->is_open)
		type = type->element;
	return type->kind == TYPE_VARIANT || (type->kind == TYPE_INTEGER && type->bits % 8) ? 1 : 8;
}

#endif /* KTAPE_COPY_CTF_COPY_H */
