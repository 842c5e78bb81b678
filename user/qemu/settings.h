/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What follows the plugin's name in QEMU's option. */
#ifndef KTAPE_QEMU_SETTINGS_H
#define KTAPE_QEMU_SETTINGS_H

#include "store/store.h"

struct settings {
	const char *out;
	bool has_threads;
	bool has_order;
	bool counts_all; /* instructions, for the snapshots */
	uint64_t interval;
	struct storage storage;
};

extern struct settings settings;

/* Returns -1 after saying what is wrong. */
int settings_parse(int argc, char **argv);

#endif /* KTAPE_QEMU_SETTINGS_H */
