// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "read/xtrace_snapshots.h"

#define MIN_VECTOR_BITS 128
#define MAX_VECTOR_BITS 2048

#define complain(snapshots, format, ...)                                                          \
	problem(&(snapshots)->stream->trace->problems, "%s." XTRACE_SNAPSHOTS_SUFFIX ": " format, \
		(snapshots)->stream->label, ##__VA_ARGS__)

static bool is_known_header(const struct ktape_xtrace_header *header)
{
	return header->counts_all_instructions <= 1 && header->kind <= KTAPE_XTRACE_KIND_CORE &&
	       header->has_memory_order <= 1 && !header->zero;
}

/* Returns the vector length in bits. */
static uint64_t read_header(struct xtrace_snapshots *snapshots, off_t file_size)
{
	struct ktape_xtrace_header header;
	uint64_t bits = 0;

	if (pread(snapshots->fd, &header, sizeof(header), 0) != sizeof(header))
		return 0;
	if (memcmp(header.magic, KTAPE_XTRACE_MAGIC, sizeof(header.magic)))
		return pread(snapshots->fd, &bits, sizeof(bits), file_size - sizeof(bits)) < 0 ?
			       0 :
			       le64toh(bits);
	if (le64toh(header.version) != KTAPE_XTRACE_VERSION)
		complain(snapshots, "the version is %" PRIu64 ", and this ktape knows only %d",
			 (uint64_t)le64toh(header.version), KTAPE_XTRACE_VERSION);
	else if (!is_known_header(&header))
		complain(snapshots, "bytes 16 to 19 of the header have unknown values");
	snapshots->has_header = true;
	snapshots->header = header;
	return le32toh(header.vector_bits);
}

static off_t header_size(const struct xtrace_snapshots *snapshots)
{
	return snapshots->has_header ? sizeof(snapshots->header) : 0;
}

void xtrace_snapshots_open(struct xtrace_snapshots *snapshots, const struct xtrace_stream *stream)
{
	uint64_t bits;
	off_t size;

	*snapshots = (struct xtrace_snapshots){ .stream = stream };
	snapshots->fd = xtrace_open_file(stream->trace, "%s" XTRACE_SNAPSHOTS_SUFFIX, stream->stem);
	size = snapshots->fd < 0 ? 0 : lseek(snapshots->fd, 0, SEEK_END);
	if (size <= 0)
		return;
	bits = read_header(snapshots, size);
	if (!bits || bits > MAX_VECTOR_BITS || bits % MIN_VECTOR_BITS) {
		complain(snapshots, "%s %" PRIu64 " bits, which is no vector length",
			 snapshots->has_header ? "the header gives" :
						 "it has no header, and its end gives",
			 bits);
		return;
	}
	snapshots->header.vector_bits = htole32(bits);
	snapshots->vector_size = bits / 8;
	snapshots->size = KTAPE_XTRACE_SNAPSHOT_SIZE(snapshots->vector_size);
	snapshots->bytes = or_exit(malloc(snapshots->size));
	size -= header_size(snapshots);
	snapshots->count = size / snapshots->size;
	if (size % snapshots->size)
		complain(snapshots, "truncated within snapshot %" PRIu64, snapshots->count);
}

void xtrace_snapshots_close(struct xtrace_snapshots *snapshots)
{
	if (snapshots->fd >= 0)
		close(snapshots->fd);
	free(snapshots->bytes);
}

static bool locate(const struct xtrace_snapshots *snapshots, uint64_t index,
		   struct xtrace_snapshot *snapshot)
{
	const struct xtrace_stream *stream = snapshots->stream;

	/* A snapshot file can be looked at on its own. */
	if (!stream->nr_parts)
		return true;
	if (snapshot->part >= stream->nr_parts) {
		complain(snapshots, "snapshot %" PRIu64 " is in part %" PRIu64 ", which is missing",
			 index, snapshot->part);
		return false;
	}
	snapshot->offset = xtrace_part_start(stream, snapshot->part);
	if (snapshot->part_offset >= stream->part_ends[snapshot->part] - snapshot->offset) {
		complain(snapshots,
			 "snapshot %" PRIu64 " has offset %" PRIu64
			 ", past the end of part %" PRIu64,
			 index, snapshot->part_offset, snapshot->part);
		return false;
	}
	snapshot->offset += snapshot->part_offset;
	return true;
}

bool xtrace_snapshots_read(struct xtrace_snapshots *snapshots, uint64_t index,
			   struct xtrace_snapshot *snapshot)
{
	const struct ktape_xtrace_snapshot_head *head = (const void *)snapshots->bytes;
	const struct ktape_xtrace_snapshot_tail *tail;

	if (index >= snapshots->count)
		return false;
	tail = (const void *)(snapshots->bytes + snapshots->size - sizeof(*tail));
	if (pread(snapshots->fd, snapshots->bytes, snapshots->size,
		  header_size(snapshots) + index * snapshots->size) != snapshots->size ||
	    le64toh(tail->vector_bits) != snapshots->vector_size * 8) {
		complain(snapshots, "snapshot %" PRIu64 " does not end with the vector length, %u",
			 index, snapshots->vector_size * 8);
		return false;
	}
	*snapshot = (struct xtrace_snapshot){
		.part = le64toh(head->file),
		.part_offset = le64toh(head->offset),
		.nr_user_instructions = le64toh(head->user_instructions),
		.nr_instructions = le64toh(head->all_instructions),
		.nzcv = le64toh(tail->nzcv),
		.tpidr_el0 = le64toh(tail->tpidr_el0),
	};
	for (unsigned int i = 0; i < 32; i++)
		snapshot->x[i] = le64toh(head->x[i]);
	return locate(snapshots, index, snapshot);
}
