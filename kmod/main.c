// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/module.h>

MODULE_DESCRIPTION("Packetized per-CPU tracer");
MODULE_LICENSE("GPL");
