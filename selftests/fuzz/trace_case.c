// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <ftw.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "daemon/output.h"
#include "fuzz/trace_case.h"

uint64_t nr_by_status[3];

/* From 'a' on. make_cases gives the letters. */
static const char *const names[] = {
	"t/metadata",
	"t/chan_0",
	"t/chan_1",
	"t/index/chan_0.idx",
	"t/thread.1.xray",
	"t/map.elf",
	"t/xray.json",
	"t/log.xray",
	"t/loom.a/proc.1/thread.1/stream.json",
	"t/loom.a/proc.1/thread.1/stream.obs",
	"t/loom.a/proc.1/thread.2/stream.json",
	"t/loom.a/proc.1/thread.2/stream.obs",
};

static const struct {
	int (*run)(int argc, char **argv);
	const char *words;
} commands[] = {
	{ cmd_dump, "dump t" },
	{ cmd_dump, "dump t --json --time date --begin +1ms" },
	{ cmd_dump, "dump t t --begin -1ms --pid 157 -e sched*" },
	{ cmd_dump, "dump t --state" },
	{ cmd_stat, "stat t" },
	{ cmd_stat, "stat t --json --time relative --end 1" },
	{ cmd_latency, "latency t" },
	{ cmd_view, "view t -o -" },
	{ cmd_export, "export t --to perfetto -o file" },
	{ cmd_export, "export t --to ctf -o copy" },
	{ cmd_slice, "slice t --begin +100us --end -100us -o copy" },
	{ cmd_verify, "verify t --repair -o copy" },
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void write_file(const char *name, const uint8_t *data, size_t size)
{
	char *dir = strndup(name, strrchr(name, '/') - name);
	FILE *file = dir && !output_make_directories(dir) ? fopen(name, "w") : NULL;

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		err(1, "%s", name);
	free(dir);
}

static void unpack(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size, *at = memmem(data, size, SEPARATOR, strlen(SEPARATOR)),
		      *next;

	for (; at && at + strlen(SEPARATOR) < end; at = next) {
		const uint8_t letter = at[strlen(SEPARATOR)] - 'a';

		at += strlen(SEPARATOR) + 1;
		next = memmem(at, end - at, SEPARATOR, strlen(SEPARATOR));
		write_file(names[letter % (sizeof(names) / sizeof(*names))], at,
			   (next ?: end) - at);
	}
}

static void run(int (*command)(int argc, char **argv), const char *words)
{
	char text[128], *rest = text, *argv[16] = {};
	int argc = 0, status;

	snprintf(text, sizeof(text), "%s", words);
	while (rest)
		argv[argc++] = strsep(&rest, " ");
	optind = 0;
	status = command(argc, argv);
	if (status < 0 || status > 2)
		abort();
	nr_by_status[status]++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t choice = size ? *data % (sizeof(commands) / sizeof(*commands)) : 0;

	nftw("t", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	nftw("copy", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	if (size)
		unpack(data, size);
	run(commands[choice].run, commands[choice].words);
	return 0;
}
