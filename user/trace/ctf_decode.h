/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the bits of a CTF packet into values. */
#ifndef KTAPE_TRACE_CTF_DECODE_H
#define KTAPE_TRACE_CTF_DECODE_H

#include "trace/value.h"

/* Values and look-ups that a bit pays for. With this limit, the time to read a file is linear. */
#define WORK_PER_BIT 64

enum decode_fault {
	DECODE_OK,
	DECODE_SHORT, /* it needs bits beyond the limit */
	DECODE_TOO_MUCH,
	DECODE_NO_FIELD,
	DECODE_NO_CHOICE,
};

struct decoder {
	const uint8_t *data; /* with WINDOW_SLACK after it */
	uint64_t first; /* positions are bits from the packet's start; this is that of @data */
	uint64_t position;
	uint64_t limit;
	struct value *free;
	struct value *end;
	int64_t work; /* that is still allowed */
	struct value *scopes; /* those before the one in hand are set */
	enum scope scope;
	enum decode_fault fault;
};

/* Sets @decoder->scopes[@scope]. @type is a struct, or NULL. */
bool ctf_decode(struct decoder *decoder, enum scope scope, const struct type *type);
const char *ctf_decode_fault(enum decode_fault fault);

static inline uint64_t align_up(uint64_t position, uint32_t align)
{
	return (position + align - 1) & -(uint64_t)align;
}

#endif /* KTAPE_TRACE_CTF_DECODE_H */
