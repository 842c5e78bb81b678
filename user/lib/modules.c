// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/modules.h"

/* A line is like "kernel/fs/fuse/virtio-fs.ko.xz: ...", for the module virtio_fs. */
static bool line_is_for(char *line, const char *name)
{
	char *file;

	line[strcspn(line, ":")] = '\0';
	file = strrchr(line, '/');
	file = file ? file + 1 : line;
	file[strcspn(file, ".")] = '\0';
	for (char *dash = file; (dash = strchr(dash, '-'));)
		*dash = '_';
	return !strcmp(file, name);
}

bool ktape_module_is_dormant(const char *name)
{
	char path[PATH_MAX], *line = NULL;
	bool is_installed = false;
	struct utsname kernel;
	size_t size;
	FILE *list;

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	if (!access(path, F_OK) || uname(&kernel))
		return false;
	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", kernel.release);
	list = fopen(path, "re");
	if (!list)
		return false;
	while (!is_installed && getline(&line, &size, list) > 0)
		is_installed = line_is_for(line, name);
	free(line);
	fclose(list);
	return is_installed;
}
