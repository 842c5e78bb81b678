/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * How ktape describes itself in physical memory, for whoever has nothing else.
 * Documentation/dump-layout.rst walks through it. Every address is physical, and
 * every number is in the machine's byte order.
 */
#ifndef _UAPI_KTAPE_DUMP_H
#define _UAPI_KTAPE_DUMP_H

#include <ktape/uapi.h>

#define KTAPE_DUMP_MAGIC 0x706d64657061746bULL /* "ktapedmp" */
#define KTAPE_DUMP_VERSION 1

/* Every block exists twice. The copies change one after the other, so one is always whole. */
#define KTAPE_DUMP_COPIES 2

/* The first block of the module's own journal is on such a boundary, if memory allowed. */
#define KTAPE_DUMP_ANCHOR_ALIGN (2U << 20)

/*
 * The start of a page of a journal. The journal's bytes follow, and go on in the
 * next block. No later version will move or change the first four fields.
 */
struct ktape_dump_block {
	__u64 magic;
	__u32 version;
	__u32 page_size;
	__u64 self; /* where this copy is */
	__u64 load; /* random, and the same in all blocks until the module is unloaded */
	__u64 journal; /* 0 for the module's own; each session has another */
	__u64 generation; /* of two whole copies, the one with the higher is the newer */
	__u64 next[KTAPE_DUMP_COPIES]; /* the journal's next block, or zeros */
	__u64 sibling[KTAPE_DUMP_COPIES]; /* in a first block, the next live session's, or zeros */
	__u32 index; /* in its journal, from 0 */
	__u32 length; /* of the bytes that follow */
	__u64 bytes_hash; /* of those */
	__u64 header_hash; /* of the fields above */
};

#define KTAPE_DUMP_HASH_SEED 0xcbf29ce484222325ULL

/* FNV-1a. To start, pass the seed. */
static inline __u64 ktape_dump_hash(__u64 hash, const void *data, __u32 size)
{
	const __u8 *byte = (const __u8 *)data;

	/* NOLINTBEGIN: the analyser takes the inner bytes of a field for garbage. */
	while (size--)
		hash = (hash ^ *byte++) * 0x100000001b3ULL;
	/* NOLINTEND */
	return hash;
}

enum ktape_dump_type {
	KTAPE_DUMP_MACHINE = 1, /* struct ktape_dump_machine; in the module's journal */
	KTAPE_DUMP_SESSION, /* struct ktape_dump_session; the first in a session's */
	KTAPE_DUMP_METADATA, /* whole declarations of CTF metadata, to be joined in order */
	KTAPE_DUMP_CHANNEL, /* struct ktape_dump_channel */
	KTAPE_DUMP_STREAM, /* struct ktape_dump_stream, then the address of each of its pages */
	KTAPE_DUMP_MAPS, /* whole lines of xtrace's capture.maps, to be joined in order */
	KTAPE_DUMP_LEGEND, /* likewise, of the legend */
};

/*
 * A journal is a row of records with no padding. A crash can cut the last one short.
 * Within a version, new types may appear, and structs may grow at the end.
 */
struct ktape_dump_record {
	__u32 type; /* enum ktape_dump_type */
	__u32 fixed_size; /* of the struct that comes first */
	__u32 extra_size; /* of whatever follows that */
};

#define KTAPE_DUMP_TEXT_SIZE 72

struct ktape_dump_machine {
	/*
	 * Words that hold the blocks' @load, in memory that each boot sets up anew.
	 * They are 0 on an architecture where the module cannot name one.
	 */
	__u64 witnesses[KTAPE_DUMP_COPIES];
	__s64 load_time_ns; /* by the wall clock */
	char hostname[KTAPE_DUMP_TEXT_SIZE];
	char release[KTAPE_DUMP_TEXT_SIZE];
	char machine[KTAPE_DUMP_TEXT_SIZE];
};

struct ktape_dump_session {
	char name[KTAPE_NAME_SIZE];
	__u8 uuid[16];
	__u64 clock_hz;
	__s64 realtime_offset_ns;
	__s64 monotonic_offset_ns;
};

/* Channels come in the order of their ids, each before its streams. */
struct ktape_dump_channel {
	char name[KTAPE_NAME_SIZE];
	__u32 id;
	__u32 flags; /* these four are as in struct ktape_channel_attr */
	__u32 format;
	__u32 mode;
	__u32 layout;
	__u32 stream_limit;
	__u32 packet_size;
	__u32 nr_packets;
	__u32 header_size; /* each packet's records start this far in */
	__u32 vector_bits; /* for xtrace */
	__u64 tally; /* for XRay and ovni: where its struct ktape_dump_tally is; since 0.5 */
};

/* What a channel has missed that none of its streams can count. It lies within one page. */
struct ktape_dump_tally {
	__u64 unserved; /* threads */
	__u64 lost; /* events */
};

/*
 * Its pages, in a row, are what the stream's file shows: a struct ktape_ring_meta,
 * then the descriptors, packets and notes. Packet n has place n % nr_packets in all three.
 */
struct ktape_dump_stream {
	__u32 channel;
	__u32 stream;
	__u64 ring; /* of a struct ktape_dump_ring, which lies within one page */
	__u32 desc_offset; /* of the array of struct ktape_packet_desc */
	__u32 note_offset; /* of the array of struct ktape_packet_note, in other pages than that */
	__u32 data_offset;
	__u32 reserved;
};

/* Task, soft interrupt, interrupt and NMI. A writer nested any deeper loses its event. */
#define KTAPE_RING_LEVELS 4

/*
 * A head is a place in a ring:
 *
 *	63   61    60     59                    32 31                    0
 *	| slot | closed | events in this packet  | position in the buffer |
 *
 * The record that ends there was written at level slot / 2.
 */
#define KTAPE_HEAD_EVENTS_SHIFT 32
#define KTAPE_HEAD_CLOSED (1ULL << 60)
#define KTAPE_HEAD_SLOT_SHIFT 61
#define KTAPE_HEAD_NONE (~0ULL)

/* The bounds of the record that a writer has yet to finish. Either may be KTAPE_HEAD_NONE. */
struct ktape_ring_claim {
	__u64 before; /* the head that it means to replace; at level 0, or else @committed */
	__u64 after; /* the head that it left, if a deeper writer has moved on from there */
	__u64 time; /* goes with @after */
};

/* What the writers know of a ring beyond its descriptors. */
struct ktape_dump_ring {
	__u64 head;
	__u64 committed; /* every record before this head is whole */
	__u64 reserved[2];
	__u64 time[2 * KTAPE_RING_LEVELS]; /* the head's slot has that of the newest record */
	__u64 lost;
	__u64 tag; /* these two are for the packets that are not sealed yet */
	__u64 origin;
	struct ktape_ring_claim claims[KTAPE_RING_LEVELS];
	__u64 magic; /* KTAPE_RING_MAGIC */
};

#endif /* _UAPI_KTAPE_DUMP_H */
