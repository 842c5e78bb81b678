/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The contract between ktape.ko and user space. Documentation/uapi.rst walks
 * through it.
 *
 * Every ioctl argument starts with its own size and grows only at the end. A
 * zero in a field that a later release added means the earlier behaviour. A
 * nonzero byte beyond what the module knows is refused with E2BIG, and an
 * unknown flag with EINVAL. A struct that comes back has its size cut to what
 * the module filled in. The ioctl numbers do not encode the size.
 */
#ifndef _UAPI_KTAPE_UAPI_H
#define _UAPI_KTAPE_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KTAPE_VERSION_MAJOR 0
#define KTAPE_VERSION_MINOR 1

/* Names are 1 to 63 of A-Z a-z 0-9 _ - . and start with neither '.' nor '-'. */
#define KTAPE_NAME_SIZE 64
#define KTAPE_PATTERN_SIZE 128
#define KTAPE_MAX_CHANNELS 16

/* Sizes are powers of two. A packet is at least a page, and a buffer at least two packets. */
#define KTAPE_MAX_PACKET_SIZE (64U << 20)
#define KTAPE_MAX_BUFFER_SIZE (2U << 30)

#define KTAPE_IOC(nr) _IO(0xb9, 0x80 + (nr))

/* On /dev/ktape. */
#define KTAPE_IOC_INFO KTAPE_IOC(0x00) /* struct ktape_info */
#define KTAPE_IOC_EVENT_LIST KTAPE_IOC(0x01) /* struct ktape_text */
#define KTAPE_IOC_SESSION_CREATE KTAPE_IOC(0x02) /* struct ktape_session_attr; returns a file */
#define KTAPE_IOC_SESSION_OPEN KTAPE_IOC(0x03) /* struct ktape_session_name; returns a file */

/* On a session's file. */
#define KTAPE_IOC_SESSION_INFO KTAPE_IOC(0x10) /* struct ktape_session_info */
#define KTAPE_IOC_SESSION_START KTAPE_IOC(0x11)
#define KTAPE_IOC_SESSION_STOP KTAPE_IOC(0x12)
#define KTAPE_IOC_SESSION_DESTROY KTAPE_IOC(0x13)
#define KTAPE_IOC_METADATA KTAPE_IOC(0x14) /* struct ktape_text */
#define KTAPE_IOC_CHANNEL_CREATE KTAPE_IOC(0x15) /* struct ktape_channel_attr; returns an id */
#define KTAPE_IOC_CHANNEL_INFO KTAPE_IOC(0x16) /* struct ktape_channel_info */
#define KTAPE_IOC_EVENT_SWITCH KTAPE_IOC(0x17) /* struct ktape_event_switch */
#define KTAPE_IOC_STREAM_OPEN KTAPE_IOC(0x18) /* struct ktape_stream_id; returns a file */
#define KTAPE_IOC_SCAN_NEXT KTAPE_IOC(0x19) /* struct ktape_scan; returns a file */
#define KTAPE_IOC_SCAN_DONE KTAPE_IOC(0x1a) /* struct ktape_scan */

/* On a stream's file. */
#define KTAPE_IOC_PACKET_ACQUIRE KTAPE_IOC(0x30) /* struct ktape_packet */
#define KTAPE_IOC_PACKET_RELEASE KTAPE_IOC(0x31) /* struct ktape_packet_ack */

#define KTAPE_FEATURE_HINTS (1U << 0) /* KTAPE_SESSION_HINT_GATE and the xtrace formats */

struct ktape_info {
	__u32 size;
	__u32 features; /* KTAPE_FEATURE_* */
	__u32 version_major;
	__u32 version_minor;
	__u64 memory_used;
	__u64 memory_limit;
};

/* Copies as much of a text as fits, with no NUL, and sets @length to the whole text's length. */
struct ktape_text {
	__u32 size;
	__u32 length;
	__aligned_u64 buffer;
};

#define KTAPE_SESSION_PERSIST (1U << 0) /* outlive the file that SESSION_CREATE returned */
#define KTAPE_SESSION_FOLLOW (1U << 1) /* record only events of @pid and its descendants */
#define KTAPE_SESSION_HINT_GATE (1U << 2) /* their hints switch events on and off */

struct ktape_session_attr {
	__u32 size;
	__u32 flags; /* KTAPE_SESSION_* */
	char name[KTAPE_NAME_SIZE];
	__s32 pid; /* in the caller's namespace; 0 for none */
	__u32 cpus_size; /* bytes at @cpus; 0 selects every CPU */
	__aligned_u64 cpus; /* CPU n is bit n % 8 of byte n / 8 */
};

struct ktape_session_name {
	__u32 size;
	char name[KTAPE_NAME_SIZE];
};

enum ktape_state {
	KTAPE_STATE_STOPPED,
	KTAPE_STATE_RUNNING,
	KTAPE_STATE_DESTROYED,
};

struct ktape_session_info {
	__u32 size;
	__u32 flags;
	__u32 state; /* enum ktape_state */
	__u32 nr_channels; /* their ids count from 0 */
	__s32 reader; /* the process that reads its streams, or 0 */
	__u32 vector_bits; /* in xtrace snapshots */
	__u64 clock_hz;
	__s64 realtime_offset_ns; /* the wall clock's time when the session's clock read 0 */
	__s64 monotonic_offset_ns; /* the same for CLOCK_MONOTONIC */
	__u64 hint_sites; /* found in the files that were scanned */
	__u64 hint_hits; /* hints that ran while the session did */
	__u64 hint_blind; /* times that code went unwatched: a debugger, or a scan that failed */
	__u64 xtrace_stalls; /* captures that ended because nothing read the buffers */
	__u64 xtrace_incomplete; /* instructions recorded without all of their items */
	__u64 xtrace_skipped; /* times that a debugged task, a 32-bit one or a uprobe went unseen */
	__u32 xtrace_incomplete_opcode; /* the latest of those instructions */
	__u32 reserved;
};

