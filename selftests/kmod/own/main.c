// SPDX-License-Identifier: GPL-2.0-or-later
/* A module whose two files include the same declarations. It does its work as it loads. */
#include <linux/module.h>

#include "events.h"

static struct ktape_event_handle *const events[] = {
	KTAPE_HANDLE(contexts, hello),
	KTAPE_HANDLE(user, impostor),
};

static int __init own_init(void)
{
	int err;

	/* The second is refused, which must undo the first. */
	err = ktape_events_register(events, ARRAY_SIZE(events));
	if (!err)
		ktape_events_unregister(events, ARRAY_SIZE(events));
	if (err != -EEXIST)
		return -EPROTO;

	err = ktape_events_register(events, 1);
	if (err)
		return err;
	own_emit_everywhere();
	ktape_events_unregister(events, 1);
	return 0;
}

static void __exit own_exit(void)
{
}

module_init(own_init);
module_exit(own_exit);

MODULE_DESCRIPTION("Declared events in every context, for ktape's tests");
MODULE_LICENSE("GPL");
