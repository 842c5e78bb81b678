/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of an A64 opcode, by their names in the Arm Architecture Reference Manual. */
#ifndef KTAPE_FIELDS_H
#define KTAPE_FIELDS_H

#include "port.h"

#define FIELD(op, high, low) ((op) >> (low) & ((2U << ((high) - (low))) - 1))
#define FLAG(op, bit) FIELD(op, bit, bit)
#define SIGNED_FIELD(op, high, low) sign_extend64(FIELD(op, high, low), (high) - (low))
#define IS(op, mask, value) (((op) & (mask)) == (value))

#define RT(op) FIELD(op, 4, 0)
#define RN(op) FIELD(op, 9, 5)
#define RT2(op) FIELD(op, 14, 10)
#define RS(op) FIELD(op, 20, 16)
#define RM(op) FIELD(op, 20, 16)
#define SIZE(op) FIELD(op, 31, 30)
#define IS_VECTOR(op) FLAG(op, 26)

#endif /* KTAPE_FIELDS_H */
