/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Encodes xtrace items on a little-endian machine. Each returns the end of what it wrote. */
#ifndef KTAPE_FORMAT_XTRACE_H
#define KTAPE_FORMAT_XTRACE_H

#include <ktape/xtrace.h>

#include "port.h"

#define KTAPE_XTRACE_VALUE_SIZE (1 + sizeof(u64))
#define KTAPE_XTRACE_PCINST_SIZE (1 + sizeof(u64) + sizeof(u32))
#define KTAPE_XTRACE_ALLGPR_SIZE (1 + 32 * sizeof(u64))

static __always_inline u8 *ktape_xtrace_put(u8 *to, const void *data, size_t size)
{
	__builtin_memcpy(to, data, size);
	return to + size;
}

/* Any item that is a token and a u64, or starts so. */
static __always_inline u8 *ktape_xtrace_put_value(u8 *to, u8 token, u64 value)
{
	*to = token;
	return ktape_xtrace_put(to + 1, &value, sizeof(value));
}

static __always_inline u8 *ktape_xtrace_put_inst(u8 *to, bool with_pc, u64 pc, u32 opcode)
{
	if (with_pc)
		to = ktape_xtrace_put_value(to, KTAPE_XTRACE_PCINST, pc);
	else
		*to++ = KTAPE_XTRACE_INST;
	return ktape_xtrace_put(to, &opcode, sizeof(opcode));
}

/* A LOAD or a STORE of 1 << @scale bytes. */
static inline u8 *ktape_xtrace_put_access(u8 *to, enum ktape_xtrace_token token, u64 address,
					  unsigned int scale, const void *value)
{
	to = ktape_xtrace_put_value(to, token | scale << KTAPE_XTRACE_SIZE_SHIFT, address);
	return ktape_xtrace_put(to, value, 1U << scale);
}

/* @x is X0 to X30 and then the stack pointer. */
static inline u8 *ktape_xtrace_put_allgpr(u8 *to, const u64 *x)
{
	*to = KTAPE_XTRACE_ALLGPR;
	return ktape_xtrace_put(to + 1, x, KTAPE_XTRACE_ALLGPR_SIZE - 1);
}

#endif /* KTAPE_FORMAT_XTRACE_H */
