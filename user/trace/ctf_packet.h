/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CTF's packets: reading the head of one, and finding one in a file. */
#ifndef KTAPE_TRACE_CTF_PACKET_H
#define KTAPE_TRACE_CTF_PACKET_H

#include "trace/ctf_metadata.h"
#include "trace/window.h"

#define MAX_HEAD_BYTES 1024
#define MAX_HEAD_VALUES 128

struct ctf_packet {
	uint64_t offset;
	uint64_t size; /* bytes */
	uint64_t head_bits;
	uint64_t content_bits;
	struct ctf_stream_class *class;
	uint64_t fields[NR_PACKET_FIELDS]; /* 0 for any that it lacks */
	const char *fault; /* why it is none */
	bool is_cut; /* the file ends inside its head */

	struct value scopes[NR_SCOPES];
	struct value values[MAX_HEAD_VALUES];
	uint8_t head[MAX_HEAD_BYTES + WINDOW_SLACK];
};

/* Reports nothing. The packet can be longer than the file. */
bool ctf_packet_read(const struct ctf_schema *metadata, struct file_window *window, uint64_t offset,
		     struct ctf_packet *packet);
/* Reads the first that begins in [@from, @to), by its magic number. */
bool ctf_packet_find(const struct ctf_schema *metadata, struct file_window *window, uint64_t from,
		     uint64_t to, struct ctf_packet *packet);
/* The offset of the last packet that begins before @time, or 0. @packet is scratch. */
uint64_t ctf_packet_bisect(const struct ctf_schema *metadata, struct file_window *window,
			   int64_t time, struct ctf_packet *packet);
/* Compares the file's index, if it has one, with its packets. */
void ctf_check_index(const struct ctf_schema *metadata, struct file_window *window,
		     struct ctf_packet *packet);

static inline bool packet_has(const struct ctf_packet *packet, enum packet_field field)
{
	return packet->class->fields[field] >= 0;
}

static inline unsigned int packet_field_bits(const struct ctf_packet *packet,
					     enum packet_field field)
{
	return packet->class->packet_context->members[packet->class->fields[field]].type->bits;
}

/* What a counter is once its low @bits have become @low, having wrapped at most once. */
static inline uint64_t widen(uint64_t previous, uint64_t low, unsigned int bits)
{
	return bits == 64 ? low : previous + ((low - previous) & ((1ULL << bits) - 1));
}

#endif /* KTAPE_TRACE_CTF_PACKET_H */
