/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stream's snapshot file, with or without a header. */
#ifndef KTAPE_READ_XTRACE_SNAPSHOTS_H
#define KTAPE_READ_XTRACE_SNAPSHOTS_H

#include "daemon/xtrace.h"
#include "read/xtrace_files.h"

struct xtrace_snapshots {
	const struct xtrace_stream *stream;
	int fd; /* or -1 */
	bool has_header;
	struct ktape_xtrace_header header; /* without one, only its vector length is set */
	uint32_t vector_size;
	uint32_t size; /* of each */
	uint64_t count;
	uint8_t *bytes; /* of the one that was read last */
};

struct xtrace_snapshot {
	uint64_t part;
	uint64_t part_offset;
	uint64_t offset; /* in the whole stream */
	uint64_t nr_user_instructions;
	uint64_t nr_instructions;
	uint64_t x[32];
	uint64_t nzcv;
	uint64_t tpidr_el0;
};

/* A file that is missing or unreadable has no snapshots. */
void xtrace_snapshots_open(struct xtrace_snapshots *snapshots, const struct xtrace_stream *stream);
void xtrace_snapshots_close(struct xtrace_snapshots *snapshots);
/* Returns false if there is no such snapshot, or after reporting that it is damaged. */
bool xtrace_snapshots_read(struct xtrace_snapshots *snapshots, uint64_t index,
			   struct xtrace_snapshot *snapshot);

#endif /* KTAPE_READ_XTRACE_SNAPSHOTS_H */
