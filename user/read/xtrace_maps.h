/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings that capture.maps lists. */
#ifndef KTAPE_READ_XTRACE_MAPS_H
#define KTAPE_READ_XTRACE_MAPS_H

#include "read/xtrace_files.h"

#define XTRACE_MAPS_NAME "capture.maps"

struct xtrace_mapping {
	uint32_t pid;
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	char *path; /* any bytes */
};

struct xtrace_maps {
	struct xtrace_mapping *mappings; /* the oldest first */
	size_t count;
};

void xtrace_maps_read(struct xtrace_maps *maps, struct xtrace_trace *trace);
void xtrace_maps_free(struct xtrace_maps *maps);

#endif /* KTAPE_READ_XTRACE_MAPS_H */
