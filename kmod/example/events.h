/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The example module's events, with every kind of field that a module can have. */
#ifndef EXAMPLE_EVENTS_H
#define EXAMPLE_EVENTS_H

#include <ktape/event.h>

enum link_state {
	LINK_FAILED = -1,
	LINK_DOWN,
	LINK_UP
};

/* clang-format off */
KTAPE_EVENT(example, loaded, KTAPE_STRING(module));

KTAPE_EVENT(example, frame,
	KTAPE_INT(unsigned int, number)
	KTAPE_INT(s8, signal_dbm)
	KTAPE_HEX(u16, protocol)
	KTAPE_POINTER(buffer)
	KTAPE_ENUM(enum link_state, link,
		KTAPE_LABEL(LINK_FAILED)
		KTAPE_LABEL(LINK_DOWN)
		KTAPE_LABEL(LINK_UP))
	KTAPE_BITS(u8, is_urgent, 1)
	KTAPE_BITS(int, drift, 4)
	KTAPE_BITS(u16, vlan, 12)
	KTAPE_STRING(note)
	KTAPE_TEXT(device, 8)
	KTAPE_HEX_ARRAY(u8, address, 3)
	KTAPE_SEQUENCE(s16, samples)
	KTAPE_STRUCT(route,
		KTAPE_INT(u8, hops)
		KTAPE_STRUCT(peer,
			KTAPE_INT(u16, port)
			KTAPE_INT(u64, id))));
/* clang-format on */

#endif /* EXAMPLE_EVENTS_H */
