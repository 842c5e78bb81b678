/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The layout of ktape's CTF 1.8 streams. Each trace's metadata says the same in TSDL. */
#ifndef _UAPI_KTAPE_CTF_H
#define _UAPI_KTAPE_CTF_H

#include <ktape/uapi.h>

/* The metadata's env.ktape_layout. */
#define KTAPE_CTF_LAYOUT 1

#define KTAPE_CTF_MAGIC 0xc1fc1fc1U

/* The packet header and context, in the machine's byte order. */
struct ktape_ctf_packet {
	__u32 magic;
	__u8 uuid[16];
	__u32 stream_id;
	__u64 stream_instance_id;
	__u64 timestamp_begin;
	__u64 timestamp_end;
	__u64 content_size; /* bits */
	__u64 packet_size; /* bits */
	__u64 packet_seq_num;
	__u64 events_discarded;
	__u32 cpu_id;
} __attribute__((packed));

/* Packets go to disk without their unused tail. */
static inline void ktape_ctf_put_packet(struct ktape_ctf_packet *header,
					const struct ktape_packet_desc *desc, const __u8 *uuid,
					__u32 channel, __u32 cpu)
{
	header->magic = KTAPE_CTF_MAGIC;
	__builtin_memcpy(header->uuid, uuid, sizeof(header->uuid));
	header->stream_id = channel;
	header->stream_instance_id = cpu;
	header->timestamp_begin = desc->time_begin;
	header->timestamp_end = desc->time_end;
	header->content_size = (desc->used - KTAPE_CTF_TAG_PADDING(desc->tag)) * 8ULL;
	header->packet_size = desc->used * 8ULL;
	header->packet_seq_num = desc->seq;
	header->events_discarded = desc->total_lost;
	header->cpu_id = cpu;
}

/* The compact event header is 32 bits: the id, then the low bits of the time. */
#define KTAPE_CTF_ID_BITS 12
#define KTAPE_CTF_TIME_BITS 20
#define KTAPE_CTF_ID_EXTENDED ((1U << KTAPE_CTF_ID_BITS) - 1)

/* The header of an event that comes too long after the one before it. */
struct ktape_ctf_extended {
	__u16 escape; /* KTAPE_CTF_ID_EXTENDED where the id would be */
	__u16 id;
	__u64 timestamp;
} __attribute__((packed));

/* In the aligned layout, every event starts on a multiple of this, with this header. */
#define KTAPE_CTF_ALIGNMENT 8

struct ktape_ctf_aligned {
	__u64 timestamp;
	__u32 id;
} __attribute__((packed));

#define KTAPE_CTF_INDEX_MAGIC 0xc1f1dcc1U

struct ktape_ctf_index_header {
	__be32 magic;
	__be32 major;
	__be32 minor;
	__be32 entry_size;
};

struct ktape_ctf_index_entry {
	__be64 offset;
	__be64 packet_size;
	__be64 content_size;
	__be64 timestamp_begin;
	__be64 timestamp_end;
	__be64 events_discarded;
	__be64 stream_id;
	__be64 stream_instance_id;
	__be64 packet_seq_num;
};

#endif /* _UAPI_KTAPE_CTF_H */
