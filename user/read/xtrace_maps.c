// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "read/xtrace_maps.h"

#define FIRST_LINE "#ktape-maps 1\n"
#define MAX_LINE (4 * PATH_MAX + 128)
/* More than fit in the module's 4 MiB. */
#define MAX_MAPPINGS 200000

static bool take_column(char **at, int base, uint64_t *number)
{
	if (!isxdigit((unsigned char)**at))
		return false;
	*number = strtoull(*at, at, base);
	return *(*at)++ == '\t';
}

static bool add_line(struct xtrace_maps *maps, char *line)
{
	char *end = strchr(line, '\n');
	struct xtrace_mapping mapping;
	uint64_t pid;

	if (!end || !take_column(&line, 10, &pid) || !take_column(&line, 16, &mapping.start) ||
	    !take_column(&line, 16, &mapping.end) ||
	    !take_column(&line, 16, &mapping.file_offset) || pid > INT32_MAX ||
	    mapping.start >= mapping.end)
		return false;
	*end = '\0';
	unescape_text(line);
	mapping.pid = pid;
	mapping.path = or_exit(strdup(line));
	maps->mappings = grow(maps->mappings, maps->count, sizeof(mapping));
	maps->mappings[maps->count++] = mapping;
	return true;
}

void xtrace_maps_read(struct xtrace_maps *maps, struct xtrace_trace *trace)
{
	const int fd = xtrace_open_file(trace, XTRACE_MAPS_NAME);
	char line[MAX_LINE];
	FILE *file;

	*maps = (struct xtrace_maps){};
	if (fd < 0)
		return;
	file = or_exit(fdopen(fd, "r"));
	for (size_t number = 1; maps->count < MAX_MAPPINGS && fgets(line, sizeof(line), file);
	     number++) {
		if (number == 1 ? !strcmp(line, FIRST_LINE) : *line == '#' || add_line(maps, line))
			continue;
		problem(&trace->problems, XTRACE_MAPS_NAME ": line %zu is not %s", number,
			number == 1 ? "the heading of version 1" :
				      "a pid, a start, an end, an offset and a path");
		break;
	}
	fclose(file);
}

void xtrace_maps_free(struct xtrace_maps *maps)
{
	for (size_t i = 0; i < maps->count; i++)
		free(maps->mappings[i].path);
	free(maps->mappings);
}
