// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include <ktape/xtrace.h>

#include "base/message.h"
#include "base/units.h"
#include "qemu/settings.h"

struct settings settings = { .interval = KTAPE_XTRACE_SNAPSHOT_INTERVAL };

static int choose(const char *name, const char *value, const char *no, const char *yes,
		  bool *choice)
{
	*choice = !strcmp(value, yes);
	return *choice || !strcmp(value, no) ?
		       0 :
		       fail("%s is %s or %s, and not '%s'", name, no, yes, value);
}

static int take(const char *name, const char *value)
{
	bool compresses;

	if (!strcmp(name, "out")) {
		settings.out = *value ? strdup(value) : NULL;
		return 0;
	}
	if (!strcmp(name, "mode"))
		return choose(name, value, "core", "thread", &settings.has_threads);
	if (!strcmp(name, "memory-order"))
		return choose(name, value, "off", "on", &settings.has_order);
	if (!strcmp(name, "count"))
		return choose(name, value, "user", "all", &settings.counts_all);
	if (!strcmp(name, "snapshot-interval"))
		return parse_count(value, &settings.interval) ?
			       0 :
			       fail("%s '%s' is not a number of instructions; try 100K or 10M",
				    name, value);
	if (strcmp(name, "compress") != 0)
		return fail(
			"the plugin has no '%s'; it takes out, mode, memory-order, count, snapshot-interval and compress",
			name);
	if (choose(name, value, "off", "zstd", &compresses))
		return -1;
	settings.storage = compresses ? (struct storage){ .compression = COMPRESSION_ZSTD,
							  .checksum = CHECKSUM_CRC32C } :
					(struct storage){};
	return 0;
}

int settings_parse(int argc, char **argv)
{
	for (int i = 0; i < argc; i++) {
		const size_t length = strcspn(argv[i], "=");
		char name[32];

		snprintf(name, sizeof(name), "%.*s", (int)length, argv[i]);
		if (take(name, argv[i] + length + !!argv[i][length]))
			return -1;
	}
	return settings.out ? 0 : fail("the plugin needs a directory for the trace: add ,out=DIR");
}
