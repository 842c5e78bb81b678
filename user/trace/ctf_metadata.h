/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a CTF trace's metadata says. */
#ifndef KTAPE_TRACE_CTF_METADATA_H
#define KTAPE_TRACE_CTF_METADATA_H

#include "trace/driver.h"
#include "trace/tsdl_type.h"

#define UUID_SIZE 16

/* The members of a packet's header and context that mean something to a reader. */
enum packet_field {
	PACKET_MAGIC,
	PACKET_STREAM_ID,
	PACKET_INSTANCE,
	NR_HEADER_FIELDS,
	PACKET_BEGIN = NR_HEADER_FIELDS,
	PACKET_END,
	PACKET_CONTENT_SIZE,
	PACKET_SIZE,
	PACKET_SEQUENCE,
	PACKET_DISCARDED,
	PACKET_CPU,
	NR_PACKET_FIELDS,
};

/* The usual event header: an id and a time in one word, unless the id says otherwise. */
struct compact_header {
	uint64_t nr_ids; /* 0 if the header is of another kind */
	uint8_t id_bits;
	uint8_t time_bits;
	bool is_big_endian;
};

struct ctf_stream_class {
	uint64_t id;
	struct channel *channel;
	const struct type *packet_context; /* any of these three can be NULL */
	const struct type *header;
	const struct type *context;
	const struct clock *clock;
	int16_t fields[NR_PACKET_FIELDS]; /* indexes of members, or -1 */
	struct compact_header compact;
	const struct event_class **low_ids; /* a short cut to its events */
	size_t nr_low_ids;
	size_t nr_events;
	bool is_declared;
	bool is_named; /* its channel, after a file */
};

struct ctf_schema {
	struct trace *trace;
	struct tsdl tsdl;
	size_t nr_parsed; /* bytes of the text */
	bool has_trace;
	bool has_uuid;
	uint8_t uuid[UUID_SIZE];
	const struct type *packet_header; /* or NULL */
	int16_t fields[NR_HEADER_FIELDS];
	int16_t uuid_field;
	struct table clocks;
	struct table stream_classes; /* of pointers to them */
	struct table events;
};

/* Reads the file, or what has been added to it. Whatever precedes an error is kept. */
void ctf_schema_read(struct ctf_schema *metadata, const char *path);
void ctf_schema_free(struct ctf_schema *metadata);

struct ctf_stream_class *ctf_stream_class(const struct ctf_schema *metadata, uint64_t id);
const struct event_class *ctf_find_event(const struct ctf_schema *metadata,
					 const struct ctf_stream_class *class, uint64_t id);

/* The TSDL in the file, without any packets around it. Returns NULL after reporting a problem. */
char *ctf_metadata_text(struct trace_set *set, const char *path, size_t *size);

#endif /* KTAPE_TRACE_CTF_METADATA_H */
