// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A module with events of its own:
 *
 *	ktape record -o t -e '+example:*' -- sh -c \
 *		'insmod ktape_example.ko; echo 7 >/sys/module/ktape_example/parameters/send'
 */
#include <linux/module.h>

#include "events.h"

static struct ktape_event_handle *const events[] = {
	KTAPE_HANDLE(example, loaded),
	KTAPE_HANDLE(example, frame),
};

static int send_frame(const char *text, const struct kernel_param *param)
{
	static const s16 samples[] = { -300, 0, 300 };
	unsigned int number;
	int err;

	err = kstrtouint(text, 0, &number);
	if (err)
		return err;
	ktape_trace(example, frame, .number = number, .signal_dbm = -70, .protocol = 0x86dd,
		    .buffer = samples, .link = LINK_UP, .is_urgent = 1, .drift = -3, .vlan = 4000,
		    .note = number ? "hello" : NULL, .device = "eth0", .address = { 0xa, 0xb, 0xc },
		    .samples = { samples, min_t(size_t, number, ARRAY_SIZE(samples)) },
		    .route = { .hops = 2, .peer = { .port = 8000 + number, .id = U64_MAX } });
	return 0;
}

static const struct kernel_param_ops send_ops = { .set = send_frame };
module_param_cb(send, &send_ops, NULL, 0200);
MODULE_PARM_DESC(send, "Write a number to emit example:frame");

static int __init example_init(void)
{
	const int err = ktape_events_register(events, ARRAY_SIZE(events));

	if (err)
		return err;
	ktape_trace(example, loaded, KBUILD_MODNAME);
	return 0;
}

static void __exit example_exit(void)
{
	ktape_events_unregister(events, ARRAY_SIZE(events));
}

module_init(example_init);
module_exit(example_exit);

MODULE_DESCRIPTION("An example of events declared for ktape");
MODULE_LICENSE("GPL");
