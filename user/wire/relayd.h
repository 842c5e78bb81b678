/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Version 2.10 of lttng-relayd's protocol, as far as ktape speaks it. It is all big-endian. */
#ifndef KTAPE_WIRE_RELAYD_H
#define KTAPE_WIRE_RELAYD_H

#include <linux/types.h>

#define RELAYD_MAJOR 2
#define RELAYD_MINOR 10
#define RELAYD_OLDEST_MINOR 8 /* that has these structs */
#define RELAYD_OK 10

enum relayd_command {
	RELAYD_ADD_STREAM = 1,
	RELAYD_CREATE_SESSION = 2,
	RELAYD_VERSION = 5,
	RELAYD_METADATA = 6, /* the only one without a reply */
	RELAYD_CLOSE_STREAM = 7,
	RELAYD_IS_PENDING = 8,
	RELAYD_INDEX = 13,
	RELAYD_STREAMS_SENT = 16,
};

/* Before each command, on the first port. */
struct relayd_request {
	__be64 unused;
	__be64 size;
	__be32 command;
	__be32 unused2;
};

/* Before each packet, on the second. */
struct relayd_data {
	__be64 unused;
	__be64 stream;
	__be64 number;
	__be32 size;
	__be32 padding;
};

struct relayd_version {
	__be32 major;
	__be32 minor;
};

struct relayd_session {
	char name[255];
	char host[64];
	__be32 live_us;
	__be32 is_snapshot;
} __attribute__((packed));

struct relayd_new_stream {
	char name[264];
	char path[4096];
	__be64 max_file_size;
	__be64 max_files;
};

/* The reply to the two above. Others get only the status. */
struct relayd_handle {
	__be64 handle;
	__be32 status;
} __attribute__((packed));

struct relayd_metadata {
	__be64 stream;
	__be32 padding;
} __attribute__((packed));

struct relayd_place {
	__be64 stream;
	__be64 number; /* of a packet */
};

/* With a packet size of 0, it says that the stream has nothing before the end time. */
struct relayd_index {
	struct relayd_place place;
	__be64 packet_bits;
	__be64 content_bits;
	__be64 time_begin;
	__be64 time_end;
	__be64 total_lost;
	__be64 channel;
	__be64 cpu;
	__be64 seq;
};

#define CTF_METADATA_MAGIC 0x75d11d57

/* Live viewers want the metadata in CTF's packets. These have the trace's byte order. */
struct ctf_metadata_head {
	__u32 magic;
	__u8 uuid[16];
	__u32 checksum;
	__u32 content_bits;
	__u32 packet_bits;
	__u8 schemes[3];
	__u8 major;
	__u8 minor;
} __attribute__((packed));

#endif /* KTAPE_WIRE_RELAYD_H */
