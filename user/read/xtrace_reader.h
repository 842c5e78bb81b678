/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads an instruction stream, across its parts, as a row of records. A record is an
 * instruction with its items, or an SVCRET, or an ALLGPR: those two stand alone,
 * because they can belong to another task than the instruction before them.
 */
#ifndef KTAPE_READ_XTRACE_READER_H
#define KTAPE_READ_XTRACE_READER_H

#include "read/xtrace_snapshots.h"
#include "read/xtrace_tasks.h"

#define XTRACE_EL1 0x40 /* in the token of an instruction */
#define XTRACE_NO_TIME UINT64_MAX
#define XTRACE_NR_SVCARGS 7

struct xtrace_record {
	uint8_t token; /* without XTRACE_EL1 */
	bool is_el1;
	bool is_new_task; /* the task list has a line here */
	bool is_cut; /* damage follows, so items may be missing */
	uint32_t opcode;
	uint64_t pc;
	uint64_t time;
	uint64_t offset; /* in the whole stream */
	uint64_t number; /* of the instructions before it */
	/* These last until the next record is read. SVCRET and ALLGPR are their own item. */
	const uint8_t *start;
	const uint8_t *items;
	const uint8_t *end;
};

struct xtrace_reader {
	struct xtrace_record record;
	struct xtrace_task_line task;
	const struct xtrace_stream *stream;
	uint64_t nr_instructions; /* with that of @record, as is the next */
	uint64_t nr_el1_instructions;
	uint32_t zero_size; /* of DC ZVA's block, or 0 until the program has asked */
	bool has_failed;
	bool has_gap; /* a damaged packet was left out, so the counts are too low */
	uint64_t max_instructions; /* the stream seems to end after this many */

	bool knows_pc;
	uint8_t *buffer;
	const uint8_t *at;
	const uint8_t *end;
	uint64_t end_offset;
	struct stored file;
	uint64_t damage_end; /* of the damaged block at @end_offset, or 0 */
	uint32_t part;
	struct xtrace_tasks tasks;
};

void xtrace_reader_open(struct xtrace_reader *reader, const struct xtrace_stream *stream);
void xtrace_reader_close(struct xtrace_reader *reader);
/* Before the first read. */
void xtrace_reader_seek(struct xtrace_reader *reader, const struct xtrace_snapshot *snapshot);
/* Returns false at the end, or after reporting damage, which sets @reader->has_failed. */
bool xtrace_read(struct xtrace_reader *reader);

/* Reports a problem, with the file and the offset of @record. */
__attribute__((format(printf, 3, 4), cold)) void xtrace_complain(const struct xtrace_stream *stream,
								 const struct xtrace_record *record,
								 const char *format, ...);
/* By the header, or without one by the first instruction that has an access. */
bool xtrace_has_time(const struct xtrace_snapshots *snapshots);
const char *xtrace_token_name(uint8_t token);

#define for_each_xtrace_item(item, record)                                \
	for (const uint8_t *item = (record)->items; item < (record)->end; \
	     item += xtrace_item_size(item))

static inline bool xtrace_is_executed(const struct xtrace_record *record)
{
	return xtrace_is_instruction(record->token);
}

/* Word @index of an item's data. */
static inline uint64_t xtrace_word(const uint8_t *item, size_t index)
{
	uint64_t word;

	memcpy(&word, item + 1 + index * sizeof(word), sizeof(word));
	return le64toh(word);
}

static inline bool xtrace_is_load(const uint8_t *item)
{
	return (*item & 0xf) == KTAPE_XTRACE_LOAD;
}

static inline bool xtrace_is_store(const uint8_t *item)
{
	return (*item & 0xf) == KTAPE_XTRACE_STORE;
}

static inline uint32_t xtrace_access_size(const uint8_t *item)
{
	return 1U << (*item >> KTAPE_XTRACE_SIZE_SHIFT);
}

static inline const uint8_t *xtrace_access_bytes(const uint8_t *item)
{
	return item + XTRACE_ITEM_HEAD;
}

/* Bit 55 tells the kernel's addresses from a program's, and fills the tag byte. */
static inline uint64_t xtrace_untagged(uint64_t address)
{
	return (int64_t)(address << 8) >> 8;
}

static inline uint64_t xtrace_address(const uint8_t *item)
{
	return xtrace_untagged(xtrace_word(item, 0));
}

#endif /* KTAPE_READ_XTRACE_READER_H */
