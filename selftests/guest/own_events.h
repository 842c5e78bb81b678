/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of own_subject and of its shared object. */
#ifndef KTAPE_OWN_EVENTS_H
#define KTAPE_OWN_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

#include <ktape/event.h>

enum mood {
	SAD = -2,
	GLAD = 5
};

/* clang-format off */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the gaps are what is tested. */
KTAPE_EVENT(test, numbers,
	KTAPE_INT(int8_t, tiny)
	KTAPE_INT(int64_t, least)
	KTAPE_INT(uint16_t, word)
	KTAPE_INT(uint64_t, most)
	KTAPE_INT(bool, truth)
	KTAPE_HEX(uint32_t, mask)
	KTAPE_POINTER(address)
	KTAPE_FLOAT(float, single)
	KTAPE_FLOAT(double, twice)
	KTAPE_ENUM(enum mood, mood, KTAPE_LABEL(SAD) KTAPE_LABEL(GLAD))
	KTAPE_ENUM(uint64_t, level, KTAPE_LABEL_AS(top, UINT64_MAX))
	KTAPE_BITS(uint8_t, low, 3)
	KTAPE_BITS(int64_t, wide, 32)
	KTAPE_INT(uint8_t, between)
	KTAPE_BITS(int8_t, last, 2));

KTAPE_EVENT(test, compound,
	KTAPE_STRING(string)
	KTAPE_STRING(null)
	KTAPE_STRING(bad)
	KTAPE_TEXT(full, 3)
	KTAPE_ARRAY(double, pair, 2)
	KTAPE_HEX_SEQUENCE(uint32_t, words)
	KTAPE_SEQUENCE(float, none)
	KTAPE_STRUCT(a,
		KTAPE_BITS(uint8_t, flag, 1)
		KTAPE_STRUCT(b, KTAPE_STRUCT(c, KTAPE_STRUCT(d,
			KTAPE_STRING(string)
			KTAPE_SEQUENCE(int64_t, words)
			KTAPE_BITS(uint8_t, flag, 2))))
		KTAPE_BITS(uint8_t, after, 3))
	KTAPE_INT(uint8_t, end));

KTAPE_EVENT(test, empty, /* no fields */);
KTAPE_EVENT(test, step, KTAPE_STRING(from) KTAPE_STRUCT(at, KTAPE_INT(int, n)));
KTAPE_EVENT(test, blob, KTAPE_SEQUENCE(uint8_t, bytes) KTAPE_STRING(text));
/* clang-format on */

/* In own_emit.c, which both the program and the shared object have. */
void emit_every_kind(void);

#endif /* KTAPE_OWN_EVENTS_H */
