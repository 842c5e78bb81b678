// SPDX-License-Identifier: GPL-2.0-or-later
/* Fires the tracepoints of odd.h while it loads and unloads. */
#include <linux/module.h>

#define CREATE_TRACE_POINTS
#include "odd.h"

static int __init odd_init(void)
{
	trace_odd_shapes("there");
	trace_odd_shapes(NULL);
	trace_odd_shapes(ERR_PTR(-EINVAL));
	return 0;
}

static void __exit odd_exit(void)
{
	trace_odd_twelve(1, 2, 4, 8, 16, 32, 64, 128, -9, -10000000000L, 0xbeef, 12);
}

module_init(odd_init);
module_exit(odd_exit);

MODULE_DESCRIPTION("Unusual tracepoints, for ktape's tests");
MODULE_LICENSE("GPL");
