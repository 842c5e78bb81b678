/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The physical memory in a dump file. Functions that return an int return -1
 * after saying what went wrong.
 */
#ifndef KTAPE_MEMORY_H
#define KTAPE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ktape/dump.h>

#define MIN_PAGE_SIZE (4U << 10)
#define MAX_PAGE_SIZE (64U << 10)

/* Far above any machine's memory, and low enough that sums do not overflow. */
#define ADDRESS_LIMIT (1ULL << 60)

struct extent {
	uint64_t address;
	uint64_t size;
	uint64_t offset; /* in the file, unless that is compressed */
};

enum container {
	CONTAINER_RAW,
	CONTAINER_ELF,
	CONTAINER_KDUMP,
};

struct memory {
	const char *path;
	int fd;
	uint64_t file_size;
	enum container container;
	bool is_flattened;
	bool is_truncated;
	bool has_failed; /* to read the file, and has said so */
	char release[KTAPE_DUMP_TEXT_SIZE]; /* from vmcoreinfo, or empty */
	struct extent *extents; /* in order, and apart */
	uint32_t nr_extents;
	struct _kdump_ctx *kdump;
};

/* Call memory_close() even if this fails. */
int memory_open(struct memory *memory, const char *path);
void memory_close(struct memory *memory);

/* A raw image does not say where it starts. Other dumps ignore this. */
void memory_set_base(struct memory *memory, uint64_t base);

/* Returns false if any of the bytes is not in the dump. */
bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size);

/* For the containers. */
bool memory_read_file(struct memory *memory, uint64_t offset, void *buffer, size_t size);
int memory_add_extent(struct memory *memory, struct extent extent);
int memory_refuse_truncated(const struct memory *memory);
int memory_refuse_byte_order(const struct memory *memory);

int memory_unflatten(struct memory *memory);
int memory_open_elf(struct memory *memory);
int memory_open_kdump(struct memory *memory);
bool memory_read_kdump(struct memory *memory, uint64_t address, void *buffer, size_t size);
void memory_close_kdump(struct memory *memory);

#endif /* KTAPE_MEMORY_H */
