/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The example program's events. Any number of its files could include this. */
#ifndef EXAMPLE_EVENTS_H
#define EXAMPLE_EVENTS_H

#include <ktape/event.h>

enum payment {
	CASH,
	CARD
};

/* clang-format off */
KTAPE_EVENT(shop, sale,
	KTAPE_STRING(item)
	KTAPE_FLOAT(double, price)
	KTAPE_ENUM(enum payment, payment, KTAPE_LABEL(CASH) KTAPE_LABEL(CARD))
	KTAPE_SEQUENCE(int, coins)
	KTAPE_STRUCT(shelf,
		KTAPE_INT(short, aisle)
		KTAPE_FLOAT(float, height)));
/* clang-format on */

#endif /* EXAMPLE_EVENTS_H */
