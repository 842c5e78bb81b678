// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A program with events of its own:
 *
 *	cc -o shop events.c -lktape
 *	ktape record -o t -e 'user:*' -- ./shop tea cake
 */
#include "events.h"

int main(int argc, char **argv)
{
	static const int coins[] = { 200, 50 };

	ktape_markf("%d customers", argc - 1);
	for (int i = 1; i < argc; i++)
		ktape_trace(shop, sale, .item = argv[i], .price = 2.5, .payment = CASH,
			    .coins = { coins, 2 }, .shelf = { .aisle = 4, .height = 1.25f });
	return 0;
}