enum ktape_format {
	KTAPE_FORMAT_CTF,
	KTAPE_FORMAT_XTRACE, /* creating one also creates companions, of the formats below */
	KTAPE_FORMAT_XTRACE_SNAPSHOT,
	KTAPE_FORMAT_XTRACE_TASKS,
};

enum ktape_mode {
	KTAPE_MODE_DISCARD, /* a full buffer drops new events and counts them; for CTF */
	KTAPE_MODE_BLOCK, /* a full buffer makes the traced task wait; for xtrace */
};

struct ktape_channel_attr {
	__u32 size;
	__u32 flags; /* none yet */
	char name[KTAPE_NAME_SIZE];
	__u32 format; /* enum ktape_format */
	__u32 mode; /* enum ktape_mode */
	__u64 buffer_size; /* per stream */
	__u64 packet_size;
};

struct ktape_channel_info {
	__u32 size;
	__u32 channel; /* in */
	char name[KTAPE_NAME_SIZE];
	__u32 format;
	__u32 mode;
	__u64 buffer_size;
	__u64 packet_size;
	__u32 stream_limit; /* every stream's number is below this */
	__u32 reserved;
	__u64 written; /* events, over all streams */
	__u64 read;
	__u64 lost;
	__u64 memory; /* bytes */
};

/* Fails with ENOENT if the pattern matches no event. */
struct ktape_event_switch {
	__u32 size;
	__u32 channel;
	__u32 enable; /* 0 or 1 */
	char pattern[KTAPE_PATTERN_SIZE];
};

/* Fails with ENXIO if there is no such stream, and with EBUSY if it has a reader. */
struct ktape_stream_id {
	__u32 size;
	__u32 channel;
	__u32 stream; /* below the channel's stream_limit; in today's formats, the CPU */
};

#define KTAPE_SCAN_FAILED (1U << 0)
#define KTAPE_MAX_SITES (1U << 24) /* per file */

/*
 * A session's file polls readable while a watched task waits to learn where a
 * file that it has mapped holds hints. SCAN_NEXT sets @cookie and opens that
 * file; SCAN_DONE answers. The session's file hangs up when it is destroyed.
 */
struct ktape_scan {
	__u32 size;
	__u32 flags; /* KTAPE_SCAN_* */
	__u32 cookie;
	__u32 nr_sites;
	__aligned_u64 sites; /* an array of __u64 file offsets */
};

/* What the ring knows of a packet. Valid from when it is sealed until it is released. */
struct ktape_packet_desc {
	__u64 seq; /* counts from 0 in each stream */
	__u64 time_begin;
	__u64 time_end;
	__u64 total_events; /* in the stream, up to the packet's end */
	__u64 total_lost; /* likewise */
	__u64 tag; /* the format's own; see KTAPE_XTRACE_TAG_* */
	__u32 used; /* bytes */
	__u32 nr_events;
};

/* Fails with EAGAIN if no packet is ready, and with ENODATA if none ever will be. */
struct ktape_packet {
	__u32 size;
	__u32 metadata_length; /* this much of the session's metadata describes the packet */
	__u64 offset; /* of its first byte in the stream's file, for mmap() and splice() */
	__u64 seq; /* from here on, as in struct ktape_packet_desc */
	__u64 time_begin;
	__u64 time_end;
	__u64 total_events;
	__u64 total_lost;
	__u64 tag;
	__u32 used;
	__u32 nr_events;
	__u64 cursor; /* from the stream's latest acknowledgement, or 0 */
};

#define KTAPE_ACK_UNSAVED (1U << 0) /* the reader threw the packet away */

/* Gives back the oldest packet that the reader owns. */
struct ktape_packet_ack {
	__u32 size;
	__u32 flags; /* KTAPE_ACK_* */
	__u64 seq;
	__u64 cursor; /* where the packet ends in the reader's file, for whoever takes over */
};

#define KTAPE_RING_MAGIC 0x676e697270746bULL /* "ktpring" */
#define KTAPE_RING_VERSION 1

/* The start of a stream's file. Only the module writes to any of that file. */
struct ktape_ring_meta {
	__u64 magic;
	__u32 version;
	__u32 size; /* of this struct */
	__u32 desc_offset; /* descriptor n describes the packet at data_offset + n * packet_size */
	__u32 desc_size;
	__u32 data_offset;
	__u32 nr_packets;
	__u32 packet_size;
	__u32 stream;
	__u64 sealed; /* packets finished so far; load it with acquire ordering */
	__u64 released; /* packets given back so far */
};

/*
 * An xtrace packet belongs to one capture. Every stream ends every capture
 * with a packet, perhaps an empty one, whose end is not KTAPE_XTRACE_GOES_ON.
 */
#define KTAPE_XTRACE_TAG_CAPTURE(tag) ((__u32)(tag))
#define KTAPE_XTRACE_TAG_END_SHIFT 32
#define KTAPE_XTRACE_TAG_END(tag) ((__u8)((tag) >> KTAPE_XTRACE_TAG_END_SHIFT))
#define KTAPE_XTRACE_TAG_MAIN (1ULL << 40) /* this CPU is known to be the main core */

enum ktape_xtrace_end {
	KTAPE_XTRACE_GOES_ON,
	KTAPE_XTRACE_END_HINT,
	KTAPE_XTRACE_END_STOPPED,
	KTAPE_XTRACE_END_STALLED,
};

#endif /* _UAPI_KTAPE_UAPI_H */
